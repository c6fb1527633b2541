"""Logging in from a browser. A token is exchanged for a cookie, which stands for it until either ends."""

import hashlib
import secrets
import time
from typing import Annotated

from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from moorage.base.errors import Fault, Unauthorized
from moorage.server.access import CREDENTIALS, forbidden
from moorage.server.hub import State
from moorage.server.routes import ANYONE, READERS, Call, Fields, route
from moorage.store import tokens
from moorage.store.table import REMOVED
from moorage.store.tokens import SESSIONS, Session, Token

LIFETIME = 12 * 3600
_MOST_FOR_A_TOKEN = 20
_MARK = "moorage-console"


class Login(Fields, frozen=True):
    token: Annotated[str, Meta(max_length=512)]


def _cookie_name(state: State) -> str:
    """A browser gives a cookie to every port of a host, on which two sites may be served."""
    return f"moorage-{state.root.id}"


def _key(request: Request, state: State) -> str:
    """The ledger holds only a cookie's hash, as it does a token's."""
    cookie = request.cookies.get(_cookie_name(state))
    return _hashed(cookie) if cookie else ""


def _hashed(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()


def logged_in(request: Request, state: State) -> Token | None:
    """Whose session the request has, if that and its token still hold."""
    session = state.sessions.get(_key(request, state))
    return state.tokens.get(session.token) if session and session.expires > time.time() else None


def _refuse_other_sites(request: Request) -> None:
    """A form cannot send the header, and a script of another origin only with a leave that is never given."""
    headers = request.headers
    if (site := headers.get("sec-fetch-site")) is not None:
        own = site == "same-origin"
    else:
        # Browsers send that one only over TLS and to loopback.
        own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not own or _MARK not in headers:
        cure = "use the console itself, or a bearer token"
        raise forbidden("with a cookie, only the console's own pages may write", cure)


def _cookie(request: Request, state: State) -> Token | None:
    if not _key(request, state):
        return None
    if not (token := logged_in(request, state)):
        raise Unauthorized(Fault(None, "the session has ended", "log in again"))
    if request.method not in ("GET", "HEAD"):
        _refuse_other_sites(request)
    return token


CREDENTIALS.append(_cookie)


def _answer(call: Call, cookie: str, lifetime: float) -> Response:
    # Behind a proxy that ends TLS, only the browser knows the scheme.
    secure = call.request.url.scheme == "https" or call.request.headers.get("origin", "").startswith("https:")
    response = Response(status_code=204)
    response.set_cookie(_cookie_name(call.state), cookie, int(lifetime), secure=secure, httponly=True, samesite="lax")
    return response


@route("POST", "/v1/session", ANYONE, body=Login, status=204)
async def log_in(call: Call) -> Response:
    """Exchange a token for the console's cookie. This, and every write with the cookie, needs `Moorage-Console: 1`."""
    call.state = state = await call.hub.fresh()
    call.token = token = tokens.verified(call.body.token, state.tokens)
    _refuse_other_sites(call.request)
    call.require(READERS, "use the console")
    cookie, now = secrets.token_urlsafe(32), time.time()
    expires = min(now + LIFETIME, token.expires or now + LIFETIME)
    own = sorted((it.expires, key) for key, it in state.sessions.items() if it.token == token.id)
    over = [key for key, it in state.sessions.items() if it.expires <= now or it.token not in state.tokens]
    over += [key for _, key in own[: 1 - _MOST_FOR_A_TOKEN]]
    entries = dict.fromkeys(over, REMOVED) | {_hashed(cookie): Session(token.id, expires)}
    await call.hub.work(call.hub.store.record, {SESSIONS: entries})
    return _answer(call, cookie, expires - now + 1)


@route("DELETE", "/v1/session", READERS, status=204)
def log_out(call: Call) -> Response:
    """End the session of the cookie that was sent, on every server."""
    if (key := _key(call.request, call.state)) in call.state.sessions:
        call.hub.store.record({SESSIONS: {key: REMOVED}})
    return _answer(call, "", 0)
