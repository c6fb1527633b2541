"""Keeping the site at its newest revision. Of several servers, the one that holds the lease acts."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from moorage.base.backoff import backoff
from moorage.base.errors import Absent, MoorageError
from moorage.engine.kind import Kind
from moorage.engine.registry import REGISTRY
from moorage.engine.schedule import BLOCKED, CHANGED, DEFERRED, FAILED, READY
from moorage.orchestrator.operation_log import OperationLog
from moorage.reconcile.converge import Result
from moorage.reconcile.progress import Interrupted
from moorage.server.background.runs import Checked, Recorder, awaits_turn, runs
from moorage.server.background.sources import refetch
from moorage.server.log import log, log_bug
from moorage.server.runtime import Runtime
from moorage.server.workspace import ServedWorkspace
from moorage.site import holds, reconciler_state
from moorage.site.applying import as_result
from moorage.site.changing import Changer
from moorage.site.options import RunOptions
from moorage.site.running import Run, converge, opening_run
from moorage.store import sections
from moorage.store.driver import StoreError
from moorage.store.leases import Busy, Lease, Superseded, holder
from moorage.store.revision import Revision
from moorage.store.sections import GRANTS, JOURNAL
from moorage.store.store import ROOT
from moorage.views.stored import Views

_TICK = 0.25
_IDLE_SECONDS = 5.0
"""A run that only waits ends soon, so that it keeps no newer revision and no person's run waiting."""
_FIRST_RETRY, _LONGEST_WAIT, _MOST_INTERVALS = 2.0, 15.0, 5
_MOST_REPORTED, _LONGEST_TEXT = 40, 2000
_BETWEEN_SWEEPS = 6 * 3600


def delay(interval: float, failures: int, waits: int) -> float:
    """Until the next pass, after so many in a row that failed, or that ended with something yet to happen."""
    if waits:
        return backoff(waits - 1, _FIRST_RETRY, min(_LONGEST_WAIT, interval))
    if failures:
        return backoff(failures - 1, _FIRST_RETRY, interval * _MOST_INTERVALS)
    return interval


def _operated() -> list[type[Kind]]:
    return [kind for kind in (each.load() for each in REGISTRY) if kind.takes_operations]


class _Cue(NamedTuple):
    """A change in any of this is a reason to look at once."""

    head: int
    orders: dict[str, Any]
    held: dict[int, str]
    controls: dict[str, Any]
    requests: frozenset[str]


