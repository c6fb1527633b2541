"""Calling the orchestrator of `moorage serve`."""

from __future__ import annotations

import errno
import http.client
import json
import ssl
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from orchestrator import OrchestratorError

# While a command is in hand, the manager takes no other for its modules.
CONNECTING = 5
ANSWERING = 120

_NUMBERS = {401: errno.EACCES, 403: errno.EACCES, 409: errno.EBUSY, 500: errno.EIO, 503: errno.EAGAIN}


def call(settings: dict[str, str], operation: str, arguments: dict[str, Any], timeout: float = ANSWERING) -> Any:
    """Call an operation, and return its result. It uses no proxy or redirect, so the token goes only to the server."""
    server = settings["server"]
    sent = False
    headers = {"Authorization": f"Bearer {settings['token']}", "Content-Type": "application/json"}
    try:
        with closing(_connection(server, settings["ca"])) as connection:
            connection.connect()
            connection.sock.settimeout(timeout)
            sent = True
            path = f"{urlsplit(server).path}/v1/orchestrator/{operation}"
            connection.request("POST", path, json.dumps(arguments, default=str), headers)
            reply = connection.getresponse()
            answer = _loaded(reply.read())
    except (OSError, http.client.HTTPException) as error:
        cure = (
            "a write may yet be stored, so look before you repeat it" if sent else "is `moorage serve` running there?"
        )
        raise OrchestratorError(f"Moorage at {server} does not answer ({error}); {cure}", -errno.EAGAIN) from None
    if reply.status in (200, 202) and "result" in answer:
        return answer["result"]
    message = answer.get("detail") or f"{server} answers {reply.status} {reply.reason}, and not as Moorage does"
    raise OrchestratorError(message, -_NUMBERS.get(reply.status, errno.EINVAL))


def _connection(server: str, ca: str) -> http.client.HTTPConnection:
    url = urlsplit(server)
    if url.scheme == "http":
        return http.client.HTTPConnection(url.netloc, timeout=CONNECTING)
    context = ssl.create_default_context(cadata=ca or None)
    return http.client.HTTPSConnection(url.netloc, timeout=CONNECTING, context=context)


def _loaded(data: bytes) -> dict[str, Any]:
    try:
        found = json.loads(data)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
