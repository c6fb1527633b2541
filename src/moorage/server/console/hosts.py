"""The conditions that a host is in, and what can be ordered for it and for its disks."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from moorage.base.host import Host
from moorage.base.results import replaced
from moorage.ceph.drives.disk import Disk
from moorage.ceph.model import COMPONENT, DRAIN_LABEL
from moorage.ceph.orders import Maintenance, Orders, Removal, Reservation, Zap, disk_subject
from moorage.ceph.state import ClusterState, HostState
from moorage.engine.status import EXPLAINED, REMOVING, REPLACING, STOPPED, VACANT
from moorage.orchestrator.conditions.osds import OsdRemoved
from moorage.orchestrator.operation import Operation
from moorage.server.console.disk_cache import ceph_snapshot
from moorage.server.console.disks import disk_rows
from moorage.server.console.results import DiskOffer, HostCondition, HostOffer, Replacement, ShownDisk
from moorage.server.console.status import LastSurvey, is_sound

_OF_UNITS: dict[str, HostCondition] = {
    "failed": "failed",
    REMOVING: "removing",
    REPLACING: "removing",
    VACANT: "vacant",
    STOPPED: "stopped",
}


class Conditions:
    """Those of all hosts. Maintenance and drains come from the store, and so show before the next look."""

    def __init__(self, status: LastSurvey, orders: Orders) -> None:
        self._occupied = {unit.host for unit in status.units}
        self._with_daemons = {unit.host for unit in status.units if unit.kind == COMPONENT}
        self._found: dict[str, set[HostCondition]] = {}
        for host, condition in _conditions(status, orders):
            self._found.setdefault(host, set()).add(condition)

    def of(self, name: str, host: Host) -> list[HostCondition]:
        found = set(self._found.get(name, ()))
        if DRAIN_LABEL in host.labels:
            emptied = name not in self._with_daemons and "unreachable" not in found
            found = found - {"removing"} | {"drained" if emptied else "draining"}
        if found & {"unreachable", "failed"}:
            found.discard("drifted")
        if not found:
            return ["sound" if name in self._occupied else "idle"]
        return [condition for condition in get_args(HostCondition) if condition in found]


def _conditions(status: LastSurvey, orders: Orders) -> Iterator[tuple[str, HostCondition]]:
    for unit in (it for it in status.units if not is_sound(it)):
        if unit.state in _OF_UNITS:
            yield unit.host, _OF_UNITS[unit.state]
        elif unit.state not in EXPLAINED:
            yield unit.host, "drifted"
    yield from ((step.host, "drifted") for step in status.steps if not status.is_requested(step))
    yield from ((step.host, "failed") for step in status.failures)
    yield from ((host, "unreachable") for host in status.unreachable.keys() - orders.away)
    yield from ((host, "rebooting") for host in status.rebooting)
    for host, order in orders[Maintenance].items():
        if order.leaving:
            yield host, "leaving"
        else:
            yield host, "maintenance" if order.entered else "entering"


class Member(NamedTuple):
    """A host that has, or has had, a part in the cluster."""

    name: str
    host: Host
    states: list[HostCondition]
    orders: Orders
    cluster: ClusterState | None

    def offers(self) -> Iterator[HostOffer]:
        states = set(self.states)
        answers = "unreachable" not in states
        resting = bool(states & {"entering", "maintenance"})
        draining = DRAIN_LABEL in self.host.labels
        # A machine goes with its group, and only an admin may change the server's own host.
        removable = not self.host.group and not self.host.local
        if resting and answers:
            yield "exit"
        if self.cluster and answers and not resting and "drained" not in states:
            yield "enter"
        if draining:
            yield "undrain"
        elif self.cluster and answers and self.name not in self.orders[Maintenance]:
            yield "drain"
        if removable and "drained" in states:
            yield "remove"
        elif removable and (not answers or "maintenance" in states) and self.cluster and not self._is_heard():
            yield "give up"

    def _is_heard(self) -> bool:
        assert self.cluster
        serving = any(osd.up and osd.host == self.name for osd in self.cluster.osds.values())
        return serving or self.name in self.cluster.quorum

    def disks(self, state: HostState) -> list[ShownDisk]:
        by_path = {disk.path: disk for disk in state.disks}
        return [self._disk(row, by_path[row.path]) for row in disk_rows(self.orders, self.name, state)]

    def _disk(self, row: ShownDisk, disk: Disk) -> ShownDisk:
        subject = disk_subject(self.name, disk.identity)
        if subject in self.orders[Zap]:
            return replaced(row, erasure="ordered")
        held = self.orders[Reservation].get(subject)
        offers = list(self._disk_offers(row, disk)) if not {"unreachable", "maintenance"} & set(self.states) else []
        return replaced(row, erasure="failed" if held and not held.erased else "", offers=offers)

    def _disk_offers(self, row: ShownDisk, disk: Disk) -> Iterator[DiskOffer]:
        if not self.cluster or row.use in ("osd", "shared"):
            return
        needed = not self.cluster.osds.keys().isdisjoint(disk.osds)
        if disk.unusable and disk.identity and disk.path.startswith("/dev/") and not (disk.mounted or needed):
            yield "erase"
        if row.use == "held":
            yield "release"
        if not disk.unusable and self.name in self.cluster.destroyed.values() and DRAIN_LABEL not in self.host.labels:
            yield "reuse"


def replacements(name: str, status: LastSurvey, orders: Orders, operations: list[Operation]) -> Iterator[Replacement]:
    """`operations` are the newest first. They remember the disk of an OSD that has gone."""
    removed = (it for operation in operations for it in operation.conditions if isinstance(it, OsdRemoved))
    disks = {it.id: it.disk for it in reversed(list(removed)) if it.host == name and it.disk}
    reasons = {removal.osd: removal.reason for removal in status.removals}
    going = {it.id: it for it in orders[Removal].values() if it.host == name and not it.cancelled}
    snapshot = ceph_snapshot(status)
    destroyed = snapshot.cluster.destroyed if snapshot and snapshot.cluster else {}
    vacant = {number for number, host in destroyed.items() if host == name} - going.keys()
    for number in sorted(vacant | {it.id for it in going.values() if it.replace}):
        reason = reasons.get(number, "")
        yield Replacement(osd=number, vacant=number in vacant, disk=disks.get(number, ""), reason=reason)
