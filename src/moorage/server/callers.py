"""Whom a piece of work is for, and whether it is still wanted."""

import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from moorage.base.errors import Fault, MoorageError, Unauthorized
from moorage.server.problems import with_status
from moorage.store import sections, tokens
from moorage.store.leases import Busy
from moorage.store.store import Store
from moorage.store.tokens import Token

T = TypeVar("T")

NOBODY = Token("", "nobody", "")
_BETWEEN_LOOKS = 0.5
_LAST_SECONDS = 5.0
"""For how long a request may have computed, and still be finished by a server that is stopping."""


class Caller:
    """The client of one request. `gone` is set when its connection closes."""

    def __init__(self, store: Store, gone: threading.Event, stopping: threading.Event) -> None:
        self.token = NOBODY
        self._store = store
        self._gone = gone
        self._stopping = stopping
        self._arrived = self._verified = time.monotonic()

    @property
    def has_gone(self) -> bool:
        return self._gone.is_set()

    def serve(self, work: Callable[[], T]) -> T:
        """Do work for this caller, in a thread of a pool. Threads that the work starts do not depend on the caller."""
        self._check_caller()
        before = CALLER.set(self)
        try:
            return work()
        finally:
            CALLER.reset(before)

    def check(self) -> None:
        """Raise if a change that is being computed should be given up."""
        self._check_caller()
        if self._stopping.is_set() and time.monotonic() > self._arrived + _LAST_SECONDS:
            raise Busy("the server is stopping, and nothing was changed; try again")

    def _check_caller(self) -> None:
        if self.has_gone:
            raise with_status(408, MoorageError("the client has gone"))
        if self.token.id in (NOBODY.id, tokens.MANAGERS) or time.monotonic() < self._verified + _BETWEEN_LOOKS:
            return
        if self.token.id not in self._store.ledger(sections.TOKENS):
            raise Unauthorized(Fault(None, "the token has been revoked", "ask an admin for a new one"))
        self._verified = time.monotonic()


CALLER = ContextVar[Caller | None]("caller", default=None)
"""The caller of the request which this task or thread is answering."""
