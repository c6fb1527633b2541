"""The next batch of a rolling restart, whatever it is for."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from moorage.base.errors import listing
from moorage.ceph.model import MGR, MON, OSD
from moorage.ceph.orders import Maintenance, Stop
from moorage.ceph.restarts import Placed, candidates
from moorage.ceph.snapshot import CephSnapshot, stopping_question, type_of
from moorage.ceph.state import ClusterState


class Batch(NamedTuple):
    """The daemons to restart now, or what they wait for."""

    daemons: Sequence[Placed] = ()
    waits: str = ""


def next_batch(snapshot: CephSnapshot, queue: Sequence[Placed], *, inevitable: bool = False) -> Batch:
    """The next daemons of the queue that can safely restart together. One that is down already goes at once.

    While copies are catching up, the batch waits instead of being split into smaller ones. If the restarts are
    `inevitable`, a pool with a single copy does not hold them up: its OSDs go one at a time, and its clients wait.
    """
    first = queue[0]
    if not snapshot.is_up(*first):
        return Batch([first])
    cause = ""
    for batch in candidates(snapshot, queue):
        if not (cause := why_not_ok_to_stop(snapshot, [each.daemon for each in batch], briefly=True)):
            return Batch(batch)
        if is_catching_up(snapshot):
            break
    if type_of(first.daemon) == OSD and (cluster := snapshot.cluster):
        single, pinned = single_copy_pools(cluster), pinned_pools(cluster)
        if inevitable and single and not pinned and _is_clean(snapshot, cluster):
            return Batch([first])
        if stubborn := [*single, *pinned]:
            cure = f"`moorage orch daemon restart {first.daemon} --force` lets its clients wait"
            cause += f"; pool {listing(stubborn)} can spare no copy, and {cure}"
    return Batch(waits=f"a safe moment to restart {first.daemon} ({cause})")


def single_copy_pools(cluster: ClusterState) -> list[str]:
    return sorted(name for name, pool in cluster.pools.items() if pool.size == 1)


def pinned_pools(cluster: ClusterState) -> list[str]:
    """The pools that have several copies, and stop serving without any one of them."""
    return sorted(name for name, pool in cluster.pools.items() if 1 < pool.size <= pool.min_size)


def _is_clean(snapshot: CephSnapshot, cluster: ClusterState) -> bool:
    """Whether every placement group has all its copies, and every OSD is up."""
    clean = sum(count for state, count in cluster.pgs.items() if {"active", "clean"} <= set(state.split("+")))
    total = max(sum(cluster.pgs.values()), sum(pool.pg_num for pool in cluster.pools.values()))
    return clean == total and not snapshot.pgs_outdated and all(it.up for it in cluster.osds.values() if it.taken_in)


def is_catching_up(snapshot: CephSnapshot) -> bool:
    """Whether placement groups are peering or recovering from the log, which is brief, unlike a backfill."""
    states = snapshot.cluster.pgs if snapshot.cluster else ()
    return any({"peering", "recovering", "recovery_wait"}.intersection(state.split("+")) for state in states)


def unsettled(snapshot: CephSnapshot) -> str:
    """What a rolling restart waits for before its next batch: every daemon up, and none just started."""
    if down := [
        name for host in snapshot.eligible for name in snapshot.lagging(host) if name not in snapshot.orders[Stop]
    ]:
        return f"{listing(down)} to come up"
    just_started = [
        name
        for host, state in snapshot.eligible.items()
        for name, unit in state.units(host).items()
        if unit.just_started
    ]
    return f"{listing(just_started)} to settle" if just_started else ""


def why_not_ok_to_stop(snapshot: CephSnapshot, daemons: Collection[str], *, briefly: bool = False) -> str:
    """Why these daemons cannot all be down at once."""
    if not (cluster := snapshot.cluster):
        return "the monitors do not answer"
    going = set(map(type_of, daemons))
    left = [type_of(name) for name in cluster.up.difference(daemons, _stopped(snapshot))]
    # Fewer than three monitors have no other way to be restarted.
    if MON in going and 2 * left.count(MON) <= len(cluster.mons) and not (briefly and len(cluster.mons) < 3):
        return "the monitors would lose their quorum"
    if MGR in going and MGR not in left and not briefly:
        return "no manager would be left"
    if question := stopping_question(daemons):
        return cluster.answers.get(question, "Ceph has not said that its OSDs can be stopped")
    return ""


def _stopped(snapshot: CephSnapshot) -> Iterator[str]:
    """The daemons that have stopped. The cluster still counts a monitor or a manager for some seconds after that."""
    for name, host in snapshot.hosts.items():
        yield from (daemon for daemon, unit in host.units(name).items() if not unit.running)
    for name in snapshot.orders[Maintenance].keys() - snapshot.hosts.keys():
        yield from (f"{MON}.{name}", f"{MGR}.{name}")
    yield from (daemon for daemon, order in snapshot.orders[Stop].items() if order.host not in snapshot.hosts)
