"""Limits on our own requests: each service's rate and concurrency, and the pause after a quota is exceeded."""

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from moorage.base.backoff import backoff
from moorage.cloud import deadline
from moorage.cloud.errors import QuotaExceeded

_FIRST_QUOTA_PAUSE = 2.0
_LONGEST_QUOTA_PAUSE = 60.0


class Gate:
    """Lets one service's requests through at its rate, and only so many at once."""

    def __init__(self, what: str, rate: float | None, concurrency: float | None) -> None:
        self._what = f"the rate limit of {what}"
        self._gap = 1 / rate if rate else 0.0
        self._places = threading.Semaphore(max(int(concurrency), 1)) if concurrency else None
        self._next = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with deadline.holding(self._places, self._what) if self._places else nullcontext():
            with self._lock:
                now = time.monotonic()
                delay = max(self._next - now, 0)
                if delay < deadline.left():
                    self._next = now + delay + self._gap
            if delay:
                deadline.pause(delay, self._what)
            yield

    def close_for(self, seconds: float) -> None:
        """Hold back every thread's requests, as a `Retry-After` asks."""
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)


class _Refusal(NamedTuple):
    message: str
    status: int | None
    attempt: int
    until: float


class QuotaPauses:
    """Remembers what a quota refused, so that a caller in a loop does not flood the cloud with the same request."""

    def __init__(self) -> None:
        self._refusals: dict[Hashable, _Refusal] = {}

    def check(self, size: Hashable = None) -> None:
        if (last := self._refusals.get(size)) and (left := last.until - time.monotonic()) > 0:
            error = QuotaExceeded(f"{last.message} (not asking again for {left:.0f} s)", status=last.status)
            error.retry_after = left
            raise error

    @contextmanager
    def guard(self, size: Hashable = None) -> Iterator[None]:
        """Remember it if the block exceeds a quota.

        A smaller request may fit where a larger did not, so each `size` has its own pause.
        """
        self.check(size)
        last = self._refusals.get(size)
        try:
            yield
        except QuotaExceeded as error:
            attempt = last.attempt + 1 if last else 0
            error.retry_after = backoff(attempt, _FIRST_QUOTA_PAUSE, _LONGEST_QUOTA_PAUSE)
            self._refusals[size] = _Refusal(error.message, error.status, attempt, time.monotonic() + error.retry_after)
            raise
        self._refusals.pop(size, None)

    def clear(self) -> None:
        self._refusals.clear()
