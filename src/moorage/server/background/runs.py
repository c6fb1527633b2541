"""The record of a run, which is kept in the store as it goes on."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Final

from msgspec import UNSET, UnsetType

from moorage.base.errors import InputError, MoorageError
from moorage.base.moments import moment
from moorage.base.results import from_json
from moorage.engine.protocol import Step
from moorage.engine.schedule import FAILED, READY, Entry
from moorage.reconcile.progress import Interrupted, Progress, Stopped
from moorage.results.runs import Applied, RunEvent, RunKind, RunOutcome, RunState, ShownPlan, ShownRun, SiteStatus
from moorage.server.background.tracker import note_failure
from moorage.server.log import log
from moorage.server.problems import problem
from moorage.server.runtime import Runtime
from moorage.site.workspace import Json
from moorage.store.blobs import Ref
from moorage.store.driver import StoreError
from moorage.store.recent import RecentRecords, new_id
from moorage.store.sections import ANSWERS, RUNS
from moorage.store.store import Store
from moorage.store.table import REMOVED

QUEUED: Final = "queued"
ASKING: Final = "asking"
RUNNING: Final = "running"
DONE: Final = "done"
ERROR: Final = "error"
INTERRUPTED: Final = "interrupted"

_FLUSH, _BEAT, _SILENCE = 0.25, 10.0, 45.0
_LAST_TRIES = 120

RunResult = ShownPlan | Applied | SiteStatus


class StoredRun(ShownRun):
    """A run as the ledger has it. `beat` is when its server last wrote it."""

    plan: Ref | None
    result: Ref | None
    beat: float
    chunks: list[Any]
    """Its events, as pairs of a count and a `Ref` to so many."""


class Checked(Progress):
    """The progress of a run that `check` may end before any step, by raising."""

    interruptible = True

    def __init__(self, store: Store, check: Callable[[], None]) -> None:
        self._store = store
        self._check = check

    def looking(self) -> None:
        self._check()

    def may_begin(self) -> bool:
        try:
            self._check()
        except MoorageError:
            # The next look raises it, when no step is under way.
            return False
        return True

    def ended(self, entry: Entry) -> None:
        if entry.state == FAILED:
            # The run itself stops at its next write, if the store stays away.
            with suppress(StoreError):
                note_failure(self._store, entry)


def state_of(run: StoredRun) -> RunState:
    """A run's state. One whose server has fallen silent is interrupted, since a killed server cannot say so."""
    return INTERRUPTED if not run.ended and time.time() > run.beat + _SILENCE else run.state


def is_live(run: StoredRun) -> bool:
    return state_of(run) in (QUEUED, ASKING, RUNNING)


def awaits_turn(run: StoredRun) -> bool:
    """Whether the reconciler must give way to a run. It does not for long after the run's server has fallen silent."""
    return run.state == QUEUED and time.time() < run.beat + 1.5 * _BEAT


def runs(store: Store) -> RecentRecords[StoredRun]:
    return RecentRecords(store, RUNS, "run", 50, is_live, partial(from_json, StoredRun))


def shown_run(run: StoredRun) -> ShownRun:
    return ShownRun(
        id=run.id,
        kind=run.kind,
        author=run.author,
        server=run.server,
        state=state_of(run),
        revision=run.revision,
        began=run.began,
        ended=run.ended,
        events=run.events,
        summary=run.summary,
        error=run.error,
        outcome=_outcome(run),
        retries=run.retries,
    )


def _outcome(run: StoredRun) -> RunOutcome | UnsetType:
    state = state_of(run)
    summary = run.summary or {}
    if state == ERROR:
        return "refused"
    if state == INTERRUPTED:
        return "interrupted"
    if state != DONE:
        return UNSET
    if summary.get("failed"):
        return "failed"
    acts = run.kind not in ("plan", "status")
    return "unfinished" if acts and any(map(summary.get, ("blocked", "deferred", "waiting"))) else "done"


def plan_of(run: StoredRun) -> ShownPlan | None:
    """The plan that a run showed first, or that was its result."""
    stored = run.plan or (run.result if run.kind == "plan" else None)
    return from_json(ShownPlan, stored.load()) if stored else None


def result_of(run: StoredRun) -> RunResult | None:
    if not run.result:
        return None
    if run.kind == "plan":
        return from_json(ShownPlan, run.result.load())
    if run.kind == "status":
        return from_json(SiteStatus, run.result.load())
    return from_json(Applied, run.result.load())


def events_of(run: StoredRun, offset: int, limit: int) -> list[RunEvent]:
    found: list[Json] = []
    for count, chunk in run.chunks:
        if offset < count and len(found) < limit:
            found += chunk.load()[offset:]
        offset = max(offset - count, 0)
    return from_json(list[RunEvent], found[:limit])


def _summary(result: RunResult) -> Json:
    return {key: value for key, value in result.items() if key not in ("steps", "items")}


def _is_idle_retry(run: StoredRun) -> bool:
    return bool(run.retries) and not (run.summary or {}).get("changed")


