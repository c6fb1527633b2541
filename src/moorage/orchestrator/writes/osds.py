"""Making OSDs on request. The disks are chosen once, and from then on followed by their identities."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.errors import Position, listing, refusal
from moorage.ceph.model import OSD, Spec
from moorage.ceph.observing import paths_of
from moorage.ceph.orders import Creation, Orders, Reservation, disk_subject
from moorage.ceph.planning.osds import offered
from moorage.ceph.planning.selection import Choice, choose, passed_over
from moorage.ceph.state import HostState
from moorage.orchestrator.conditions.osds import OsdCreated
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.errors import DriveGroupValidationError
from moorage.orchestrator.operation import Operation, together
from moorage.orchestrator.specs import DriveGroupSpec, Json
from moorage.orchestrator.writes import removals, services
from moorage.orchestrator.writes.documents import document_of
from moorage.results.disks import SkippedDisk
from moorage.results.operations import RulePreview

_MOST_REASONS = 12
_NOWHERE = Position("")


def _spec(draft: Draft, given: Any) -> Spec:
    """The request's OSD spec. It is unmanaged, and named by its fingerprint, so that a repeated request is the same."""
    if isinstance(given, DriveGroupSpec):
        given.validate(draft.hosts)
    document = {"service_type": OSD} | document_of(given) | {"unmanaged": True}
    spec = services.read_spec(draft, document)
    if spec.type != OSD:
        raise DriveGroupValidationError(f"a {spec.type} document is no drive group; give an OSD spec")
    if spec.id and spec.name in draft.specs and not draft.specs[spec.name].unmanaged:
        raise refusal(f"{spec.name} is the name of a managed spec", "leave the service_id out, or use `orch apply`")
    data = spec.data_devices and replace(spec.data_devices, at=_NOWHERE, paths={})
    tiers = {
        role: replace(tier, devices=replace(tier.devices, at=_NOWHERE)) for role, tier in spec.layout.tiers.items()
    }
    fingerprint = services.digest([data, replace(spec.layout, tiers=tiers, host_ids={}, disk_ids={})])
    return spec if spec.id else services.read_spec(draft, document | {"service_id": f"manual-{fingerprint}"})


def _seen(draft: Draft, spec: Spec, names: Sequence[str]) -> dict[str, HostState]:
    return draft.observer.disks({name: draft.hosts[name] for name in names}, paths_of([spec]))


def _orders(draft: Draft) -> Orders:
    return Orders({key: msgspec.to_builtins(replace(order, revision=0)) for key, order in draft.orders.items()})


def create(draft: Draft, given: Any, all_hosts: Sequence[str] | None, *, replacing: bool = False) -> Operation:
    spec = _spec(draft, given)
    names = [name for name in services.hosts_of(draft, spec) if all_hosts is None or name in list(all_hosts)]
    if not names:
        raise DriveGroupValidationError("the drive group matches no host that takes daemons; correct its placement")
    claimed = [*spec.layout.disk_ids.values(), *(number for ids in spec.layout.host_ids.values() for number in ids)]
    seen = _seen(draft, spec, names)
    hosts = {name: _without(host, claimed, spec) for name, host in seen.items()}
    for name, host in hosts.items():
        # Naming a reserved disk releases it.
        named = {host.links.get(path) for path in paths_of([spec])}
        for subject in (disk_subject(name, disk.identity) for disk in host.disks if disk.path in named):
            draft.withdraw(Reservation, subject)
            draft.withdraw(Creation, subject)
    open_ = {name: offered(_orders(draft), name, host) for name, host in hosts.items()}
    choices = {name: choose([spec], host) for name, host in open_.items()}
    _check_choices(draft, spec, open_, choices)
    creations = [order for name in names for order in _creations(spec, name, seen[name], choices[name])]
    operations = _claims(draft, spec, creations, claimed, replacing)
    for order in creations:
        draft.withdraw(Reservation, order.subject)
        draft.order(order)
    if creations:
        before = draft.specs[spec.name].placement if spec.name in draft.specs else None
        placed = sorted({*((before and before.hosts) or ()), *(order.host for order in creations)})
        services.keep(draft, services.on_hosts(spec, placed))
    pending = [
        order for order in draft.ordered(Creation).values() if order.service == spec.name and order.host in names
    ]
    disks = [f"{order.host}:{order.path}" for order in creations]
    title = f"make OSDs on {listing(disks)}" if disks else ""
    return together(disks, [*operations, Operation(None, [*map(OsdCreated, pending)])], title)


def _without(host: HostState, claimed: list[int], spec: Spec) -> HostState:
    """The host once the OSDs that are to be replaced have gone. Their own disks are used again only by name."""
    old = [osd for osd in host.osds if osd.made and osd.id in claimed]
    named = {host.links.get(path) for path in paths_of([spec])}
    going = {osd.uuid for osd in old}
    freed = {disk.path for disk in host.disks if disk.path in named and disk.osds and set(disk.osds) <= going}
    disks = [
        replace(it, unusable="", group=None, osd="", erased=False) if it.path in freed else it for it in host.disks
    ]
    osds = [replace(osd, made=False, identity="") if osd in old else osd for osd in host.osds]
    return replace(host, disks=disks, osds=osds) if old else host


