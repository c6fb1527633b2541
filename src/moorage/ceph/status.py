"""The cluster's daemons, removals and upgrade, as the console and the orchestrator's reads report them."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from moorage.base.errors import listing
from moorage.ceph.model import COMPONENT, MGR, MON, OSD
from moorage.ceph.orders import Pause, Removal, Stop
from moorage.ceph.planning.removals import why_not_safe_to_destroy
from moorage.ceph.planning.upgrade import stage
from moorage.ceph.services import DAEMON_TYPES
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import HostState
from moorage.ceph.versions import upstream
from moorage.engine.status import KindStatus
from moorage.results.status import ClusterSummary, RemovalState, SeenRemoval, SeenService, SeenUnit, SeenUpgrade

DaemonState = Literal["running", "stopped", "failed", "absent", "unknown"]


class SeenDaemon(NamedTuple):
    name: str
    service: str
    host: str
    state: DaemonState
    detail: str
    """The state in words, where its name does not say it all."""
    version: str | None


def cluster_status(snapshot: CephSnapshot) -> KindStatus:
    seen = daemons(snapshot)
    removing = list(removals(snapshot))
    return KindStatus(
        units=list(map(_unit, seen)),
        services=list(_services(snapshot, seen)),
        cluster=_summary(snapshot, len(removing)),
        cluster_hosts={*snapshot.wanted.hosts, *snapshot.record.hosts},
        removals=removing,
        snapshot=snapshot,
    )


def daemons(snapshot: CephSnapshot) -> list[SeenDaemon]:
    """The daemons that exist, and those that are placed and do not yet."""
    wanted = snapshot.wanted
    homes: dict[str, tuple[str, str]] = {}
    homes |= {f"{kind}.{host}": (kind, host) for kind, on in ((MON, wanted.mons), (MGR, wanted.mgrs)) for host in on}
    homes |= {daemon.name: (daemon.spec.name, daemon.host) for daemon in snapshot.daemons}
    if snapshot.cluster:
        homes |= {f"osd.{osd.id}": (OSD, osd.host) for osd in snapshot.cluster.osds.values()}
    for name, host in snapshot.eligible.items():
        homes |= {f"{kind}.{name}": (kind, name) for kind in host.daemons}
        homes |= {daemon: (it.service, name) for daemon, it in host.services.items()}
        homes |= {osd.name: (osd.spec, name) for osd in host.osds if osd.made}
    return [_daemon(snapshot, name, *homes[name]) for name in sorted(homes, key=_rank)]


def _rank(daemon: str) -> tuple[int, int, str]:
    """A daemon's place in a list. OSDs go by length first, so that osd.9 comes before osd.10."""
    return DAEMON_TYPES.index(type_of(daemon)), len(daemon) if type_of(daemon) == OSD else 0, daemon


def _daemon(snapshot: CephSnapshot, name: str, service: str, host: str) -> SeenDaemon:
    state, detail = _state(snapshot, name, host)
    return SeenDaemon(name, service, host, state, detail, _version(snapshot, name, host))


def _state(snapshot: CephSnapshot, name: str, host: str) -> tuple[DaemonState, str]:
    if host in snapshot.orders.away:
        return "stopped", "in maintenance"
    if host not in snapshot.eligible:
        if snapshot.cluster and name in snapshot.cluster.up:
            return "running", "up, on a host that cannot be seen"
        return "unknown", "unknown, as its host cannot be seen"
    if not (unit := snapshot.eligible[host].units(host).get(name)):
        return "absent", "not made yet"
    if unit.running:
        return "running", "" if snapshot.is_up(host, name) else "running, and not up in the cluster"
    if unit.crashed:
        return "failed", ""
    return "stopped", "stopped on request" if name in snapshot.orders[Stop] else ""


def _version(snapshot: CephSnapshot, name: str, host: str) -> str | None:
    if not (unit := snapshot.eligible.get(host, HostState()).units(host).get(name)):
        return None
    installed = upstream(snapshot.eligible[host].version)
    versions = snapshot.cluster.versions.get(type_of(name), ()) if snapshot.cluster else ()
    running = {it.split()[0] for it in versions}
    older = running - {installed} if unit.stale else set()
    return older.pop() if len(older) == 1 else installed or None


