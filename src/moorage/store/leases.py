"""A lease: the right to act alone for a while, with a fence that is higher for each new holder."""

import threading
import time
from contextlib import suppress

import msgspec

from moorage.base.errors import MoorageError
from moorage.store.driver import StoreDriver, StoreError
from moorage.store.processes import Process

TERM = 30.0
_TRIES = 20


class Busy(MoorageError):
    """Another process holds the lease."""

    exit_status = 3


class Superseded(MoorageError):
    """The lease ran out, and another process took it."""


class _State(msgspec.Struct, frozen=True):
    fence: int = 0
    holder: Process | None = None
    expires: float = 0.0


class Lease:
    """The right to act alone, which renews itself until it is released.

    Clocks only decide when a silent holder is replaced. The fence keeps the order of writes.
    """

    def __init__(self, driver: StoreDriver, name: str, who: str, *, above: int = 0, term: float = TERM) -> None:
        self._driver = driver
        self._record = f"lease-{name}"
        self._term = term
        self._holder = Process.this(who)
        self._released = threading.Event()
        self._lost = False
        self._expires = 0.0
        self.inherited = False
        """Whether the last holder never let go."""
        self.fence = self._acquire(above)
        self._renewer = threading.Thread(target=self._keep, daemon=True)
        self._renewer.start()

    def check(self) -> None:
        """Raise if the lease is lost.

        One that has run out is renewed first, since the process may just have been paused.
        """
        if not self._lost and time.time() >= self._expires:
            self._renew()
        if self._lost:
            raise superseded()

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(StoreError):
            self._write(_State(self.fence))

    def _read(self) -> tuple[_State, int]:
        return _read(self._driver, self._record)

    def _acquire(self, above: int) -> int:
        for _ in range(_TRIES):
            state, version = self._read()
            if holder := _alive(state):
                cure = f"wait for it to end; if it has died, its lease runs out within {self._term:.0f} s"
                raise Busy(f"{holder.name} (process {holder.pid}) is applying this site; {cure}")
            # The clock is a floor, so that hosts accept the fences of a store restored from an old backup.
            fence = max(state.fence + 1, above + 1, int(time.time() * 1000))
            mine = _State(fence, self._holder, time.time() + self._term)
            if self._driver.swap(self._record, msgspec.msgpack.encode(mine), version):
                self._expires, self.inherited = mine.expires, bool(state.holder)
                return fence
        raise Busy("others keep starting to apply this site; try again")

    def _write(self, state: _State) -> bool:
        """Write the lease's state, and say whether the lease is still ours.

        It tries again, since a swap can lose to an earlier one of ours that arrived late.
        """
        for _ in range(_TRIES):
            current, version = self._read()
            if current.fence != self.fence:
                break
            if self._driver.swap(self._record, msgspec.msgpack.encode(state), version):
                return True
        return False

    def _keep(self) -> None:
        while not self._lost and not self._released.wait(self._term / 3):
            with suppress(StoreError):
                self._renew()

    def _renew(self) -> None:
        expires = time.time() + self._term
        if self._write(_State(self.fence, self._holder, expires)):
            self._expires = expires
        else:
            self._lost = True


def holder(driver: StoreDriver, name: str) -> str | None:
    """Who has a lease now."""
    found = _alive(_read(driver, f"lease-{name}")[0])
    return found.name if found else None


def _read(driver: StoreDriver, name: str) -> tuple[_State, int]:
    record = driver.read(name)
    if not record:
        return _State(), 0
    try:
        return msgspec.msgpack.decode(record.data, type=_State), record.version
    except (msgspec.DecodeError, UnicodeDecodeError):
        # A damaged lease must not lock the site for ever, and the next fence does not depend on it.
        return _State(), record.version


def _alive(state: _State) -> Process | None:
    return state.holder if state.holder and state.expires > time.time() and not state.holder.is_dead() else None


def superseded() -> Superseded:
    return Superseded("this run's lease ran out, and another run took over the site; let that one finish")
