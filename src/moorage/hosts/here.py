"""Calls that run in this process, such as those to a cloud."""

import importlib
import threading
from collections.abc import Callable

import msgspec

from moorage.base.errors import MoorageError
from moorage.hosts.calls import Call, Here, Reply, Request


class Failure(MoorageError):
    """A call's failure, with what there is to read about it."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


def perform(
    requests: list[Request], here: Here, tell: Callable[[Reply | None], None], stopping: threading.Event
) -> None:
    """As a host's helper does: in order, and skipping the rest of a lane in which one has failed."""
    broken: set[str] = set()
    for request in requests:
        tell(None)
        reply = Reply("skipped") if request.lane in broken or stopping.is_set() else _reply(request.call, here)
        if reply.state == "failed" and request.lane:
            broken.add(request.lane)
        tell(reply)


def _reply(call: Call, here: Here) -> Reply:
    module, _, name = call.function.partition(":")
    try:
        return Reply("done", msgspec.to_builtins(getattr(importlib.import_module(module), name)(here, **call.args)))
    except MoorageError as error:
        return Reply("failed", None, str(error), error.output if isinstance(error, Failure) else "")
