"""Carrying out a run that a person asked for."""

import time
from collections.abc import Callable
from typing import Any

from moorage.base.errors import Fault, Stale
from moorage.engine.commit import expect
from moorage.reconcile.progress import Interrupted
from moorage.results.runs import RunKind, ShownPlan
from moorage.server.background.runs import ASKING, QUEUED, Recorder, RunResult
from moorage.server.runtime import Runtime
from moorage.server.supplied import Supplied
from moorage.server.web.uploads import Upload, unpacked
from moorage.server.workspace import ServedWorkspace
from moorage.site import Site, holds
from moorage.site.workspace import Json
from moorage.store.leases import Busy, holder
from moorage.store.sections import GRANTS
from moorage.store.table import REMOVED

_LONGEST_WAIT = 900
_PAUSE = 0.2


class Execution:
    """One run. `options` are those of `Site`'s method, with `confirm` as a flag."""

    def __init__(
        self, runtime: Runtime, workspace: ServedWorkspace, kind: RunKind, files: Upload | None, options: dict[str, Any]
    ) -> None:
        self._runtime = runtime
        self._workspace = workspace
        self._kind = kind
        self._files = files
        self._options = options
        self._asks = options.pop("confirm", False)
        self._asked = False
        if files:
            workspace.supplied = Supplied(files.sources)
        self._head = runtime.state.head.number
        self.recorder = Recorder(runtime, kind, workspace.author)

    def run(self) -> None:
        recorder = self.recorder
        store = self._runtime.store
        try:
            with unpacked(self._files) as self._workspace.files:
                outcome: RunResult | Exception = self._act() if self._kind in ("apply", "destroy") else self._call()
        except Exception as error:
            outcome = error
        try:
            # What a server's stop cuts off keeps its grants, for whoever finishes it. What a person stops does not.
            if recorder.refused and self._options.get("allow_destroy") and not holder(store.driver, "apply"):
                store.record({GRANTS: dict.fromkeys(store.ledger(GRANTS), REMOVED)})
        finally:
            recorder.finish(outcome)

    def _act(self) -> RunResult:
        deadline = time.monotonic() + _LONGEST_WAIT
        expected = self._options.pop("expect", None) if self._kind == "destroy" else None

        def confirm(plan: ShownPlan) -> bool:
            if expected not in (None, plan.hash):
                raise Stale(Fault(None, f"the plan is now {plan.hash}, not {expected}", "review it again"))
            return not self._asks or self._ask()

        while True:
            self._await_turn()
            try:
                return self._call(confirm=confirm if self._asks or expected else None)
            except Busy:
                if self._asked or time.monotonic() > deadline:
                    raise

    def _call(self, **more: Any) -> RunResult:
        options: Json = self._options | more | {"progress": self.recorder}
        if not self._files:
            number = self._revision(options.get("revision"))
            self.recorder.note(revision=number)
            options |= {"revision": number} if self._kind in ("plan", "apply") else {}
        result: RunResult = getattr(Site._over(self._workspace), self._kind)(**options)
        return result

    def _revision(self, named: int | None) -> int:
        """The revision to run on, checked anew, since others may have committed while this run waited."""
        head = self._workspace.committed()
        if named is not None:
            self._workspace.vet(head, self._workspace.committed(named))
            return named
        held = any(number > self._head for number in holds.in_force(self._runtime.store))
        if self._kind == "apply" and (held or self._options.get("allow_destroy")):
            expect(head, self._head)
        return head.number

    def _ask(self) -> bool:
        self._asked = True
        self.recorder.note(state=ASKING)
        self._wait(lambda: self.recorder.answer() is not None, "nobody answered")
        if self.recorder.refused:
            return False
        self.recorder.note(state=QUEUED)
        self._await_turn()
        return True

    def _await_turn(self) -> None:
        def free() -> bool:
            if self.recorder.answer() is False:
                raise Interrupted("it was told to stop")
            if other := holder(self._runtime.store.driver, "apply"):
                self.recorder.waiting([f"{other} is applying this site"])
            return not other

        self._wait(free, "another run has not ended")

    def _wait(self, condition: Callable[[], bool], failure: str) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT
        while not condition():
            if self._runtime.stopping.wait(_PAUSE):
                raise Interrupted("the server was stopped before this run began; start it again")
            if time.monotonic() > deadline:
                raise Busy(f"{failure} within {_LONGEST_WAIT} s, and nothing was changed; start it again")
