"""Removing monitors and managers that are no longer placed, and what is left of hosts that have gone."""

import re
from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.ceph.model import MGR, MON
from moorage.ceph.orders import Departure, ServiceRemoval
from moorage.ceph.planning.removals import purging
from moorage.ceph.planning.steps import PREPARING, cluster_step, commands_call, control_call, step
from moorage.ceph.planning.subjects import OfBucket, OfDaemon
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import host as remote_host
from moorage.ceph.services import SERVICES
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import host_call


def plan(snapshot: CephSnapshot, unprepared: set[str]) -> Iterator[Step]:
    """The steps that remove monitors, managers and hosts. `unprepared` are the hosts whose ceph.conf is out of date."""
    if cluster := snapshot.cluster:
        yield from _monitors(snapshot, cluster, unprepared)
        yield from _managers(snapshot, cluster)
        for host in snapshot.orders[Departure]:
            yield from _departed(snapshot, cluster, host)


def agreed_count(snapshot: CephSnapshot) -> int:
    """The number of monitors on which the site and the cluster last agreed, for the ledger.

    The cluster's own count will not do, as it has one more while a monitor moves.
    """
    if not snapshot.cluster:
        return snapshot.record.mon_count
    agreed = snapshot.cluster.mons.keys() == set(snapshot.wanted.mons)
    return len(snapshot.cluster.mons) if agreed else snapshot.record.mon_count or len(snapshot.cluster.mons)


def _grant(snapshot: CephSnapshot, kind: str, host: str) -> Target | None:
    """The grant that removing this daemon needs, if any. Without a spec it needs one: a file may have been left out."""
    if host in snapshot.orders[Departure] or host in snapshot.wanted.drained:
        return None
    if kind not in snapshot.wanted.declared or snapshot.wanted.declared[kind].unmanaged:
        return Target(f"{kind}.{host}", f"ceph {snapshot.fsid} unplaced {kind}.{host}")
    return _fewer_monitors(snapshot, host) if kind == MON else None


def _fewer_monitors(snapshot: CephSnapshot, host: str) -> Target | None:
    """The grant that lowering the number of monitors needs, so that a wrong label or count cannot weaken the quorum."""
    count = len(snapshot.wanted.mons)
    member = snapshot.cluster and host in snapshot.cluster.mons
    if member and count < agreed_count(snapshot) and MON not in snapshot.orders[ServiceRemoval]:
        return Target(f"shrink/{MON}", f"ceph {snapshot.fsid} {count} monitors")
    return None


def _monitors(snapshot: CephSnapshot, cluster: ClusterState, unprepared: set[str]) -> Iterator[Step]:
    """Remove monitors one at a time: those that are down first, the others once all that stay are in the quorum."""
    wanted = snapshot.wanted.mons
    going = sorted(
        cluster.mons.keys() - wanted - snapshot.staying.keys(), key=lambda name: (name in cluster.quorum, name)
    )
    for name in going:
        # Removing one that is down never makes a majority harder to find.
        absent = [f"mon.{other}" for other in wanted if other not in cluster.quorum and name in cluster.quorum]
        waits = f"{listing(absent)} to join the quorum" if absent else ""
        waits = waits or (f"mon.{going[0]} to go" if name != going[0] else "")
        unseen = {
            it for it in snapshot.record.hosts if it not in snapshot.eligible and it not in snapshot.orders[Departure]
        }
        behind = unprepared | (unseen if name in cluster.quorum else set())
        waits = waits or (f"ceph.conf on {listing(sorted(behind))}" if behind else "")
        remove = snapshot.cluster_call(remote_changes.remove_monitor, without=name)(name=name)
        yield cluster_step(
            snapshot,
            OfDaemon(f"mon.{name}", name),
            "remove",
            "from the cluster",
            remove,
            waits=waits,
            destroys=_grant(snapshot, MON, name),
        )
    for name, host in snapshot.eligible.items():
        if MON in host.daemons and name not in wanted and name not in cluster.mons:
            delete = snapshot.cluster_call(remote_changes.drop_monitor, 300)()
            yield step(
                name,
                OfDaemon(f"mon.{name}", name),
                "remove",
                "its store",
                delete,
                lane=PREPARING,
                destroys=_grant(snapshot, MON, name),
            )


def _managers(snapshot: CephSnapshot, cluster: ClusterState) -> Iterator[Step]:
    coming = [f"mgr.{name}" for name in snapshot.wanted.mgrs if not snapshot.is_up(name, f"mgr.{name}")]
    for name, host in snapshot.eligible.items():
        if (unit := host.daemons.get(MGR)) and name not in snapshot.wanted.mgrs and name not in snapshot.staying:
            daemon = f"mgr.{name}"
            target = _grant(snapshot, MGR, name)
            if unit.live:
                stop = control_call(snapshot, "stop", daemon)
                waits = f"{listing(coming)} to come up" if coming else ""
                yield step(
                    name, OfDaemon(daemon, name), "stop", "it is no longer placed", stop, waits=waits, destroys=target
                )
            elif commands := _forgetting_manager(cluster, name):
                yield cluster_step(
                    snapshot,
                    OfDaemon(daemon, name),
                    "remove",
                    "its key",
                    commands_call(snapshot, commands),
                    destroys=target,
                )
            else:
                yield step(
                    name,
                    OfDaemon(daemon, name),
                    "remove",
                    "its files",
                    host_call(remote_host.delete_manager)(fsid=snapshot.fsid),
                    destroys=target,
                )


def _forgetting_manager(cluster: ClusterState, name: str) -> list[dict[str, Any]]:
    if f"mgr.{name}" not in cluster.keys:
        return []
    failing = [{"prefix": "mgr fail", "who": name}] if f"mgr.{name}" in cluster.up else []
    return [*failing, {"prefix": "auth rm", "entity": f"mgr.{name}"}]


def traces(snapshot: CephSnapshot, cluster: ClusterState, host: str) -> list[dict[str, Any]]:
    """The commands that make the cluster forget a host, once its OSDs have gone."""
    commands = _forgetting_manager(cluster, host)
    of_daemons = tuple(service.entity(f"{name}.") for name, service in SERVICES.items() if service.mapped)
    ours = (entity for entity in cluster.keys if entity.startswith(of_daemons))
    known = {host, *snapshot.record.hosts, *snapshot.wanted.hosts}
    commands += [{"prefix": "auth rm", "entity": entity} for entity in ours if _host_named_by(entity, known) == host]
    commands += [purging(number) for number, at in cluster.destroyed.items() if at == host]
    return commands + ([{"prefix": "osd crush rm", "name": host}] if host in cluster.nodes else [])


def _host_named_by(entity: str, hosts: set[str]) -> str:
    """The host at the end of a daemon's name. Ids and hosts may both have dots, so the longest that fits is meant."""
    name = entity.removeprefix("client.")
    for text in (name, re.sub(r"_\d+$", "", name)):
        parts = text.split(".")
        endings = (".".join(parts[start:]) for start in range(2, len(parts)))
        if found := next((ending for ending in endings if ending in hosts), ""):
            return found
    return ""


def _departed(snapshot: CephSnapshot, cluster: ClusterState, host: str) -> Iterator[Step]:
    if host not in snapshot.wanted.hosts and (commands := traces(snapshot, cluster, host)):
        waits = "its OSDs to go" if any(osd.host == host for osd in cluster.osds.values()) else ""
        yield cluster_step(
            snapshot,
            OfBucket(host),
            "remove",
            "from the cluster",
            commands_call(snapshot, commands),
            waits=waits,
        )
