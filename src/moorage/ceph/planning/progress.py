"""Which orders have been carried out, or have come a stage further."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.ceph.model import COMPONENT, MON
from moorage.ceph.orders import Creation, Departure, Dismissal, Hold, Maintenance, Order, Removal, Restart, Stop, Zap
from moorage.ceph.planning import daemon_keys, leaving, step_names, upgrade
from moorage.ceph.planning.control import maintenance_reached
from moorage.ceph.planning.removals import has_lapsed, removal_is_over
from moorage.ceph.planning.shrinking import traces
from moorage.ceph.scene import Scene
from moorage.engine.protocol import StepId
from moorage.hosts.calls import Call
from moorage.store.table import REMOVED


def ledger_edits(scene: Scene, done: Mapping[StepId, Call], failed: Collection[StepId]) -> dict[str, Any]:
    edits: dict[str, Any] = {order.key: msgspec.to_builtins(order) for order in _advanced(scene, done)}
    edits |= {order.key: msgspec.to_builtins(order) for order in leaving.orders(scene, done)}
    edits |= {
        order.key: msgspec.to_builtins(order) for order in (*daemon_keys.orders(scene), *upgrade.key_orders(scene))
    }
    if order := scene.orders.upgrade:
        edits[order.key] = msgspec.to_builtins(later) if (later := upgrade.advanced(scene, order)) else REMOVED
    return edits | {order.key: REMOVED for order in (*_finished(scene), *_tried(scene, done, failed))}


def _advanced(scene: Scene, done: Mapping[StepId, Call]) -> Iterator[Order]:
    for name, restart in scene.orders[Restart].items():
        call = done.get((COMPONENT, scene.host_of(name), name))
        if not restart.begun and call and call.args.get("verb") == "restart":
            yield replace(restart, begun=True)
    for subject, zap in scene.orders[Zap].items():
        if _zap_id(zap) in done and subject in scene.orders[Hold]:
            yield replace(scene.orders[Hold][subject], erased=True)
    for host, order in scene.orders[Maintenance].items():
        if not order.entered and not order.leaving and maintenance_reached(scene, host, order):
            yield replace(order, entered=True)


def _zap_id(zap: Zap) -> StepId:
    return COMPONENT, zap.host, step_names.zap(zap.path)


def _tried(scene: Scene, done: Mapping[StepId, Call], failed: Collection[StepId]) -> Iterator[Order]:
    """These get one try, so that neither comes as a surprise days later."""
    for zap in scene.orders[Zap].values():
        if _zap_id(zap) in done or _zap_id(zap) in failed or has_lapsed(scene, zap):
            yield zap
    for name, restart in scene.orders[Restart].items():
        unit = scene.hosts[restart.host].units(restart.host).get(name) if restart.host in scene.hosts else None
        # One that does not run only needs starting. What Ceph says of one that has just started may be from before.
        back = unit and restart.begun and scene.at_work(restart.host, name) and not unit.young
        if back or (unit and not unit.running) or (COMPONENT, restart.host, name) in failed:
            yield restart


def _is_dismissed(scene: Scene, service: str) -> bool:
    if service == MON:
        return not scene.formed or bool(scene.cluster and scene.cluster.mons.keys() == set(scene.wanted.mons))
    seen_all, entity = scene.hosts.keys() >= set(scene.record.hosts), f"client.{service}"
    running = any(it.service == service for host in scene.hosts.values() for it in host.services.values())
    keyed = entity in scene.record.service_keys and (not scene.cluster or entity in scene.cluster.keys)
    return service in scene.wanted.services or (seen_all and not running and not keyed)


def _finished(scene: Scene) -> Iterator[Order]:
    orders = scene.orders
    yield from daemon_keys.finished(scene)
    yield from (order for order in orders[Removal].values() if removal_is_over(scene, order))
    yield from (it for host, it in orders[Maintenance].items() if it.leaving and maintenance_reached(scene, host, it))
    for creation in orders[Creation].values():
        osds = scene.hosts[creation.host].marked_on(creation.identity) if creation.host in scene.hosts else []
        made = osds and all(osd.made and osd.uuid not in creation.replaces for osd in osds)
        if made or creation.service not in scene.wanted.declared:
            yield creation
    yield from (dismissal for service, dismissal in orders[Dismissal].items() if _is_dismissed(scene, service))
    # An order about a daemon that is no more must not meet a later one of that name.
    about_daemons: list[Stop | Restart] = [*orders[Stop].values(), *orders[Restart].values()]
    for order in about_daemons:
        if scene.host_of(order.subject) != order.host and (
            order.host in scene.fit or order.host not in scene.record.hosts
        ):
            yield order
    for host, departure in orders[Departure].items():
        forgotten = scene.cluster and not traces(scene.cluster, host) and host not in scene.cluster.mons
        stays = bool(departure.hosts) and host not in scene.presence.leaving
        if host in scene.wanted.hosts or stays or ((forgotten or not scene.formed) and host not in scene.record.hosts):
            yield departure
