"""The completions of a site's orchestrator, and the rounds in which `wait` stores and advances their operations."""

import threading
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from moorage.base.errors import MoorageError
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.batch import Write, rehearsed, submit
from moorage.orchestrator.completions import Completion, Progress, ReadCompletion, WriteCompletion, fail
from moorage.orchestrator.errors import REFUSALS, OrchestratorError
from moorage.orchestrator.operation import Operation, judged
from moorage.orchestrator.operation_log import OperationLog
from moorage.results.operations import Rehearsal
from moorage.site.options import RunOptions
from moorage.site.workspace import Workspace


class LocalRead(ReadCompletion):
    def __init__(self, query: Callable[[SiteAccess], Any]) -> None:
        self._query = query

    def run(self, access: SiteAccess) -> None:
        try:
            self.result = self._query(access)
        except REFUSALS as error:
            fail(self, error)
        else:
            self.progress = Progress(1.0, "done")


class LocalWrite(WriteCompletion):
    operation: Operation
    """The stored operation, which is set once the write is persistent."""

    def __init__(self, write: Write) -> None:
        self.write = write

    def follow(self, operation: Operation) -> None:
        self.operation = operation
        self.result = operation.result
        self.is_persistent = True
        self.is_effective = operation.effective
        self.progress = Progress(operation.fraction, operation.message)
        if operation.error:
            fail(self, OrchestratorError(operation.error))


class Queue:
    """The writes that wait to be stored or carried out. One round runs at a time."""

    def __init__(self, workspace: Workspace, options: RunOptions) -> None:
        self._workspace = workspace
        self._open_access = partial(SiteAccess, workspace, options)
        self._unstored: list[LocalWrite] = []
        self._open = weakref.WeakSet[LocalWrite]()
        self._joining = threading.Lock()
        self._running = threading.Lock()
        self.trouble = ""
        """Why the last round could not do its work."""

    def write(self, write: Write) -> LocalWrite:
        with self._joining:
            self._unstored.append(completion := LocalWrite(write))
        return completion

    def _take(self) -> list[LocalWrite]:
        with self._joining:
            taken = self._unstored
            self._unstored = []
        return taken

    def wait(self, completions: Iterable[Completion]) -> bool:
        """Run one round. It either stores writes or works on them, so that each is seen to be persistent first."""
        awaited = list(completions)
        with self._running:
            writes = self._take()
            try:
                if writes:
                    self._store(writes)
                elif any(each in self._open for each in awaited):
                    self._advance()
                if reads := [each for each in awaited if isinstance(each, LocalRead) and not each.is_complete]:
                    access = self._open_access()
                    for read in reads:
                        read.run(access)
            except MoorageError as error:
                self.trouble = str(error)
                for each in (each for each in (*writes, *awaited) if not each.is_complete):
                    fail(each, error)
            finally:
                # After an interruption, the next round has them again.
                with self._joining:
                    self._unstored[:0] = [write for write in writes if write.should_wait]
        return all(each.is_complete for each in awaited)

    def rehearse(self) -> Rehearsal:
        """The plan that the writes not yet stored would give. They are dropped."""
        with self._running:
            completions = self._take()
            for completion in completions:
                fail(completion, OrchestratorError("this was a dry run, so the write was not stored"))
            return rehearsed(self._open_access(), [completion.write.change for completion in completions])

    def _store(self, completions: list[LocalWrite]) -> None:
        outcomes = submit(self._open_access, [completion.write for completion in completions])
        self.trouble = ""
        for completion, outcome in zip(completions, outcomes, strict=True):
            if isinstance(outcome, Operation):
                completion.follow(outcome)
                self._open.add(completion)
            else:
                fail(completion, outcome)

    def _advance(self) -> None:
        """Take the steps that are safe now. Then judge our operations, and those that other commands have left."""
        log = OperationLog(self._workspace.store)
        ours = [each for each in self._open if not each.is_complete]
        own_ids = {each.operation.id for each in ours}
        # An operation that is newer than the round would seem to have been superseded.
        left_behind = [it for it in log.unsettled() if not it.server and it.id not in own_ids]
        done = self._open_access().advance()
        snapshot = done.world.snapshot
        silent = snapshot and snapshot.formed and not snapshot.cluster
        self.trouble = "the cluster's monitors do not answer" if silent else ""
        for completion in ours:
            completion.follow(judged(completion.operation, done.world, done.entries))
            # Only this process has seen the failures of its own round, so its verdict replaces any other.
            log.update(completion.operation)
        for operation in left_behind:
            log.advance(operation, judged(operation, done.world, done.entries))
        self._open = weakref.WeakSet(each for each in ours if not each.is_complete)
