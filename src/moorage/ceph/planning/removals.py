"""Removing OSDs, and erasing disks, on request. An OSD is not taken to be safe to destroy unless Ceph says so."""

from collections.abc import Iterator
from typing import Any

from moorage.ceph.orders import Creation, Removal, Zap
from moorage.ceph.planning.steps import cluster_step, commands_call, control_call, step
from moorage.ceph.planning.subjects import OfErasure, OfNewOsd, OfOsd
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import osds as remote_osds
from moorage.ceph.remote import zap as remote_zap
from moorage.ceph.snapshot import CephSnapshot, draining_question, stopping_question
from moorage.ceph.state import HostOsd, MappedOsd
from moorage.engine.protocol import Step, Subject
from moorage.hosts.calls import host_call


def plan(snapshot: CephSnapshot, creating: list[Step]) -> Iterator[Step]:
    """The steps that remove OSDs and erase disks. An OSD is not removed while its replacement is blocked."""
    blocked = {(it.host, it.subject) for it in creating if it.blocked}
    stuck = {n for it in snapshot.orders[Creation].values() if _is_blocked(snapshot, it, blocked) for n in it.ids}
    if snapshot.cluster:
        for order in snapshot.orders[Removal].values():
            kept = order.id in stuck and not order.cancelled and order.subject in snapshot.cluster.osds
            for planned in _remove(snapshot, order):
                yield planned.waiting_for("its replacement's disk") if kept else planned
    for zap in snapshot.orders[Zap].values():
        if not has_lapsed(snapshot, zap) and zap.host in snapshot.hosts:
            erase = host_call(remote_zap.zap, 300)(identity=zap.identity, content=zap.content)
            yield step(zap.host, OfErasure(zap.path), "wipe", zap.identity, erase)


def _is_blocked(snapshot: CephSnapshot, order: Creation, blocked: set[tuple[str, Subject | None]]) -> bool:
    disks = snapshot.hosts[order.host].disks if order.host in snapshot.hosts else []
    path = next((disk.path for disk in disks if disk.identity == order.identity), None)
    return path is None or (order.host, OfNewOsd(path)) in blocked


def has_lapsed(snapshot: CephSnapshot, zap: Zap) -> bool:
    host = snapshot.hosts.get(zap.host)
    return host is not None and all((it.identity, it.content) != (zap.identity, zap.content) for it in host.disks)


def _on_host(snapshot: CephSnapshot, order: Removal) -> HostOsd | None:
    host = snapshot.eligible.get(order.host)
    return next((osd for osd in host.osds if osd.uuid == order.subject), None) if host else None


def _reweight_commands(order: Removal, mapped: MappedOsd) -> list[dict[str, Any]]:
    """The command that restores the CRUSH weight of an OSD that stays or is to be replaced, so that less data moves."""
    lost = order.weight and not mapped.weight
    return [{"prefix": "osd crush reweight", "name": f"osd.{order.id}", "weight": order.weight}] if lost else []


def why_not_safe_to_destroy(snapshot: CephSnapshot, order: Removal) -> str:
    """Why the OSD may not be destroyed yet."""
    if not snapshot.cluster or order.subject not in snapshot.cluster.osds:
        return ""
    if order.rebuilt and snapshot.cluster.unserved:
        return "some placement groups cannot be served without it"
    if order.rebuilt and (running := snapshot.rebuilding()):
        return snapshot.cluster.answers.get(stopping_question(running), "Ceph has not said that it may stop")
    if order.rebuilt and snapshot.cluster.osds[order.subject].up:
        return "Ceph has yet to mark it down"
    if order.rebuilt and snapshot.pgs_outdated:
        return "the OSDs have yet to report on their placement groups"
    if order.rebuilt and not all("active" in state.split("+") for state in snapshot.cluster.pgs):
        return "some placement groups are not active without it"
    if order.force:
        return ""
    return snapshot.cluster.answers.get(draining_question(order.id), "Ceph has not said that it is safe")


