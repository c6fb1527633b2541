"""The route table: the one source of routes, their roles and the OpenAPI document."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeVar

from msgspec import Meta, Struct
from starlette.requests import Request

from moorage.server.problems import forbidden, malformed
from moorage.server.runtime import Runtime, State
from moorage.server.shares import Lane
from moorage.server.workspace import ServedWorkspace
from moorage.site import Site
from moorage.store.tokens import ADMIN, HOST, OPERATOR, OWNER, READER, Token
from moorage.views.stored import Views

Handler = TypeVar("Handler", bound=Callable[["Call"], Any])

ANYONE: frozenset[str] = frozenset()
ADMINS = frozenset({ADMIN})
OPERATORS = ADMINS | {OPERATOR}
READERS = OPERATORS | {READER}
OWNERS, HOSTS = frozenset({OWNER}), frozenset({HOST})
"""These pass only where the path names their own component or host, if it names any."""
TOKENS = READERS | OWNERS | HOSTS

LARGEST_BODY = 1 << 20

Number = Annotated[int, Meta(ge=0, le=2**53)]
Name = Annotated[str, Meta(min_length=1, max_length=512)]
Wait = Annotated[float, Meta(ge=0, le=60, description="Seconds to wait for news")]


class Fields(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The base of every query and body."""


class Route(NamedTuple):
    method: str
    path: str
    roles: frozenset[str]
    handler: Callable[["Call"], Any]
    query: type[Struct]
    body: Any
    status: int
    answers: dict[int, Any]
    """By status, what it gives when it succeeds."""
    largest: int
    lane: Lane


TABLE: list[Route] = []


def route(
    method: str,
    path: str,
    roles: frozenset[str],
    *,
    gives: Any,
    query: type[Struct] = Fields,
    body: Any = None,
    status: int = 200,
    also: dict[int, Any] | None = None,
    largest: int = LARGEST_BODY,
    reaches_hosts: bool = False,
    controls: bool = False,
) -> Callable[[Handler], Handler]:
    """Add a handler to the table. It runs in a thread unless it is a coroutine, and returns a result or a response.

    `gives` is the shape of its JSON, a tuple of those that it may have, another media type, or None for no content.
    `also` is the same for further statuses. A route that `controls` stops others' work, and so never waits behind it.
    """
    lane: Lane = "reads" if method == "GET" else "writes"
    if reaches_hosts:
        lane = "hosts"
    elif controls:
        lane = "control"
    answers = {status: gives} | (also or {})

    def add(handler: Handler) -> Handler:
        TABLE.append(Route(method, path, roles, handler, query, body, status, answers, largest, lane))
        return handler

    return add


class Call:
    def __init__(self, runtime: Runtime, state: State, request: Request, token: Token, query: Any, body: Any) -> None:
        self.runtime = runtime
        self.state = state
        self.request = request
        self.token = token
        self.query = query
        self.body = body
        self.path: dict[str, str] = request.path_params
        self.headers: dict[str, str] = {}
        """The response's headers."""
        self.notices: list[str] = []
        self.status = 0
        """The response's status, if it is not the route's usual one."""

    @cached_property
    def workspace(self) -> ServedWorkspace:
        return ServedWorkspace(self.runtime, self.token, self.notices.append)

    @cached_property
    def site(self) -> Site:
        return Site._over(self.workspace)

    def views(self, at: int | None = None) -> Views:
        """The views of a revision, by default the newest, of which there must be one."""
        head = self.state.head
        return Views.of(head if head.number and at in (None, head.number) else self.workspace.committed(at))

    def revision_number(self) -> int:
        """The revision that the path names."""
        if not ((text := self.path["revision"]).isascii() and text.isdecimal() and len(text) < 16):
            raise malformed("the revision must be a number", "see /v1/revisions")
        return int(text)

    def require(self, roles: frozenset[str], doing: str) -> None:
        if self.token.kind not in roles:
            needed = " or ".join(sorted(roles))
            raise forbidden(f"the role {self.token.role} may not {doing}", f"use a token with the role {needed}")
