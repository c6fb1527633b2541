"""The console's files. A stranger gets only the login page."""

import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from starlette.responses import Response

from moorage.server.problems import malformed
from moorage.server.web.access import logged_in
from moorage.server.web.routes import ANYONE, READERS, Call, route

_FOLDER = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "object-src 'none'",
    # With no policy to make one, no string can be parsed as markup or run as a script.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


class _File(NamedTuple):
    content: bytes
    type: str
    tag: str


@cache
def _files() -> dict[str, _File]:
    """The console's files by name. A request's path is looked up here, and never reaches the file system."""
    found = {path: path.read_bytes() for path in _FOLDER.rglob("*") if path.suffix in _TYPES}
    return {
        path.relative_to(_FOLDER).as_posix(): _File(
            data, _TYPES[path.suffix], f'"{hashlib.sha256(data).hexdigest()[:24]}"'
        )
        for path, data in found.items()
    }


def _file(call: Call, name: str) -> Response:
    if not (file := _files().get(name)):
        raise malformed("the console has no such file", "load its page again", 404)
    headers = _HEADERS | {"etag": file.tag, "cache-control": "private, no-cache"}
    if call.request.headers.get("if-none-match") == file.tag:
        return Response(status_code=304, headers=headers)
    return Response(file.content, headers=headers, media_type=file.type)


@route("GET", "/", ANYONE, gives="text/html")
async def get_console(call: Call) -> Response:
    """The console, or to a stranger its login page."""
    file = _files()["index.html" if logged_in(call.request, await call.runtime.fresh()) else "entry/login.html"]
    return Response(file.content, headers=_HEADERS, media_type=file.type)


@route("GET", "/console/entry/{name}", ANYONE, gives="*/*", also={304: None})
async def get_login_file(call: Call) -> Response:
    """A part of the login page."""
    return _file(call, f"entry/{call.path['name']}")


@route("GET", "/console/{name:path}", READERS, gives="*/*", also={304: None})
async def get_console_file(call: Call) -> Response:
    """A part of the console."""
    return _file(call, call.path["name"])
