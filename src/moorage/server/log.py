"""The log: one JSON object a line, on standard error."""

import logging
import sys
import time
import traceback
from contextlib import suppress
from typing import Any

import msgspec

from moorage.base.moments import moment


def log(event: str, level: str = "info", /, **fields: Any) -> None:
    plain = {key: it.encode(errors="replace").decode() if isinstance(it, str) else it for key, it in fields.items()}
    line = msgspec.json.encode({"time": moment(time.time()), "level": level, "event": event} | plain)
    # A full disk or a closed pipe must not stop the work that is being told of.
    with suppress(OSError, ValueError):
        sys.stderr.write(f"{line.decode()}\n")
        sys.stderr.flush()


def log_bug(doing: str, error: BaseException) -> None:
    """Its text is left out, since it may quote a secret."""
    log("bug", "error", doing=doing, type=type(error).__name__, trace="".join(traceback.format_tb(error.__traceback__)))


class Forwarded(logging.Handler):
    """For what libraries log."""

    def emit(self, record: logging.LogRecord) -> None:
        log("library", record.levelname.lower(), logger=record.name, message=record.getMessage())
