"""The cluster's part in a rolling reboot: its stance on each host, and the host's noout flag.

No daemon is stopped or disabled beforehand, so a host's daemons come back at boot even if Moorage has died.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from moorage.base.errors import listing
from moorage.ceph.model import COMPONENT, OSD
from moorage.ceph.orders import Maintenance, Noout, Stop
from moorage.ceph.planning.disruption_budget import settling
from moorage.ceph.planning.rolling import is_catching_up
from moorage.ceph.planning.steps import cluster_step, commands_call
from moorage.ceph.planning.subjects import OfNoout
from moorage.ceph.snapshot import CephSnapshot, stopping_question, type_of
from moorage.ceph.state import ClusterState
from moorage.engine.disruption import Clearance, Disruption, Phase, Stance
from moorage.engine.protocol import Step
from moorage.engine.reasons import Veto
from moorage.store.table import REMOVED

_SILENT = "Ceph's monitors do not answer"


def stance(snapshot: CephSnapshot, disruption: Disruption) -> Stance:
    host = disruption.host
    if host not in snapshot.record.hosts or disruption.phase == Phase.OUT:
        return Stance()
    if disruption.phase == Phase.RETURNING:
        awaited = _why_unhealthy(snapshot, host)
        return Stance(healthy=not awaited, awaited=awaited)
    if not (cluster := snapshot.cluster):
        return Stance(Veto(COMPONENT, _SILENT))
    cause = _why_unsafe(snapshot, cluster, disruption)
    awaited = _why_unsettled(snapshot, cluster)
    if not awaited and _lacks_flag(cluster, host):
        awaited = "noout is not set yet"
    return Stance(Veto(COMPONENT, cause) if cause else None, drained=not awaited, awaited=awaited)


def _why_unsafe(snapshot: CephSnapshot, cluster: ClusterState, disruption: Disruption) -> str:
    """Ceph's own objection to stopping the host's OSDs, together with those of the rest of its batch."""
    question = stopping_question(snapshot.rebooting_with(disruption.host))
    if not question or not (answer := cluster.answers.get(question, "no manager is there to ask")):
        return ""
    tight = sorted(name for name, pool in cluster.pools.items() if pool.min_size >= pool.size)
    hint = f" (the min_size of pool {listing(tight)} leaves no copy to spare)" if tight else ""
    return f"`ceph osd ok-to-stop` does not say yes: {answer}{hint}"


def _why_unsettled(snapshot: CephSnapshot, cluster: ClusterState) -> str:
    """Why Ceph's answers cannot be relied on yet, or the last host's copies are still behind."""
    if just_started := settling(snapshot):
        return f"{listing(just_started)} has only just started"
    if not cluster.pools or not cluster.active_mgr:
        return ""
    if snapshot.pgs_outdated:
        return "the OSDs have yet to report on their placement groups"
    return "placement groups are catching up" if is_catching_up(snapshot) else ""


def _why_unhealthy(snapshot: CephSnapshot, host: str) -> str:
    if not (cluster := snapshot.cluster):
        return _SILENT
    if host not in snapshot.eligible:
        return "its Ceph daemons cannot be seen"
    if down := [name for name in snapshot.lagging(host) if is_expected(snapshot, name)]:
        return f"{listing(down)} is not up"
    if just_started := [name for name, unit in snapshot.eligible[host].units(host).items() if unit.just_started]:
        return f"{listing(just_started)} has only just started"
    if any(type_of(name) == OSD for name in snapshot.eligible[host].units(host)) and snapshot.pgs_outdated:
        return _why_unsettled(snapshot, cluster)
    return ""


def is_expected(snapshot: CephSnapshot, daemon: str) -> bool:
    """Whether the daemon should be up. One that was stopped on request need not, nor an OSD that is down and out."""
    return daemon not in snapshot.orders[Stop] and daemon not in snapshot.written_off


def _lacks_flag(cluster: ClusterState, host: str) -> bool:
    return host in cluster.nodes and host not in cluster.noout


def _is_under_way(snapshot: CephSnapshot, host: str) -> bool:
    return host in snapshot.reboots and snapshot.reboots[host].phase > Phase.ASKED


def _is_cleared(snapshot: CephSnapshot, host: str) -> bool:
    draining = host in snapshot.reboots and snapshot.reboots[host].phase == Phase.DRAINING
    return draining and not snapshot.clearances.get(host, Clearance()).vetoes


def ledger_edits(snapshot: CephSnapshot) -> dict[str, Any]:
    """A flag is noted before it is set, and until it is seen to be gone. One that was there before is not ours."""
    if not (cluster := snapshot.cluster):
        return {}
    due = (Noout(host) for host in snapshot.reboots if _is_cleared(snapshot, host) and _lacks_flag(cluster, host))
    edits: dict[str, Any] = {order.key: msgspec.to_builtins(order) for order in due}
    for host, order in snapshot.orders[Noout].items():
        # Maintenance takes the flag over, and unsets it at its end.
        if host in snapshot.orders[Maintenance] or not (_is_under_way(snapshot, host) or host in cluster.noout):
            edits[order.key] = REMOVED
    return edits


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    cluster = snapshot.cluster
    for host in snapshot.orders[Noout]:
        if not _is_under_way(snapshot, host):
            yield _flag_step(snapshot, host, "unset")
        elif cluster and _is_cleared(snapshot, host) and _lacks_flag(cluster, host):
            yield _flag_step(snapshot, host, "set")


def _flag_step(snapshot: CephSnapshot, host: str, verb: str) -> Step:
    command = {"prefix": f"osd {verb}-group", "flags": "noout", "who": [host]}
    return cluster_step(snapshot, OfNoout(host), verb, "for its reboot", commands_call(snapshot, [command]))
