"""Stopping and restarting daemons on request."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.orders import Maintenance, Removal, Restart, Stop
from moorage.ceph.planning import maintenance
from moorage.ceph.planning.rolling import Batch, next_batch
from moorage.ceph.planning.steps import control_call, step
from moorage.ceph.planning.subjects import OfDaemon, OfNewOsd, OfOsd, daemon, daemon_name
from moorage.ceph.restarts import requested
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.protocol import Step

_STARTING_ACTIONS = ("start", "update", "restart", "activate")


def overruled(snapshot: CephSnapshot, planned: Step) -> bool:
    """Whether an order, such as a stop or maintenance, cancels a step that would otherwise be taken."""
    removals = snapshot.orders[Removal]
    osds = snapshot.hosts[planned.host].osds if removals and planned.host in snapshot.hosts else []
    leaving = {osd.name for osd in osds if osd.uuid in removals and not removals[osd.uuid].cancelled}
    in_maintenance = snapshot.orders[Maintenance].get(planned.host)
    of_daemon = isinstance(planned.subject, OfDaemon | OfOsd | OfNewOsd)
    if in_maintenance and not in_maintenance.leaving and of_daemon and planned.action in (*_STARTING_ACTIONS, "create"):
        return True
    name = daemon_name(planned.subject)
    return name in leaving or (name in snapshot.orders[Stop] and planned.action in _STARTING_ACTIONS)


def stops(snapshot: CephSnapshot) -> Iterator[Step]:
    cause = maintenance.why_stops_are_unsafe(snapshot)
    for host, names in snapshot.stopping().items():
        in_maintenance = snapshot.orders[Maintenance].get(host)
        waits = "noout to be set" if in_maintenance and maintenance.noout_is_due(snapshot, host, in_maintenance) else ""
        for name in names:
            forced = any(order and order.force for order in (in_maintenance, snapshot.orders[Stop].get(name)))
            blocked = f"{cause}; stop fewer daemons, or pass --force" if cause and not forced else ""
            stop = control_call(snapshot, "stop", name, forced=forced)
            subject = daemon(name, host)
            yield step(
                host, subject, "stop", "on request", stop, blocked=blocked, waits=waits, disrupts=bool(in_maintenance)
            )


def restarts(snapshot: CephSnapshot) -> Iterator[Step]:
    for host, name in _requested_batch(snapshot).daemons:
        forced = snapshot.orders[Restart][name].force or not snapshot.is_up(host, name)
        restart = control_call(snapshot, "restart", name, forced=forced)
        yield step(host, daemon(name, host), "restart", "on request", restart)


def _requested_batch(snapshot: CephSnapshot) -> Batch:
    """The next batch of the restarts that were requested. Each batch must be up again before the next."""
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


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    running = {name for names in snapshot.stopping().values() for name in names}
    if names := sorted(snapshot.orders[Stop].keys() - running):
        yield f"{listing(names)} stopped on request; start again with `moorage orch daemon start`"
    if hosts := [host for host, order in snapshot.orders[Maintenance].items() if not order.leaving]:
        yield f"{listing(hosts)} in maintenance; end that with `moorage orch host maintenance exit`"
