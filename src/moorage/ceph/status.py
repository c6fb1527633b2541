"""The cluster's daemons, removals and upgrade, as the console and the orchestrator's reads report them."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from moorage.base.errors import listing
from moorage.ceph.model import MGR, MON, OSD
from moorage.ceph.orders import Pause, Removal, Stop
from moorage.ceph.planning.removals import why_not_safe_to_destroy
from moorage.ceph.planning.upgrade import health_awaited, stage
from moorage.ceph.services import DAEMON_TYPES
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import HostOsd, HostState, MappedOsd
from moorage.ceph.versions import upstream
from moorage.results.status import ClusterSummary, RemovalState, SeenRemoval, SeenUpgrade

DaemonState = Literal["running", "stopped", "failed", "absent", "unknown"]


class SeenDaemon(NamedTuple):
    name: str
    service: str
    host: str
    state: DaemonState
    detail: str
    """The state in words, where its name does not say it all."""
    version: str | None


def daemons(snapshot: CephSnapshot) -> list[SeenDaemon]:
    """The daemons that exist, and those that are placed and do not yet."""
    wanted = snapshot.wanted
    homes: dict[str, tuple[str, str]] = {}
    homes |= {f"{kind}.{host}": (kind, host) for kind, on in ((MON, wanted.mons), (MGR, wanted.mgrs)) for host in on}
    homes |= {daemon.name: (daemon.spec.name, daemon.host) for daemon in snapshot.daemons}
    members = snapshot.cluster.mons.keys() & snapshot.record.hosts if snapshot.cluster else ()
    homes |= {f"{MON}.{host}": (MON, host) for host in members}
    mapped = snapshot.cluster.osds if snapshot.cluster else {}
    homes |= {f"osd.{it.id}": (spec_of(snapshot, it.host, uuid) or OSD, it.host) for uuid, it in mapped.items()}
    for name, host in snapshot.eligible.items():
        homes |= {f"{kind}.{name}": (kind, name) for kind in host.daemons}
        homes |= {daemon: (it.service, name) for daemon, it in host.services.items()}
        homes |= {f"osd.{osd.id}": (osd.spec, name) for osd in host.osds if osd.made or _has_its_id(osd, mapped)}
    return [_daemon(snapshot, name, *homes[name]) for name in sorted(homes, key=_rank)]


def _has_its_id(osd: HostOsd, mapped: Mapping[str, MappedOsd]) -> bool:
    return osd.id is not None and osd.uuid in mapped


def spec_of(snapshot: CephSnapshot, host: str, uuid: str = "") -> str:
    """The spec of an OSD whose mark cannot be read: the one that it told the monitors, or else its host's only one."""
    if snapshot.cluster and (affinity := snapshot.cluster.affinities.get(uuid)):
        return f"{OSD}.{affinity}"
    specs = snapshot.wanted.osds.get(host, [])
    return specs[0].name if len(specs) == 1 else ""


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


def summary(snapshot: CephSnapshot, removing: int) -> ClusterSummary:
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
        bytes=cluster.capacity.total,
        pools=len(cluster.pools),
        placement_groups=cluster.pgs,
        before_upgrade=health_awaited(snapshot, cluster),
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
    # Nothing shows that those of a host that cannot be seen have been upgraded.
    unseen = [it.name for it in daemons(snapshot) if it.host not in snapshot.eligible]
    behind = {*(type_of(name) for _, name in outdated), *map(type_of, unseen)}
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
        total=running + len(unseen),
    )
