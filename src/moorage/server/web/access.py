"""Who is calling, by a bearer token or by the console's cookie."""

import hashlib
import time

from starlette.requests import Request

from moorage.base.errors import Fault, Unauthorized
from moorage.server.problems import forbidden
from moorage.server.runtime import State
from moorage.store import tokens
from moorage.store.tokens import Token

_MARK = "moorage-console"


def _bearer(request: Request, state: State) -> Token | None:
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    return tokens.verified(text.strip(), state.tokens) if scheme.lower() == "bearer" else None


def cookie_name(state: State) -> str:
    """The cookie's name for this store. A browser sends a cookie to every port of a host, which may serve two."""
    return f"moorage-{state.root.id}"


def session_key(request: Request, state: State) -> str:
    """The hash of the request's cookie, under which the ledger keeps its session."""
    cookie = request.cookies.get(cookie_name(state))
    return hashed(cookie) if cookie else ""


def hashed(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()


def logged_in(request: Request, state: State) -> Token | None:
    """The token of the request's session, if both are still valid."""
    session = state.sessions.get(session_key(request, state))
    return state.tokens.get(session.token) if session and session.expires > time.time() else None


def refuse_other_sites(request: Request) -> None:
    """Refuse a request from another site. Its forms cannot send our header, and CORS never lets its scripts."""
    headers = request.headers
    if (site := headers.get("sec-fetch-site")) is not None:
        own = site == "same-origin"
    else:
        # Browsers send that one only over TLS and to loopback.
        own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not own or _MARK not in headers:
        cure = "use the console itself, or a bearer token"
        raise forbidden("with a cookie, only the console's own pages may write", cure)


def _why_ended(request: Request, state: State) -> str:
    if not (session := state.sessions.get(session_key(request, state))):
        return "it was logged out, or made way for newer ones of its token"
    return "its token was revoked" if session.expires > time.time() else "its time is up"


def _cookie(request: Request, state: State) -> Token | None:
    if not session_key(request, state):
        return None
    if not (token := logged_in(request, state)):
        raise Unauthorized(Fault(None, f"the session has ended, as {_why_ended(request, state)}", "log in again"))
    if request.method not in ("GET", "HEAD"):
        refuse_other_sites(request)
    return token


def caller(request: Request, state: State) -> Token:
    """The token that a request is made with. This runs in the event loop, so it must not block."""
    if token := _bearer(request, state) or _cookie(request, state):
        return token
    cure = "send the header 'Authorization: Bearer TOKEN', with one from `moorage token create`"
    raise Unauthorized(Fault(None, "this needs a token", cure))
