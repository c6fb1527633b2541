"""How the reconciler stands, as every server can read it."""

import time

import msgspec
from msgspec import Struct

from moorage.base.moments import moment
from moorage.base.results import from_json
from moorage.results.runs import ReconcilerActivity, ReconcilerPause, ReconcilerStatus
from moorage.site import holds
from moorage.store.leases import holder
from moorage.store.sections import RECONCILER
from moorage.store.store import Store
from moorage.store.table import REMOVED

LEASE = "reconcile"
_RECORD = "reconciler"


class ReconcilerState(Struct, frozen=True):
    """The reconciler's last pass. It is kept beside the root, so that an idle pass adds nothing to the store."""

    running: bool = False
    checked: float | None = None
    due: float | None = None
    applied: int | None = None
    """The newest revision that the whole site was seen to match."""
    error: str = ""
    run: str | None = None
    left: dict[str, int] = msgspec.field(default_factory=lambda: {"failed": 0, "blocked": 0, "deferred": 0})
    waiting: list[str] = []


def read(store: Store) -> ReconcilerState:
    record = store.driver.read(_RECORD)
    try:
        return msgspec.json.decode(record.data, type=ReconcilerState) if record else ReconcilerState()
    except msgspec.DecodeError:
        return ReconcilerState()


def write(store: Store, state: ReconcilerState) -> None:
    record = store.driver.read(_RECORD)
    store.driver.swap(_RECORD, msgspec.json.encode(state), record.version if record else 0)


def paused(store: Store) -> ReconcilerPause | None:
    stored = store.ledger(RECONCILER).get("paused")
    return from_json(ReconcilerPause, stored) if stored else None


def pause(store: Store, by: str) -> None:
    store.record({RECONCILER: {"paused": ReconcilerPause(by=by, time=moment(time.time()))}})


def resume(store: Store) -> None:
    store.record({RECONCILER: {"paused": REMOVED, "woken": time.time()}})


def shown(store: Store) -> ReconcilerStatus:
    last = read(store)
    server = holder(store.driver, LEASE)
    pause = paused(store)
    held = list(holds.in_force(store))
    return ReconcilerStatus(
        revision=store.root().head,
        state="paused" if pause else _activity(last, server, held),
        held=held,
        paused=pause,
        server=server,
        checked=moment(last.checked) if last.checked else None,
        next=moment(last.due) if last.due and server and not pause else None,
        applied=last.applied,
        error=last.error,
        run=last.run,
        left=last.left,
        waiting=last.waiting,
    )


def _activity(last: ReconcilerState, server: str | None, held: list[int]) -> ReconcilerActivity:
    if not server:
        return "absent"
    if last.running:
        return "running"
    if held:
        return "held"
    return "failing" if last.error or last.left["failed"] else "idle"
