"""Fakes at the wire, for what the real cloud cannot give: faults on demand, and thousands of servers."""

import contextlib
import http.client
import json
import re
import socket
import ssl
import sys
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qs, urlsplit

from .places import ADDRESS

_HOP_BY_HOP = ("connection", "keep-alive", "transfer-encoding", "host", "content-length", "accept-encoding")


class Request(NamedTuple):
    method: str
    target: str
    headers: dict[str, str]
    body: bytes

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, list[str]]:
        return parse_qs(urlsplit(self.target).query)


class Response(NamedTuple):
    """A body that is not bytes is sent as JSON."""

    status: int
    body: Any = b""
    headers: dict[str, str] = {}  # noqa: RUF012


# A fault gets the request and the means to pass it on. If it returns None, the connection drops with no reply.
Forward = Callable[[Request], Response | None]
Fault = Callable[[Request, Forward], Response | None]


def refuse(status: int, message: str = "injected", **headers: str) -> Fault:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda request, forward: Response(status, {"error": {"message": message}}, named)


def after_effect(response: Response | None) -> Fault:
    """The request takes effect, and then the client is told something else, or nothing."""
    return lambda request, forward: (forward(request), response)[1]


def edit(change: Callable[[Any], object]) -> Fault:
    """Alter the JSON of the true reply."""

    def fault(request: Request, forward: Forward) -> Response:
        response = forward(request)
        document = json.loads(response.body) if isinstance(response.body, bytes) else response.body
        change(document)
        return response._replace(body=document)

    return fault


@dataclass
class _Rule:
    method: str
    pattern: str
    fault: Fault
    times: float


class FakeServer:
    """An HTTP server on loopback that keeps what it was asked, and applies the faults that it is given."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.requests: list[Request] = []
        self._rules: list[_Rule] = []
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._server = _Server(("127.0.0.1", 0), _handler(self._respond))
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def inject(self, method: str, pattern: str, fault: Fault, times: float = 1) -> None:
        self._rules.append(_Rule(method, pattern, fault, times))

    def heal(self) -> None:
        self._rules.clear()

    def seen(self, method: str, pattern: str) -> list[Request]:
        return [each for each in self.requests if each.method == method and re.search(pattern, each.path)]

    def hang(self, request: Request, forward: Forward) -> None:
        self._closing.wait(60)

    def answer(self, request: Request) -> Response | None:
        raise NotImplementedError

    def _respond(self, request: Request) -> Response | None:
        with self._lock:
            self.requests.append(request)
            fitting = (
                r for r in self._rules if r.times and r.method == request.method and re.search(r.pattern, request.path)
            )
            if rule := next(fitting, None):
                rule.times -= 1
        return rule.fault(request, self.answer) if rule else self.answer(request)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that a test has killed is no error."""
        if not isinstance(sys.exception(), ConnectionResetError):
            super().handle_error(request, client_address)


