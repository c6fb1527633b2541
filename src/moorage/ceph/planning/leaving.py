"""Releasing a machine whose server is to be deleted, or has vanished. It issues the same orders as an
operator would.
"""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.model import COMPONENT
from moorage.ceph.orders import Departure, Order, Removal
from moorage.ceph.planning.crush import shortfall
from moorage.ceph.planning.steps import cluster_step, commands_call, step
from moorage.ceph.planning.subjects import OfRelease
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, MappedOsd
from moorage.engine.protocol import Leaving, Step, StepId
from moorage.hosts.calls import Call


def _undecided(snapshot: CephSnapshot) -> Iterator[tuple[str, Leaving]]:
    """The leaving machines that have no order yet. One that is to be replaced is left out until its turn."""
    for name, leaving in snapshot.staying.items():
        if leaving.begun or not leaving.returns:
            yield name, leaving


def _osds(snapshot: CephSnapshot, *hosts: str) -> dict[str, MappedOsd]:
    marked = {osd.uuid for name in snapshot.eligible.keys() & hosts for osd in snapshot.eligible[name].osds}
    mapped = snapshot.cluster.osds.items() if snapshot.cluster else ()
    return {uuid: osd for uuid, osd in mapped if osd.host in hosts or uuid in marked}


def _names(osds: Mapping[str, MappedOsd]) -> list[str]:
    return [f"osd.{number}" for number in sorted(osd.id for osd in osds.values())]


def _no_room(snapshot: CephSnapshot, name: str) -> str:
    if not snapshot.cluster or not _osds(snapshot, name):
        return ""
    going = [name, *(other for other, _ in _undecided(snapshot))]
    draining = [order.id for order in snapshot.orders[Removal].values() if not order.cancelled]
    return shortfall(snapshot.cluster, [*draining, *(osd.id for osd in _osds(snapshot, *going).values())])


def _unserved_without(snapshot: CephSnapshot, name: str) -> list[str]:
    """The states of the placement groups that cannot be served without this host's OSDs.

    Just after a loss, groups are stale or unknown though they have other copies, so outdated reports do not count.
    """
    osds = _osds(snapshot, name).values()
    if not snapshot.cluster or not osds or snapshot.pgs_outdated or any(osd.up for osd in osds):
        return []
    return snapshot.cluster.unserved


def obstacle(snapshot: CephSnapshot, name: str) -> str:
    """Why the cluster cannot give up a machine, until it has begun to."""
    return _obstacle(snapshot, name, snapshot.staying[name]) if name in snapshot.staying else ""


def _obstacle(snapshot: CephSnapshot, name: str, leaving: Leaving) -> str:
    for hosts, daemon in ((snapshot.wanted.mons, "monitor"), (snapshot.wanted.mgrs, "manager")):
        if hosts == [name] and snapshot.formed:
            return f"it has the only {daemon}; place another first"
    if leaving.lost and (states := _unserved_without(snapshot, name)):
        cure = "give its OSDs up with `moorage orch osd rm --force`"
        return f"some placement groups are {listing(states)}, so it may have held their only copy; {cure}"
    if not leaving.lost and not leaving.returns and (cause := _no_room(snapshot, name)):
        return f"{cause}; keep the host, or make the pool smaller"
    single = [pool for pool, it in snapshot.cluster.pools.items() if it.size < 2] if snapshot.cluster else []
    if not leaving.lost and single and _no_room(snapshot, name):
        return f"its data has nowhere to go, and pool {single[0]} has no second copy; add a host first"
    return ""


def _awaits(snapshot: CephSnapshot, name: str, leaving: Leaving) -> str:
    if not (cluster := snapshot.cluster):
        return "a quorum of monitors" if snapshot.formed else ""
    if leaving.lost:
        # Until the placement groups have peered, it is not known whether they can do without this host.
        peering = _osds(snapshot, name) and (snapshot.pgs_outdated or any("peering" in state for state in cluster.pgs))
        up = any(osd.up for osd in _osds(snapshot, name).values())
        if up:
            return "its OSDs to be marked down"
        return "the placement groups to peer" if peering else ""
    # Only a cluster that has all of its copies can spare one.
    return "all placement groups to be clean" if _no_room(snapshot, name) and not _is_clean(snapshot, cluster) else ""


