"""Values with ages. Threads that want the same one at once share a single fetch."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from moorage.cloud import deadline

T = TypeVar("T")
_MOST_ENTRIES = 1024


class KeyedLocks:
    """A lock for each key, which exists only while someone wants it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, threading.Semaphore] = WeakValueDictionary()
        self._guard = threading.Lock()

    @contextmanager
    def take(self, key: Hashable, what: str) -> Iterator[None]:
        with self._guard:
            lock = self._locks.setdefault(key, threading.Semaphore())
        with deadline.holding(lock, what):
            yield


class Cache:
    def __init__(self, what: str) -> None:
        self._what = what
        self._entries: dict[Hashable, tuple[float, Any]] = {}
        self._locks = KeyedLocks()

    def get(self, key: Hashable, age: float, fetch: Callable[[], T]) -> T:
        if age <= 0:
            return fetch()
        with self._locks.take(key, self._what):
            # A fetch that `clear` overtakes lands in the old dictionary, where nobody will read it.
            entries = self._entries
            now = time.monotonic()
            if (entry := entries.get(key)) is None or now - entry[0] >= age:
                if len(entries) >= _MOST_ENTRIES:
                    entries.clear()
                entry = entries[key] = (now, fetch())
            value: T = entry[1]
            return value

    def clear(self) -> None:
        self._entries = {}
