"""The OpenAPI document, made from the route table."""

import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import msgspec

from moorage.results.problems import Problem
from moorage.server.web.routes import Route
from moorage.site.workspace import Json

_PARAMETER = re.compile(r"\{(\w+)(:\w+)?\}")


def document(routes: Sequence[Route], version: str) -> Json:
    named = (shape for route in routes for each in (route.body, *route.answers.values()) for shape in _shapes(each))
    shapes = list(dict.fromkeys([Problem, *named]))
    listed, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(shapes, listed, strict=True))
    paths: Json = {}
    for route in routes:
        paths.setdefault(_PARAMETER.sub(r"{\1}", route.path), {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Moorage", "version": version},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _shapes(declared: Any) -> tuple[Any, ...]:
    """The shapes that JSON may have. There are none for another media type, or for no content."""
    if declared is None or isinstance(declared, str):
        return ()
    return declared if isinstance(declared, tuple) else (declared,)


def _content(declared: Any, schemas: Mapping[Any, Json], media_type: str = "application/json") -> Json:
    if declared is None:
        return {}
    if isinstance(declared, str):
        return {"content": {declared: {"schema": {"type": "string"}}}}
    choices = [schemas[shape] for shape in _shapes(declared)]
    return {"content": {media_type: {"schema": {"anyOf": choices} if len(choices) > 1 else choices[0]}}}


def _operation(route: Route, schemas: Mapping[Any, Json]) -> Json:
    responses = {
        str(status): {"description": HTTPStatus(status).phrase} | _content(declared, schemas)
        for status, declared in route.answers.items()
    }
    refusal = {"description": "What went wrong"} | _content(Problem, schemas, "application/problem+json")
    return {
        "operationId": route.handler.__name__,
        "summary": " ".join((route.handler.__doc__ or "").split()),
        "x-roles": sorted(route.roles),
        "security": [{"token": []}] if route.roles else [],
        "parameters": _parameters(route),
        **({} if route.body is None else {"requestBody": _content(route.body, schemas)}),
        "responses": responses | {"default": refusal},
    }


def _parameters(route: Route) -> list[Json]:
    query = msgspec.json.schema(route.query)["$defs"][route.query.__name__]
    return [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name, _ in _PARAMETER.findall(route.path)
    ] + [
        {"name": name, "in": "query", "required": name in query["required"], "schema": _never_null(schema)}
        for name, schema in query["properties"].items()
    ]


def _never_null(schema: Json) -> Json:
    """A parameter's schema without `null`, since a query leaves out what it has no value for."""
    return next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
