"""One poll for everyone who waits on the same collection. The waiters take turns at it: there is no thread."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from moorage.cloud import deadline
from moorage.cloud.errors import Unavailable

T = TypeVar("T")
_SHORTEST_PAUSE = 0.2


@dataclass(eq=False)
class _Waiter(Generic[T]):
    key: str
    since: float
    news: list[T | None]


class Poll(Generic[T]):
    """A poll that several waiting threads share.

    `fetch` takes the keys, and the seconds that the oldest has been waited for. It leaves out what is gone.
    """

    def __init__(self, fetch: Callable[[list[str], float], Mapping[str, T]], longest_pause: float) -> None:
        self._fetch = fetch
        self._longest_pause = longest_pause
        self._changed = threading.Condition()
        self._waiters: list[_Waiter[T]] = []
        self._fetching = False
        self._last = 0.0

    def wait(self, key: str, done: Callable[[T | None], bool], what: Callable[[], str]) -> T | None:
        """Wait until `done` accepts the key's value.

        It sees only what was fetched after this call began, and so never the state before a write.
        """
        waiter: _Waiter[T] = _Waiter(key, time.monotonic(), [])
        with self._changed:
            self._waiters.append(waiter)
        try:
            trouble = ""
            while True:
                try:
                    value = self._next(waiter, what() + trouble)
                except Unavailable as error:
                    trouble = f"; the last look failed: {error}"
                    continue
                if done(value):
                    return value
                trouble = ""
        finally:
            with self._changed:
                self._waiters.remove(waiter)

    def _next(self, waiter: _Waiter[T], what: str) -> T | None:
        while True:
            with self._changed:
                while not waiter.news and (self._fetching or self._due_in() > 0):
                    left = deadline.remaining(what)
                    self._changed.wait(left if self._fetching else min(left, self._due_in()))
                if waiter.news:
                    return waiter.news.pop()
                deadline.remaining(what)
                self._fetching, served = True, list(self._waiters)
            self._serve(served)

    def _due_in(self) -> float:
        """The seconds until the next fetch. The longer the wait has been, the less often we fetch."""
        waited = self._last - self._waiters[0].since
        return self._last + min(max(waited / 4, _SHORTEST_PAUSE), self._longest_pause) - time.monotonic()

    def _serve(self, served: list[_Waiter[T]]) -> None:
        found = None
        try:
            found = self._fetch(list({waiter.key: None for waiter in served}), time.monotonic() - served[0].since)
        finally:
            with self._changed:
                self._fetching, self._last = False, time.monotonic()
                if found is not None:
                    for waiter in served:
                        waiter.news[:] = [found.get(waiter.key)]
                self._changed.notify_all()
