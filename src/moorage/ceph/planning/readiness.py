"""What a cluster will still do by itself, and how it is reported."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.model import COMPONENT, MGR, MON
from moorage.ceph.planning import ciphers, filesystems
from moorage.ceph.planning.monitors import members
from moorage.ceph.planning.pools import default_size
from moorage.ceph.planning.steps import QUORUM
from moorage.ceph.services import filesystem_of
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, Unit
from moorage.engine.protocol import Item

_STARTING = ("MGR_DOWN", "PG_AVAILABILITY", "PG_DEGRADED", "SMALLER_PGP_NUM")


def starting(snapshot: CephSnapshot) -> list[str]:
    """The daemons that run, and that the cluster has yet to hear from."""
    if not snapshot.cluster:
        return []
    names = []
    for name, host in snapshot.eligible.items():
        placed = ((MON, snapshot.wanted.mons), (MGR, snapshot.wanted.mgrs))
        expected = {f"{kind}.{name}" for kind, hosts in placed if name in hosts}
        expected |= {osd.name for osd in host.osds if osd.uuid in snapshot.cluster.osds}
        expected |= {daemon.name for daemon in snapshot.wanted.daemons_on(name)}
        names += [it for it in snapshot.lagging(name) if it in expected and host.units(name)[it].running]
    return sorted(names)


def daemons_awaited(snapshot: CephSnapshot) -> Iterator[str]:
    if snapshot.cluster:
        if names := starting(snapshot):
            yield f"{listing(names)} to come up"
        return
    running = [name for name, host in snapshot.hosts.items() if MON in host.daemons and host.daemons[MON].running]
    if not snapshot.answer.refused and 2 * len(running) > len(members(snapshot)):
        yield f"{QUORUM} among {listing(members(snapshot))}"


def data_awaited(snapshot: CephSnapshot, cluster: ClusterState, grown: bool) -> Iterator[str]:
    """What the run waits for once every daemon is up. `grown` says that this run has created OSDs."""
    osds = sum(osd.up for osd in cluster.osds.values())
    enough = osds >= default_size(snapshot)
    if not cluster.active_mgr:
        yield "a manager to become active"
    elif grown and enough and not cluster.pools:
        yield "the manager to make its own pool"
    running = {filesystem_of(".".join(name.split(".")[:2])) for name in cluster.stateless}
    if idle := sorted(running.intersection(cluster.filesystems).difference(cluster.served)):
        yield f"the file system {listing(idle)} to become active"
    yield from filesystems.awaited(snapshot, cluster)
    total = sum(pool.pg_num for pool in cluster.pools.values())
    clean = sum(count for state, count in cluster.pgs.items() if {"active", "clean"} == _without_housekeeping(state))
    if clean != total or clean != sum(cluster.pgs.values()):
        yield f"placement groups to be active and clean ({min(clean, total)} of {total} are)"
    elif total and cluster.pgs_outdated:
        yield "the OSDs to report on their placement groups"
    if resizing := [name for name, pool in cluster.pools.items() if pool.resizing]:
        yield f"pool {listing(resizing)} to reach its number of placement groups"
    # Each of these checks clears by itself only if its condition holds. Otherwise it is reported as a warning.
    passing = {
        "TOO_FEW_OSDS": enough,
        "OSD_DOWN": osds == len(cluster.osds),
        "MON_DOWN": len(cluster.quorum) == len(cluster.mons),
        "POOL_APP_NOT_ENABLED": all(pool.applications for pool in cluster.pools.values()),
    }
    passing |= dict.fromkeys(ciphers.stale_checks(snapshot, cluster), True)
    if codes := [code for code in cluster.checks if passing.get(code, code in _STARTING)]:
        yield f"{listing(codes)} to clear"


def serves(snapshot: CephSnapshot) -> bool:
    """Whether clients can use the cluster. One that has once been complete can be used while it is degraded."""
    if not (cluster := snapshot.cluster) or not snapshot.record.completed or not cluster.active_mgr or cluster.unserved:
        return False
    active = sum(count for state, count in cluster.pgs.items() if "active" in state.split("+"))
    needed = {filesystem_of(daemon.spec.name) for daemon in snapshot.daemons} - {""}
    return active >= sum(pool.pg_num for pool in cluster.pools.values()) and needed <= set(cluster.served)


def _without_housekeeping(state: str) -> set[str]:
    """The parts of a placement group's state, without scrubbing and trimming, which healthy groups do too."""
    return set(state.split("+")) - {"scrubbing", "deep", "repair", "snaptrim", "snaptrim_wait"}


def warnings(snapshot: CephSnapshot, settled: bool) -> Iterator[str]:
    if snapshot.cluster and settled:
        yield from (f"Ceph reports {code}: {message}" for code, message in snapshot.cluster.checks.items())


def items(snapshot: CephSnapshot) -> Iterator[Item]:
    cluster = snapshot.cluster
    if cluster:
        groups = ", ".join(f"{count} {state}" for state, count in cluster.pgs.items())
        detail = "; ".join([f"placement groups: {groups or 'none'}", *cluster.checks.values()])
        yield Item(COMPONENT, "", "cluster", cluster.health, detail)
    else:
        yield Item(COMPONENT, "", "cluster", "no quorum" if snapshot.formed else "absent", snapshot.answer.silence)
    for name, host in snapshot.eligible.items():
        disks = {osd.name: disk.path for osd in host.osds if (disk := host.disk_of(osd))}
        lagging = snapshot.lagging(name)
        for daemon, unit in host.units(name).items():
            state = _state(unit)
            active = "active" if cluster and daemon == f"mgr.{cluster.active_mgr}" else ""
            notes = (disks.get(daemon), active, "not up in the cluster" if unit.running and daemon in lagging else "")
            yield Item(COMPONENT, name, daemon, state, ", ".join(filter(None, notes)))


def _state(unit: Unit) -> str:
    if unit.running:
        return "running"
    return "failed" if unit.crashed else "stopped"
