"""Removing OSDs, and erasing and releasing disks."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing, refusal, suggest
from moorage.ceph.drives.disk import Disk
from moorage.ceph.model import DRAIN_LABEL
from moorage.ceph.orders import Creation, Manner, Removal, Reservation, Restart, Zap, disk_subject
from moorage.ceph.planning.crush import shortfall
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, HostState
from moorage.orchestrator.conditions.osds import DiskErased, DiskReleased, OsdRemoved, OsdRestored
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.operation import Operation


def _numbers(given: Any) -> list[int]:
    texts = [str(each).removeprefix("osd.") for each in given] if isinstance(given, list | tuple | set) else []
    if not texts or not all(text.isascii() and text.isdigit() and len(text) < 10 for text in texts):
        raise refusal(f"{given!r} is not a list of OSDs' ids", "give numbers, as in [3, 4]")
    return sorted(set(map(int, texts)))


def _removal(snapshot: CephSnapshot, cluster: ClusterState, number: int) -> Removal:
    """The order that removes an OSD. It is bound to the OSD's UUID, as its id may be given out again."""
    marks = {osd.uuid: name for name, host in snapshot.eligible.items() for osd in host.osds if osd.id == number}
    for uuid, osd in cluster.osds.items():
        if osd.id == number:
            return Removal(uuid, marks.get(uuid, osd.host), number, osd.weight, osd.taken_in)
    for uuid, host in marks.items():
        return Removal(uuid, host, number)
    if number in cluster.destroyed:
        return Removal(f"osd.{number}", cluster.destroyed[number], number)
    raise refusal(f"there is no osd.{number}", "see `moorage orch ps`")


def _requested(draft: Draft, order: Removal) -> Manner | None:
    """How an operator asked for this OSD to be removed, or None if only the drain of its host did."""
    if order.cancelled:
        return None
    draining = order.host in draft.hosts and DRAIN_LABEL in draft.hosts[order.host].labels
    if order.requested is None and (order.replace or not draining):
        return order.manner
    return order.requested


def _added(draft: Draft, order: Removal, manner: Manner, draining: bool) -> Removal:
    """The order, merged with any earlier one for the OSD, whose weight and `in` state are kept for a cancellation."""
    before = draft.ordered(Removal).get(order.subject)
    requested = _requested(draft, before) if before else None
    if not draining:
        requested = manner.joined(requested or Manner())
    if before:
        order = replace(order, weight=before.weight, taken_in=before.taken_in)
    if before and not before.cancelled:
        manner = manner.joined(before.manner)
    return replace(order.done_in(manner), requested=requested)


def remove(draft: Draft, given: Any, replacing: bool, force: bool, zap: bool, *, draining: bool = False) -> Operation:
    numbers = _numbers(given)
    cluster = draft.cluster()
    snapshot = draft.snapshot()
    orders = [_removal(snapshot, cluster, number) for number in numbers]
    for order in orders:
        draft.order(_added(draft, order, Manner(replacing, force, zap), draining))
        draft.withdraw(Restart, f"osd.{order.id}")
        if zap and order.host in snapshot.record.hosts and order.host not in snapshot.eligible:
            raise refusal(f"{order.host} does not answer, so osd.{order.id} cannot be wiped", "remove it without that")
        for reservation in _reservations(snapshot, order, zap):
            draft.order(reservation)
    leaving = [it.id for it in draft.ordered(Removal).values() if not it.cancelled]
    osds = listing(f"osd.{number}" for number in numbers)
    if not force and (cause := shortfall(cluster, leaving)):
        raise refusal(f"{osds} cannot drain: {cause}", "add an OSD first, or force it and lose a copy")
    conditions = [OsdRemoved(order.subject, order.id, order.host, _identity(snapshot, order)) for order in orders]
    return Operation(numbers, conditions, title=f"remove {osds} for replacement" if replacing else f"remove {osds}")


def _identity(snapshot: CephSnapshot, order: Removal) -> str:
    host = snapshot.eligible.get(order.host) or HostState()
    return next((osd.identity for osd in host.osds if osd.uuid == order.subject), "")


def _reservations(snapshot: CephSnapshot, order: Removal, zap: bool) -> Iterator[Reservation]:
    """The reservations for an OSD's disks. A shared disk is blank after its last OSD, and must not become a
    data disk.
    """
    host = snapshot.eligible.get(order.host) or HostState()
    for osd in (osd for osd in host.osds if osd.uuid == order.subject):
        for disk in host.disks:
            roles = [role for role, share in osd.shares.items() if share.identity == disk.identity]
            if disk.group:
                roles += [it.role for it in disk.group.volumes if it.osd == osd.uuid]
            if disk is host.disk_of(osd):
                if zap:
                    yield Reservation(disk_subject(order.host, disk.identity), disk.path)
            elif roles:
                yield Reservation(disk_subject(order.host, disk.identity), disk.path, roles[0])


