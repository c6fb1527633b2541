"""Work that a user's regular expression or schema can make endless. It runs in a process that the kernel can end.

A thread would not do: it cannot be stopped, and native code that overflows its stack takes the whole process along.
"""

import atexit
import os
import pickle
import re
import resource
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from moorage.base.errors import MoorageError

T = TypeVar("T")

CPU_SECONDS = 5
_MEMORY_BYTES = 1 << 30
_DEADLINE = 300
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"


class TooCostly(Exception):
    def __init__(self) -> None:
        super().__init__(f"takes more than {CPU_SECONDS} s, or too much room")


class _Worker:
    """Is started when first needed, and kept."""

    def __init__(self) -> None:
        self.disown()

    def disown(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: bytes) -> Any:
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._start()
            try:
                return self._exchange(request)
            except (EOFError, OSError, pickle.UnpicklingError):
                status = self.stop(grace=1)
            except BaseException:
                self.stop()
                raise
        if status < 0:
            raise TooCostly
        raise MoorageError(f"a check in a second process ended with status {status}; see that {sys.executable} runs")

    def stop(self, grace: float = 0) -> int:
        if not (process := self._process):
            return 0
        self._process = None
        with suppress(BrokenPipeError), process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace)
            process.kill()
        return process.wait()

    def _start(self) -> None:
        self.stop()
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen([sys.executable, "-Ic", _START, *sys.path], start_new_session=True, **pipes)

    def _exchange(self, request: bytes) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        self._process.stdin.write(request)
        self._process.stdin.flush()
        answers = select.poll()
        answers.register(self._process.stdout, select.POLLIN)
        if not answers.poll(_DEADLINE * 1000):
            raise TimeoutError
        return pickle.load(self._process.stdout)


_WORKER = _Worker()
atexit.register(_WORKER.stop)
os.register_at_fork(after_in_child=_WORKER.disown)


def bounded(function: Callable[..., T], *args: Any) -> T:
    """What a module's function gives for plain data, or `TooCostly`. It must raise nothing itself."""
    result: T = _WORKER.ask(pickle.dumps((CPU_SECONDS, function, args)))
    return result


def matching(pattern: str, texts: list[str]) -> list[str]:
    """The texts whose start a valid regular expression matches."""
    return bounded(_matching, pattern, texts)


def _matching(pattern: str, texts: list[str]) -> list[str]:
    return list(filter(re.compile(pattern).match, texts))


def _serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # It fails only where the limit is lower already.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    while True:
        try:
            seconds, function, args = pickle.load(sys.stdin.buffer)
            # Its signal ends the process. It counts CPU time, so a busy machine refuses no more than an idle one.
            signal.setitimer(signal.ITIMER_PROF, seconds)
            sys.stdout.buffer.write(pickle.dumps(function(*args)))
            sys.stdout.buffer.flush()
            signal.setitimer(signal.ITIMER_PROF, 0)
        except EOFError:
            return
        except (MemoryError, RecursionError):
            os.abort()
