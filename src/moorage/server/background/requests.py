"""The orchestrator's writes. Whichever server reconciles carries them out, and every server can judge them."""

import time

import msgspec

from moorage.base.backoff import backoff
from moorage.base.errors import MoorageError, listing
from moorage.base.moments import moment
from moorage.ceph.kind import Ceph
from moorage.ceph.planning.subjects import AnySubject
from moorage.engine.protocol import Step
from moorage.engine.reasons import Failure
from moorage.engine.schedule import FAILED, Entry
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.conditions.daemons import Idle
from moorage.orchestrator.conditions.stored import packed, unpacked
from moorage.orchestrator.goals import Goal
from moorage.orchestrator.queue import Operation
from moorage.server.background.recent import RecentRecords, new_id
from moorage.server.log import log, log_bug
from moorage.server.problems import problem
from moorage.server.runtime import Runtime
from moorage.server.workspace import ServedWorkspace
from moorage.site import holds, reconciler_state
from moorage.site.workspace import Json
from moorage.store.driver import StoreError
from moorage.store.leases import holder
from moorage.store.store import ROOT, Store

_TICK = 0.25
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0
_CONDITIONS = "conditions"


def is_open(request: Json) -> bool:
    return not (request["effective"] or request["error"])


def requests(store: Store) -> RecentRecords[Json]:
    return RecentRecords(store, "request", 200, is_open)


def _outcome(operation: Operation) -> Json:
    error = problem(operation.exception) if operation.exception else None
    return {"effective": operation.is_effective, "progress": operation.progress._asdict(), "error": error}


def shown_request(request: Json) -> Json:
    return {key: value for key, value in request.items() if key != _CONDITIONS}


def record(runtime: Runtime, name: str, author: str, operation: Operation) -> Json:
    """Keep a write that is persistent, with the conditions on which it ends."""
    request = {"id": new_id(), "operation": name, "author": author, "time": moment(time.time())}
    shown = request | {"server": runtime.name, "result": operation.result, "persistent": True} | _outcome(operation)
    requests(runtime.store).add(shown | {_CONDITIONS: packed(operation.goal.conditions)})
    log("request stored", **request)
    return shown


def _operation(request: Json) -> Operation:
    """A request of format 1 may have no conditions. It is effective once nothing at all is left to do."""
    conditions = unpacked(request[_CONDITIONS]) if _CONDITIONS in request else [Idle()]
    return Operation(Goal(request["result"], conditions), request["progress"]["fraction"])


class Tracker:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._options, self._records = runtime, runtime.options, requests(runtime.store)
        self._open: dict[str, Operation] = {}
        self._version = 0

    def run(self) -> None:
        judged, due, looks, pause = None, 0.0, 0, _FIRST_PAUSE
        while not self._runtime.stopping.wait(_TICK):
            try:
                joined = self._refresh()
                if not self._open:
                    continue
                last = reconciler_state.read(self._runtime.store)
                if joined:
                    looks = 0
                elif last.checked == judged and time.monotonic() < due:
                    continue
                judged, looks = last.checked, looks + 1
                pause = backoff(looks, _FIRST_PAUSE, _LONGEST_PAUSE, 1.2)
                self._judge(last)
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
        """Take in the requests that are open now, and say whether one is new."""
        root, before = self._runtime.store.driver.read(ROOT), self._open
        if root and root.version != self._version:
            self._open = {each["id"]: before.get(each["id"]) or _operation(each) for each in self._records.open()}
            self._version = root.version
        return not self._open.keys() <= before.keys()

    def _judge(self, last: reconciler_state.ReconcilerState) -> None:
        """Only those from before the look, to which a later one would seem to have been superseded."""
        seen = SiteAccess(ServedWorkspace(self._runtime, None, lambda text: None), self._options).look()
        # A look shows a step that has failed as one that is ready.
        failed = seen._replace(entries=[*map(_entry, last.failures), *seen.entries])
        hindrance = _hindrance(self._runtime.store)
        for request in self._records.open():
            if operation := self._open.get(request["id"]):
                if not operation.is_complete:
                    operation.judge(failed if request["id"] in last.covered else seen)
                if hindrance and not operation.is_complete:
                    operation.progress = operation.progress._replace(message=f"waiting for: {hindrance}")
                self._records.update_unless_changed(request, **_outcome(operation))


def _entry(failed: reconciler_state.FailedStep) -> Entry:
    subject = msgspec.convert(failed.subject, AnySubject | None)
    step = Step(
        component=failed.component,
        host=failed.host,
        name=failed.name,
        subject=subject,
        action=failed.action,
        lane=failed.lane,
    )
    return Entry(step, FAILED, Failure(failed.reason), failed.output)


def _hindrance(store: Store) -> str:
    if reconciler_state.paused(store):
        return "`moorage reconciler resume`"
    if held := holds.over(Ceph, store, for_server=True):
        return f"a person to apply revision {listing(map(str, held))}"
    return "" if holder(store.driver, reconciler_state.LEASE) else "a server that reconciles"