def _spare_disk(draft: Draft, order: Removal) -> None:
    for reservation in _reservations(draft.snapshot(), order, True):
        if not reservation.role:
            draft.withdraw(Reservation, reservation.subject)


def note_requests(draft: Draft, host: str) -> None:
    """Mark the removals that a host has before its drain begins as requested, so that stopping the drain keeps them."""
    for order in list(draft.ordered(Removal).values()):
        if order.host == host and (requested := _requested(draft, order)) != order.requested:
            draft.order(replace(order, requested=requested))


def undo_drain(draft: Draft, host: str) -> list[Operation]:
    """Cancel the removals that only the drain asked for, and take from the others what it added to them."""
    numbers = []
    for order in list(draft.ordered(Removal).values()):
        if order.host != host or order.subject not in draft.cluster().osds:
            continue
        if (requested := _requested(draft, order)) is None:
            numbers.append(order.id)
            continue
        draft.order(order.done_in(requested))
        if order.zap and not requested.zap:
            _spare_disk(draft, order)
    return [stop(draft, numbers)] if numbers else []


def stop(draft: Draft, given: Any) -> Operation:
    numbers = _numbers(given)
    mapped = draft.cluster().osds
    orders = {order.id: order for order in draft.ordered(Removal).values() if order.subject in mapped}
    for number in numbers:
        if number not in orders:
            raise refusal(f"osd.{number} is not draining", "see `moorage orch osd rm status`")
        draft.order(replace(orders[number], cancelled=True))
        _spare_disk(draft, orders[number])
    for creation in draft.ordered(Creation).values():
        if set(creation.ids) & set(numbers):
            draft.withdraw(Creation, creation.subject)
    title = f"stop removing {listing(f'osd.{number}' for number in numbers)}"
    return Operation(numbers, [OsdRestored(number, orders[number].host) for number in numbers], title=title)


def _disk(draft: Draft, name: str, path: str, identity: str | None) -> tuple[HostState, Disk]:
    if not isinstance(path, str) or not path.startswith("/") or not path.isprintable():
        raise refusal(f"{path!r} is not the path of a disk", "give one such as /dev/sdb")
    host = draft.observer.disks({name: draft.host(name)}, [path])[name]
    disks = {disk.path: disk for disk in host.disks}
    if host.links.get(path) not in disks:
        raise refusal(f"{path} is no disk, partition or logical volume of {name}", suggest(path, disks))
    disk = disks[host.links[path]]
    if identity not in (None, disk.exact_identity):
        raise refusal(f"{path} of {name} is no longer {identity}", "look at the disks again")
    return host, disk


def zap(draft: Draft, name: str, path: str, identity: str | None = None) -> Operation:
    """Order the erasure of a disk. It is then reserved, so that no spec takes it back unasked."""
    host, disk = _disk(draft, name, path, identity)
    snapshot = draft.snapshot()
    volumes = disk.group.volumes if disk.group else ()
    held = {disk.osd, *(volume.osd for volume in volumes)} - {""}
    users = {it.id for it in host.osds if it.made and (it.uuid in held or disk.identity in it.shared_disks)}
    if held and snapshot.formed:
        users |= {osd.id for uuid, osd in draft.cluster().osds.items() if uuid in held}
    if users:
        osds = listing(f"osd.{number}" for number in sorted(users, key=str))
        raise refusal(f"{name}'s {disk.path} holds {osds}", "remove that with `moorage orch osd rm --zap`")
    if not path.startswith("/dev/") or not disk.identity:
        raise refusal(f"{path} has no identity by which to be sure of it", "erase it by hand")
    if not (content := draft.observer.content_if_idle(name, draft.hosts[name], disk.identity)):
        raise refusal(
            f"{name}'s {disk.path}, or a part of it, is mounted or in use", "check that it is the disk you mean"
        )
    subject = disk_subject(name, disk.identity)
    draft.withdraw(Creation, subject)
    draft.order(Reservation(subject, disk.path, erased=False))
    draft.order(Zap(subject, disk.path, content))
    return Operation(disk.path, [DiskErased(subject, name, disk.path)])


def release(draft: Draft, name: str, path: str, identity: str | None = None) -> Operation:
    """End a disk's reservation. A disk that has been pulled is known by the path that it had."""
    reservations = (it for it in draft.ordered(Reservation).values() if identity in (None, it.identity))
    pulled = [it for it in reservations if (it.host, it.path) == (name, path)]
    present = draft.observer.disks({name: draft.host(name)}, [])[name].disks if pulled else []
    if gone := [it for it in pulled if all(disk.identity != it.identity for disk in present)]:
        subject = gone[0].subject
    else:
        subject = disk_subject(name, _disk(draft, name, path, identity)[1].identity)
    if subject not in draft.ordered(Reservation):
        raise refusal(f"{name}'s {path} is not held", "see `moorage orch device ls`")
    draft.withdraw(Reservation, subject)
    draft.withdraw(Zap, subject)
    return Operation(path, [DiskReleased(subject, name)])
