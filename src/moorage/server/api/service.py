"""The server itself: its health, its tokens and its description."""

from functools import cache
from importlib.metadata import version
from typing import Annotated

from msgspec import Meta
from starlette.responses import Response

from moorage.base.results import extended
from moorage.orchestrator.operation_log import OperationLog
from moorage.results.api import Cursor, Health, Page
from moorage.results.tokens import CallersToken, NewToken, ShownToken
from moorage.server.api.runs import Waiting
from moorage.server.web import openapi
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import ADMINS, ANYONE, READERS, TABLE, TOKENS, Call, Fields, Name, route
from moorage.site import reconciler_state
from moorage.site.tokens import shown_token
from moorage.site.workspace import Json
from moorage.store.tokens import DEFAULT_LIFETIME
from moorage.views.stored import Views

_VERSION = version("moorage")


class Pulse(Waiting, frozen=True):
    since: Name | None = None


class TokenOrder(Fields, frozen=True):
    role: Name
    name: str = ""
    lifetime: Annotated[float | None, Meta(description="Seconds; null is for ever")] = DEFAULT_LIFETIME
    secrets: Annotated[tuple[Name, ...], Meta(max_length=1000, description="Those that an owner may link to")] = ()


@route("GET", "/healthz", ANYONE, gives=Health)
async def health(call: Call) -> Health:
    """Whether this server can use its store."""
    await call.runtime.fresh()
    return Health(status="ok")


@route("GET", "/metrics", READERS, gives="text/plain")
def metrics(call: Call) -> Response:
    """Figures for Prometheus."""
    store = call.runtime.store
    now = reconciler_state.shown(store)
    last = reconciler_state.read(store)
    gauges = {
        "revision": ("The newest revision", now.revision),
        "applied_revision": ("The newest that the whole site was seen to match", now.applied or 0),
        "held_revisions": ("Revisions that wait for a person", len(now.held)),
        "open_requests": ("The orchestrator's writes that are not effective yet", len(OperationLog(store).open())),
        "reconciler_active": ("Whether this server is the one that reconciles", now.server == call.runtime.name),
        "reconciler_paused": ("Whether the reconciler is paused", bool(now.paused)),
        "reconciler_failing": ("Whether its last pass failed", bool(last.error or last.left["failed"])),
        "reconciler_checked_timestamp_seconds": ("When its last pass ended", last.checked or 0),
    } | {f"{state}_steps": (f"Steps that its last pass left {state}", count) for state, count in last.left.items()}
    text = call.runtime.counts.text({f"moorage_{name}": gauge for name, gauge in gauges.items()})
    return Response(text, media_type="text/plain; version=0.0.4")


@cache
def _description() -> Json:
    return openapi.document(TABLE, _VERSION)


@route("GET", "/v1/openapi.json", TOKENS, gives=Json)
def describe(call: Call) -> Json:
    """This document."""
    return _description()


@route("GET", "/v1/whoami", TOKENS, gives=CallersToken)
def whoami(call: Call) -> CallersToken:
    """The caller's token, the site's name and the server's version."""
    return extended(CallersToken, shown_token(call.token), site=Views.of(call.state.head).site_name, version=_VERSION)


@route("GET", "/v1/pulse", READERS, query=Pulse, gives=Cursor)
async def pulse(call: Call) -> Cursor:
    """A cursor that differs after any write to the store. With a timeout, once it differs from `since`."""

    def read() -> Cursor:
        state = call.runtime.state
        return Cursor(cursor=str(state.version), revision=state.head.number)

    return await call.runtime.until(read, lambda found: found.cursor != call.query.since, call.query.timeout)


@route("GET", "/v1/tokens", ADMINS, query=Paged, controls=True, gives=Page[ShownToken])
def list_tokens(call: Call) -> Page[ShownToken]:
    """The tokens, the oldest first."""
    return page(call.site.tokens(), call.query)


@route("POST", "/v1/tokens", ADMINS, body=TokenOrder, status=201, gives=NewToken)
def create_token(call: Call) -> NewToken:
    """Make a token. Its text is in this answer alone."""
    body = call.body
    return call.site.create_token(body.role, name=body.name, lifetime=body.lifetime, secrets=body.secrets)


@route("DELETE", "/v1/tokens/{id}", ADMINS, controls=True, gives=ShownToken)
def revoke_token(call: Call) -> ShownToken:
    """Revoke a token, on every server at once."""
    return call.site.revoke_token(call.path["id"])
