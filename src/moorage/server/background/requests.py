"""The orchestrator's writes. The server that took one judges it, while whichever server reconciles carries it out."""

import threading
import time
from collections.abc import Collection

from moorage.base.errors import MoorageError, listing
from moorage.base.moments import moment
from moorage.ceph.kind import Ceph
from moorage.ceph.model import COMPONENT as CEPH
from moorage.ceph.orders import Orders, Pause
from moorage.engine.protocol import Step
from moorage.engine.schedule import FAILED, Entry
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.queue import Write
from moorage.server.background.recent import RecentRecords, new_id
from moorage.server.log import log, log_bug
from moorage.server.problems import problem
from moorage.server.runtime import Runtime
from moorage.server.workspace import ServedWorkspace
from moorage.site import holds, reconciler_state
from moorage.site.workspace import Json
from moorage.store.leases import holder
from moorage.store.store import Store

_TICK = 0.25
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0
_ORPHANED_AFTER = 20.0


def is_open(request: Json) -> bool:
    return not (request["effective"] or request["error"])


def requests(store: Store) -> RecentRecords:
    return RecentRecords(store, "request", 200, is_open)


def _outcome(write: Write) -> Json:
    error = problem(write.exception) if write.exception else None
    return {"effective": write.is_effective, "progress": write.progress._asdict(), "error": error}


class Tracker:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._options, self._records = runtime, runtime.options, requests(runtime.store)
        self._unmet: dict[str, Write] = {}
        self._joined = threading.Event()

    def take(self, operation: str, author: str, write: Write) -> Json:
        """Record a write that is persistent, and follow it from now on."""
        request = {"id": new_id(), "operation": operation, "author": author, "time": moment(time.time())}
        record = request | {"server": self._runtime.name, "result": write.result, "persistent": True} | _outcome(write)
        self._records.add(record)
        self._unmet[request["id"]] = write
        self._joined.set()
        log("request stored", **request)
        return record

    def run(self) -> None:
        judged, due, pause = None, 0.0, _FIRST_PAUSE
        while not self._runtime.stopping.wait(_TICK):
            if not self._unmet:
                continue
            try:
                last = reconciler_state.read(self._runtime.store)
                if self._joined.is_set():
                    pause = _FIRST_PAUSE
                elif last.checked == judged and time.monotonic() < due:
                    continue
                self._joined.clear()
                judged, pause = last.checked, min(pause * 1.2, _LONGEST_PAUSE)
                self._judge(last)
            except MoorageError as error:
                log("judging", "error", text=str(error))
                self._runtime.stopping.wait(pause)
            except Exception as error:
                log_bug("judging", error)
                self._runtime.stopping.wait(_LONGEST_PAUSE)
            due = time.monotonic() + pause

    def _judge(self, last: reconciler_state.ReconcilerState) -> None:
        # One that is stored after the look has begun would seem to have been superseded.
        unmet, store = dict(self._unmet), self._runtime.store
        seen = SiteAccess(ServedWorkspace(self._runtime, None, lambda text: None), self._options).look()
        # A look shows a step that has failed as one that is ready.
        failed = seen._replace(entries=[*map(_entry, last.failures), *seen.entries])
        hindrance, still_open = _hindrance(store), {each["id"]: each for each in self._records.open()}
        for identifier, write in unmet.items():
            if record := still_open.get(identifier):
                if not write.is_complete:
                    write.judge(failed if identifier in last.covered else seen)
                if hindrance and not write.is_complete:
                    write.progress = write.progress._replace(message=f"waiting for: {hindrance}")
                self._records.update(record, **_outcome(write))
            if write.is_complete or not record:
                del self._unmet[identifier]


def _entry(failure: dict[str, str]) -> Entry:
    names = {key: failure[key] for key in ("component", "host", "name", "action", "lane")}
    return Entry(Step(**names), FAILED, failure["reason"], failure["output"])  # type: ignore[arg-type]


def _hindrance(store: Store) -> str:
    if reconciler_state.paused(store):
        return "`moorage reconciler resume`"
    if held := holds.over(Ceph, store, for_server=True):
        return f"a person to apply revision {listing(map(str, held))}"
    return "" if holder(store.driver, reconciler_state.LEASE) else "a server that reconciles"


class Orphans:
    """A goal ends with its server. Such a request is effective once nothing at all is left to do in the cluster."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._settled: dict[str, float] = {}

    def seen(self, settled: Collection[str]) -> None:
        """These were open before a pass that left nothing."""
        store = self._runtime.store
        orders = Orders(store.ledger(CEPH).whole(), store.root().head) if settled else Orders()
        names = () if orders.unfinished() or orders[Pause] else settled
        self._settled = {name: self._settled.get(name, time.monotonic()) for name in names}

    def settle(self) -> None:
        """A server that lives has had the time to say more exactly."""
        if due := {name for name, since in self._settled.items() if time.monotonic() > since + _ORPHANED_AFTER}:
            records = requests(self._runtime.store)
            for request in records.open():
                if request["id"] in due and request["server"] != self._runtime.name:
                    records.update(request, effective=True, progress={"fraction": 1.0, "message": "done"})
            self._settled = {name: since for name, since in self._settled.items() if name not in due}
