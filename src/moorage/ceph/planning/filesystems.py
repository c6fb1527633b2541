"""A file system's ranks and data pools."""

from collections.abc import Iterator

from moorage.base.errors import suggest
from moorage.ceph.model import Filesystem
from moorage.ceph.orders import Ranks
from moorage.ceph.planning.ranks import setting_commands, shown
from moorage.ceph.planning.steps import Details, cluster_step, commands_call
from moorage.ceph.planning.subjects import OfService
from moorage.ceph.services import filesystem_of
from moorage.ceph.services.base import Daemon
from moorage.ceph.services.mds import daemons_needed, service_for
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState
from moorage.engine.protocol import Step, Target
from moorage.engine.reasons import Settling


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    cluster = snapshot.cluster or ClusterState()
    for name, declared in snapshot.wanted.cluster.filesystem_settings.items():
        # An upgrade reduces the ranks, and restores them when it ends.
        if not snapshot.orders.upgrade:
            yield from _ranks(snapshot, cluster, name, declared)
        for pool in declared.data_pools:
            if pool not in cluster.pools or cluster.pools[pool].id not in cluster.data_pools.get(name, ()):
                yield _attach(snapshot, cluster, name, declared, pool)


def _daemons(snapshot: CephSnapshot, filesystem: str) -> list[Daemon]:
    return [daemon for daemon in snapshot.daemons if daemon.spec.name == service_for(filesystem)]


def _wanted_ranks(snapshot: CephSnapshot, name: str, current: Ranks) -> Ranks:
    if not (declared := snapshot.wanted.cluster.filesystem_settings.get(name)):
        return current
    replay = current.standby_replay if declared.standby_replay is None else declared.standby_replay
    return Ranks(declared.max_mds or current.max_mds, replay)


def _is_covered(ranks: Ranks, daemons: int) -> bool:
    return daemons >= daemons_needed(ranks.max_mds, replay=ranks.standby_replay)


def _made(cluster: ClusterState, name: str) -> str:
    return "" if name in cluster.filesystems else f"the file system {name}"


def _ranks(snapshot: CephSnapshot, cluster: ClusterState, name: str, declared: Filesystem) -> Iterator[Step]:
    old = cluster.ranks.get(name, Ranks())
    if (new := _wanted_ranks(snapshot, name, old)) == old:
        return
    daemons = _daemons(snapshot, name)
    gate: Details = {"waits": _made(cluster, name)}
    growing = new.max_mds > old.max_mds or new.standby_replay > old.standby_replay
    if growing and (down := [it.name for it in daemons if not snapshot.is_up(it.host, it.name)]):
        gate["waits"] = gate["waits"] or f"{down[0]} to come up"
    summary = f"{shown(old)} → {shown(new)}"
    if snapshot.record.completed and _is_covered(old, len(daemons)) and not _is_covered(new, len(daemons)):
        summary += ", which leaves a rank with no standby"
        gate["destroys"] = _fewer_standbys(snapshot, name, new, len(daemons))
    if new.standby_replay and cluster.active_ranks.get(name, 0) > new.max_mds:
        # Ceph 16's monitors crash, and again at each start, when a rank stops that has a standby-replay daemon.
        new = Ranks(new.max_mds)
        if declared.standby_replay is None:
            cure = "give it standby_replay: true to have that back afterwards, or false"
            gate["blocked"] = f"{declared.at}: standby-replay must be off while {name} gives up a rank; {cure}"
        elif new == old:
            gate["waits"] = Settling(f"the file system {name} to be down to {new.max_mds} active MDS")
        else:
            summary += "; standby-replay is off until the others have stopped"
    change = commands_call(snapshot, setting_commands(name, new), declared.at)
    yield cluster_step(snapshot, OfService(service_for(name), "ranks"), "update", summary, change, **gate)


def _fewer_standbys(snapshot: CephSnapshot, name: str, ranks: Ranks, daemons: int) -> Target:
    return Target(f"shrink/{service_for(name)}", f"ceph {snapshot.fsid} fs {name} {shown(ranks)} on {daemons}")


def before_stopping(snapshot: CephSnapshot, service: str, *, on_purpose: bool) -> Details:
    """What stands in the way of removing a daemon of a service, if its file system has several ranks.

    `on_purpose` says that an operator is emptying its host.
    """
    name = filesystem_of(service)
    cluster = snapshot.cluster
    if not cluster or name not in cluster.ranks or not (staying := len(_daemons(snapshot, name))):
        return {}
    ranks = _wanted_ranks(snapshot, name, cluster.ranks[name])
    if ranks.max_mds > staying:
        cure = f"give it max_mds: {staying} or less, or place more daemons"
        return {"blocked": f"the file system {name} has max_mds {ranks.max_mds}, and {staying} would be left; {cure}"}
    if cluster.active_ranks.get(name, 0) > ranks.max_mds:
        return {"waits": Settling(f"the file system {name} to be down to {ranks.max_mds} active MDS")}
    if ranks != Ranks() and not on_purpose and not _is_covered(ranks, staying):
        return {"destroys": _fewer_standbys(snapshot, name, ranks, staying)}
    return {}


def _attach(snapshot: CephSnapshot, cluster: ClusterState, name: str, declared: Filesystem, pool: str) -> Step:
    subject = OfService(service_for(name), f"data pool {pool}")
    pools = snapshot.wanted.cluster.pools
    found = cluster.pools.get(pool)
    if snapshot.cluster and not found and pool not in pools:
        cure = suggest(pool, [*cluster.pools, *pools], otherwise="declare it under 'pools'")
        return cluster_step(snapshot, subject, "add", "", blocked=f"{declared.at}: there is no pool {pool}; {cure}")
    # The step that gives a pool its application also allows overwrites.
    ready = found and (
        pool not in pools or not pools[pool].application or pools[pool].application in found.applications
    )
    add = commands_call(snapshot, [{"prefix": "fs add_data_pool", "fs_name": name, "pool": pool}], declared.at)
    waits = _made(cluster, name) or ("" if ready else f"pool {pool}")
    return cluster_step(snapshot, subject, "add", f"to the file system {name}", add, waits=waits)


def awaited(snapshot: CephSnapshot, cluster: ClusterState) -> Iterator[str]:
    """The file systems whose active daemons have yet to become as many as is declared."""
    for name, declared in snapshot.wanted.cluster.filesystem_settings.items():
        enough = 0 < declared.max_mds <= len(_daemons(snapshot, name))
        if enough and not snapshot.orders.upgrade and cluster.active_ranks.get(name) not in (None, declared.max_mds):
            yield f"the file system {name} to have {declared.max_mds} active MDS"
