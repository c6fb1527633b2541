"""Hosts in maintenance, and the cluster's stance on any host that is to be out of service."""

from collections.abc import Iterator

from moorage.ceph.model import COMPONENT
from moorage.ceph.orders import Maintenance, Orders, Stop
from moorage.ceph.planning import leaving, reactivation, reboots
from moorage.ceph.planning.rolling import why_not_ok_to_stop
from moorage.ceph.planning.steps import cluster_step, commands_call, step
from moorage.ceph.planning.subjects import OfBucket
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.disruption import Clearance, Disruption, Phase, Stance
from moorage.engine.protocol import Step
from moorage.engine.reasons import Veto


def disruptions(orders: Orders) -> Iterator[Disruption]:
    for host, order in orders[Maintenance].items():
        yield Disruption(host=host, purpose="maintenance", phase=_phase(order), forced=order.force)


def _phase(order: Maintenance) -> Phase:
    if order.leaving:
        return Phase.RETURNING
    return Phase.OUT if order.entered else Phase.DRAINING


def stance(snapshot: CephSnapshot, disruption: Disruption, *, holds_it: bool) -> Stance:
    host = disruption.host
    if disruption.erases:
        return Stance(_veto(leaving.obstacle(snapshot, host)), drained=not holds_it)
    if disruption.reboots:
        return reboots.stance(snapshot, disruption)
    if not (order := snapshot.orders[Maintenance].get(host)):
        return Stance()
    if order.leaving:
        return Stance(healthy=_is_healthy(snapshot, host, order))
    cause = why_stops_are_unsafe(snapshot) if host in snapshot.stopping() else ""
    return Stance(_veto(cause), drained=_is_drained(snapshot, host, order))


def _veto(cause: str) -> Veto | None:
    return Veto(COMPONENT, cause) if cause else None


def why_stops_are_unsafe(snapshot: CephSnapshot) -> str:
    """Why the daemons that have been ordered to stop cannot all be down."""
    return why_not_ok_to_stop(snapshot, [name for names in snapshot.stopping().values() for name in names])


def _is_drained(snapshot: CephSnapshot, host: str, order: Maintenance) -> bool:
    return host in snapshot.hosts and not noout_is_due(snapshot, host, order) and host not in snapshot.stopping()


def _is_healthy(snapshot: CephSnapshot, host: str, order: Maintenance) -> bool:
    seen = host in snapshot.hosts and snapshot.cluster is not None
    return seen and not noout_is_due(snapshot, host, order) and not _down(snapshot, host)


def _down(snapshot: CephSnapshot, host: str) -> list[str]:
    down = (*snapshot.lagging(host), *reactivation.awaited(snapshot, host))
    return [name for name in down if name not in snapshot.orders[Stop]]


def _clearance(snapshot: CephSnapshot, host: str) -> Clearance:
    return snapshot.clearances.get(host, Clearance())


def has_begun(snapshot: CephSnapshot, host: str, order: Maintenance) -> bool:
    return _is_drained(snapshot, host, order) and _clearance(snapshot, host).may_act


def has_ended(snapshot: CephSnapshot, host: str, order: Maintenance) -> bool:
    return _is_healthy(snapshot, host, order) and not _clearance(snapshot, host).recovering


def noout_is_due(snapshot: CephSnapshot, host: str, order: Maintenance) -> bool:
    """Whether the host's noout flag has yet to be set or unset. While it is set, Ceph does not move the host's data."""
    cluster = snapshot.cluster
    return cluster is not None and host in cluster.nodes and (host in cluster.noout) == order.leaving


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    for host, order in snapshot.orders[Maintenance].items():
        if any(veto.component != COMPONENT for veto in _clearance(snapshot, host).vetoes):
            # The scheduler blocks this step, and shows the veto as the reason.
            yield step(host, OfBucket(host), "stop", "for maintenance", disrupts=True)
        elif noout_is_due(snapshot, host, order):
            yield _noout(snapshot, host, order)


def _noout(snapshot: CephSnapshot, host: str, order: Maintenance) -> Step:
    verb = "unset" if order.leaving else "set"
    command = {"prefix": f"osd {verb}-group", "flags": "noout", "who": [host]}
    down = order.leaving and (host not in snapshot.eligible or _down(snapshot, host))
    waits = f"the daemons of {host} to come up" if down else ""
    return cluster_step(snapshot, OfBucket(host), verb, "noout", commands_call(snapshot, [command]), waits=waits)
