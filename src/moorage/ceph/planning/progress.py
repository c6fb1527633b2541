"""Which orders have been carried out, or have come a stage further."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.ceph import option_changes
from moorage.ceph.model import COMPONENT, MON
from moorage.ceph.orders import (
    Creation,
    Departure,
    Maintenance,
    OptionChange,
    Order,
    Removal,
    Reservation,
    Restart,
    ServiceRemoval,
    Stop,
    Zap,
)
from moorage.ceph.planning import daemon_keys, leaving, maintenance, upgrade
from moorage.ceph.planning.removals import has_lapsed, removal_is_over
from moorage.ceph.planning.shrinking import traces
from moorage.ceph.planning.subjects import OfErasure
from moorage.ceph.services import components_of
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.protocol import StepId
from moorage.hosts.calls import Call
from moorage.store.table import REMOVED


def ledger_edits(snapshot: CephSnapshot, done: Mapping[StepId, Call], failed: Collection[StepId]) -> dict[str, Any]:
    edits: dict[str, Any] = {order.key: msgspec.to_builtins(order) for order in _advanced(snapshot, done)}
    edits |= {order.key: msgspec.to_builtins(order) for order in leaving.orders(snapshot, done)}
    edits |= {
        order.key: msgspec.to_builtins(order)
        for order in (*daemon_keys.orders(snapshot), *upgrade.key_orders(snapshot))
    }
    for key, change in option_changes.advanced(snapshot).items():
        if change != snapshot.orders[OptionChange].get(key):
            edits[OptionChange.key_of(key)] = msgspec.to_builtins(change) if change else REMOVED
    if order := snapshot.orders.upgrade:
        later = upgrade.advanced(snapshot, order)
        edits[order.key] = msgspec.to_builtins(later) if later else REMOVED
    return edits | {order.key: REMOVED for order in (*_finished(snapshot), *_tried(snapshot, done, failed))}


def _advanced(snapshot: CephSnapshot, done: Mapping[StepId, Call]) -> Iterator[Order]:
    for name, restart in snapshot.orders[Restart].items():
        call = done.get((COMPONENT, snapshot.host_of(name), name))
        if not restart.begun and call and call.args.get("verb") == "restart":
            yield replace(restart, begun=True)
    for subject, zap in snapshot.orders[Zap].items():
        if _zap_id(zap) in done and subject in snapshot.orders[Reservation]:
            yield replace(snapshot.orders[Reservation][subject], erased=True)
    for host, order in snapshot.orders[Maintenance].items():
        if not order.entered and not order.leaving and maintenance.has_begun(snapshot, host, order):
            yield replace(order, entered=True)


def _zap_id(zap: Zap) -> StepId:
    return COMPONENT, zap.host, str(OfErasure(zap.path))


def _tried(snapshot: CephSnapshot, done: Mapping[StepId, Call], failed: Collection[StepId]) -> Iterator[Order]:
    """The zaps and restarts that have had their one attempt. Neither is retried, or it could happen days later."""
    for zap in snapshot.orders[Zap].values():
        if _zap_id(zap) in done or _zap_id(zap) in failed or has_lapsed(snapshot, zap):
            yield zap
    for name, restart in snapshot.orders[Restart].items():
        unit = snapshot.hosts[restart.host].units(restart.host).get(name) if restart.host in snapshot.hosts else None
        # A daemon that is not running only needs starting. Ceph's report on one that has just started may be stale.
        back = unit and restart.begun and snapshot.is_up(restart.host, name) and not unit.just_started
        if back or (unit and not unit.running) or (COMPONENT, restart.host, name) in failed:
            yield restart


def _is_service_removed(snapshot: CephSnapshot, service: str) -> bool:
    if service == MON:
        return not snapshot.formed or bool(
            snapshot.cluster and snapshot.cluster.mons.keys() == set(snapshot.wanted.mons)
        )
    if components := components_of(service):
        return service in snapshot.wanted.declared or not any(it in snapshot.held_components for it in components)
    seen_all = snapshot.hosts.keys() >= set(snapshot.record.hosts)
    entity = f"client.{service}"
    running = any(it.service == service for host in snapshot.hosts.values() for it in host.services.values())
    keyed = entity in snapshot.record.service_keys and (not snapshot.cluster or entity in snapshot.cluster.keys)
    return service in snapshot.wanted.services or (seen_all and not running and not keyed)


def _finished(snapshot: CephSnapshot) -> Iterator[Order]:
    orders = snapshot.orders
    yield from daemon_keys.finished(snapshot)
    yield from (order for order in orders[Removal].values() if removal_is_over(snapshot, order))
    yield from (
        it for host, it in orders[Maintenance].items() if it.leaving and maintenance.has_ended(snapshot, host, it)
    )
    for creation in orders[Creation].values():
        osds = snapshot.hosts[creation.host].marked_on(creation.identity) if creation.host in snapshot.hosts else []
        made = osds and all(osd.made and osd.uuid not in creation.replaces for osd in osds)
        if made or creation.service not in snapshot.wanted.declared:
            yield creation
    yield from (
        service_removal
        for service, service_removal in orders[ServiceRemoval].items()
        if _is_service_removed(snapshot, service)
    )
    # An order about a daemon that has gone is dropped, so that it cannot hit a later daemon of that name.
    about_daemons: list[Stop | Restart] = [*orders[Stop].values(), *orders[Restart].values()]
    for order in about_daemons:
        if snapshot.host_of(order.subject) != order.host and (
            order.host in snapshot.eligible or order.host not in snapshot.record.hosts
        ):
            yield order
    for host, departure in orders[Departure].items():
        forgotten = (
            snapshot.cluster and not traces(snapshot, snapshot.cluster, host) and host not in snapshot.cluster.mons
        )
        stays = bool(departure.hosts) and host not in snapshot.presence.leaving
        if (
            host in snapshot.wanted.hosts
            or stays
            or ((forgotten or not snapshot.formed) and host not in snapshot.record.hosts)
        ):
            yield departure