def _check_choices(draft: Draft, spec: Spec, hosts: dict[str, HostState], choices: dict[str, list[Choice]]) -> None:
    if faults := [f"{name}: {it.fault}" for name, each in choices.items() for it in each if it.fault]:
        raise refusal("\n".join(faults))
    begun = any(order.service == spec.name for order in draft.ordered(Creation).values())
    done = any(osd.spec == spec.name for host in hosts.values() for osd in host.osds)
    if not (any(choices.values()) or begun or done or spec.layout.directories):
        reasons = [
            f"{name}:{path}: {why}" for name, it in hosts.items() for path, why in passed_over([spec], it).items()
        ]
        raise refusal("\n".join(["the drive group matches no blank disk", *reasons[:_MOST_REASONS]]))


def _creations(spec: Spec, name: str, host: HostState, choices: list[Choice]) -> Iterator[Creation]:
    by_path = {host.links.get(path, path): number for path, number in spec.layout.disk_ids.items()}
    olds = {it.path: [osd for osd in host.marked_on(it.disks[0].identity) if osd.made] for it in choices}
    claimed = spec.layout.host_ids.get(name, ())
    # A disk that is made anew keeps its own ids.
    free = [number for number in claimed if all(osd.id != number for each in olds.values() for osd in each)]
    for choice in choices:
        disk = choice.disks[0]
        old = olds[choice.path]
        ids = [by_path[disk.path]] if disk.path in by_path else [n for n in claimed if any(it.id == n for it in old)]
        ids = ids[: len(choice.slots)] + [free.pop(0) for _ in free[: max(len(choice.slots) - len(ids), 0)]]
        replaces = tuple(osd.uuid for osd in old)
        yield Creation(
            disk_subject(name, disk.identity), disk.path, spec.name, choice.device_class, tuple(ids), replaces
        )


def _claims(
    draft: Draft, spec: Spec, creations: list[Creation], claimed: list[int], replacing: bool
) -> list[Operation]:
    """Check the claimed ids, and remove the OSDs that have them. Only a replacement may remove a live OSD."""
    used = [number for order in creations for number in order.ids]
    short = [f"{it.host}:{it.path}" for it in creations if len(it.ids) < spec.layout.osds_per_device]
    if replacing and (short or not claimed):
        raise DriveGroupValidationError(f"osd_id_claims must cover every disk; give ids for {listing(short) or 'them'}")
    if sorted(used) != sorted(claimed):
        odd = listing(str(number) for number in claimed if used.count(number) != 1)
        raise DriveGroupValidationError(
            f"the claimed id {odd} must go to exactly one blank disk; check the paths and hosts"
        )
    if not claimed:
        return []
    cluster = draft.cluster()
    marked = {osd.id for host in draft.snapshot().eligible.values() for osd in host.osds if osd.made}
    reused = {uuid for order in creations for uuid in order.replaces}
    wiped = {osd.id for host in draft.snapshot().eligible.values() for osd in host.osds if osd.uuid in reused}
    live = {osd.id for osd in cluster.osds.values()}
    operations = []
    for order in creations:
        for number in order.ids:
            if number in live and not replacing:
                raise refusal(f"osd.{number} exists, so its id cannot be claimed", "replace it instead")
            if number not in live and number not in cluster.destroyed:
                raise refusal(f"there is no osd.{number} to replace", "see `moorage orch ps`")
            if number in live or number in marked:
                operations.append(removals.remove(draft, [number], True, False, number in wiped))
    return operations


def preview(draft: Draft, spec: Spec) -> RulePreview:
    """What a standing spec would do now, in the shape of `orch preview`."""
    osds: list[Json] = []
    skipped: list[SkippedDisk] = []
    orders = _orders(draft)
    for name, seen in _seen(draft, spec, services.hosts_of(draft, spec)).items():
        host = offered(orders, name, seen)
        rivals = [it for it in draft.specs.values() if it.type == OSD and it.name != spec.name and not it.unmanaged]
        specs = [spec, *(it for it in rivals if name in draft.members.get(it.name, ()))]
        choices = [it for it in choose(specs, host) if it.spec is spec]
        reasons = passed_over([spec], host) | {it.path: it.fault for it in choices if it.fault}
        skipped += (SkippedDisk(host=name, path=path, reason=reason) for path, reason in sorted(reasons.items()))
        for choice in (it for it in choices if not it.fault):
            for slots in choice.slots:
                shares = {
                    key: it for role, disk, size, _ in slots for key, it in ((role, disk.path), (f"{role}_size", size))
                }
                osds.append({"host": name, "data": choice.path, "db": None, "wal": None, "db_size": None} | shares)
    return RulePreview(osds=osds, skipped=skipped)
