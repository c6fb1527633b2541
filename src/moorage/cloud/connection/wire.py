"""Single HTTP exchanges. Nothing of `requests`, object or exception, gets past this file and login.py."""

import email.utils
import logging
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
import requests
import urllib3
from requests.adapters import HTTPAdapter

from moorage.base.scalars import as_boolean
from moorage.cloud import deadline
from moorage.cloud.errors import Unavailable, causes, network_failure
from moorage.cloud.events import Exchange
from moorage.cloud.settings.config import Config

_CHUNK = 1 << 18
_POOLS: dict[str, Any] = {"pool_connections": 16, "pool_maxsize": 64}
_NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError, OSError)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]*-----END CERTIFICATE-----")
_service: ContextVar[str] = ContextVar("service", default="identity")
log = logging.getLogger("moorage.cloud")


class Reply(NamedTuple):
    """A reply. The names of its headers are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        try:
            return msgspec.json.decode(self.body) if self.body else None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            kind = self.headers.get("content-type", "of no type")
            raise Unavailable(f"the reply is not JSON (it is {kind}); check the URL and any proxy") from None

    def __repr__(self) -> str:
        return f"<reply {self.status}, {len(self.body)} bytes>"


class NoReply(Exception):
    """A request got no reply.

    `sent` is false if the request cannot have arrived, and `hopeless` if trying again cannot help.
    """

    def __init__(self, cause: BaseException) -> None:
        chain = causes(cause)

        def has(*kinds: type[BaseException]) -> bool:
            return any(isinstance(error, kinds) for error in chain)

        distrusted = "CERTIFICATE_VERIFY_FAILED" in str(cause)
        self.hopeless = distrusted or isinstance(cause, ValueError)
        self.sent = not self.hopeless and not has(urllib3.exceptions.ConnectTimeoutError)
        self.silent = has(TimeoutError)
        reason = network_failure(cause)
        super().__init__(f"{reason}; set `cacert` to the cloud's authority" if distrusted else reason)


class _TrustingOnly(HTTPAdapter):
    """Trusts the authorities of one context, and no others. `requests` itself takes them only from files."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__(**_POOLS)
        self._context = context

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        conn.cert_reqs = "CERT_REQUIRED"
        conn.ca_certs = conn.ca_cert_dir = None
        conn.cert_file, conn.key_file = cert if isinstance(cert, tuple) else (cert, None)
        conn.conn_kw["ssl_context"] = self._context


class Wire(requests.Session):
    """The HTTP session of one cloud.

    keystoneauth sends through it too, so logins get the same deadlines and are counted.
    """

    def __init__(self, config: Config, on_request: Callable[[Exchange], None] | None) -> None:
        super().__init__()
        self.verify = _trust(config)
        self.cert = _identity(config)
        self.headers["User-Agent"] = "moorage"
        self.patience = config.number("api_timeout", least=0.001) or 60.0
        self.clock_offset = 0.0
        self._on_request = on_request
        self.mount("http://", HTTPAdapter(**_POOLS))
        is_pinned = self.verify and _has_authority_as_text(config)
        self.mount("https://", _TrustingOnly(_context(config)) if is_pinned else HTTPAdapter(**_POOLS))

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        options["timeout"] = max(min(self.patience, deadline.left()), 0.001)
        started = time.monotonic()
        response = None
        try:
            response = super().send(request, **options)
            if sent_at := http_time(response.headers.get("date", "")):
                self.clock_offset = sent_at - time.time()
            return response
        finally:
            self._report(request, response, time.monotonic() - started)

    def _report(self, request: requests.PreparedRequest, response: requests.Response | None, seconds: float) -> None:
        status = None if response is None else response.status_code
        request_id = "" if response is None else response.headers.get("x-openstack-request-id", "")
        event = Exchange(
            _service.get(), request.method or "", urlsplit(request.url or "").path, status, seconds, request_id
        )
        log.debug("%s %s %s: %s in %.3f s %s", *event)
        if self._on_request:
            try:
                self._on_request(event)
            except Exception:
                # The reply must still reach its caller, or what it created would be lost.
                log.exception("the on_request hook failed")

    def exchange(
        self, service: str, method: str, url: str, headers: Mapping[str, str], body: Any
    ) -> tuple[Reply, Iterator[bytes]]:
        """The reply without its body, and the body as it arrives."""
        token = _service.set(service)
        try:
            # Redirects are followed by the caller, since `requests` would take the token to any host.
            response = self.request(
                method, url, headers=headers, data=body, stream=True, allow_redirects=False, verify=self.verify
            )
        except (*_NETWORK_ERRORS, ValueError) as error:
            raise NoReply(error) from None
        finally:
            _service.reset(token)
        return Reply(response.status_code, dict(response.headers.lower_items()), b""), _chunks(response)


def _chunks(response: requests.Response) -> Iterator[bytes]:
    with response:
        try:
            for chunk in response.iter_content(_CHUNK):
                yield chunk
                if deadline.left() <= 0:
                    raise TimeoutError
        except _NETWORK_ERRORS as error:
            raise NoReply(error) from None


def http_time(text: str) -> float | None:
    parts = email.utils.parsedate_tz(text)
    return email.utils.mktime_tz(parts) if parts else None


def _file(config: Config, key: str) -> str:
    path = os.path.expanduser(config.text(key))
    if path and not os.path.exists(path):
        raise config.wrong((key,), f"the path of a file that exists, which {path} is not")
    return path


def _trust(config: Config) -> bool | str:
    verify = as_boolean(config.text("verify") or "true")
    insecure = config.flag("insecure")
    if insecure or (insecure is None and verify is False):
        return False
    if _has_authority_as_text(config):
        return True
    return _file(config, "cacert") or (verify is not None or _file(config, "verify"))


def _has_authority_as_text(config: Config) -> bool:
    return "-----BEGIN " in config.text("cacert")


def _context(config: Config) -> ssl.SSLContext:
    """The text may hold an authority's private key too, which is passed over."""
    context = urllib3.util.create_urllib3_context()
    try:
        context.load_verify_locations(cadata="\n".join(_CERTIFICATE.findall(config.text("cacert"))))
    except (ssl.SSLError, ValueError):
        raise config.wrong(("cacert",), "the path of a file, or whole certificates in PEM") from None
    return context


def _identity(config: Config) -> str | tuple[str, str] | None:
    certificate = _file(config, "cert")
    return (certificate, key) if certificate and (key := _file(config, "key")) else certificate or None
