"""Requests to a server, and its problem documents as the errors that they were."""

import math
import os
import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

import msgspec

from moorage.base import errors, http
from moorage.base.errors import Fault, InputError, MoorageError, Position, refusal
from moorage.base.results import from_json
from moorage.base.text import read_text
from moorage.results.api import Page
from moorage.results.problems import Problem
from moorage.store.driver import StoreError
from moorage.store.leases import Busy

Json = dict[str, Any]

LONG_POLL = 20.0
_CONNECT_SECONDS = 10.0
_READ_SECONDS = 6 * LONG_POLL
_WRITE_SECONDS = 1000.0
_PAGE = 10_000
_ERRORS: tuple[type[MoorageError], ...] = (
    *(InputError, errors.Absent, errors.Stale, errors.Unauthorized, errors.Forbidden),
    *(Busy, StoreError),
)


class Unreachable(MoorageError):
    """The server gave no answer. A write that was sent may have happened all the same."""


def error_of(document: Json, more: tuple[type[MoorageError], ...] = ()) -> MoorageError:
    """The error that a problem document stands for. `more` are further classes that it may name."""
    problem = from_json(Problem, document)
    name = problem.type.rpartition(":")[2]
    kind = next((each for each in (*_ERRORS, *more) if each.__name__ == name), MoorageError)
    if not issubclass(kind, InputError):
        return kind(problem.detail)
    faults = [Fault(Position(it.file, it.line or 0) if it.file else None, it.message, it.cure) for it in problem.faults]
    return kind(*faults)


def segment(name: object) -> str:
    if not (text := str(name)):
        raise refusal("a name is empty", "give one")
    return quote(text, safe="", errors="replace")


def _token() -> str:
    if path := os.environ.get("MOORAGE_TOKEN_FILE"):
        return read_text(Path(path).expanduser(), path)
    if not (text := os.environ.get("MOORAGE_TOKEN")):
        cure = "put one in MOORAGE_TOKEN, or name its file with MOORAGE_TOKEN_FILE"
        raise errors.Unauthorized(Fault(None, "the server needs a token", cure))
    return text


class Transport:
    """The requests to one server.

    Each request has a connection of its own, so threads can share this, and no write is ever sent twice.
    """

    def __init__(self, url: str, token: str | None, ca: str | None, notify: Callable[[str], None]) -> None:
        try:
            parts = urlsplit(url)
            self._host = parts.hostname or ""
            self._port = parts.port
            self._prefix = parts.path.rstrip("/")
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not self._host or not re.fullmatch(r"[!->A-~]+", url):
            raise refusal("the server's URL is not valid", "write https://HOST:PORT, with no login in it")
        self.url = url
        self._notify = notify
        self._token = (_token() if token is None else token).strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise refusal("the token is empty, or more than one word", "give only what `moorage token create` printed")
        ca = ca or os.environ.get("MOORAGE_CA_FILE") or None
        try:
            self._tls = ssl.create_default_context(cafile=ca) if parts.scheme == "https" else None
        except OSError as error:
            raise refusal(f"cannot use the authority's certificate {ca}: {error.strerror}", "give a PEM file") from None

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, None, query)

    def post(self, path: str, **body: Any) -> Any:
        return self.send("POST", path, body)

    def every(self, path: str, most: int | None = None) -> Iterator[Any]:
        offset: int | None = 0
        while offset is not None and (most is None or offset < most):
            limit = _PAGE if most is None else min(most - offset, _PAGE)
            page = from_json(Page[Any], self.get(path, offset=offset, limit=limit))
            yield from page.items_
            offset = page.next

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: Mapping[str, Any] | None = None,
        known: tuple[type[MoorageError], ...] = (),
    ) -> Any:
        words = {
            key: str(it).lower() if type(it) is bool else it for key, it in (query or {}).items() if it is not None
        }
        try:
            target = self._prefix + path
            if words:
                target += f"?{urlencode(words)}"
            data = None if body is None else msgspec.json.encode(_checked(body))
        except (TypeError, ValueError, OverflowError, RecursionError):
            raise refusal("this cannot be sent as JSON", "give plain data, finite numbers and Unicode text") from None
        response = self._exchange(method, target, data)
        for notice in response.headers.get_all("moorage-notice", []):
            self._notify(unquote(notice))
        try:
            found = msgspec.json.decode(response.body)
            if response.status < 300:
                return found
            problem = error_of(found, known)
        except (msgspec.DecodeError, UnicodeDecodeError, LookupError, TypeError, AttributeError):
            message = f"{self.url} answered with status {response.status}, and not as Moorage does"
            raise Unreachable(f"{message}; check the URL, and any proxy before the server") from None
        raise problem

    def _exchange(self, method: str, target: str, data: bytes | None) -> http.Answer:
        headers = {"Authorization": f"Bearer {self._token}"}
        if data:
            headers["Content-Type"] = "application/json"
        cure = "check that `moorage serve` runs there"
        try:
            with closing(http.Connection(self._host, self._port, self._tls, _CONNECT_SECONDS)) as connection:
                connection.connect()
                if method == "GET":
                    connection.set_timeout(_READ_SECONDS)
                else:
                    connection.set_timeout(_WRITE_SECONDS)
                    cure = "what was sent may have been done, so look before you try again"
                return connection.request(method, target, data, headers)
        except ssl.SSLCertVerificationError as error:
            cause = error.verify_message
            cure = "name its authority's certificate with MOORAGE_CA_FILE"
        except (*http.FAILURES, UnicodeError) as error:
            cause = str(getattr(error, "strerror", None) or error)
        raise Unreachable(f"no answer from the server {self.url}: {cause}; {cure}")


def _checked(value: Any) -> Any:
    """The value as plain data. A number that is not finite is refused, since the encoder would turn it into null."""
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError
    if isinstance(value, Mapping):
        return {str(key) if isinstance(key, str) else key: _checked(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_checked, value))
    return str(value) if isinstance(value, str) else value
