"""Who is calling."""

from collections.abc import Callable

from starlette.requests import Request

from moorage.base.errors import Fault, Forbidden, Unauthorized
from moorage.server.hub import State
from moorage.store import tokens
from moorage.store.tokens import Token


def forbidden(message: str, cure: str = "ask an admin") -> Forbidden:
    return Forbidden(Fault(None, message, cure))


def _bearer(request: Request, state: State) -> Token | None:
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    return tokens.verified(text.strip(), state.tokens) if scheme.lower() == "bearer" else None


CREDENTIALS: list[Callable[[Request, State], Token | None]] = [_bearer]
"""Each gives nothing if the request has no credential of its sort, and raises if it has a bad one. None may block."""


def caller(request: Request, state: State) -> Token:
    for credential in CREDENTIALS:
        if token := credential(request, state):
            return token
    cure = "send the header 'Authorization: Bearer TOKEN', with one from `moorage token create`"
    raise Unauthorized(Fault(None, "this needs a token", cure))