def _unit(daemon: SeenDaemon) -> SeenUnit:
    return SeenUnit(
        kind=COMPONENT,
        service=daemon.service,
        host=daemon.host,
        name=daemon.name,
        state=daemon.state,
        detail=daemon.detail,
        version=daemon.version,
    )


def _services(snapshot: CephSnapshot, seen: list[SeenDaemon]) -> Iterator[SeenService]:
    by_service: dict[str, list[SeenDaemon]] = {
        name: [] for name in snapshot.wanted.declared if name not in snapshot.wanted.library_services
    }
    for daemon in seen:
        by_service.setdefault(daemon.service, []).append(daemon)
    for name, own in by_service.items():
        spec = snapshot.wanted.declared.get(name)
        yield SeenService(
            kind=COMPONENT,
            name=name,
            wanted=len(own),
            running=sum(daemon.state == "running" for daemon in own),
            hosts=len({daemon.host for daemon in own}),
            versions=Counter(daemon.version for daemon in own if daemon.version),
            unmanaged=bool(spec and spec.unmanaged),
            drive_group=bool(spec and spec.type == OSD),
        )


def _summary(snapshot: CephSnapshot, removing: int) -> ClusterSummary:
    paused = bool(snapshot.orders[Pause])
    if not (cluster := snapshot.cluster):
        health = "no quorum" if snapshot.formed else "absent"
        return ClusterSummary(
            paused=paused, upgrade=upgrade(snapshot), health=health, silence=snapshot.answer.silence, removals=removing
        )
    osds = cluster.osds.values()
    return ClusterSummary(
        paused=paused,
        upgrade=upgrade(snapshot),
        health=cluster.health,
        checks=cluster.checks,
        monitors={"up": len(cluster.quorum), "total": len(cluster.mons)},
        osds={"up": sum(osd.up for osd in osds), "in": sum(osd.taken_in for osd in osds), "total": len(osds)},
        bytes=sum(disk.size for host in snapshot.eligible.values() for disk in host.disks if disk.osds),
        pools=len(cluster.pools),
        placement_groups=cluster.pgs,
        removals=removing,
    )


def removals(snapshot: CephSnapshot) -> Iterator[SeenRemoval]:
    for order in sorted(snapshot.orders[Removal].values(), key=lambda order: order.id):
        cause = "" if order.cancelled else why_not_safe_to_destroy(snapshot, order)
        state: RemovalState
        if order.cancelled:
            state = "stopping"
        elif not snapshot.cluster:
            state = "unknown"
        else:
            state = "draining" if cause else "done draining"
        yield SeenRemoval(
            osd=order.id,
            host=order.host,
            state=state,
            pgs=snapshot.cluster.osd_pgs.get(order.id) if snapshot.cluster else None,
            replace=order.replace,
            force=order.force,
            zap=order.zap,
            reason=cause,
        )


def upgrade(snapshot: CephSnapshot) -> SeenUpgrade | None:
    if not (order := snapshot.orders.upgrade):
        return None
    outdated = snapshot.outdated(order)
    behind = {type_of(name) for _, name in outdated}
    present = {type_of(daemon) for name, host in snapshot.eligible.items() for daemon in host.units(name)}
    running = sum(unit.running for name, host in snapshot.eligible.items() for unit in host.units(name).values())
    steps, waits, follows = stage(snapshot, order)
    doing = f"waiting for {waits or follows or 'its end'}"
    if steps:
        names = dict.fromkeys(it.name for it in steps)
        hosts = dict.fromkeys(it.host for it in steps)
        doing = f"next: {steps[0].action} {listing(names)} on {listing(hosts)}"
    return SeenUpgrade(
        in_progress=True,
        services_complete=[kind for kind in DAEMON_TYPES if kind in present - behind],
        message=f"paused, as {order.paused}" if order.paused else doing,
        target_version=order.version,
        is_paused=bool(order.paused),
        done=running - len(outdated),
        total=running,
    )
