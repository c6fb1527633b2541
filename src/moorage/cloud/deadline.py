"""The time left for the operation under way, which bounds each of its requests, locks and pauses."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from moorage.base.errors import refusal
from moorage.cloud.errors import TimedOut

_current: ContextVar[tuple[float, float]] = ContextVar("deadline", default=(math.inf, math.inf))


def check(seconds: float) -> None:
    if not (isinstance(seconds, int | float) and 0 < seconds < 1e9):
        raise refusal(f"a time cannot be {seconds!r}", "give a number of seconds above zero")


@contextmanager
def within(seconds: float, *, afresh: bool = False) -> Iterator[None]:
    """Set the deadline for a block.

    It never outlasts an outer one, unless `afresh`, which lets a clean-up run after time has run out.
    """
    check(seconds)
    mine = (time.monotonic() + seconds, seconds)
    token = _current.set(mine if afresh else min(mine, _current.get()))
    try:
        yield
    finally:
        _current.reset(token)


def is_set() -> bool:
    return _current.get()[0] < math.inf


def left() -> float:
    return _current.get()[0] - time.monotonic()


def passed(what: str) -> TimedOut:
    return TimedOut(f"gave up after {_current.get()[1]:g} s, waiting for {what}")


def remaining(what: str) -> float:
    if (seconds := left()) <= 0:
        raise passed(what)
    return min(seconds, threading.TIMEOUT_MAX)


def pause(seconds: float, what: str) -> None:
    if seconds >= left():
        raise passed(what)
    time.sleep(seconds)


@contextmanager
def holding(lock: threading.Semaphore, what: str) -> Iterator[None]:
    if not lock.acquire(timeout=remaining(what)):
        raise passed(what)
    try:
        yield
    finally:
        lock.release()
