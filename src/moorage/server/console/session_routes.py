"""Logging in from a browser. A token is exchanged for a cookie, which stands for it until either ends."""

import secrets
import time
from typing import Annotated

from msgspec import Meta
from starlette.responses import Response

from moorage.server.web.access import cookie_name, hashed, refuse_other_sites, session_key
from moorage.server.web.routes import ANYONE, READERS, Call, Fields, route
from moorage.store import tokens
from moorage.store.sections import SESSIONS
from moorage.store.table import REMOVED
from moorage.store.tokens import Session

LIFETIME = 12 * 3600
_MOST_FOR_A_TOKEN = 20


class Login(Fields, frozen=True):
    token: Annotated[str, Meta(max_length=512)]


def _answer(call: Call, cookie: str, lifetime: float) -> Response:
    # Behind a proxy that ends TLS, only the browser knows the scheme.
    secure = call.request.url.scheme == "https" or call.request.headers.get("origin", "").startswith("https:")
    response = Response(status_code=204)
    response.set_cookie(cookie_name(call.state), cookie, int(lifetime), secure=secure, httponly=True, samesite="lax")
    return response


@route("POST", "/v1/session", ANYONE, body=Login, status=204, gives=None)
async def log_in(call: Call) -> Response:
    """Exchange a token for the console's cookie. This, and every write with the cookie, needs `Moorage-Console: 1`."""
    call.state = state = await call.runtime.fresh()
    call.token = token = tokens.verified(call.body.token, state.tokens)
    refuse_other_sites(call.request)
    call.require(READERS, "use the console")
    cookie = secrets.token_urlsafe(32)
    now = time.time()
    expires = min(now + LIFETIME, token.expires or now + LIFETIME)
    own = sorted((it.expires, key) for key, it in state.sessions.items() if it.token == token.id)
    over = [key for key, it in state.sessions.items() if it.expires <= now or it.token not in state.tokens]
    over += [key for _, key in own[: 1 - _MOST_FOR_A_TOKEN]]
    entries = dict.fromkeys(over, REMOVED) | {hashed(cookie): Session(token.id, expires)}
    await call.runtime.work(call.runtime.store.record, {SESSIONS: entries})
    return _answer(call, cookie, expires - now + 1)


@route("DELETE", "/v1/session", READERS, status=204, gives=None)
def log_out(call: Call) -> Response:
    """End the session of the cookie that was sent, on every server."""
    if (key := session_key(call.request, call.state)) in call.state.sessions:
        call.runtime.store.record({SESSIONS: {key: REMOVED}})
    return _answer(call, "", 0)
