"""The one process on each host. It reads batches of calls, a JSON line each, and answers every call with a line."""

from __future__ import annotations

import errno
import json
import os
import sys
import threading
import time
import types
from io import BufferedReader
from typing import Any

HEARTBEAT = 0.5
"""Well below the least patience, which is a second."""


class _Line:
    """The way back. When the controller has gone, the call in hand is finished and no other is begun."""

    def __init__(self) -> None:
        self._descriptor = os.dup(1)
        self._lock = threading.Lock()
        self.busy = threading.Event()
        os.dup2(2, 1)

    def send(self, text: str) -> bool:
        data = memoryview(f"{text}\n".encode())
        try:
            with self._lock:
                while data:
                    data = data[os.write(self._descriptor, data) :]
        except OSError:
            return False
        return True

    def beat(self) -> None:
        while self.busy.wait() and self.send(""):
            time.sleep(HEARTBEAT)


def _install(name: str, source: str) -> None:
    parent = name
    while parent:
        sys.modules.setdefault(parent, types.ModuleType(parent))
        parent = parent.rpartition(".")[0]
    exec(compile(source, name, "exec"), sys.modules[name].__dict__)


def _answer(context: Any, call: dict[str, Any]) -> dict[str, Any]:
    module, _, function = call["function"].partition(":")
    try:
        with context.turn(call["writes"], call["timeout"]):
            return {"value": getattr(sys.modules[module], function)(context, **call["args"])}
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        return {"error": cause + _cure(error.errno)}
    except Exception as error:
        expected = hasattr(error, "output")
        message = str(error) if expected else f"{call['function']} raised {type(error).__name__}: {error}"
        return {"error": message, "output": getattr(error, "output", "")}


def _cure(number: int | None) -> str:
    if number in (errno.ENOSPC, errno.EDQUOT):
        return "; make room on the host's disk"
    needs_root = number in (errno.EPERM, errno.EACCES) and os.geteuid()
    return "; set 'sudo: true' on the host if this needs root" if needs_root else ""


def serve(requests: BufferedReader, greeting: str) -> None:
    line, context = _Line(), None
    threading.Thread(target=line.beat, daemon=True).start()
    # On both streams, it marks the end of what a login script printed.
    print(f"\n{greeting}", file=sys.stderr, flush=True)
    line.send(f"\n{greeting}")
    while requests.peek(1):
        # Over a slow link, a large batch takes long to arrive.
        line.busy.set()
        if not (text := requests.readline()).endswith(b"\n"):
            return
        request = json.loads(text)
        for name, source in request["modules"]:
            _install(name, source)
        context = context or sys.modules["moorage.hosts.remote.context"].Context(*request["names"])
        context.claim = request["claim"]
        failed = set()
        for call in request["calls"]:
            answer = {"skipped": True} if call["lane"] in failed else _answer(context, call)
            if "error" in answer and call["lane"]:
                failed.add(call["lane"])
            if not line.send(json.dumps(dict(answer, contended=context.contended))):
                return
        line.busy.clear()