def _remove(snapshot: CephSnapshot, order: Removal) -> Iterator[Step]:
    assert snapshot.cluster
    name = f"osd.{order.id}"
    mapped = snapshot.cluster.osds.get(order.subject)
    osd = _on_host(snapshot, order)
    if mapped and order.cancelled:
        commands = _reweight_commands(order, mapped)
        if order.taken_in and not mapped.taken_in:
            commands.append({"prefix": "osd in", "ids": [name]})
        if commands:
            yield cluster_step(
                snapshot, OfOsd(name), "restore", "its removal was stopped", commands_call(snapshot, commands)
            )
    elif mapped and order.replace and (mapped.taken_in or _reweight_commands(order, mapped)):
        commands = [{"prefix": "osd out", "ids": [name]}, *_reweight_commands(order, mapped)]
        yield cluster_step(snapshot, OfOsd(name), "drain", "move its data away", commands_call(snapshot, commands))
    elif mapped and not order.force and not order.replace and mapped.weight:
        away = {"prefix": "osd crush reweight", "name": name, "weight": 0.0}
        yield cluster_step(snapshot, OfOsd(name), "drain", "move its data away", commands_call(snapshot, [away]))
    elif mapped and not why_not_safe_to_destroy(snapshot, order):
        yield _retire(snapshot, order, mapped, osd)
    elif _keeps_its_id(snapshot, order):
        purge = commands_call(snapshot, [purging(order.id)])
        yield cluster_step(snapshot, OfOsd(name), "remove", "the id that waited for a new disk", purge)
    elif not mapped and osd:
        disk = snapshot.hosts[order.host].disk_of(osd)
        wiped = disk if order.zap else None
        remove = host_call(remote_osds.remove, 300)(
            fsid=snapshot.fsid, uuid=osd.uuid, identity=wiped.identity if wiped else None, leave=not order.zap
        )
        yield step(order.host, OfOsd(name), "wipe" if wiped else "remove", wiped.path if wiped else "its files", remove)


def _retire(snapshot: CephSnapshot, order: Removal, mapped: MappedOsd, osd: HostOsd | None) -> Step:
    """The next step for a drained OSD: it is stopped on its host, and then removed from the cluster."""
    name = f"osd.{order.id}"
    if osd and osd.unit and osd.unit.live:
        return step(order.host, OfOsd(name), "stop", "to be removed", control_call(snapshot, "stop", name))
    retire = snapshot.cluster_call(remote_changes.retire_osd)(
        number=order.id, uuid=order.subject, replace=order.replace, force=order.force
    )
    unseen = ""
    if mapped.up and not osd:
        cure = "make that host reachable, or stop the OSD there by hand"
        unseen = f"it is up, and Moorage cannot find it on {order.host} to stop it; {cure}"
    summary = "keeping its id" if order.replace else "from the cluster"
    return cluster_step(snapshot, OfOsd(name), "remove", summary, retire, blocked=unseen)


def purging(number: int) -> dict[str, Any]:
    """The command for an id that has no OSD any more."""
    return {"prefix": "osd purge-actual", "id": number, "yes_i_really_mean_it": True}


def _keeps_its_id(snapshot: CephSnapshot, order: Removal) -> bool:
    return bool(snapshot.cluster and snapshot.cluster.destroyed.get(order.id) == order.host and not order.replace)


def removal_is_over(snapshot: CephSnapshot, order: Removal) -> bool:
    if not snapshot.cluster or _keeps_its_id(snapshot, order):
        return False
    if order.subject in snapshot.cluster.osds:
        return order.cancelled and not any(_remove(snapshot, order))
    return not _on_host(snapshot, order) and (
        order.host in snapshot.hosts or order.host not in snapshot.record.hosts or order.force
    )


def awaited(snapshot: CephSnapshot) -> Iterator[str]:
    for order in snapshot.orders[Removal].values():
        if not order.cancelled and (cause := why_not_safe_to_destroy(snapshot, order)):
            yield f"osd.{order.id} to drain ({cause})"