def _is_clean(snapshot: CephSnapshot, cluster: ClusterState) -> bool:
    clean = all({"active", "clean"} <= set(state.split("+")) for state in cluster.pgs)
    return clean and not cluster.unserved and not snapshot.pgs_outdated


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    """The steps that release machines. An obstacle shows before the release, and so stops other components too."""
    undecided = dict(_undecided(snapshot))
    for name, leaving in snapshot.staying.items():
        osds = _names(_osds(snapshot, name))
        waits = _awaits(snapshot, name, leaving)
        summary = listing(osds) or "its daemons"
        if blocked := _obstacle(snapshot, name, leaving):
            yield step(name, OfRelease(name), "drain", summary, blocked=blocked, destroys=leaving.target)
        elif leaving.lost and osds:
            out = commands_call(snapshot, [{"prefix": "osd out", "ids": osds}])
            summary += ", whose server has vanished"
            yield cluster_step(snapshot, OfRelease(name), "remove", summary, out, waits=waits, destroys=leaving.target)
        elif name in undecided:
            yield step(name, OfRelease(name), "drain", summary, waits=waits or f"the release of {name} to begin")


def awaited(snapshot: CephSnapshot) -> Iterator[str]:
    for name, leaving in _undecided(snapshot):
        if not snapshot.cluster or not leaving.begun or _obstacle(snapshot, name, leaving):
            continue
        if what := _awaits(snapshot, name, leaving):
            yield f"{what}, before {name} is given up"


def orders(snapshot: CephSnapshot, done: Mapping[StepId, Call]) -> Iterator[Order]:
    """The orders that follow from a release that has begun, and the undoing of one that was called off."""
    taken = {name for component, _, name in done if component == COMPONENT}
    for name, leaving in _undecided(snapshot):
        granted = leaving.begun and not (leaving.lost and _osds(snapshot, name) and str(OfRelease(name)) not in taken)
        seen = leaving.lost or name in snapshot.eligible
        if granted and seen and not _obstacle(snapshot, name, leaving) and not _awaits(snapshot, name, leaving):
            yield Departure(name, leaving.lost, (name,))
            yield from _removals(snapshot, name, leaving)
            # One machine at a time: whether there is room for the next one's data depends on these removals.
            return
    for name, departure in snapshot.orders[Departure].items():
        if departure.hosts and name not in snapshot.presence.leaving:
            for order in (it for it in snapshot.orders[Removal].values() if it.host == name):
                # A removal that an operator requested for this OSD stays in force.
                asked = order.requested
                yield replace(order.done_in(asked), rebuilt=False) if asked else replace(order, cancelled=True)
        elif departure.hosts and snapshot.presence.leaving[name].lost and not departure.offline:
            yield replace(departure, offline=True)


def _removals(snapshot: CephSnapshot, name: str, leaving: Leaving) -> Iterator[Removal]:
    mapped = _osds(snapshot, name)
    rebuilt = not leaving.lost and bool(_no_room(snapshot, name))
    for uuid, osd in mapped.items():
        asked = snapshot.orders[Removal].get(uuid) or Removal(uuid, name, osd.id, osd.weight, osd.taken_in)
        yield replace(asked, force=leaving.lost or rebuilt, rebuilt=rebuilt, replace=False, cancelled=False)
    if name in snapshot.eligible:
        for unfinished in snapshot.eligible[name].osds:
            if unfinished.uuid not in mapped:
                number = -1 if unfinished.id is None else unfinished.id
                yield Removal(unfinished.uuid, name, number, force=True)
