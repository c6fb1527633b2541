"""Asking a service whether it is ready. No check outlasts its time, however slowly the service answers."""

from __future__ import annotations

import os
import socket
import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import Any, Callable

from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.commands import surroundings

_SHORTEST_CHECK, _LONGEST_CHECK = 0.5, 10.0
_LONGEST_SILENCE = 5.0


def unready(args: dict[str, Any], patience: float) -> str:
    """Why it is not ready, or nothing. `patience` is the time for all its checks together."""
    ready = args.get("ready", {})
    deadline = time.monotonic() + patience

    def left() -> float:
        return min(max(deadline - time.monotonic(), _SHORTEST_CHECK), _LONGEST_CHECK)

    if "http" in ready:
        # Loading this takes a while, which must not count against the service.
        import_module("http.client")
    try:
        if "tcp" in ready:
            _within(left(), lambda opened: _connect(ready["tcp"]))
        if "http" in ready:
            status = _within(left(), lambda opened: _status_of(ready["http"], opened))
            if status >= 400:
                return f"its URL answers with status {status}"
        if "command" in ready:
            status = run(ready["command"], check=False, timeout=left(), **surroundings(args)).status
            return f"its check ends with status {status}" if status else ""
    except socket.timeout:
        return "it does not answer in time"
    except OSError as error:
        return os.strerror(error.errno) if error.errno and error.errno > 0 else type(error).__name__
    except Failure:
        return "its check cannot be run, or hangs"
    return ""


def _within(timeout: float, check: Callable[[list[socket.socket]], int]) -> int:
    """A socket's own timeout starts anew with each byte, and does not cover looking up a name."""
    opened: list[socket.socket] = []
    outcome: list[int | Exception] = []

    def attempt() -> None:
        try:
            outcome.append(check(opened))
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(timeout)
    if not outcome:
        for each in opened:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        raise socket.timeout
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _connect(endpoint: list[Any]) -> int:
    socket.create_connection((endpoint[0], endpoint[1]), _LONGEST_SILENCE).close()
    return 0


def _status_of(url: str, opened: list[socket.socket]) -> int:
    import http.client
    import ssl
    from urllib.parse import urlsplit

    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=_LONGEST_SILENCE)
    if parts.scheme == "https":
        # Nothing is sent that needs protecting, and only the status is read.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(parts.netloc, timeout=_LONGEST_SILENCE, context=context)
    try:
        connection.request("GET", (parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
        opened.append(connection.sock)
        return connection.getresponse().status
    except http.client.HTTPException as error:
        raise OSError from error
    finally:
        connection.close()
