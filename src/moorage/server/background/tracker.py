"""Judging the orchestrator's operations. The reconciling server carries them out, and every server judges them."""

import time

from msgspec.structs import replace

from moorage.base.backoff import backoff
from moorage.base.errors import MoorageError, listing
from moorage.ceph.kind import Ceph
from moorage.engine.schedule import Entry
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.operation import judged
from moorage.orchestrator.operation_log import OperationLog
from moorage.server.log import log, log_bug
from moorage.server.runtime import Runtime
from moorage.server.workspace import ServedWorkspace
from moorage.site import holds, reconciler_state
from moorage.store.driver import StoreError
from moorage.store.leases import holder
from moorage.store.store import ROOT, Store
from moorage.views.stored import Views

_TICK = 0.25
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0


class Tracker:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._operations = OperationLog(runtime.store)
        self._open: set[str] = set()
        self._version = 0

    def run(self) -> None:
        last_pass = None
        due = 0.0
        looks = 0
        pause = _FIRST_PAUSE
        while not self._runtime.stopping.wait(_TICK):
            try:
                joined = self._refresh()
                if not self._open:
                    continue
                last = reconciler_state.read(self._runtime.store)
                if joined:
                    looks = 0
                elif last.checked == last_pass and time.monotonic() < due:
                    continue
                last_pass = last.checked
                looks += 1
                pause = backoff(looks, _FIRST_PAUSE, _LONGEST_PAUSE, 1.2)
                self._judge()
            except StoreError as error:
                self._runtime.note_trouble(str(error))
                self._runtime.stopping.wait(pause)
            except MoorageError as error:
                log("judging", "error", text=str(error))
                self._runtime.stopping.wait(pause)
            except Exception as error:
                log_bug("judging", error)
                self._runtime.stopping.wait(_LONGEST_PAUSE)
            due = time.monotonic() + pause

    def _refresh(self) -> bool:
        """Note which operations are unsettled now, and say whether one is new."""
        root = self._runtime.store.driver.read(ROOT)
        before = self._open
        if root and root.version != self._version:
            self._open = {operation.id for operation in self._operations.unsettled()}
            self._version = root.version
        return not self._open <= before

    def _judge(self) -> None:
        """The operations are read first: one that is newer than the look would seem to have been superseded."""
        operations = self._operations.unsettled()
        seen = SiteAccess(ServedWorkspace(self._runtime, None, lambda text: None), self._runtime.options).look()
        hindrance = _hindrance(self._runtime.store)
        for operation in operations:
            now = judged(operation, seen.world, seen.entries)
            if hindrance and now.is_open:
                now = replace(now, message=f"waiting for: {hindrance}")
            self._operations.advance(operation, now)


def note_failure(store: Store, failed: Entry) -> None:
    """Tell the operations of a step that has just failed, if it bears on the cluster."""
    operations = OperationLog(store)
    if operations.unsettled():
        parts = Ceph.parts(Views.of(store.revision()), store.ledger(Ceph.name).whole())
        if failed.step.component in ("", Ceph.name, *parts):
            operations.note_failure(failed)


def _hindrance(store: Store) -> str:
    if reconciler_state.paused(store):
        return "`moorage reconciler resume`"
    if held := holds.over(Ceph, store, for_server=True):
        return f"a person to apply revision {listing(map(str, held))}"
    return "" if holder(store.driver, reconciler_state.LEASE) else "a server that reconciles"
