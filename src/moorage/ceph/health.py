"""The cluster's health: Ceph's own checks, and what Ceph does not report."""

from collections.abc import Iterator, Mapping

from moorage.base.errors import listing
from moorage.ceph.drives.sizes import shown
from moorage.ceph.mirroring import planning as mirroring
from moorage.ceph.model import COMPONENT, MON
from moorage.ceph.option_changes import owed_restarts
from moorage.ceph.orders import Removal
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState
from moorage.ceph.status import daemons
from moorage.engine.health import check
from moorage.engine.protocol import Selection
from moorage.results.health import HealthCheck, HealthLevel

_BLOCKING = ("PG_AVAILABILITY",)
"""The checks that Ceph calls warnings, although clients cannot reach some of their data."""


def checks(snapshot: CephSnapshot, selection: Selection) -> Iterator[HealthCheck]:
    """A run that is narrowed to some hosts still tells of the whole cluster, but only of those hosts' daemons."""
    if not snapshot.formed:
        yield check(COMPONENT, "UNSEEN", "unknown", "the cluster has not been made yet")
        return
    if cluster := snapshot.cluster:
        yield from _cephs_own(cluster)
        yield from _osds(snapshot, cluster)
        yield _capacity(cluster)
        yield from mirroring.health(snapshot)
    else:
        yield _silence(snapshot)
    members = [host for host in snapshot.record.hosts if selection.covers(host=host)]
    if unseen := [host for host in members if host not in snapshot.eligible and host not in snapshot.orders.away]:
        yield check(COMPONENT, "UNSEEN", "unknown", f"the daemons of {listing(unseen)} cannot be seen", unseen)
    yield from _daemons(snapshot, selection)


def _cephs_own(cluster: ClusterState) -> Iterator[HealthCheck]:
    for code, message in cluster.checks.items():
        yield check(COMPONENT, code, "critical" if code in (*cluster.errors, *_BLOCKING) else "warning", message)


def _silence(snapshot: CephSnapshot) -> HealthCheck:
    """It is critical only if the monitors are known to have no quorum, and not merely out of our reach."""
    monitors = snapshot.record.mons
    seen = {name: snapshot.eligible[name].daemons.get(MON) for name in monitors if name in snapshot.eligible}
    stopped = [name for name, unit in seen.items() if not unit or not unit.running]
    silent = bool(snapshot.answer.silence) and not snapshot.answer.refused
    if silent or (stopped and 2 * len(stopped) >= len(monitors)):
        return check(COMPONENT, "NO_QUORUM", "critical", "the monitors have no quorum", stopped)
    cause = f": {snapshot.answer.silence}" if snapshot.answer.silence else ""
    return check(COMPONENT, "UNSEEN", "unknown", f"the monitors cannot be asked{cause}")


def _osds(snapshot: CephSnapshot, cluster: ClusterState) -> Iterator[HealthCheck]:
    """Once its data has moved, Ceph says nothing of an OSD that is out."""
    staying = {uuid: osd for uuid, osd in cluster.osds.items() if uuid not in snapshot.orders[Removal]}
    out = {f"osd.{osd.id}": osd.host for osd in sorted(staying.values(), key=lambda it: it.id) if not osd.taken_in}
    yield from _about(out, "OSD_OUT", "out")
    destroyed = {f"osd.{number}": host for number, host in sorted(cluster.destroyed.items())}
    yield from _about(destroyed, "OSD_MISSING", "waiting for a new disk")
    diskless = {}
    unmapped = {}
    for name, host in snapshot.eligible.items():
        for osd in (it for it in host.osds if it.made and it.uuid not in snapshot.orders[Removal]):
            if osd.uuid not in cluster.osds:
                unmapped[osd.name] = name
            elif not host.disk_of(osd) and not cluster.osds[osd.uuid].up:
                diskless[osd.name] = name
    yield from _about(diskless, "OSD_MISSING", "no disk found")
    yield from _about(unmapped, "OSD_MISSING", "not in the cluster's map")
    held = {osd.uuid for host in snapshot.eligible.values() for osd in host.osds}
    lost = (osd for uuid, osd in staying.items() if uuid not in held and osd.host in snapshot.eligible and not osd.up)
    yield from _about({f"osd.{osd.id}": osd.host for osd in lost}, "OSD_MISSING", "no longer on its host")


def _capacity(cluster: ClusterState) -> HealthCheck:
    if not cluster.active_mgr:
        return check(COMPONENT, "CAPACITY", "unknown", "no manager reports on capacity or placement groups")
    capacity = cluster.capacity
    if not capacity.total:
        level: HealthLevel = "unknown" if cluster.osds else "warning"
        return check(COMPONENT, "CAPACITY", level, "no OSD reports any capacity")
    share = capacity.used / capacity.total
    level = "ok"
    if share >= capacity.full_ratio:
        level = "critical"
    elif share >= capacity.nearfull_ratio:
        level = "warning"
    message = f"{shown(capacity.used)} of {shown(capacity.total)} raw is used ({share:.0%})"
    return check(COMPONENT, "CAPACITY", level, message)


def _daemons(snapshot: CephSnapshot, selection: Selection) -> Iterator[HealthCheck]:
    hosts = {name: host for name, host in snapshot.eligible.items() if selection.covers(host=name)}
    down: dict[str, dict[str, str]] = {}
    for daemon in (it for it in daemons(snapshot) if it.host in hosts):
        # While the monitors are silent, nothing is known to be up in the cluster.
        if daemon.state != "running" or (daemon.detail and snapshot.cluster):
            down.setdefault(daemon.detail or daemon.state, {})[daemon.name] = daemon.host
    for state, homes in down.items():
        yield from _about(homes, "DAEMON_DOWN", state)
    stale = {daemon: name for name, host in hosts.items() for daemon, unit in host.units(name).items() if unit.stale}
    yield from _about(stale, "NEEDS_RESTART", "running an older build than is installed")
    owed: dict[tuple[str, ...], dict[str, str]] = {}
    for restart in (it for it in owed_restarts(snapshot) if it.host in hosts):
        owed.setdefault(restart.options, {})[restart.daemon] = restart.host
    for options, homes in owed.items():
        yield from _about(homes, "NEEDS_RESTART", f"running with the old value of {listing(options)}")


def _about(homes: Mapping[str, str], code: str, state: str) -> Iterator[HealthCheck]:
    """A warning about these daemons, if there are any. `homes` has the host of each."""
    if homes:
        yield check(COMPONENT, code, "warning", f"{state}: {listing(homes)}", filter(None, homes.values()))
