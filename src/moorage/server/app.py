"""The ASGI application: what every request goes through, whatever its route."""

import importlib
import inspect
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any
from urllib.parse import quote

import msgspec
from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from moorage.server.callers import CALLER, NOBODY, Caller
from moorage.server.connections import GONE
from moorage.server.log import RATION, log
from moorage.server.problems import forbidden, malformed, problem
from moorage.server.runtime import Runtime
from moorage.server.web import parsing
from moorage.server.web.access import caller
from moorage.server.web.routes import LARGEST_BODY, TABLE, Call, Route
from moorage.store.driver import StoreError
from moorage.store.tokens import ADMIN, HOST, OWNER, READER, Token

# Paths are tried in turn, so the busiest come first.
_ROUTES = (
    *(f"api.{name}" for name in ("hosts", "values", "site", "runs", "orchestrator", "service")),
    *(f"console.{name}_routes" for name in ("status", "request", "host", "run", "drive_group", "catalog")),
    *(f"console.{name}_routes" for name in ("revision", "search", "session", "static")),
)
_HEADERS = [(b"x-content-type-options", b"nosniff")]
_UNSTORED = (b"cache-control", b"no-store")
_SMALL_BODY = 16 << 10
_PIECE = 256 << 10
_MOST_NOTICES, _LONGEST_NOTICE = 20, 500


def routes() -> list[Route]:
    for name in _ROUTES:
        importlib.import_module(f"moorage.server.{name}")
    return TABLE


def create_app(runtime: Runtime, *, log_reads: bool = False) -> Starlette:
    by_path: dict[str, dict[str, Route]] = {}
    for each in routes():
        by_path.setdefault(each.path, {})[each.method] = each
    app = Starlette(
        routes=[routing.Route(path, _Endpoint(runtime, methods, log_reads)) for path, methods in by_path.items()],
        exception_handlers={HTTPException: _no_route},
    )
    app.router.redirect_slashes = False
    return app


async def _no_route(request: Request, error: Exception) -> Response:
    return _refusal(malformed("there is no such route", "see /v1/openapi.json", 404))


def _refusal(error: Exception, doing: str = "", headers: Mapping[str, str] | None = None) -> Response:
    document = problem(error, doing)
    more = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "2"}}.get(document.status, {})
    return Response(
        msgspec.json.encode(document), document.status, {**more, **(headers or {})}, "application/problem+json"
    )


class _Endpoint:
    def __init__(self, runtime: Runtime, methods: dict[str, Route], log_reads: bool) -> None:
        self._runtime = runtime
        self._log_reads = log_reads
        self._methods = methods | ({"HEAD": methods["GET"]} if "GET" in methods else {})
        self._awaited = {method for method, each in self._methods.items() if inspect.iscoroutinefunction(each.handler)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (route := self._methods.get(scope["method"])):
            allowed = ", ".join(self._methods)
            error = malformed("this route does not take that method", f"use {allowed}", 405)
            return await _refusal(error, headers={"allow": allowed})(scope, receive, send)
        call = Call(self._runtime, self._runtime.state, Request(scope, receive), NOBODY, None, None)
        # An answer counts towards its token's share until it has been sent, which bounds those that nobody reads.
        async with AsyncExitStack() as share:
            return await _send(await self._respond(route, call, share), send)

    async def _respond(self, route: Route, call: Call, share: AsyncExitStack) -> Response:
        began = time.monotonic()
        try:
            response = await self._answer(route, call, share)
        except Exception as error:
            # Where the store is, and how it failed, is no stranger's business.
            hidden = isinstance(error, StoreError) and call.token is NOBODY
            if hidden:
                self._runtime.note_trouble(str(error))
            shown = StoreError("the server cannot use its store; see the server's log") if hidden else error
            response = _refusal(shown, f"{route.method} {route.path}")
        response.raw_headers += _HEADERS
        if not any(name == _UNSTORED[0] for name, _ in response.raw_headers):
            response.raw_headers.append(_UNSTORED)
        self._account(route, call, response.status_code, time.monotonic() - began)
        return response

    async def _answer(self, route: Route, call: Call, share: AsyncExitStack) -> Response:
        runtime = self._runtime
        request = call.request
        CALLER.set(client := Caller(runtime.store, request.scope["state"][GONE], runtime.stopping))
        if route.roles:
            call.state = await runtime.fresh()
            call.token = client.token = caller(request, call.state)
            _admit(route, call)
            share.enter_context(runtime.shares.request(call.token))
        call.query = parsing.read_query(request.scope["query_string"], route.query)
        if route.body is not None:
            data = await parsing.receive(request, _largest_body(route, call.token))
            small = len(data) < _SMALL_BODY
            call.body = (
                parsing.read_body(data, route.body)
                if small
                else await runtime.work(parsing.read_body, data, route.body)
            )
        if call.token.kind == READER and any(getattr(each, "reveal", False) for each in (call.query, call.body)):
            raise forbidden("the role reader may not reveal secrets", "leave out 'reveal'")
        if request.method in self._awaited:
            return _response(route, call, await route.handler(call))
        await share.enter_async_context(runtime.shares.turn(call.token, route.lane))
        return await runtime.work_in_turn(lambda: _response(route, call, route.handler(call)), route.lane)

    def _account(self, route: Route, call: Call, status: int, seconds: float) -> None:
        counts = self._runtime.counts
        counts.add("moorage_http_requests_total", method=route.method, route=route.path, status=str(status))
        counts.add("moorage_http_request_seconds_total", seconds, method=route.method, route=route.path)
        if self._is_logged(route, call.token, status):
            request = call.request
            token = call.token
            who = {
                "client": request.client and request.client.host,
                "token": token.id,
                "author": token.id and token.author,
            }
            # A path is logged only for a known caller, since a stranger's may hold a token in the wrong place.
            path = request.scope["path"][:500] if token.id and "moor_" not in request.scope["path"] else route.path
            log("request", method=request.method, path=path, status=status, seconds=round(seconds, 4), **who)

    def _is_logged(self, route: Route, token: Token, status: int) -> bool:
        if status >= 400:
            return RATION.allows(f"refusals of {token.id or 'strangers'}")
        return self._log_reads or route.method != "GET"


def _largest_body(route: Route, token: Token) -> int:
    if token is NOBODY:
        return _SMALL_BODY
    return route.largest if token.role == ADMIN else LARGEST_BODY


async def _send(response: Response, send: Send) -> None:
    """Send a response in pieces, each once the client has read the last. The connection bounds that wait."""
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    body = response.body
    for start in range(0, len(body) or 1, _PIECE):
        end = start + _PIECE
        await send({"type": "http.response.body", "body": body[start:end], "more_body": end < len(body)})


def _admit(route: Route, call: Call) -> None:
    call.require(route.roles, f"{route.method} {route.path}")
    token = call.token
    path = call.path
    if token.kind == HOST:
        named = path.get("host", token.subject)
    elif token.kind == OWNER:
        named = path.get("component") or path.get("key", token.subject).partition(".")[0]
    else:
        return
    if named != token.subject:
        raise forbidden(f"the role {token.role} is for {token.subject} alone", "use another token")


def _response(route: Route, call: Call, result: Any) -> Response:
    if isinstance(result, Response):
        return result
    response = Response(msgspec.json.encode(result), call.status or route.status, call.headers, "application/json")
    for notice in call.notices[:_MOST_NOTICES]:
        response.headers.append("moorage-notice", quote(notice[:_LONGEST_NOTICE], safe=" :;,'`()/", errors="replace"))
    return response
