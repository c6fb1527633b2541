"""The HTTP client with which Moorage calls one known server: its own, or etcd.

It follows no redirect, uses no proxy and repeats no request, so a token reaches only that server and a write is sent
only once. It stands on the standard library, since importing a larger client would slow every `moorage get`.
"""

import http.client
import ssl
from collections.abc import Mapping
from email.message import Message
from typing import NamedTuple

FAILURES = (OSError, http.client.HTTPException)
"""What a connection raises when no answer comes, or when what comes is not HTTP."""


class Answer(NamedTuple):
    status: int
    headers: Message
    body: bytes


class Connection:
    """One connection, for one thread at a time. Each timeout is the longest silence, in seconds."""

    def __init__(self, host: str, port: int | None, tls: ssl.SSLContext | None, timeout: float) -> None:
        self._connection: http.client.HTTPConnection
        if tls:
            self._connection = http.client.HTTPSConnection(host, port, timeout=timeout, context=tls)
        else:
            self._connection = http.client.HTTPConnection(host, port, timeout=timeout)

    def connect(self) -> None:
        """Connect now and not with the first request. If this fails, nothing has been sent."""
        self._connection.connect()

    def set_timeout(self, seconds: float) -> None:
        self._connection.timeout = seconds
        if self._connection.sock:
            self._connection.sock.settimeout(seconds)

    def request(self, method: str, target: str, body: bytes | None, headers: Mapping[str, str]) -> Answer:
        self._connection.request(method, target, body, headers)
        response = self._connection.getresponse()
        return Answer(response.status, response.headers, response.read())

    def close(self) -> None:
        self._connection.close()
