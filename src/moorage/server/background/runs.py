"""The record of a run, which is kept in the store as it goes on."""

import threading
import time
from collections.abc import Callable
from typing import Any

from moorage.base.errors import InputError, MoorageError
from moorage.base.moments import moment
from moorage.engine.protocol import Step
from moorage.engine.schedule import READY, Entry
from moorage.reconcile.progress import Interrupted, Progress, Stopped
from moorage.server.background.recent import RecentRecords, new_id
from moorage.server.log import log
from moorage.server.problems import problem
from moorage.server.runtime import Runtime
from moorage.site.workspace import Json
from moorage.store.blobs import Ref
from moorage.store.driver import StoreError
from moorage.store.store import Store
from moorage.store.table import REMOVED

QUEUED, ASKING, RUNNING, DONE, ERROR, INTERRUPTED = "queued", "asking", "running", "done", "error", "interrupted"
ANSWERS = "answers"

_FLUSH, _BEAT, _SILENCE = 0.25, 10.0, 45.0
_LAST_TRIES = 120
_PUBLIC = ("id", "kind", "author", "server", "state", "revision", "began", "ended", "events", "summary", "error")


class Checked(Progress):
    """For a run that `check` may end before any step, by raising."""

    interruptible = True

    def __init__(self, check: Callable[[], None]) -> None:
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


def state_of(run: Json) -> str:
    """A server that was killed could not say so."""
    return INTERRUPTED if not run["ended"] and time.time() > run["beat"] + _SILENCE else str(run["state"])


def is_live(run: Json) -> bool:
    return state_of(run) in (QUEUED, ASKING, RUNNING)


def awaits_turn(run: Json) -> bool:
    """The reconciler gives way to it, but not for long after its server has fallen silent."""
    return bool(run["state"] == QUEUED and time.time() < run["beat"] + 1.5 * _BEAT)


def runs(store: Store) -> RecentRecords:
    return RecentRecords(store, "run", 50, is_live)


def shown_run(run: Json) -> Json:
    return {key: run[key] for key in _PUBLIC} | {"state": state_of(run)}


def events_of(run: Json, offset: int, limit: int) -> list[Json]:
    found: list[Json] = []
    for count, chunk in run["chunks"]:
        if offset < count and len(found) < limit:
            found += chunk.load()[offset:]
        offset = max(offset - count, 0)
    return found[:limit]


def _summary(result: Json) -> Json:
    return {key: value for key, value in result.items() if key not in ("steps", "items")}


class Recorder(Checked):
    """A thread of its own writes what has gathered, so no step waits for that. `check` may raise to end the run."""

    def __init__(self, runtime: Runtime, kind: str, author: str, check: Callable[[], None] = lambda: None) -> None:
        super().__init__(self._check_wanted)
        state = QUEUED if kind in ("apply", "destroy") else RUNNING
        self.id, self.refused = new_id(), False
        self._runtime, self._records, self._callers_check = runtime, runs(runtime.store), check
        self._lock, self._over = threading.Lock(), threading.Event()
        self._events: list[Json] = []
        self._changes: Json = {}
        self._reasons: list[str] = []
        self.first: Json = dict.fromkeys((*_PUBLIC, "plan", "result")) | {
            "id": self.id,
            "kind": kind,
            "author": author,
            "server": runtime.name,
            "state": state,
            "began": moment(time.time()),
            "beat": time.time(),
            "events": 0,
            "chunks": [],
        }
        self._records.add(self.first)
        self._writer = threading.Thread(target=self._keep, daemon=True)
        self._writer.start()
        log("run", id=self.id, kind=kind, author=author, state=state)

    def note(self, event: Json | None = None, **changes: Any) -> None:
        with self._lock:
            self._events += [event] if event else []
            self._changes |= changes

    def answer(self) -> bool | None:
        """What a person has said to it, through any server."""
        said: bool | None = self._runtime.store.ledger(ANSWERS).get(self.id)
        self.refused = said is False
        return said

    def planned(self, plan: Json) -> None:
        self.note({"event": "planned"}, plan=Ref(plan), summary=_summary(plan))

    def looking(self) -> None:
        super().looking()
        self.note(state=RUNNING)

    def _check_wanted(self) -> None:
        if self.answer() is False:
            held = "; the revision is held until you apply it, or revert to before it"
            raise Stopped("it was told to stop" + (held if self.first["kind"] == "apply" else ""))
        if self._runtime.stopping.is_set():
            raise Interrupted("the server was stopped; the reconciler, or another apply, goes on from here")
        self._callers_check()

    def began(self, step: Step) -> None:
        self._reasons = []
        self.note({"event": "began", "step": Entry(step, READY).as_json() | {"diff": ""}})

    def ended(self, entry: Entry) -> None:
        self.note({"event": "ended", "step": entry.as_json()})

    def waiting(self, reasons: list[str]) -> None:
        if reasons != self._reasons:
            self._reasons = reasons
            self.note({"event": "waiting", "reasons": reasons})

    def finish(self, outcome: Json | Exception) -> None:
        if isinstance(outcome, Exception):
            state = INTERRUPTED if isinstance(outcome, Interrupted) else ERROR
            self.note(error=problem(outcome, f"run {self.id}"))
        else:
            state = DONE
            self.note(result=Ref(outcome), summary=_summary(outcome))
        self.note(state=state, ended=moment(time.time()))
        self._over.set()
        self._writer.join()
        self._runtime.counts.add("moorage_runs_total", kind=self.first["kind"], state=state)
        counts = {} if isinstance(outcome, Exception) else {k: v for k, v in outcome.items() if type(v) is int}
        log("run", id=self.id, kind=self.first["kind"], author=self.first["author"], state=state, **counts)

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
            events, changes, self._events, self._changes = self._events, self._changes, [], {}
        try:
            # It is read back, so that what has been stored is not encoded again.
            run = self._records.get(self.id)
            chunks = [*run["chunks"], [len(events), Ref(events)]] if events else run["chunks"]
            self._records.update(run, **changes, chunks=chunks, events=run["events"] + len(events), beat=time.time())
            if last and self.answer() is not None:
                self._runtime.store.record({ANSWERS: {self.id: REMOVED}})
        except StoreError:
            with self._lock:
                self._events, self._changes = events + self._events, changes | self._changes
            return False
        except InputError as error:
            log("run", "error", id=self.id, text=f"its record cannot be kept: {error}")
        return True
