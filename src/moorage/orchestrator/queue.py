"""The completions of a site's orchestrator, and the round that advances them."""

import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from moorage.base.errors import MoorageError, listing
from moorage.orchestrator.access import Round, SiteAccess
from moorage.orchestrator.batch import Change, drafted
from moorage.orchestrator.completions import Completion, Progress, ReadCompletion, WriteCompletion
from moorage.orchestrator.errors import REFUSALS, OrchestratorError, as_ours
from moorage.orchestrator.goals import Goal, remaining
from moorage.site.workspace import Json

_TRIES = 5
_STORED = 0.1


def _fail(completion: Completion, error: Exception) -> None:
    completion.exception = as_ours(error)
    completion.progress = Progress(completion.progress.fraction, str(completion.exception))


class Read(ReadCompletion):
    def __init__(self, query: Callable[[SiteAccess], Any]) -> None:
        self._query = query

    def run(self, access: SiteAccess) -> None:
        try:
            self.result, self.progress = self._query(access), Progress(1.0, "done")
        except REFUSALS as error:
            _fail(self, error)


class Operation(WriteCompletion):
    """A write that has been stored, whichever process stored it."""

    def __init__(self, goal: Goal, fraction: float = _STORED) -> None:
        self.goal, self.result, self.is_persistent = goal, goal.result, True
        self.progress, self._most = Progress(fraction, "stored"), 1

    def judge(self, done: Round) -> None:
        try:
            left = remaining(self.goal, done.world, done.entries)
        except OrchestratorError as error:
            _fail(self, error)
            return
        self._most, self.is_effective = max(self._most, len(left)), not left
        fraction = max(self.progress.fraction, 1 - (1 - _STORED) * len(left) / self._most)
        self.progress = Progress(fraction, f"waiting for: {listing(left, 3)}" if left else "done")


class Write(Operation):
    """A write that this process is to store."""

    def __init__(self, title: str, change: Change) -> None:
        self.title, self.change = title, change

    def stored(self, goal: Goal) -> None:
        super().__init__(goal)


class Queue:
    """Operations join it at once. One round runs at a time."""

    def __init__(self, open_access: Callable[[], SiteAccess]) -> None:
        self._open_access = open_access
        self._unstored: list[Write] = []
        self._unmet = weakref.WeakSet[Write]()
        self._joining, self._running = threading.Lock(), threading.Lock()
        self.trouble = ""
        """Why the last round could not do its work."""

    def write(self, title: str, change: Change) -> Write:
        with self._joining:
            self._unstored.append(write := Write(title, change))
        return write

    def _take(self) -> list[Write]:
        with self._joining:
            taken, self._unstored = self._unstored, []
        return taken

    def wait(self, completions: Iterable[Completion]) -> bool:
        """A round either stores writes or works on them, so that each is seen to be persistent first."""
        awaited = list(completions)
        with self._running:
            writes = self._take()
            try:
                if writes:
                    self._store(writes)
                elif any(each in self._unmet for each in awaited):
                    self._advance()
                if reads := [each for each in awaited if isinstance(each, Read) and not each.is_complete]:
                    access = self._open_access()
                    for read in reads:
                        read.run(access)
            except MoorageError as error:
                self.trouble = str(error)
                for each in (each for each in (*writes, *awaited) if not each.is_complete):
                    _fail(each, error)
            finally:
                # After an interruption, the next round has them again.
                with self._joining:
                    self._unstored[:0] = [write for write in writes if write.should_wait]
        return all(each.is_complete for each in awaited)

    def rehearse(self) -> Json:
        """The plan that the writes not yet stored would give. They are dropped."""
        with self._running:
            writes = self._take()
            for write in writes:
                _fail(write, OrchestratorError("it was only rehearsed"))
            return rehearsed(self._open_access(), [write.change for write in writes])

    def _store(self, writes: list[Write]) -> None:
        for _ in range(_TRIES):
            access = self._open_access()
            draft, outcomes, _ = drafted(access, [write.change for write in writes])
            titles = [write.title for write, outcome in zip(writes, outcomes, strict=True) if isinstance(outcome, Goal)]
            if not titles or access.store(draft, f"orch: {listing(dict.fromkeys(titles))}"):
                break
        else:
            raise OrchestratorError("others keep changing the site; try again")
        self.trouble = ""
        for write, outcome in zip(writes, outcomes, strict=True):
            if isinstance(outcome, Goal):
                write.stored(outcome)
                self._unmet.add(write)
            else:
                _fail(write, outcome)

    def _advance(self) -> None:
        done = self._open_access().advance()
        snapshot = done.world.snapshot
        self.trouble = (
            "the cluster's monitors do not answer" if snapshot and snapshot.formed and not snapshot.cluster else ""
        )
        for write in list(self._unmet):
            if not write.is_complete:
                write.judge(done)
            if write.is_complete:
                self._unmet.discard(write)


def rehearsed(access: SiteAccess, changes: list[Change]) -> Json:
    draft, outcomes, rehearsal = drafted(access, changes)
    for outcome in outcomes:
        if isinstance(outcome, OrchestratorError):
            raise outcome
    plan = (rehearsal or access.rehearse(draft)).plan
    before = access.draft()
    tables = (("host", before.hosts, draft.hosts), ("service", before.specs, draft.specs))
    differences = [
        f"{'remove' if name not in new else 'change' if name in old else 'add'} the {kind} {name}"
        for kind, old, new in tables
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    ]
    return plan | {"changes": differences, "warnings": [*map(str, draft.warnings), *plan["warnings"]]}
