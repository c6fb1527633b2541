"""Holding the revision of an apply that a person stops, so that no reconciler rolls out the rest."""

from contextlib import suppress

from moorage.engine.protocol import Step
from moorage.engine.schedule import Entry
from moorage.reconcile.progress import Progress
from moorage.results.runs import ShownPlan
from moorage.site import holds
from moorage.site.workspace import Workspace
from moorage.store.driver import StoreError


class HoldOnStop(Progress):
    """A `Progress` that holds the revision at a stop, and passes every call on to the caller's own."""

    def __init__(self, workspace: Workspace, inner: Progress) -> None:
        self._workspace = workspace
        self._inner = inner
        self.interruptible = inner.interruptible
        self._earlier_holds: dict[int, str] = {}
        self._revision = 0

    def planned(self, plan: ShownPlan) -> None:
        self._earlier_holds = holds.in_force(self._workspace.store)
        self._inner.planned(plan)

    def looking(self) -> None:
        self._revision = self._revision or self._workspace.store.root().head
        self._inner.looking()

    def may_begin(self) -> bool:
        return self._inner.may_begin()

    def stopped(self) -> None:
        store = self._workspace.store
        # The stop must be reported even if the store is down.
        with suppress(StoreError):
            store.record(holds.stopped(store, self._revision or store.root().head, self._earlier_holds))
        self._inner.stopped()

    def began(self, step: Step) -> None:
        self._inner.began(step)

    def ended(self, entry: Entry) -> None:
        self._inner.ended(entry)

    def waiting(self, reasons: list[str]) -> None:
        self._inner.waiting(reasons)
