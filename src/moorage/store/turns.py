"""Writers take turns, so that a slow one ends however many quick ones there are.

A writer that meets no other only reads the queue. One that loses a race, or finds others waiting, joins it.
The queue decides only who tries next. Each write is still a compare-and-swap, so no fault here can lose one.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from moorage.store.attempts import attempts
from moorage.store.driver import StoreDriver, StoreError
from moorage.store.processes import Process

SILENCE = 5.0
"""A writer whose ticket has not changed for this many seconds loses its place. Each waiter times that by itself."""
LONGEST_TURN = 300.0
"""A writer that takes longer goes on, but others wait no more."""
LONGEST_WAIT = 900.0
_BEATS_IN_A_SILENCE = 4
_TELL_AFTER = 3.0
_CHECK_LIFE_AFTER = 0.2
_SHORTEST_PAUSE_A_PLACE = 0.002
_LONGEST_PAUSE_A_PLACE = 0.05
_LONGEST_PAUSE = 0.5

T = TypeVar("T")


class Ticket(msgspec.Struct, frozen=True, array_like=True):
    id: bytes
    process: Process
    beats: int = 0
    """Rises while its writer is alive."""


class Queue:
    """One write's place among the writers that wait for the same thing."""

    def __init__(
        self,
        driver: StoreDriver,
        name: str,
        notify: Callable[[str], None],
        check: Callable[[], None],
        turn: float | None = None,
    ) -> None:
        self._driver = driver
        self._record = f"queue-{name}"
        self._notify = notify
        self._check = check
        self._turn = turn or LONGEST_TURN
        self._id = os.urandom(8)
        self._left = threading.Event()
        self._turn_ends = float("inf")

    def run(self, attempt: Callable[[], T | None], races: int) -> T:
        """The result of the first attempt that gives one. While nobody waits, it may lose `races` before it joins."""
        began = time.monotonic()
        for _ in range(races):
            if self._read()[0]:
                break
            if (result := attempt()) is not None:
                return result
        # Writers that found the queue empty may be under way. Waiting for them costs less than losing to them.
        grace = min((time.monotonic() - began) / 10, 1)
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            tries = attempts(self._driver.name)
            while True:
                self._wait(grace)
                next(tries)
                if (result := attempt()) is not None:
                    return result
        finally:
            self._left.set()
            with suppress(StoreError):
                self._edit(self._without_mine)

    def _without_mine(self, tickets: list[Ticket]) -> list[Ticket]:
        return [each for each in tickets if each.id != self._id]

    def _wait(self, at_least: float) -> None:
        """Return when this writer is first. It joins at the back, also if others have taken it for dead."""
        began = time.monotonic()
        first_seen: dict[Ticket, float] = {}
        furthest = 0
        told = False
        first = b""
        first_since = began
        while ahead := self._ahead():
            now = time.monotonic()
            waited = now - began
            first_seen = {ticket: first_seen.get(ticket, now) for ticket in ahead}
            if ahead[0].id != first:
                first = ahead[0].id
                first_since = now
            lost = [ticket for ticket in ahead if now - first_seen[ticket] > SILENCE]
            if now - first_since > _CHECK_LIFE_AFTER and ahead[0].process.is_dead():
                lost += [ticket for ticket in ahead if ticket.process.is_dead()]
            if lost:
                self._drop(lost)
                continue
            self._check()
            if waited > LONGEST_WAIT:
                message = f"other writers have kept the store {self._driver.name} busy for {LONGEST_WAIT:.0f} s"
                raise StoreError(f"{message}; try again")
            if waited > _TELL_AFTER and not told:
                self._notify(f"Waiting for another writer of the store (process {ahead[0].process.pid}).")
                told = True
            furthest = max(furthest, len(ahead))
            time.sleep(_pause(len(ahead), pace=waited / (furthest - len(ahead) + 1)))
        if not furthest:
            time.sleep(at_least)
        # Another attempt in the same turn does not lengthen it.
        self._turn_ends = min(self._turn_ends, time.monotonic() + self._turn)

    def _ahead(self) -> list[Ticket]:
        def join(tickets: list[Ticket]) -> list[Ticket]:
            if any(each.id == self._id for each in tickets):
                return tickets
            self._turn_ends = float("inf")
            return [*tickets, Ticket(self._id, Process.this("a writer"))]

        tickets = self._edit(join)
        return tickets[: [each.id for each in tickets].index(self._id)]

    def _drop(self, lost: list[Ticket]) -> None:
        """A ticket that has had a beat meanwhile is not equal to the lost one, and stays."""
        self._edit(lambda tickets: [each for each in tickets if each not in lost])

    def _beat(self) -> None:
        def beat(tickets: list[Ticket]) -> list[Ticket]:
            return [replace(each, beats=each.beats + 1) if each.id == self._id else each for each in tickets]

        while not self._left.wait(SILENCE / _BEATS_IN_A_SILENCE):
            with suppress(StoreError):
                self._edit(beat if time.monotonic() < self._turn_ends else self._without_mine)

    def _edit(self, change: Callable[[list[Ticket]], list[Ticket]]) -> list[Ticket]:
        tries = attempts(self._driver.name)
        while True:
            next(tries)
            tickets, version = self._read()
            changed = change(tickets)
            if changed == tickets or self._driver.swap(self._record, msgspec.msgpack.encode(changed), version):
                return changed

    def _read(self) -> tuple[list[Ticket], int]:
        record = self._driver.read(self._record)
        if not record:
            return [], 0
        try:
            return msgspec.msgpack.decode(record.data, type=list[Ticket]), record.version
        except (msgspec.DecodeError, UnicodeDecodeError):
            # A damaged queue must not stop writers, who join it again.
            return [], record.version


def _pause(ahead: int, pace: float) -> float:
    """How long to sleep behind so many writers, who have taken `pace` seconds each. The next in line looks often."""
    expected = pace * (ahead - 1) / 2 + pace / 10
    return min(max(expected, ahead * _SHORTEST_PAUSE_A_PLACE), ahead * _LONGEST_PAUSE_A_PLACE, _LONGEST_PAUSE)
