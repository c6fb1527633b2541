"""Requests to a cloud's services: where they go, when they are tried again, and what a failure means."""

import math
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

import msgspec

from moorage.base.backoff import backoff
from moorage.base.errors import refusal
from moorage.base.values import MASK, Secret
from moorage.cloud import deadline, errors
from moorage.cloud.connection.cache import Cache
from moorage.cloud.connection.login import Identity, Login
from moorage.cloud.connection.throttle import Gate
from moorage.cloud.connection.wire import NoReply, Reply, Wire, http_time
from moorage.cloud.errors import CloudError, NotOffered, Unavailable
from moorage.cloud.events import Exchange
from moorage.cloud.settings import services
from moorage.cloud.settings.config import Config
from moorage.cloud.settings.services import Endpoint, Version

T = TypeVar("T")
_RETRIES = 3
_MOST_POSTPONEMENTS = 20


@dataclass
class _Call:
    service: str
    method: str
    url: str
    headers: dict[str, str]
    # Called for each try, so that an upload starts again from its first byte.
    body: Callable[[], Any] = lambda: None
    repeatable: bool = True
    streamed: bool = False
    secrets: list[str] = field(default_factory=list)


class Transport:
    def __init__(self, config: Config, on_request: Callable[[Exchange], None] | None, timeout: float) -> None:
        self.config = config
        self.timeout = timeout
        self.on_request = on_request
        self._wire = Wire(config, on_request)
        self._login = Login(config, self._wire)
        self.session = self._login.session
        self._endpoints = Cache(f"the catalog of cloud {config.name}")
        self._gates: dict[str, Gate] = {}

    def bounded(self, timeout: float | None = None) -> AbstractContextManager[None]:
        """Set the deadline of one operation. An operation that is part of another keeps the outer deadline."""
        if timeout is None and deadline.is_set():
            return nullcontext()
        return deadline.within(self.timeout if timeout is None else timeout)

    def now(self) -> float:
        """The time by the cloud's clock."""
        return time.time() + self._wire.clock_offset

    def identity(self) -> Identity:
        return self._logged_in(self._login.identity)

    def auth_headers(self) -> Mapping[str, str]:
        return self._logged_in(self._login.headers)

    def catalog(self) -> list[Any]:
        return self._logged_in(self._login.catalog)

    def introduce(self, application: str) -> None:
        """Name a program in the user agent of later requests."""
        self._wire.headers["User-Agent"] = f"{application} moorage"

    def refresh(self) -> None:
        self._login.forget()
        self._endpoints.clear()

    def close(self) -> None:
        self._wire.close()

    def offers(self, service: str) -> bool:
        return self._listed(service) is not None

    def not_offered(self, what: str) -> NotOffered:
        return NotOffered(f"cloud {self.config.name} does not offer {what}")

    def endpoint(self, service: str) -> Endpoint:
        return self._endpoints.get(("endpoint", service), math.inf, lambda: self._discover(service))

    def version(self, service: str) -> Version:
        return self.endpoint(service).version or (0, 0)

    def request(
        self,
        service: str,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        json: Any = None,
        body: Callable[[], Any] | None = None,
        headers: Mapping[str, str] | None = None,
        version: Version | None = None,
        repeatable: bool | None = None,
    ) -> Reply:
        """Send a request, with retries.

        `version` caps the microversion. Unless `repeatable`, a request that may have arrived is not sent again.
        """
        with self.bounded():
            call = self._call(service, method, path, query, version)
            call.repeatable = method not in ("POST", "PATCH") if repeatable is None else repeatable
            if json is not None:
                encoded = _encode(json, call.secrets)
                call.body = lambda: encoded
                call.headers["Content-Type"] = "application/json"
            call.body = body or call.body
            call.headers |= headers or {}
            return self._perform(call)[0]

    def accepts(self, user_id: str, password: Secret) -> bool:
        """Whether keystone lets that user log in."""
        identity = {"methods": ["password"], "password": {"user": {"id": user_id, "password": password}}}
        return self._can_log_in({"identity": identity, "scope": "unscoped"})

    def accepts_credential(self, identifier: str, secret: Secret) -> bool:
        method = "application_credential"
        return self._can_log_in({"identity": {"methods": [method], method: {"id": identifier, "secret": secret}}})

    def _can_log_in(self, auth: Mapping[str, Any]) -> bool:
        """Whether keystone accepts these credentials. It is asked only once, since it may count failures."""
        with self.bounded():
            call = self._call("identity", "POST", "/auth/tokens", None, None)
            encoded = _encode({"auth": auth}, call.secrets)
            call.body = lambda: encoded
            call.headers["Content-Type"] = "application/json"
            try:
                reply, _ = self._exchange(call, {})
            except NoReply as error:
                raise Unavailable(f"{self._about(call)} failed: {error}") from None
            if reply.status >= 300 and reply.status != 401:
                raise self._error_for(call, reply, {})
            # A receipt says that the password was right, and that a second factor is needed.
            return reply.status != 401 or "openstack-auth-receipt" in reply.headers

    def stream(self, service: str, path: str) -> tuple[Reply, Iterator[bytes]]:
        with self.bounded():
            call = self._call(service, "GET", path, None, None)
            call.streamed = True
            call.headers |= {"Accept": "*/*", "Accept-Encoding": "identity"}
            reply, chunks = self._perform(call)

        def translated() -> Iterator[bytes]:
            try:
                yield from chunks
            except NoReply as error:
                raise Unavailable(f"{self._about(call)} broke off: {error}") from None

        return reply, translated()

    def _setting(self, service: str, name: str) -> tuple[str, ...]:
        """The key of the service's own setting if it has one, else of the cloud's."""
        keys = [key for alias in services.prefixes(service) for key in ((f"{alias}_{name}",), (name, alias))]
        return next((key for key in keys if self.config.entry(*key)), (name,))

    def _listed(self, service: str) -> str | None:
        def look() -> str | None:
            if any(self.config.flag(f"has_{alias}") is False for alias in services.prefixes(service)):
                return None
            names = ("endpoint_override", "interface", "region_name", "service_name", "service_type")
            choice = {name: self.config.text(*self._setting(service, name)) for name in names}
            override = choice["endpoint_override"] or self.config.text(*self._setting(service, "endpoint"))
            if "%(project_id)s" in override:
                override = override.replace("%(project_id)s", self.identity().project_id)
            return override or self._logged_in(lambda: self._login.listed(service, choice))

        with self.bounded():
            return self._endpoints.get(("listed", service), math.inf, look)

    def _discover(self, name: str) -> Endpoint:
        if (listed := self._listed(name)) is None:
            region = f" in region {self.config.region}" if self.config.region else ""
            raise self.not_offered(f"the {name} service{region}")
        service = services.describe(name)
        url = services.api_url(service, listed, self.identity().project_id)
        if service.newest is None:
            return Endpoint(url)
        key = self._setting(name, "default_microversion")
        if (pinned := services.parse_version(self.config.text(*key))) is None and self.config.text(*key):
            raise self.config.wrong(key, "a microversion, such as 2.60")
        for document in services.document_urls(url):
            with suppress(errors.NotFound, errors.Forbidden), self.bounded():
                reply, _ = self._perform(_Call(name, "GET", document, {"Accept": "application/json"}))
                if agreed := services.agree(reply.json(), min(pinned or service.newest, service.newest)):
                    return Endpoint(url, agreed)
        return Endpoint(url, pinned)

    def _call(
        self, service: str, method: str, path: str, query: Mapping[str, Any] | None, cap: Version | None
    ) -> _Call:
        url, version = self.endpoint(service)
        headers = {"Accept": "application/json"}
        if version:
            headers |= services.version_headers(service, min(version, cap or version))
        url = path if path.startswith(("http://", "https://")) else url + path
        return _Call(service, method, f"{url}?{urlencode(query, doseq=True)}" if query else url, headers)

    def _gate(self, service: str) -> Gate:
        if service not in self._gates:
            limits = [self.config.number(*self._setting(service, name)) for name in ("rate_limit", "concurrency")]
            self._gates.setdefault(service, Gate(f"{service} on cloud {self.config.name}", *limits))
        return self._gates[service]

    def _logged_in(self, ask: Callable[[], T]) -> T:
        with self.bounded():
            for tries in range(self._retries("identity", "connect_retries") - 1):
                try:
                    return ask()
                except Unavailable:
                    if not _backed_off(tries):
                        raise
            return ask()

    def _retries(self, service: str, name: str) -> int:
        configured = self.config.number(*self._setting(service, name))
        return _RETRIES if configured is None else int(configured)

    def _perform(self, call: _Call) -> tuple[Reply, Iterator[bytes]]:
        tries = postponements = 0
        renewed = False
        while True:
            auth_headers = self.auth_headers()
            try:
                reply, rest = self._exchange(call, auth_headers)
            except NoReply as error:
                # A silent service costs a whole timeout each time, so it gets one more try only.
                most = min(self._retries(call.service, "connect_retries"), 1 if error.silent else 1000)
                safe = not error.hopeless and (call.repeatable or not error.sent)
                if safe and tries < most and _backed_off(tries):
                    tries += 1
                    continue
                failure = Unavailable(f"{self._about(call)} at {urlsplit(call.url).hostname} failed: {error}")
                failure.uncertain = error.sent
                raise failure from None
            if reply.status <= 300:
                return reply, rest
            if reply.status == 401 and not renewed and self._renews(auth_headers):
                renewed = True
            elif self._postponed(call, reply, postponements):
                postponements += 1
            elif self._worth_repeating(call, reply, tries) and _backed_off(tries):
                tries += 1
            else:
                raise self._error_for(call, reply, auth_headers)

    def _renews(self, refused: Mapping[str, str]) -> bool:
        """Drop a refused token, and say whether a new one can be had.

        Keystone revokes by the second, so a token from the same second as a revocation would be refused too.
        """
        time.sleep(max(0, min(1, deadline.left() / 2)))
        return self._login.forget(refused)

    def _postponed(self, call: _Call, reply: Reply, times: int) -> bool:
        """Whether to send the request again after the pause that the reply asks for.

        After a 503 only a repeatable one is, since the service may have acted on it.
        """
        asked = reply.headers.get("retry-after", "").strip()
        seconds = float(asked) if asked.isdecimal() else (http_time(asked) or 0) - self.now()
        if reply.status not in (413, 429, 503) or (reply.status != 429 and seconds <= 0):
            return False
        if seconds <= 0:
            seconds = backoff(times, 0.25, 10)
        self._gate(call.service).close_for(min(seconds, 3600))
        return times < _MOST_POSTPONEMENTS and seconds < deadline.left() and (call.repeatable or reply.status != 503)

    def _worth_repeating(self, call: _Call, reply: Reply, tries: int) -> bool:
        # Ironic answers 409 while its conductor holds a node's lock.
        locked = call.service == "baremetal" and reply.status == 409 and b"is locked" in reply.body
        passing = call.repeatable and reply.status in (500, 502, 503, 504) and "retry-after" not in reply.headers
        return (locked or passing) and tries < self._retries(call.service, "status_code_retries")

    def _exchange(self, call: _Call, auth_headers: Mapping[str, str]) -> tuple[Reply, Iterator[bytes]]:
        url = call.url
        for _ in range(5):
            # The token goes only to the host that the catalog named.
            headers = {**call.headers, **auth_headers} if urlsplit(url)[:2] == urlsplit(call.url)[:2] else call.headers
            with self._gate(call.service).turn():
                deadline.remaining(self._about(call))
                reply, chunks = self._wire.exchange(call.service, call.method, url, headers, call.body())
                if call.streamed and reply.status < 300:
                    return reply, chunks
                reply = reply._replace(body=b"".join(chunks))
            moved = reply.status in (307, 308) or (reply.status in (301, 302, 303) and call.method in ("GET", "HEAD"))
            if not (moved and "location" in reply.headers):
                break
            url = urljoin(url, reply.headers["location"])
        return reply, iter(())

    def _about(self, call: _Call) -> str:
        return f"cloud {self.config.name}: {call.service} {call.method} {urlsplit(call.url).path}"

    def _error_for(self, call: _Call, reply: Reply, auth_headers: Mapping[str, str]) -> CloudError:
        said = errors.explanation(reply.body)
        for secret in filter(None, (*call.secrets, *auth_headers.values())):
            said = said.replace(" ".join(secret.split()), MASK).replace(repr(secret)[1:-1], MASK)
        error = errors.classify(reply.status, said)(
            f"{self._about(call)}: {said[:600] or 'no explanation'} (HTTP {reply.status})",
            status=reply.status,
            request_id=reply.headers.get("x-openstack-request-id", ""),
        )
        if isinstance(error, Unavailable):
            error.uncertain = reply.status != 429
        return error


def _backed_off(tries: int) -> bool:
    """Pause before another try, if there is time for one."""
    seconds = backoff(tries, 0.25, 10) * random.uniform(0.75, 1.25)
    if seconds >= deadline.left():
        return False
    time.sleep(seconds)
    return True


def _encode(document: Any, secrets: list[str]) -> bytes:
    """The document as JSON.

    Each secret in it is added to `secrets`, since a service may quote the request in its error.
    """

    def reveal(value: Any) -> Any:
        if isinstance(value, Secret):
            secrets.append(str(value.reveal()))
            return value.reveal()
        if isinstance(value, str):
            return str(value)
        if isinstance(value, Mapping):
            return dict(value)
        raise TypeError(f"a {type(value).__name__} has no form in JSON")

    try:
        return msgspec.json.encode(document, enc_hook=reveal)
    except (TypeError, UnicodeError) as error:
        raise refusal(f"cannot send this: {error}", "give text, numbers, lists and mappings") from None
