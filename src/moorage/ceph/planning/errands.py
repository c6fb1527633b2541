"""Which orders have been carried out, or have come a stage further."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.ceph.model import COMPONENT
from moorage.ceph.orders import Creation, Departure, Dismissal, Maintenance, Order, Removal, Restart, Stop, Zap
from moorage.ceph.planning import upgrade
from moorage.ceph.planning.control import maintenance_reached
from moorage.ceph.planning.disposal import removal_is_over, zap_is_over
from moorage.ceph.planning.shrinking import traces
from moorage.ceph.scene import Scene
from moorage.engine.protocol import StepId
from moorage.hosts.calls import Call
from moorage.store.table import REMOVED


def progress(scene: Scene, done: Mapping[StepId, Call]) -> dict[str, Any]:
    """Edits of the ledger."""
    edits: dict[str, Any] = {order.key: msgspec.to_builtins(order) for order in _advanced(scene, done)}
    if order := scene.orders.upgrade:
        edits[order.key] = msgspec.to_builtins(later) if (later := upgrade.advanced(scene, order)) else REMOVED
    return edits | {order.key: REMOVED for order in _finished(scene)}


def _advanced(scene: Scene, done: Mapping[StepId, Call]) -> Iterator[Order]:
    for name, restart in scene.orders[Restart].items():
        call = done.get((COMPONENT, scene.host_of(name), name))
        if not restart.begun and call and call.args.get("verb") == "restart":
            yield replace(restart, begun=True)
    for host, order in scene.orders[Maintenance].items():
        if not order.entered and not order.leaving and maintenance_reached(scene, host, order):
            yield replace(order, entered=True)


def _finished(scene: Scene) -> Iterator[Order]:
    orders, seen_all = scene.orders, scene.hosts.keys() >= set(scene.record.hosts)
    yield from (order for order in orders[Removal].values() if removal_is_over(scene, order))
    yield from (order for order in orders[Zap].values() if zap_is_over(scene, order))
    yield from (it for host, it in orders[Maintenance].items() if it.leaving and maintenance_reached(scene, host, it))
    for creation in orders[Creation].values():
        osds = scene.hosts[creation.host].marked_on(creation.identity) if creation.host in scene.hosts else []
        made = osds and all(osd.made and osd.uuid != creation.replaces for osd in osds)
        if made or creation.service not in scene.wanted.declared:
            yield creation
    for name, restart in orders[Restart].items():
        host = scene.host_of(name)
        # What the cluster says of a daemon that has only just started may be from before.
        if restart.begun and scene.at_work(host, name) and not scene.hosts[host].units(host)[name].young:
            yield restart
    running = {it.service for host in scene.hosts.values() for it in host.services.values()}
    for service, dismissal in orders[Dismissal].items():
        if service in scene.wanted.services or (seen_all and service not in running):
            yield dismissal
    # An order about a daemon that is no more must not meet a later one of that name.
    about_daemons: list[Order] = [*orders[Stop].values(), *orders[Restart].values()]
    yield from (order for order in about_daemons if seen_all and not scene.host_of(order.subject))
    for host, departure in orders[Departure].items():
        forgotten = scene.cluster and not traces(scene.cluster, host) and host not in scene.cluster.mons
        if host in scene.wanted.hosts or ((forgotten or not scene.formed) and host not in scene.record.hosts):
            yield departure
