"""Stopping and restarting daemons on request, and hosts in maintenance."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.orders import Maintenance, Removal, Restart, Stop
from moorage.ceph.planning import step_names
from moorage.ceph.planning.rolling import Batch, next_batch, objection
from moorage.ceph.planning.steps import cluster_step, commands_call, control_call, step
from moorage.ceph.restarts import requested
from moorage.ceph.services import DAEMON_TYPES
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.engine.protocol import Step

_WAKING = ("start", "update", "restart")


def overruled(snapshot: CephSnapshot, planned: Step) -> bool:
    """Whether an order stands against a step that would otherwise be taken."""
    removals, osds = (
        snapshot.orders[Removal],
        snapshot.hosts[planned.host].osds if planned.host in snapshot.hosts else [],
    )
    leaving = {
        osd.name for osd in (osds if removals else ()) if osd.uuid in removals and not removals[osd.uuid].cancelled
    }
    resting = snapshot.orders[Maintenance].get(planned.host)
    daemon = type_of(planned.name) in DAEMON_TYPES or step_names.makes_osd(planned)
    if resting and not resting.leaving and daemon and planned.action in (*_WAKING, "create"):
        return True
    return planned.name in leaving or (planned.name in snapshot.orders[Stop] and planned.action in _WAKING)


def stops(snapshot: CephSnapshot) -> Iterator[Step]:
    yield from _stops(snapshot)
    for host, order in snapshot.orders[Maintenance].items():
        yield from _noout(snapshot, host, order)


def restarts(snapshot: CephSnapshot) -> Iterator[Step]:
    for host, daemon in _requested_batch(snapshot).daemons:
        unasked = snapshot.orders[Restart][daemon].force or not snapshot.at_work(host, daemon)
        yield step(host, daemon, "restart", "on request", control_call(snapshot, "restart", daemon, forced=unasked))


def _stops(snapshot: CephSnapshot) -> Iterator[Step]:
    stopping = snapshot.stopping()
    cause = objection(snapshot, [name for names in stopping.values() for name in names])
    for host, names in stopping.items():
        resting = snapshot.orders[Maintenance].get(host)
        for name in names:
            forced = any(order and order.force for order in (resting, snapshot.orders[Stop].get(name)))
            blocked = f"{cause}; stop fewer, or force it" if cause and not forced else ""
            waits = "noout to be set" if resting and any(_noout(snapshot, host, resting)) else ""
            stop = control_call(snapshot, "stop", name, forced=forced)
            yield step(host, name, "stop", "on request", stop, blocked=blocked, waits=waits)


def _noout(snapshot: CephSnapshot, host: str, order: Maintenance) -> Iterator[Step]:
    """While it is set, Ceph waits for the host's OSDs instead of moving their data."""
    if not snapshot.cluster or host not in snapshot.cluster.nodes or (host in snapshot.cluster.noout) != order.leaving:
        return
    verb = "unset" if order.leaving else "set"
    command = {"prefix": f"osd {verb}-group", "flags": "noout", "who": [host]}
    down = order.leaving and (host not in snapshot.eligible or _down(snapshot, host))
    waits = f"the daemons of {host} to come up" if down else ""
    yield cluster_step(snapshot, step_names.host(host), verb, "noout", commands_call(snapshot, [command]), waits=waits)


def _down(snapshot: CephSnapshot, host: str) -> list[str]:
    return [name for name in snapshot.lagging(host) if name not in snapshot.orders[Stop]]


def _requested_batch(snapshot: CephSnapshot) -> Batch:
    """Each batch must be back before the next."""
    if not (queue := requested(snapshot)):
        return Batch()
    orders = snapshot.orders[Restart]
    if begun := [each.daemon for each in queue if orders[each.daemon].begun]:
        return Batch(waits=f"{listing(begun)} to come back")
    batch = next_batch(snapshot, queue)
    return Batch(queue[:1]) if batch.waits and orders[queue[0].daemon].force else batch


def awaited(snapshot: CephSnapshot) -> Iterator[str]:
    if waits := _requested_batch(snapshot).waits:
        yield waits


def maintenance_reached(snapshot: CephSnapshot, host: str, order: Maintenance) -> bool:
    """Whether the host has wholly entered it, or wholly left it."""
    if host not in snapshot.hosts or any(_noout(snapshot, host, order)):
        return False
    return bool(snapshot.cluster) and not _down(snapshot, host) if order.leaving else host not in snapshot.stopping()


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    if names := sorted(snapshot.orders[Stop]):
        yield f"{listing(names)} stopped on request; `moorage orch daemon start` ends that"
    if hosts := [host for host, order in snapshot.orders[Maintenance].items() if not order.leaving]:
        yield f"{listing(hosts)} in maintenance; `moorage orch host maintenance exit` ends that"
