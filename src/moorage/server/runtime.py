"""What all requests share: the threads, the store, and how it stood when each of them arrived."""

import asyncio
import os
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from moorage.base.errors import MoorageError
from moorage.server.callers import CALLER
from moorage.server.log import log
from moorage.server.metrics import Counts
from moorage.server.shared_store import SharedStore
from moorage.server.shares import Lane, Shares
from moorage.site.manager_token import token_in
from moorage.site.options import RunOptions
from moorage.store import sections, tokens
from moorage.store.driver import StoreError
from moorage.store.revision import Revision
from moorage.store.store import ROOT, Root, Snapshot
from moorage.store.table import Table
from moorage.store.tokens import Session, Token

T = TypeVar("T")

_STORE_DEADLINE = 5.0
_TICK = 0.1
_BETWEEN_COMPLAINTS = 10


class State(NamedTuple):
    version: int
    root: Root
    head: Revision
    tokens: dict[str, Token]
    sessions: dict[str, Session]
    answers: dict[Any, Any]
    """The answers that depend on the newest revision alone."""


class Runtime:
    def __init__(self, path: Path, store: SharedStore, options: RunOptions, shares: Shares, fetch_local: bool) -> None:
        self.path = path
        self.store = store
        self.options = options
        self.shares = shares
        self.fetch_local = fetch_local
        """Whether this machine's files and commands give what those of whoever commits do."""
        self.name = f"{os.uname().nodename}-{secrets.token_hex(3)}"
        self.counts = Counts()
        self.stopping = threading.Event()
        self.threads: set[threading.Thread] = set()
        """The threads that a graceful stop waits for."""
        self.state = State(-1, Root(), Revision(), {}, {}, {})
        self._refresher = ThreadPoolExecutor(1)
        self._asking: list[asyncio.Future[State]] = []
        self._refreshing: asyncio.Task[None] | None = None
        self._ticking: asyncio.Task[None] | None = None
        self._quiet_until = 0.0

    async def fresh(self) -> State:
        """The state, from a read of the root that began after this call. All who ask meanwhile share one read."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[State] = loop.create_future()
        self._asking.append(answer)
        if not self._refreshing:
            self._refreshing = loop.create_task(self._refresh())
        return await answer

    async def work(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function in a thread, when it is the caller's turn."""
        caller = CALLER.get()
        assert caller
        async with self.shares.turn(caller.token, "reads"):
            return await self.work_in_turn(lambda: function(*arguments), "reads")

    async def work_in_turn(self, function: Callable[[], T], lane: Lane) -> T:
        """Call a function in a thread, for a caller that already has its turn in the lane."""
        caller = CALLER.get()
        assert caller
        pool = self.shares.pool(caller.token, lane)
        return await asyncio.get_running_loop().run_in_executor(pool, caller.serve, function)

    async def until(self, read: Callable[[], T], enough: Callable[[T], Any], timeout: float) -> T:
        """Read again whenever the store changes, until the result is enough or the time is up."""
        deadline = time.monotonic() + timeout
        caller = CALLER.get()
        while True:
            version = self.state.version
            found = await self.work(read)
            if enough(found):
                return found
            while self.state.version == version:
                if time.monotonic() >= deadline or self.stopping.is_set() or (caller and caller.has_gone):
                    return found
                self._ticking = self._ticking or asyncio.create_task(self._tick())
                await asyncio.shield(self._ticking)

    def note_trouble(self, text: str) -> None:
        """Log why the store cannot be used, but not for every request."""
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _BETWEEN_COMPLAINTS
            log("store", "error", text=text)

    def spawn(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                self.threads.discard(thread)

        self.threads.add(thread := threading.Thread(target=run, daemon=True))
        thread.start()

    async def _tick(self) -> None:
        try:
            await asyncio.sleep(_TICK)
            await self.fresh()
        finally:
            self._ticking = None

    async def _refresh(self) -> None:
        loop = asyncio.get_running_loop()
        while self._asking:
            asking = self._asking
            self._asking = []
            try:
                reading = loop.run_in_executor(self._refresher, self._read, self.state)
                async with asyncio.timeout(_STORE_DEADLINE):
                    self.state = await reading
            except Exception as error:
                # Those who came meanwhile would only wait as long again.
                asking = asking + self._asking
                self._asking = []
                silent = StoreError(f"the store has not answered within {_STORE_DEADLINE:g} s; try again")
                for answer in asking:
                    with suppress(asyncio.InvalidStateError):
                        answer.set_exception(silent if isinstance(error, TimeoutError) else _copy(error))
            else:
                for answer in asking:
                    if not answer.done():
                        answer.set_result(self.state)
        self._refreshing = None

    def _read(self, old: State) -> State:
        record = self.store.driver.read(ROOT)
        if (record.version if record else 0) == old.version:
            return old

        def read(now: Snapshot) -> tuple[int, Root, dict[str, Token], dict[str, Session]]:
            known = _renewed(old.tokens, old.root, now.root, sections.TOKENS, Token)
            return now.version, now.root, known, _renewed(old.sessions, old.root, now.root, sections.SESSIONS, Session)

        version, root, known, sessions = self.store.consistently(read)
        head = self.store.revision()
        if known.get(tokens.MANAGERS) != (managers := token_in(head)):
            known = {name: it for name, it in (known | {tokens.MANAGERS: managers}).items() if it}
        return State(version, root, head, known, sessions, old.answers if head is old.head else {})


def _copy(error: Exception) -> Exception:
    """A copy of an error, since one object raised in many requests would gather all their frames."""
    return StoreError(str(error)) if isinstance(error, MoorageError) else error


def _renewed(known: dict[str, T], old: Root, new: Root, section: str, of: type[T]) -> dict[str, T]:
    """A section of the ledger, of which only what has changed is read."""
    before, now = (each.ledger.get(section, Table()).of(of) for each in (old, new))
    if new.sweeps != old.sweeps or new.id != old.id:
        return now.whole()
    if not (changed := before.differences(now)):
        return known
    return {name: it for name, it in known.items() if name not in changed} | now.some(changed)
