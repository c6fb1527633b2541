"""A route for each of the orchestrator's operations, and the requests that its writes become."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, NotRequired, TypedDict, get_origin

import msgspec
from msgspec import Meta
from msgspec.structs import asdict

from moorage.base.errors import MoorageError
from moorage.orchestrator import SiteOrchestrator, raise_if_exception, wire
from moorage.orchestrator.operation import Operation
from moorage.orchestrator.operation_log import OperationLog, as_request
from moorage.results.api import Page
from moorage.results.operations import BatchResults, DryRun, Request
from moorage.server.api.runs import Waiting
from moorage.server.log import log
from moorage.server.problems import problem
from moorage.server.web.paging import Paged, Whole, page, paged_result
from moorage.server.web.parsing import converted
from moorage.server.web.routes import OPERATORS, READERS, Call, Fields, Handler, route
from moorage.site.workspace import Json
from moorage.store.tokens import ORCHESTRATOR

_REHEARSING = ("plan", "host_ok_to_stop", "upgrade_available", "upgrade_check")
"""Reads that are an operator's: they plan, or make hosts fetch lists of packages."""
_GROUP_TYPES = dict(zip(wire.GROUPS, (list[Json], Json, Json | None), strict=True))


def _arguments(name: str, method: Callable[..., Any]) -> Any:
    _, *parameters = inspect.signature(method).parameters.values()
    fields: list[Any] = [
        (it.name, _GROUP_TYPES.get(it.name, it.annotation), *([] if it.default is it.empty else [it.default]))
        for it in parameters
    ]
    title = f"{name.title().replace('_', '')}Arguments"
    return msgspec.defstruct(title, fields, bases=(Fields,), frozen=True, kw_only=True)


_ARGUMENTS = {name: _arguments(name, method) for name, method in (wire.READS | wire.WRITES).items()}


class Trial(Fields, frozen=True):
    dry_run: bool = False


class Write(Fields, frozen=True):
    operation: Literal[tuple(wire.WRITES)]  # type: ignore[valid-type]
    arguments: Json = msgspec.field(default_factory=dict)


class Batch(Fields, frozen=True):
    writes: Annotated[tuple[Write, ...], Meta(max_length=200)]


class RequestFilter(Paged, frozen=True, kw_only=True):
    open: bool | None = None


def _backend(call: Call) -> SiteOrchestrator:
    usual = call.runtime.options
    return SiteOrchestrator(call.site, parallel=usual.parallel, patience=usual.patience)


def _ask(backend: SiteOrchestrator, name: str, arguments: Any) -> Any:
    given = {key: wire.unpacked(value) if key in wire.GROUPS else value for key, value in asdict(arguments).items()}
    return getattr(backend, name)(**given)


def _named(handler: Handler, operation: str, summary: str) -> Handler:
    """The OpenAPI document takes both from the function."""
    handler.__name__, handler.__doc__ = f"orchestrator_{operation}", summary
    return handler


def _answer_to(read: str) -> Any:
    """The shape of a read's answer. A list can be paged, as any within a result."""
    shape = wire.RESULTS[read]
    paging = {"total": NotRequired[int], "next": NotRequired[int | None]} if get_origin(shape) is list else {}
    return TypedDict(f"{read.title().replace('_', '')}Result", {"result": shape} | paging)  # type: ignore[operator]


def _add_read(name: str) -> None:
    def read(call: Call) -> Json:
        backend = _backend(call)
        backend.wait([completion := _ask(backend, name, call.body)])
        raise_if_exception(completion)
        result = completion.result
        return paged_result(result, call.query) if isinstance(result, list) else {"result": result}

    path, roles = f"/v1/orchestrator/{name}", (OPERATORS if name in _REHEARSING else READERS) | {ORCHESTRATOR}
    add = route("POST", path, roles, query=Whole, body=_ARGUMENTS[name], reaches_hosts=True, gives=_answer_to(name))
    add(_named(read, name, f"The orchestrator's read {name}."))


def _add_write(name: str) -> None:
    def write(call: Call) -> Json:
        backend = _backend(call)
        completion = _ask(backend, name, call.body)
        if call.query.dry_run:
            call.status = 200
            return DryRun(result=backend.dry_run())
        backend.wait([completion])
        raise_if_exception(completion)
        request = _logged(completion.operation)
        call.headers["location"] = f"/v1/requests/{request.id}"
        return request

    add = route(
        "POST",
        f"/v1/orchestrator/{name}",
        OPERATORS | {ORCHESTRATOR},
        query=Trial,
        body=_ARGUMENTS[name],
        status=202,
        reaches_hosts=True,
        gives=Request,
        also={200: DryRun},
    )
    add(_named(write, name, f"The orchestrator's write {name}, answered once it is stored."))


def _logged(operation: Operation) -> Request:
    log("request stored", id=operation.id, operation=operation.name, author=operation.author, time=operation.time)
    return as_request(operation)


for _name in wire.READS:
    _add_read(_name)
for _name in wire.WRITES:
    _add_write(_name)


@route(
    "POST",
    "/v1/orchestrator/batch",
    OPERATORS,
    query=Trial,
    body=Batch,
    reaches_hosts=True,
    gives=(BatchResults, DryRun),
)
def orchestrator_batch(call: Call) -> Json:
    """Several writes in one commit. One that is refused takes no other with it."""
    backend, made = _backend(call), list[Any]()
    for write in call.body.writes:
        try:
            arguments = converted(write.arguments, _ARGUMENTS[write.operation], f"the call of {write.operation}")
            made.append(_ask(backend, write.operation, arguments))
        except MoorageError as error:
            if call.query.dry_run:
                raise
            made.append(error)
    if call.query.dry_run:
        return DryRun(result=backend.dry_run())
    backend.wait([each for each in made if not isinstance(each, Exception)])

    def outcome(completion: Any) -> Any:
        if error := completion if isinstance(completion, Exception) else completion.exception:
            return {"error": problem(error)}
        return _logged(completion.operation)

    return BatchResults(results=list(map(outcome, made)))


@route("GET", "/v1/requests", READERS, query=RequestFilter, gives=Page[Request])
def list_requests(call: Call) -> Json:
    """The orchestrator's last writes, the newest first."""
    found = OperationLog(call.runtime.store).newest_first()
    return page([as_request(each) for each in found if call.query.open in (None, each.is_open)], call.query)


@route("GET", "/v1/requests/{id}", READERS, query=Waiting, gives=Request)
async def get_request(call: Call) -> Json:
    """One of the orchestrator's writes. With a timeout, once it is effective or has failed."""
    operations = OperationLog(call.runtime.store)
    ended = await call.runtime.until(
        lambda: operations.get(call.path["id"]), lambda it: not it.is_open, call.query.timeout
    )
    return as_request(ended)
