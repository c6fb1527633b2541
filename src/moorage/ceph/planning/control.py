"""Stopping and restarting daemons on request, and hosts in maintenance."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.orders import Maintenance, Removal, Restart, Stop
from moorage.ceph.planning import step_names
from moorage.ceph.planning.rolling import Batch, next_batch, objection
from moorage.ceph.planning.steps import cluster_step, commands_call, control_call, step
from moorage.ceph.restarts import requested
from moorage.ceph.scene import Scene, type_of
from moorage.ceph.services import DAEMON_TYPES
from moorage.engine.protocol import Step

_WAKING = ("start", "update", "restart")


def overruled(scene: Scene, planned: Step) -> bool:
    """Whether an order stands against a step that would otherwise be taken."""
    removals, osds = scene.orders[Removal], scene.hosts[planned.host].osds if planned.host in scene.hosts else []
    leaving = {
        osd.name for osd in (osds if removals else ()) if osd.uuid in removals and not removals[osd.uuid].cancelled
    }
    resting = scene.orders[Maintenance].get(planned.host)
    daemon = type_of(planned.name) in DAEMON_TYPES or step_names.makes_osd(planned)
    if resting and not resting.leaving and daemon and planned.action in (*_WAKING, "create"):
        return True
    return planned.name in leaving or (planned.name in scene.orders[Stop] and planned.action in _WAKING)


def stops(scene: Scene) -> Iterator[Step]:
    yield from _stops(scene)
    for host, order in scene.orders[Maintenance].items():
        yield from _noout(scene, host, order)


def restarts(scene: Scene) -> Iterator[Step]:
    for host, daemon in _requested_batch(scene).daemons:
        unasked = scene.orders[Restart][daemon].force or not scene.at_work(host, daemon)
        yield step(host, daemon, "restart", "on request", control_call(scene, "restart", daemon, forced=unasked))


def _stops(scene: Scene) -> Iterator[Step]:
    stopping = scene.stopping()
    cause = objection(scene, [name for names in stopping.values() for name in names])
    for host, names in stopping.items():
        resting = scene.orders[Maintenance].get(host)
        for name in names:
            forced = any(order and order.force for order in (resting, scene.orders[Stop].get(name)))
            blocked = f"{cause}; stop fewer, or force it" if cause and not forced else ""
            waits = "noout to be set" if resting and any(_noout(scene, host, resting)) else ""
            stop = control_call(scene, "stop", name, forced=forced)
            yield step(host, name, "stop", "on request", stop, blocked=blocked, waits=waits)


def _noout(scene: Scene, host: str, order: Maintenance) -> Iterator[Step]:
    """While it is set, Ceph waits for the host's OSDs instead of moving their data."""
    if not scene.cluster or host not in scene.cluster.nodes or (host in scene.cluster.noout) != order.leaving:
        return
    verb = "unset" if order.leaving else "set"
    command = {"prefix": f"osd {verb}-group", "flags": "noout", "who": [host]}
    down = order.leaving and (host not in scene.fit or _down(scene, host))
    waits = f"the daemons of {host} to come up" if down else ""
    yield cluster_step(scene, step_names.host(host), verb, "noout", commands_call(scene, [command]), waits=waits)


def _down(scene: Scene, host: str) -> list[str]:
    return [name for name in scene.lagging(host) if name not in scene.orders[Stop]]


def _requested_batch(scene: Scene) -> Batch:
    """Each batch must be back before the next."""
    if not (queue := requested(scene)):
        return Batch()
    orders = scene.orders[Restart]
    if begun := [each.daemon for each in queue if orders[each.daemon].begun]:
        return Batch(waits=f"{listing(begun)} to come back")
    batch = next_batch(scene, queue)
    return Batch(queue[:1]) if batch.waits and orders[queue[0].daemon].force else batch


def awaited(scene: Scene) -> Iterator[str]:
    if waits := _requested_batch(scene).waits:
        yield waits


def maintenance_reached(scene: Scene, host: str, order: Maintenance) -> bool:
    """Whether the host has wholly entered it, or wholly left it."""
    if host not in scene.hosts or any(_noout(scene, host, order)):
        return False
    return bool(scene.cluster) and not _down(scene, host) if order.leaving else host not in scene.stopping()


def warnings(scene: Scene) -> Iterator[str]:
    if names := sorted(scene.orders[Stop]):
        yield f"{listing(names)} stopped on request; `moorage orch daemon start` ends that"
    if hosts := [host for host, order in scene.orders[Maintenance].items() if not order.leaving]:
        yield f"{listing(hosts)} in maintenance; `moorage orch host maintenance exit` ends that"
