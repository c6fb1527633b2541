"""Starting, keeping and killing the processes that run translators."""

import atexit
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from moorage.base.errors import MoorageError
from moorage.views.language.scope import Overrun
from moorage.views.translating.messages import Ask, Done, Path, receive, send

DEADLINE = 20.0
_START_DEADLINE = 60
_ALARM_MARGIN = 2
_STANDARD_ERROR = 2
_MOST_IDLE = 2
_START = (
    "import sys; descriptor, seconds, *sys.path[:] = sys.argv[1:]; "
    "from moorage.views.translating.worker import serve; serve(int(descriptor), float(seconds))"
)


class Process:
    """A process that runs translators.

    It has a session of its own, so that what a translator starts is killed with it.
    """

    def __init__(self) -> None:
        self.surroundings = _surroundings()
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-Pc", _START, str(theirs.fileno()), str(DEADLINE + _ALARM_MARGIN), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        try:
            self._channel.settimeout(_START_DEADLINE)
            receive(self._channel)
        except (EOFError, OSError):
            self.kill()
            raise MoorageError(f"the process for translators did not start; see that {sys.executable} runs") from None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, request: Any, answer: Callable[[Path], Any]) -> Done:
        """Send a request, and answer the worker's questions until it replies.

        The time that we take does not count towards its deadline.
        """
        left = DEADLINE
        while True:
            started = time.monotonic()
            reply = self._exchange(request, left)
            if not isinstance(reply, Ask):
                return reply
            left -= time.monotonic() - started
            request = answer(reply.path)

    def _exchange(self, message: Any, seconds: float) -> Ask | Done:
        try:
            self._channel.settimeout(max(seconds, 0.001))
            send(self._channel, message)
            reply: Ask | Done = receive(self._channel)
        except TimeoutError:
            self.kill()
            cure = "a translator only computes; fetch with 'from'"
            raise Overrun(f"it did not end within {DEADLINE:g} s", cure) from None
        except (EOFError, OSError):
            self.kill()
            raise Overrun(f"its process ended with status {self._process.returncode}", "mend the translator") from None
        return reply

    def kill(self) -> None:
        self._channel.close()
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(DEADLINE)


_idle: list[Process] = []
_busy: set[Process] = set()


@contextmanager
def borrowed() -> Iterator[Process]:
    """A process for one thread alone. It is kept for reuse, since starting one takes longer than most translators."""
    process = _take_idle() or Process()
    _busy.add(process)
    try:
        yield process
    except BaseException:
        process.kill()
        raise
    finally:
        _busy.discard(process)
    if process.is_alive and len(_idle) < _MOST_IDLE:
        _idle.append(process)
    else:
        process.kill()


def _take_idle() -> Process | None:
    with suppress(IndexError):
        while True:
            process = _idle.pop()
            if process.is_alive and process.surroundings == _surroundings():
                return process
            process.kill()
    return None


def _surroundings() -> tuple[Any, ...]:
    """What a process takes over from this one when it starts."""
    folder = os.stat(os.curdir)
    # Decoding each variable would take longer than rendering a template does.
    environment = dict(getattr(os.environ, "_data", os.environ))
    return list(sys.path), environment, folder.st_dev, folder.st_ino


def _kill_all() -> None:
    for process in (*_idle, *_busy):
        process.kill()


def _disown_all() -> None:
    _idle.clear()
    _busy.clear()


atexit.register(_kill_all)
os.register_at_fork(after_in_child=_disown_all)