class Recorder(Checked):
    """The progress of a run on a server, which it records in the store. `check` may raise to end the run.

    A thread of its own does the writing, so that no step waits for the store.
    """

    def __init__(
        self,
        runtime: Runtime,
        kind: RunKind,
        author: str,
        check: Callable[[], None] = lambda: None,
        retrying: StoredRun | None = None,
    ) -> None:
        super().__init__(runtime.store, self._check_wanted)
        state: RunState = QUEUED if kind in ("apply", "destroy") else RUNNING
        replaced = retrying if retrying and _is_idle_retry(retrying) else None
        self.id = replaced.id if replaced else new_id()
        self.refused = False
        self._runtime = runtime
        self._records = runs(runtime.store)
        self._callers_check = check
        self._lock = threading.Lock()
        self._over = threading.Event()
        self._events: list[RunEvent] = []
        self._changes: Json = {}
        self._reasons: list[str] = []
        self.first = StoredRun(
            id=self.id,
            kind=kind,
            author=author,
            server=runtime.name,
            state=state,
            revision=None,
            began=moment(time.time()),
            ended=None,
            events=0,
            summary=None,
            error=None,
            plan=None,
            result=None,
            beat=time.time(),
            chunks=[],
        )
        if retrying:
            self.first.retries = replaced.retries + 1 if replaced else 1
        self._records.add(self.first)
        self._writer = threading.Thread(target=self._keep, daemon=True)
        self._writer.start()
        log("run", id=self.id, kind=kind, author=author, state=state)

    def note(self, event: RunEvent | None = None, **changes: Any) -> None:
        with self._lock:
            self._events += [event] if event else []
            self._changes |= changes

    def answer(self) -> bool | None:
        """Whether a person has told the run to go on or to stop, through any server."""
        said: bool | None = self._runtime.store.ledger(ANSWERS).get(self.id)
        self.refused = said is False
        return said

    def planned(self, plan: ShownPlan) -> None:
        self.note(RunEvent(event="planned"), plan=Ref(plan), summary=_summary(plan))

    def looking(self) -> None:
        super().looking()
        self.note(state=RUNNING)

    def _check_wanted(self) -> None:
        if self.answer() is False:
            held = "; the revision is held until you apply it, or revert to before it"
            raise Stopped("it was told to stop" + (held if self.first.kind == "apply" else ""))
        if self._runtime.stopping.is_set():
            raise Interrupted("the server was stopped; the reconciler, or another apply, goes on from here")
        self._callers_check()

    def began(self, step: Step) -> None:
        self._reasons = []
        shown = Entry(step, READY).shown()
        # This event alone has the key, and empty.
        shown.update(diff="")
        self.note(RunEvent(event="began", step=shown))

    def ended(self, entry: Entry) -> None:
        super().ended(entry)
        self.note(RunEvent(event="ended", step=entry.shown()))

    def waiting(self, reasons: list[str]) -> None:
        if reasons != self._reasons:
            self._reasons = reasons
            self.note(RunEvent(event="waiting", reasons=reasons))

    def finish(self, outcome: RunResult | Exception) -> None:
        state: RunState
        if isinstance(outcome, Exception):
            state = INTERRUPTED if isinstance(outcome, Interrupted) else ERROR
            self.note(error=problem(outcome, f"run {self.id}"))
        else:
            state = DONE
            self.note(result=Ref(outcome), summary=_summary(outcome))
        self.note(state=state, ended=moment(time.time()))
        self._over.set()
        self._writer.join()
        self._runtime.counts.add("moorage_runs_total", kind=self.first.kind, state=state)
        counts = {} if isinstance(outcome, Exception) else {k: v for k, v in outcome.items() if type(v) is int}
        log("run", id=self.id, kind=self.first.kind, author=self.first.author, state=state, **counts)

    def _keep(self) -> None:
        beaten = time.monotonic()
        while not self._over.wait(_FLUSH):
            if (self._events or self._changes or time.monotonic() > beaten + _BEAT) and self._flush():
                beaten = time.monotonic()
        for _ in range(_LAST_TRIES):
            if self._flush(last=True) or self._runtime.stopping.wait(1):
                break

    def _flush(self, *, last: bool = False) -> bool:
        with self._lock:
            events = self._events
            self._events = []
            changes = self._changes
            self._changes = {}
        try:
            # It is read back, so that what has been stored is not encoded again.
            run = self._records.get(self.id)
            chunks = [*run.chunks, [len(events), Ref(events)]] if events else run.chunks
            self._records.update(run, **changes, chunks=chunks, events=run.events + len(events), beat=time.time())
            if last and self.answer() is not None:
                self._runtime.store.record({ANSWERS: {self.id: REMOVED}})
        except StoreError:
            with self._lock:
                self._events = events + self._events
                self._changes = changes | self._changes
            return False
        except InputError as error:
            log("run", "error", id=self.id, text=f"its record cannot be kept: {error}")
        return True