def _handler(respond: Forward) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def serve(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            response = respond(Request(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body))
            with contextlib.suppress(OSError):
                if response is None:
                    self.close_connection = True
                    self.connection.shutdown(socket.SHUT_RDWR)
                    return
                body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
                headers = {"content-type": "application/json", **response.headers}
                if self.command != "HEAD" or "content-length" not in headers:
                    headers["content-length"] = str(len(body))
                self.send_response_only(response.status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    return Handler


class FaultProxy(FakeServer):
    """Stands in front of the lab, and of nothing else: `/8774/v2.1/…` here is the lab's port 8774."""

    @property
    def auth_url(self) -> str:
        return f"{self.url}/5000/v3"

    def answer(self, request: Request) -> Response:
        port, rest = re.fullmatch(r"/(\d+)(.*)", request.target).groups()
        headers = {name: value for name, value in request.headers.items() if name not in _HOP_BY_HOP}
        with contextlib.closing(http.client.HTTPConnection(ADDRESS, int(port), timeout=120)) as connection:
            connection.request(request.method, rest or "/", request.body, headers)
            reply = connection.getresponse()
            body = reply.read()
        if port == "5000":
            # The catalog must lead back here.
            body = body.replace(f"http://{ADDRESS}:".encode(), f"{self.url}/".encode())
        kept = {name.lower(): value for name, value in reply.getheaders() if name.lower() not in _HOP_BY_HOP[:3]}
        if "location" in kept:
            # So must a redirect, such as designate's to a record's zone: a client gives no token to another host.
            kept["location"] = kept["location"].replace(f"http://{ADDRESS}:", f"{self.url}/")
        return Response(reply.status, body, kept)


class FakeCloud(FakeServer):
    """Logs anyone in, and serves lists that it was given, a page at a time. It creates nothing."""

    PROJECT = "f" * 32

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(tls)
        self.lists: dict[str, list[Any]] = {
            "servers": [],
            "networks": [],
            "floatingips": [],
            "ports": [],
            "flavors": [],
        }
        self.catalog = {"compute": "/compute/v2.1", "network": "/network", "identity": "/v3"}
        self.microversion, self.token_life, self.page = "2.104", 3600.0, 1000
        self.tokens: list[str] = []

    @property
    def auth(self) -> dict[str, str]:
        domains = {"user_domain_id": "default", "project_domain_id": "default"}
        return {
            "auth_url": f"{self.url}/v3",
            "username": "u",
            "password": "fake-password",
            "project_name": "p",
            **domains,
        }

    def answer(self, request: Request) -> Response:
        path = request.path.rstrip("/")
        if path == "/v3/auth/tokens":
            self.tokens.append(uuid.uuid4().hex)
            return Response(201, {"token": self._token()}, {"x-subject-token": self.tokens[-1]})
        if path in ("/v3", "/compute/v2.1", "/network"):
            return Response(200, self._versions(path))
        if request.headers.get("x-auth-token") not in self.tokens:
            return Response(401, {"error": {"message": "who are you?"}})
        name, _, item = re.sub(r"^/\w+/v[\d.]+/|/detail$", "", path).partition("/")
        if request.method != "GET" or name not in self.lists:
            return Response(404, {"error": {"message": "the fake has no such thing"}})
        if item:
            found = [each for each in self.lists[name] if each["id"] == item]
            return Response(200, {name[:-1]: found[0]}) if found else Response(404, {"error": {"message": "gone"}})
        return Response(200, self._page(name, request))

    def _page(self, name: str, request: Request) -> dict[str, Any]:
        items = self.lists[name]
        for key, values in request.query.items():
            if name != "servers" and items and key in items[0]:
                items = [each for each in items if str(each[key]) in values]
        marker = request.query.get("marker", [None])[0]
        start = next((place + 1 for place, each in enumerate(items) if each["id"] == marker), 0)
        page = items[start : start + self.page]
        more = start + self.page < len(items)
        links = [{"rel": "next", "href": f"{self.url}{request.path}?marker={page[-1]['id']}"}] if more else []
        return {name: page, **({f"{name}_links": links} if links else {})}

    def _versions(self, path: str) -> dict[str, Any]:
        name, root = {"/v3": ("v3.14", path), "/network": ("v2.0", f"{path}/v2.0")}.get(path, ("v2.1", path))
        version = {"id": name, "status": "CURRENT", "links": [{"rel": "self", "href": f"{self.url}{root}/"}]}
        version |= {"version": self.microversion, "min_version": "2.1"} if name == "v2.1" else {}
        return {"versions": [version]} if path == "/network" else {"version": version}

    def _token(self) -> dict[str, Any]:
        domain = {"id": "default", "name": "Default"}
        place = {"interface": "public", "region": "RegionOne", "region_id": "RegionOne"}
        return {
            "methods": ["password"],
            "expires_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.token_life)),
            "user": {"id": "e" * 32, "name": "u", "domain": domain},
            "project": {"id": self.PROJECT, "name": "p", "domain": domain},
            "roles": [{"id": "1", "name": "member"}],
            "catalog": [
                {"type": kind, "name": kind, "endpoints": [{**place, "url": self.url + path}]}
                for kind, path in self.catalog.items()
            ],
        }


def server(number: int, **fields: Any) -> dict[str, Any]:
    """The least that nova says of a running server."""
    fixed = {"addr": f"10.0.{number // 250}.{number % 250 + 1}", "version": 4, "OS-EXT-IPS:type": "fixed"}
    flavor = {"original_name": "tiny", "ram": 64, "vcpus": 1, "disk": 1}
    named = {"id": str(uuid.UUID(int=number)), "name": f"s{number}", "status": "ACTIVE"}
    return {**named, "flavor": flavor, "addresses": {"private": [fixed]}, **fields}
