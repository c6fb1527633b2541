"""The one process on each host. It reads batches of calls, a JSON line each, and answers every call with a line."""

from __future__ import annotations

import errno
import json
import os
import sys
import threading
import time
from importlib import import_module
from importlib.machinery import ModuleSpec
from io import BufferedReader
from types import ModuleType
from typing import Any

HEARTBEAT = 0.5
"""Well below the least patience, which is a second."""


class _Line:
    """The way back. When the controller has gone, the call in hand is finished and no other is begun."""

    def __init__(self, requests: BufferedReader) -> None:
        self._requests = requests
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

    def ask(self, question: str) -> bytes:
        """The controller answers with one line. It sends nothing else while a batch is under way."""
        answer = self._requests.readline() if self.send(question) else b""
        if not answer.endswith(b"\n"):
            raise OSError(errno.EIO, "the controller has gone")
        return answer

    def fetch(self, question: str) -> bytes:
        """The controller answers with the size of the data and then the data, or with why it cannot."""
        size = json.loads(self.ask(f"fetch {question}"))
        if isinstance(size, str):
            raise OSError(errno.EIO, size)
        if len(data := self._requests.read(size)) < size:
            raise OSError(errno.EIO, "the controller has gone")
        return data

    def beat(self) -> None:
        while self.busy.wait() and self.send(""):
            time.sleep(HEARTBEAT)


class _Shipped:
    """Imports the modules that the controller has sent, and asks for any other. Each is compiled at its first use."""

    def __init__(self, line: _Line) -> None:
        self.sources: dict[str, str] = {}
        self._line = line

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name.partition(".")[0] != "moorage":
            return None
        if ".remote." in name and name not in self.sources:
            self.sources.update(json.loads(self._line.ask(f"import {name}")))
        return ModuleSpec(name, self, is_package=name not in self.sources)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self.sources:
            _install(module, self.sources[module.__name__])


def _install(module: ModuleType, source: str) -> None:
    exec(compile(source, module.__name__, "exec"), module.__dict__)


def _answer(context: Any, call: dict[str, Any]) -> dict[str, Any]:
    module, _, function = call["function"].partition(":")
    try:
        with context.turn(call["writes"], call["timeout"]):
            return {"value": getattr(import_module(module), function)(context, **call["args"])}
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        return {"error": cause + _cure(error.errno)}
    except Exception as error:
        expected = hasattr(error, "output")
        message = str(error) if expected else f"{call['function']} raised {type(error).__name__}: {error}"
        return {"error": message, "output": getattr(error, "output", ""), "trouble": getattr(error, "trouble", "")}


def _cure(number: int | None) -> str:
    if number in (errno.ENOSPC, errno.EDQUOT):
        return "; make room on the host's disk"
    needs_root = number in (errno.EPERM, errno.EACCES) and os.geteuid()
    return "; set 'sudo: true' on the host if this needs root" if needs_root else ""


def _own_files() -> dict[str, int]:
    """Python and the libraries that it has loaded, each with the time at which it was put in place."""
    try:
        with open("/proc/self/maps", errors="surrogateescape") as maps:
            paths = {line[line.index("/") : -1] for line in maps if " r-xp " in line and "/" in line}
    except OSError:
        return {}
    return {path: _placed_at(path) for path in paths}


def _placed_at(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


def serve(requests: BufferedReader, greeting: str) -> None:
    line = _Line(requests)
    shipped = _Shipped(line)
    context = None
    sys.meta_path.insert(0, shipped)
    own_files = _own_files()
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
        shipped.sources.update(request["modules"])
        context = context or import_module("moorage.hosts.remote.context").Context(*request["names"])
        context.claim = request["claim"]
        context.fetch = line.fetch
        failed = set()
        for call in request["calls"]:
            answer = {"skipped": True} if call["lane"] in failed else _answer(context, call)
            if "error" in answer and call["lane"]:
                failed.add(call["lane"])
            # Once a package has replaced Python or libc, this process may be unable to import anything more.
            outdated = call["writes"] and any(_placed_at(path) != placed for path, placed in own_files.items())
            news = {"contended": context.contended, "outdated": outdated, "last_fence": context.last_fence}
            if not line.send(json.dumps({**answer, **news})):
                return
        line.busy.clear()
