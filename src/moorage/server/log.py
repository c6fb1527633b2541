"""The log: one JSON object a line, on standard error."""

import logging
import sys
import threading
import time
import traceback
from collections import Counter
from contextlib import suppress
from typing import Any

import msgspec

from moorage.base.moments import moment

_WINDOW, _MOST_LINES = 60, 100


def log(event: str, level: str = "info", /, **fields: Any) -> None:
    plain = {key: it.encode(errors="replace").decode() if isinstance(it, str) else it for key, it in fields.items()}
    line = msgspec.json.encode({"time": moment(time.time()), "level": level, "event": event} | plain)
    # A full disk or a closed pipe must not stop the work that is being told of.
    with suppress(OSError, ValueError):
        sys.stderr.write(f"{line.decode()}\n")
        sys.stderr.flush()


def log_bug(doing: str, error: BaseException) -> None:
    """Log where an unexpected error was raised. Its text is left out, since it may quote a secret."""
    log("bug", "error", doing=doing, type=type(error).__name__, trace="".join(traceback.format_tb(error.__traceback__)))


class Ration:
    """A limit on the log lines that a client can cause at will. Each origin has so many a minute."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lines = Counter[str]()
        self._renewal = 0.0

    def allows(self, origin: str) -> bool:
        with self._lock:
            if time.monotonic() >= self._renewal:
                self._lines.clear()
                self._renewal = time.monotonic() + _WINDOW
            self._lines[origin] += 1
            lines = self._lines[origin]
        if lines == _MOST_LINES + 1:
            log("quiet", "warning", origin=origin, text=f"more such lines are left out for up to {_WINDOW} s")
        return lines <= _MOST_LINES


RATION = Ration()


class Forwarded(logging.Handler):
    """A handler that passes what libraries log on to the server's log."""

    def emit(self, record: logging.LogRecord) -> None:
        if RATION.allows(record.name):
            log("library", record.levelname.lower(), logger=record.name, message=record.getMessage())
