"""The orders that the state of the hosts and the cluster shows. None that destroys anything is inferred."""

from collections.abc import Collection, Iterator

from moorage.ceph import rotations
from moorage.ceph.model import MON
from moorage.ceph.orders import (
    WHOLE,
    Maintenance,
    Noout,
    Order,
    Removal,
    Reservation,
    Rotation,
    Stop,
    Upgrade,
    disk_subject,
)
from moorage.ceph.planning.osds import offered
from moorage.ceph.planning.selection import choose
from moorage.ceph.recovery.keys import Told
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState
from moorage.ceph.versions import numbers, upstream
from moorage.results.recovery import Unrecovered

Found = tuple[Order, str]
"""An order, and what to tell the operator of it."""


def reservations(snapshot: CephSnapshot, among: Collection[str]) -> Iterator[Found]:
    """A hold on each blank disk that a spec would take now. Nothing on a disk says that it was held."""
    for name in among:
        host = offered(snapshot.orders, name, snapshot.eligible[name])
        specs = [spec for spec in snapshot.wanted.osds.get(name, ()) if not spec.unmanaged]
        for disk in (it.disk for it in choose(specs, host) if it.disk and not it.fault):
            if not host.marked_on(disk.identity):
                told = f"the blank {disk.path} on {name}, and holds it until `moorage orch device release`"
                yield Reservation(disk_subject(name, disk.identity), disk.path), told


def inferred(snapshot: CephSnapshot, cluster: ClusterState, told: Told, among: Collection[str]) -> Iterator[Found]:
    yield from _stops(snapshot, cluster, among)
    yield from _rotations(snapshot, told, among)
    yield from _upgrade(snapshot, cluster)


def _stops(snapshot: CephSnapshot, cluster: ClusterState, among: Collection[str]) -> Iterator[Found]:
    """Only an order both stops a daemon and keeps it from starting at boot."""
    for name in among:
        host = snapshot.eligible[name]
        units = host.units(name)
        stopped = [daemon for daemon, unit in units.items() if not unit.live]
        if name in cluster.noout and stopped and len(stopped) == len(units):
            yield Maintenance(name, entered=True), f"that {name} is in maintenance"
        else:
            yield from ((Stop(daemon, name), f"that {daemon} is stopped on request") for daemon in stopped)


def _rotations(snapshot: CephSnapshot, told: Told, among: Collection[str]) -> Iterator[Found]:
    """A daemon's rotation is under way while it has a pending key, or its keyring has another key than the cluster."""
    for entity in sorted(told.pending_keys):
        if rotations.is_own(snapshot, entity):
            yield Rotation(entity, told.digests[entity]), f"that {entity} is getting a new key"
    for name in among:
        for entity, held in snapshot.eligible[name].keys.items():
            if held and held != told.digests.get(entity, held) and rotations.is_own(snapshot, entity):
                yield Rotation(entity, held), f"that {entity} is getting a new key"


def _upgrade(snapshot: CephSnapshot, cluster: ClusterState) -> Iterator[Found]:
    running = {version.split()[0] for versions in cluster.versions.values() for version in versions}
    installed = [host.version for host in snapshot.eligible.values() if host.version]
    if MON in cluster.versions and len(running) > 1 and installed:
        newest = max(installed, key=numbers)
        order = Upgrade(WHOLE, newest, noout="noout" in cluster.flags, paused="the store was lost")
        yield order, f"an upgrade to {upstream(newest)}, and pauses it until `moorage orch upgrade resume`"


def lacking(snapshot: CephSnapshot, cluster: ClusterState, among: Collection[str]) -> Iterator[Unrecovered]:
    """What looks like a removal or a reboot that was under way. How to go on, only the operator knows."""
    explained = {*snapshot.orders[Maintenance], *snapshot.orders[Noout]}
    for name in sorted(set(cluster.noout).intersection(among) - explained):
        cure = f"it is left as it is; if that was a reboot, run `ceph osd unset-group noout {name}`"
        yield Unrecovered(what=f"the request that has set noout on {name}", cure=cure)
    for uuid, osd in sorted(cluster.osds.items(), key=lambda each: each[1].id):
        draining = not osd.weight or (osd.up and not osd.taken_in)
        if draining and osd.host in among and uuid not in snapshot.orders[Removal]:
            what = f"the request that has drained osd.{osd.id}"
            yield Unrecovered(what=what, cure=f"it is left as it is; to go on, run `moorage orch osd rm {osd.id}`")
