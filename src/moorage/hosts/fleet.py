"""Many hosts at once, with a bounded number of threads and connections."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from moorage.base.host import Host
from moorage.hosts.calls import Claim, Reply, Request
from moorage.hosts.connection import Connection, Lost, command_for

PARALLEL = 32
PATIENCE = 30.0
_MOST_IDLE = 160

Listener = Callable[[str, int, Reply | None], None]
"""Told of a host's n-th request when it begins, with no reply, and when it ends. Calls come one at a time."""


class Fleet:
    """`patience` is how long a silent host is waited for. A host that was lost is not tried again."""

    def __init__(self, site: str, base: Path, *, parallel: int = PARALLEL, patience: float = PATIENCE) -> None:
        self.claim = Claim()
        self.lost: dict[str, str] = {}
        self.contended: set[str] = set()
        self._site, self._base, self._parallel, self._patience = site, base, parallel, patience
        self._idle: dict[str, Connection] = {}
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._idle.values():
            connection.close()
        deadline = time.monotonic() + 2
        while self._idle:
            self._idle.popitem()[1].reap(max(deadline - time.monotonic(), 0))

    def run(
        self, batches: Mapping[str, list[Request]], hosts: Mapping[str, Host], listener: Listener = lambda *_: None
    ) -> dict[str, list[Reply]]:
        """A reply for every request, whatever happens to its host."""
        with ThreadPoolExecutor(self._parallel) as pool:
            try:
                work = {name: pool.submit(self._run, name, hosts[name], batches[name], listener) for name in batches}
                return {name: future.result() for name, future in work.items()}
            except BaseException:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _run(self, name: str, host: Host, requests: list[Request], listener: Listener) -> list[Reply]:
        replies: list[Reply] = []

        def tell(reply: Reply | None) -> None:
            if len(replies) < len(requests):
                with self._lock:
                    listener(name, len(replies), reply)
            replies.extend([reply] if reply else [])

        if name not in self.lost:
            try:
                tell(None)
                self._converse(name, host, requests, tell)
            except Lost as lost:
                self.lost[name] = str(lost)
                tell(Reply("lost", error=str(lost)))
        return replies + [Reply("skipped")] * (len(requests) - len(replies))

    def _converse(self, name: str, host: Host, requests: list[Request], tell: Callable[[Reply | None], None]) -> None:
        with self._lock:
            connection = self._idle.pop(name, None)
        words = command_for(host, self._base, self._patience)
        connection = connection or Connection(words, (self._site, name), self._patience, self._stopping)
        kept = False
        try:
            for reply in connection.send(requests, self.claim):
                tell(reply)
                tell(None)
            with self._lock:
                self.contended.update([name] if connection.contended else [])
                if kept := len(self._idle) < _MOST_IDLE:
                    self._idle[name] = connection
        finally:
            if not kept:
                connection.close()
                connection.reap(0.5)
