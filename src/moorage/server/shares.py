"""Dividing the server's threads among its callers, so that none can keep another waiting."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Literal
from weakref import WeakValueDictionary

from moorage.server.problems import with_status
from moorage.store.leases import Busy
from moorage.store.tokens import ADMIN, OPERATOR, ORCHESTRATOR, Token

Lane = Literal["reads", "writes", "hosts", "control"]
"""Work that takes long must not use up the threads that quicker work needs. `control` ends the work of others."""

_THREADS = 8
_RANKS = {ADMIN: "admins", OPERATOR: "operators", ORCHESTRATOR: "operators"}
_SHARES = {"admins": 4, "operators": 4, "others": 2}


def _rank(token: Token) -> str:
    return _RANKS.get(token.kind, "others")


class Shares:
    """The limits on each token, used only in the event loop. A rank has threads in each lane; a token gets some."""

    def __init__(self, most_requests: int) -> None:
        self._most_requests = most_requests
        self._requests = Counter[str]()
        self._pools: dict[tuple[str, Lane], ThreadPoolExecutor] = {}
        self._turns = WeakValueDictionary[tuple[str, Lane], asyncio.Semaphore]()

    def pool(self, token: Token, lane: Lane) -> ThreadPoolExecutor:
        key = _rank(token), lane
        if key not in self._pools:
            self._pools[key] = ThreadPoolExecutor(_THREADS)
        return self._pools[key]

    def turn(self, token: Token, lane: Lane) -> asyncio.Semaphore:
        return self._turns.setdefault((token.id, lane), asyncio.Semaphore(_SHARES[_rank(token)]))

    @contextmanager
    def request(self, token: Token) -> Iterator[None]:
        """Count a request against its token. One that waits has no thread, but it holds one of the connections."""
        if token.role != ADMIN and self._requests[token.id] >= self._most_requests:
            raise with_status(429, Busy(f"this token has {self._most_requests} requests open; let some end first"))
        self._requests[token.id] += 1
        try:
            yield
        finally:
            self._requests[token.id] -= 1