class Reconciler:
    def __init__(self, runtime: Runtime, interval: float) -> None:
        self._runtime, self._store = runtime, runtime.store
        self._interval = interval
        self._options = runtime.options._replace(timeout=_IDLE_SECONDS)
        self._workspace = ServedWorkspace(runtime, None, lambda text: log("notice", text=text))
        self._state = reconciler_state.ReconcilerState()
        self._seen: _Cue | None = None
        self._current: tuple[int, _Cue] | None = None
        self._left: set[tuple[Any, ...]] = set()
        self._due, self._failures, self._waits = 0.0, 0, 0
        self._sweep_due = time.monotonic() + _BETWEEN_SWEEPS
        self._fetch_due, self._unfetched = 0.0, list[str]()

    def run(self) -> None:
        stopping = self._runtime.stopping
        while not stopping.is_set():
            try:
                lease = Lease(self._store.driver, reconciler_state.LEASE, self._runtime.name)
                try:
                    self._hold(lease)
                finally:
                    lease.release()
            except (Busy, Superseded):
                pass
            except StoreError as error:
                self._runtime.note_trouble(str(error))
            except Exception as error:
                log_bug("reconciling", error)
                stopping.wait(self._interval)
            stopping.wait(1)

    def _hold(self, lease: Lease) -> None:
        """With the database down the lease cannot be given back, and taking it anew would wait for it to run out."""
        while not self._runtime.stopping.is_set():
            try:
                self._lead(lease)
            except StoreError as error:
                self._runtime.note_trouble(str(error))
                self._runtime.stopping.wait(1)

    def _lead(self, lease: Lease) -> None:
        lease.check()
        log("leading", server=self._runtime.name)
        self._state, self._due = reconciler_state.read(self._store), 0.0
        self._report(running=False)
        while not self._runtime.stopping.wait(_TICK):
            lease.check()
            cue = self._cue()
            if holder(self._store.driver, "apply"):
                # Whoever it is may be cut off, and leave work behind.
                self._due = 0.0
            elif self._is_due(cue) and not any(map(awaits_turn, runs(self._store).open())):
                self._pass(cue, lease)
            elif time.monotonic() > self._sweep_due:
                # Each write leaves blobs that nothing points at any more. No revision is forgotten.
                self._sweep_due = time.monotonic() + _BETWEEN_SWEEPS
                log("swept", blobs=self._store.prune(2**53))

    def _cue(self) -> _Cue:
        store = self._store
        version = record.version if (record := store.driver.read(ROOT)) else 0
        if not self._current or self._current[0] != version:
            orders = {kind.name: kind.operations(store.ledger(kind.name).whole()) for kind in _operated()}
            controls, waiting = store.ledger(sections.RECONCILER).whole(), OperationLog(store).open()
            cue = _Cue(store.root().head, orders, holds.in_force(store), controls, frozenset(it.id for it in waiting))
            self._current = version, cue
        return self._current[1]

    def _is_due(self, cue: _Cue) -> bool:
        if not cue.head or "paused" in cue.controls:
            return False
        seen = self._seen
        if seen and cue.controls != seen.controls:
            self._fetch_due = 0.0
        # A request that has ended asks for nothing.
        if not seen or cue[:-1] != seen[:-1] or not cue.requests <= seen.requests:
            self._failures = self._waits = 0
            return True
        return time.monotonic() >= self._due

    def _pass(self, cue: _Cue, lease: Lease) -> None:
        head, result, error = self._store.revision(), None, ""
        self._seen = cue._replace(head=head.number)
        try:
            unheld = self._unheld(head) if cue.held else []
            if cue.held and not unheld:
                self._due = time.monotonic() + self._interval
                return
            self._report(running=True)
            # A new revision would outdate the plan of a held one, which a person may be reviewing.
            if not cue.held and time.monotonic() >= self._fetch_due:
                head = self._with_fresh_sources(head, lease)
                self._seen = cue._replace(head=head.number)
            result = self._reconcile(head, self._options._replace(components=unheld), cue, lease)
        except (Interrupted, Busy):
            self._due = 0.0
            self._report(running=False)
            return
        except (Superseded, StoreError):
            self._due = 0.0
            raise
        except MoorageError as failure:
            error = str(failure)
            log("reconciling", "error", revision=head.number, text=error)
        self._runtime.counts.add("moorage_checks_total")
        self._conclude(cue, result or Result([], [], []), error)

    def _unheld(self, head: Revision) -> list[str]:
        """The components that are looked after although a hold stands."""
        declared = (kind for kind in _operated() if kind.name in Views.of(head).templates)
        return [kind.name for kind in declared if not holds.over(kind, self._store, for_server=True)]

    def _with_fresh_sources(self, head: Revision, lease: Lease) -> Revision:
        """Once an interval, however often a pass is tried again."""
        unfetched = refetch(self._workspace, head, self._runtime.fetch_local, lambda: self._check(lease))
        for text in sorted(set(unfetched) - set(self._unfetched)):
            log("source", "warning", text=text)
        self._fetch_due, self._unfetched = time.monotonic() + self._interval, unfetched
        return self._store.revision()

    def _check(self, lease: Lease) -> None:
        lease.check()
        if self._runtime.stopping.is_set() or reconciler_state.paused(self._store):
            raise Interrupted("the reconciler was paused or stopped")

    def _reconcile(self, head: Revision, options: RunOptions, cue: _Cue, lease: Lease) -> Result:
        """Look without the lease on applying, and take that only if there is something to do."""
        with opening_run(Changer(self._workspace), head, options) as run:
            survey = run.survey
            result = Result([*survey.unseen, *survey.plan.shown], survey.waiting, survey.warnings)
            work, left = self._has_work(run), _left(result)
            loud = left != self._left or any(entry.state == READY for entry in result.entries)

            def check() -> None:
                self._check(lease)

            def unchanged() -> Revision:
                # A person may have applied a newer revision since, and this run would undo that.
                if self._store.root().head != head.number or holds.in_force(self._store) != cue.held:
                    raise Interrupted("a newer revision has come")
                return head

            recorder = self._recorder(head, check) if loud else None
            number = head.number
            try:
                if work:
                    told = run._replace(options=options._replace(progress=recorder or Checked(self._store, check)))
                    number, result = converge(told, unchanged, [], stale=False)
            except Exception as error:
                if recorder:
                    recorder.finish(error)
                    # A run that a person stopped would otherwise begin again at once.
                    if recorder.refused:
                        reconciler_state.pause(self._store, f"stopping the run {recorder.id}")
                raise
            if recorder:
                recorder.finish(as_result(number, result))
        self._left = _left(result)
        self._adopt(head.number, number)
        return result

    def _recorder(self, head: Revision, check: Callable[[], None]) -> Recorder:
        """Retries that change nothing share one record, so that they do not crowd out the run that failed first."""
        earlier = None
        if self._failures and self._state.run:
            with suppress(Absent):
                earlier = runs(self._store).get(self._state.run)
        recorder = Recorder(self._runtime, "reconcile", self._workspace.author, check, retrying=earlier)
        recorder.note(revision=head.number)
        self._report(run=recorder.id)
        return recorder

    def _has_work(self, run: Run) -> bool:
        survey, stored = run.survey, run.ledger
        unseen = {entry.step.place for entry in survey.unseen}
        # What a run that was cut off has left is tidied by the next that ends.
        untidy = stored[GRANTS] or (stored[JOURNAL].keys() - unseen and not run.options.components)
        learned = any(run.surveyor.learned.values()) or stored.edited
        return bool(survey.plan.ready or survey.provisional or untidy or learned)

    def _adopt(self, first: int, last: int) -> None:
        """The revisions in which a run has stored what it learned are no reason for another."""
        with suppress(MoorageError):
            own = (self._store.revision(each).author == self._workspace.author for each in range(first + 1, last + 1))
            if self._seen and all(own):
                self._seen = self._seen._replace(head=last)

    def _conclude(self, cue: _Cue, result: Result, error: str) -> None:
        counts = as_result(0, result)
        failing = bool(error or counts["failed"])
        self._failures = self._failures + 1 if failing else 0
        # What blocks a request often passes by itself, as when placement groups have yet to peer.
        is_waiting = result.waiting or counts["deferred"] or (counts["blocked"] and cue.requests)
        self._waits = self._waits + 1 if is_waiting and not failing else 0
        pause = delay(self._interval, self._failures, self._waits)
        self._due = time.monotonic() + pause
        left = [entry for entry in result.entries if entry.state != CHANGED]
        matches = self._seen and not (error or left or result.waiting or cue.held)
        self._report(
            running=False,
            checked=time.time(),
            due=time.time() + pause,
            applied=self._seen.head if self._seen and matches else self._state.applied,
            error=error[:_LONGEST_TEXT],
            left={state: counts[state] for state in (FAILED, BLOCKED, DEFERRED)},
            waiting=[each[:_LONGEST_TEXT] for each in [*result.waiting, *self._unfetched][:_MOST_REPORTED]],
        )

    def _report(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        reconciler_state.write(self._store, self._state)


def _left(result: Result) -> set[tuple[Any, ...]]:
    return {(entry.step.id, entry.state) for entry in result.entries if entry.state != CHANGED}
