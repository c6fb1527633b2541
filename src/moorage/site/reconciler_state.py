"""How the reconciler stands, as every server can read it."""

import time
from typing import Any

import msgspec
from msgspec import Struct

from moorage.base.moments import moment
from moorage.site import holds
from moorage.site.workspace import Json
from moorage.store.leases import holder
from moorage.store.store import Store
from moorage.store.table import REMOVED

LEASE = "reconcile"
SECTION = "reconciler"
_RECORD = "reconciler"


class FailedStep(Struct, frozen=True):
    component: str
    host: str
    name: str
    action: str
    lane: str
    reason: str
    output: str
    subject: Any = None
    """As plain data. Its kind knows its type."""


class ReconcilerState(Struct, frozen=True):
    """The state is a record beside the root, so that a look which finds nothing to do adds nothing to the store."""

    running: bool = False
    checked: float | None = None
    due: float | None = None
    applied: int | None = None
    """The newest revision that the whole site was seen to match."""
    error: str = ""
    run: str | None = None
    left: dict[str, int] = msgspec.field(default_factory=lambda: {"failed": 0, "blocked": 0, "deferred": 0})
    waiting: list[str] = []
    covered: list[str] = []
    """The requests that were open when the last pass began."""
    failures: list[FailedStep] = []
    """The failures of that pass which bear on the cluster."""


def read(store: Store) -> ReconcilerState:
    record = store.driver.read(_RECORD)
    try:
        return msgspec.json.decode(record.data, type=ReconcilerState) if record else ReconcilerState()
    except msgspec.DecodeError:
        return ReconcilerState()


def write(store: Store, state: ReconcilerState) -> None:
    record = store.driver.read(_RECORD)
    store.driver.swap(_RECORD, msgspec.json.encode(state), record.version if record else 0)


def paused(store: Store) -> Any:
    return store.ledger(SECTION).get("paused")


def pause(store: Store, by: str) -> None:
    store.record({SECTION: {"paused": {"by": by, "time": moment(time.time())}}})


def resume(store: Store) -> None:
    store.record({SECTION: {"paused": REMOVED, "woken": time.time()}})


def shown(store: Store) -> Json:
    last, server = read(store), holder(store.driver, LEASE)
    resting, held = paused(store), list(holds.in_force(store))
    states = {"paused": resting, "absent": not server, "running": last.running, "held": held}
    states |= {"failing": last.error or last.left["failed"], "idle": True}
    return {
        "revision": store.root().head,
        "state": next(name for name, so in states.items() if so),
        "held": held,
        "paused": resting,
        "server": server,
        "checked": last.checked and moment(last.checked),
        "next": moment(last.due) if last.due and server and not resting else None,
    } | {key: getattr(last, key) for key in ("applied", "error", "run", "left", "waiting")}
