"""The OpenAPI document, made from the route table."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from moorage.server.web.routes import Json, Route

_PARAMETER = re.compile(r"\{(\w+)(:\w+)?\}")


class Fault(Struct):
    file: str | None
    line: int | None
    message: str
    cure: str


class Problem(Struct):
    """The last word of the type is the class of the error in Python."""

    type: str
    title: str
    status: int
    detail: str
    faults: list[Fault]


def document(routes: Sequence[Route], version: str) -> Json:
    bodies = [route.body for route in routes if route.body is not None]
    (problem, *schemas), components = msgspec.json.schema_components(
        [Problem, *bodies], ref_template="#/components/schemas/{name}"
    )
    refusal = {"description": "What went wrong", "content": {"application/problem+json": {"schema": problem}}}
    paths: Json = {}
    for route in routes:
        operation = _operation(route, refusal)
        if route.body is not None:
            operation["requestBody"] = {"content": {"application/json": {"schema": schemas.pop(0)}}}
        paths.setdefault(_PARAMETER.sub(r"{\1}", route.path), {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Moorage", "version": version},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, refusal: Json) -> Json:
    query = msgspec.json.schema(route.query)["$defs"][route.query.__name__]
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name, _ in _PARAMETER.findall(route.path)
    ] + [
        {"name": name, "in": "query", "required": name in query["required"], "schema": _never_null(schema)}
        for name, schema in query["properties"].items()
    ]
    return {
        "operationId": route.handler.__name__,
        "summary": " ".join((route.handler.__doc__ or "").split()),
        "x-roles": sorted(route.roles),
        "security": [{"token": []}] if route.roles else [],
        "parameters": parameters,
        "responses": {str(route.status): {"description": "Done"}, "default": refusal},
    }


def _never_null(schema: Json) -> Json:
    """A query leaves out what it has no value for."""
    return next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
