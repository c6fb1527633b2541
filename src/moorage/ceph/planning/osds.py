"""Making OSDs on the chosen disks, and keeping those that exist running."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.drives.disk import Disk, Volume
from moorage.ceph.drives.division import DIRECTORY, is_indivisible
from moorage.ceph.model import OSD, Spec
from moorage.ceph.orders import Creation, Orders, Removal, Reservation, Zap, disk_subject
from moorage.ceph.planning import options, reactivation
from moorage.ceph.planning.selection import Choice, Slot, choose, passed_over
from moorage.ceph.planning.shared_disks import method_of
from moorage.ceph.planning.steps import start_step, step
from moorage.ceph.planning.subjects import OfNewOsd, OfOsd
from moorage.ceph.remote import osds as remote_osds
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import HostOsd, HostState
from moorage.ceph.unmarked import unmarked
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import host_call

HELD = "it is held until `moorage orch device release`"
_RESERVED = ((Creation, "a request has chosen it"), (Reservation, HELD), (Zap, "it is to be erased"))


def plan(snapshot: CephSnapshot, waits: dict[str, str]) -> Iterator[Step]:
    """The steps that create and start OSDs. `waits` says, by host, what a new daemon has to wait for."""
    returning = list(reactivation.plan(snapshot, waits))
    yield from returning
    choices = {name: _choices(snapshot, name, host) for name, host in snapshot.eligible.items()}
    choices |= {each.host: [] for each in returning}
    claimants: dict[str, list[str]] = {}
    for name, chosen in choices.items():
        for identity in {disk.identity for it in chosen for disk in it.disks if disk.is_worldwide}:
            claimants.setdefault(identity, []).append(name)
    for name, host in snapshot.eligible.items():
        untagged = _untagged(host)
        for osd in host.osds:
            yield from _existing(snapshot, name, host, osd, waits[name], untagged)
        claims = _claims(snapshot, name, choices[name]) if choices[name] else {}
        for choice in choices[name]:
            sharing = max((claimants.get(disk.identity, []) for disk in choice.disks), key=len, default=[])
            if len(sharing) > 1 and not choice.fault:
                choice = choice._replace(fault=f"{listing(sharing)} see this same disk; give it to one of them")
            yield _create(snapshot, name, choice, waits[name], claims.get(choice.path, []))


def offered(orders: Orders, name: str, host: HostState) -> HostState:
    """The host as specs see it: without the disks that requests have set aside."""
    reasons = {order.identity: reason for kind, reason in _RESERVED for order in orders.on(name, kind)}
    shared = {order.identity: (Volume(order.role, ""),) for order in orders.on(name, Reservation) if order.role}

    def reserved(disk: Disk) -> Disk:
        if disk.unusable or disk.identity not in reasons:
            return disk
        return replace(disk, unusable=reasons[disk.identity], volumes=shared.get(disk.identity, ()))

    return replace(host, disks=list(map(reserved, host.disks))) if reasons else host


def _standing(snapshot: CephSnapshot, name: str) -> list[Spec]:
    return [spec for spec in snapshot.wanted.osds.get(name, []) if not spec.unmanaged]


def _choices(snapshot: CephSnapshot, name: str, host: HostState) -> list[Choice]:
    ordered = list(_ordered(snapshot.orders.on(name, Creation), snapshot.wanted.declared, host))
    # A disk that a spec names, and that is set aside on purpose, is no fault.
    aside = {order.identity for kind, _ in _RESERVED for order in snapshot.orders.on(name, kind)}
    standing = choose(_standing(snapshot, name), offered(snapshot.orders, name, host))
    return ordered + [it for it in standing if not (it.disk and it.disk.identity in aside)]


def _ordered(orders: list[Creation], specs: Mapping[str, Spec], host: HostState) -> Iterator[Choice]:
    """Each request's disks, found by identity under the names that they have now."""
    paths = {disk.identity: disk.path for disk in host.disks} if orders else {}
    for service in sorted(specs.keys() & {order.service for order in orders}):
        spec = specs[service]
        own = [order for order in orders if order.service == service]
        cure = f"put the disk back, or cancel the request with `moorage orch rm {service}`"
        yield from (Choice(it.path, spec, None, fault=f"it is gone; {cure}") for it in own if it.identity not in paths)
        found = {paths[order.identity]: order.device_class for order in own if order.identity in paths}
        disks = {path: its for path, its in found.items() if path.startswith("/dev/")}
        data = replace(spec.data_devices, paths=disks) if spec.data_devices and disks else None
        layout = replace(spec.layout, directories=tuple(sorted(found.keys() - disks.keys())))
        seen = replace(host, links=host.links | {path: path for path in found})
        for choice in choose([replace(spec, data_devices=data, layout=layout)], seen):
            yield choice._replace(named="")


def _claims(snapshot: CephSnapshot, name: str, choices: list[Choice]) -> dict[str, list[int]]:
    """By path, the ids that are used again: those asked for, then those that wait on this host for a new disk."""
    orders = snapshot.orders[Creation]
    waiting = snapshot.cluster.destroyed if snapshot.cluster else {}
    purged = {order.id for order in snapshot.orders[Removal].values() if not order.replace}
    destroyed = {number: at for number, at in waiting.items() if number not in purged}
    host = snapshot.hosts[name]
    claims: dict[str, list[int]] = {}
    vacant = sorted({number for number, at in destroyed.items() if at == name} - _kept_ids(snapshot, host))
    fresh = [it for it in choices if it.disk and not it.fault]
    for choice in fresh:
        order = orders.get(disk_subject(name, choice.disks[0].identity))
        by_path = (n for path, n in choice.spec.layout.disk_ids.items() if host.links.get(path, path) == choice.path)
        claims[choice.path] = list(order.ids) if order else [number for number in by_path if number in destroyed]
    taken = {*(n for order in orders.values() for n in order.ids), *(n for ids in claims.values() for n in ids)}
    for choice in fresh:
        if all(osd.id is None for osd in host.marked_on(choice.disks[0].identity)):
            own = (*choice.spec.layout.host_ids.get(name, ()), *vacant)
            free = [number for number in dict.fromkeys(own) if number in destroyed and number not in taken]
            claims[choice.path] += free[: len(choice.slots) - len(claims[choice.path])]
            taken.update(claims[choice.path])
    return claims


def _create(snapshot: CephSnapshot, host: str, choice: Choice, waits: str, claims: list[int]) -> Step:
    subject = OfNewOsd(choice.path)
    disk = choice.disk
    layout = choice.spec.layout
    if choice.fault or not disk:
        return step(host, subject, "create", f"for {choice.spec.name}", blocked=choice.fault)
    method = method_of(choice.spec, snapshot.hosts[host]) if disk.path.startswith("/dev/") else DIRECTORY
    osds = [
        {
            "claim": claims[index] if index < len(claims) else None,
            "shares": {it.role: _share(it, method) for it in slots},
        }
        for index, slots in enumerate(choice.slots)
    ]
    attributes = {
        "spec": choice.spec.name,
        "named": choice.named,
        "device_class": choice.device_class,
        "method": method,
        "objectstore": layout.objectstore,
        "encrypted": layout.encrypted,
        "ordered": choice.spec.unmanaged,
        "fraction": layout.fraction / len(osds),
    }
    own_options = options.for_formatting(snapshot, choice.spec)
    waits = waits or options.pending(snapshot, choice.spec)
    create = snapshot.cluster_call(remote_osds.make, 1200 * len(osds), bootstrap=OSD)(
        identity=disk.identity, attributes=attributes, osds=osds, options=own_options
    )
    notes = [f"{disk.size / (1 << 30):.0f} GiB", disk.identity, f"for {choice.spec.name}", method]
    if len(osds) > 1:
        notes.append(f"{len(osds)} OSDs")
    if layout.encrypted:
        notes.append("encrypted")
    notes += [f"{it.role} of {it.size / (1 << 30):.1f} GiB on {it.disk.path}" for each in choice.slots for it in each]
    notes += [f"as osd.{number}" for number in claims]
    own = {it.uuid for it in snapshot.hosts[host].marked_on(disk.identity)}
    mapped = snapshot.cluster.osds.items() if snapshot.cluster and claims else ()
    old = {it.id for uuid, it in mapped if uuid not in own} | {it.id for it in snapshot.hosts[host].osds if it.made}
    leaving = listing(f"the old osd.{number} to be removed" for number in claims if number in old)
    kept = _kept_ids(snapshot, snapshot.hosts[host])
    causes = (f"the old osd.{it} is still on {host}; {_how_to_clear(it)}" for it in claims if it in kept)
    return step(host, subject, "create", ", ".join(notes), create, waits=waits or leaving, blocked=next(causes, ""))


def _kept_ids(snapshot: CephSnapshot, host: HostState) -> set[int | None]:
    """The ids of OSDs that were destroyed by hand, and stay on their host and disk until someone has them removed."""
    return {osd.id for osd in host.osds if osd.made and _is_stray(snapshot, osd) and host.disk_of(osd)}


def _how_to_clear(number: int | None) -> str:
    return f"`moorage orch osd rm {number} --replace` takes it off, and with --zap erases its disk"


def _share(slot: Slot, method: str) -> dict[str, object]:
    share: dict[str, object] = {"identity": slot.disk.identity, "size": slot.size, "named": slot.named}
    return share | {"whole": True} if is_indivisible(slot.disk, method) else share


def _existing(
    snapshot: CephSnapshot, name: str, host: HostState, osd: HostOsd, waits: str, untagged: set[str]
) -> Iterator[Step]:
    if not osd.unit or osd.returning:
        return
    disk = host.disk_of(osd)
    if snapshot.cluster and osd.uuid not in snapshot.cluster.osds:
        if not disk:
            forget = host_call(remote_osds.remove, 300)(fsid=snapshot.fsid, uuid=osd.uuid, identity=None)
            summary = "it is in neither the cluster nor a disk"
            lost = None
            if osd.shares:
                summary = f"it is out of the cluster, its disk is gone, and its {' and '.join(osd.shares)} is wiped"
                lost = Target(f"{name}:{osd.name}", f"ceph {snapshot.fsid} {name} {osd.uuid}", data=True)
            yield step(name, OfOsd(osd.name), "remove", summary, forget, destroys=lost)
    elif not disk and not osd.unit.running and not osd.adopted:
        cure = f"put the disk back, or give the OSD up with `moorage orch osd rm {osd.id}`"
        yield step(
            name, OfOsd(osd.name), "start", "it is not running", blocked=f"{osd.identity} is gone or erased; {cure}"
        )
    elif disk and disk.erased and not osd.unit.running:
        cure = f"restore it with `ceph-bluestore-tool repair`, or give the OSD up with `moorage orch osd rm {osd.id}`"
        yield step(
            name, OfOsd(osd.name), "start", "it is not running", blocked=f"its label on {disk.path} is erased; {cure}"
        )
    elif not osd.unit.sound:
        yield start_step(
            name,
            OfOsd(osd.name),
            osd.unit,
            host_call(remote_osds.start, 500)(fsid=snapshot.fsid, uuid=osd.uuid),
            waits=waits,
        )
    elif not osd.adopted and osd.uuid in untagged:
        tag = host_call(remote_osds.tag)(fsid=snapshot.fsid, uuid=osd.uuid)
        yield step(name, OfOsd(osd.name), "update", "tag its logical volumes for ceph-volume; it is not restarted", tag)


def _untagged(host: HostState) -> set[str]:
    """The UUIDs of the OSDs whose volumes would make ceph-volume fail."""
    return {it.osd for disk in host.disks if disk.group for it in disk.group.volumes if not it.tagged}


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    yield from reactivation.warnings(snapshot)
    reinstalled = unmarked(snapshot)
    for name, host in snapshot.eligible.items():
        specs = _standing(snapshot, name)
        chosen = _choices(snapshot, name, host) if not host.osds or not all(osd.made for osd in host.osds) else []
        if specs and not chosen and not host.osds and name not in reinstalled:
            passed = passed_over(specs, offered(snapshot.orders, name, host))
            reasons = "; ".join(f"{path}: {why}" for path, why in list(passed.items())[:8])
            yield f"{name} has no blank disk for an OSD ({reasons or 'it has no disks'})"
        yield from _named_and_left(snapshot, name, specs)
        taken = {choice.disk.identity for choice in chosen if choice.disk}
        for osd in host.osds:
            if not osd.made and osd.identity not in taken:
                yield f"{name} has an {osd.name} on {osd.identity}, which no spec can take now"
            elif osd.made and _is_stray(snapshot, osd) and (disk := host.disk_of(osd)):
                left = f"{osd.name} is no longer in the cluster, and {name}'s {disk.path} is left as it is"
                yield f"{left}; {_how_to_clear(osd.id)}"


def _named_and_left(snapshot: CephSnapshot, name: str, specs: list[Spec]) -> Iterator[str]:
    """The disks that specs name, and that get no OSD although no step says so."""
    host = snapshot.hosts[name]
    named = [(spec, path) for spec in specs if spec.data_devices for path in spec.data_devices.paths]
    disks = {disk.path: disk for disk in host.disks} if named else {}
    held = {order.identity for order in snapshot.orders.on(name, Reservation)}
    for spec, path in named:
        if not (disk := disks.get(host.links.get(path, ""))):
            continue
        copied = [osd.name for osd in host.osds if osd.uuid == disk.osd and _is_copy(disk, osd, host)]
        if disk.identity in held and not host.marked_on(disk.identity):
            yield f"{spec.name} names {name}'s {path}, and {HELD}"
        elif copied:
            yield f"{spec.name} names {name}'s {path}, which has a copy of {copied[0]}'s label, and is left as it is"


def _is_copy(disk: Disk, osd: HostOsd, host: HostState) -> bool:
    return osd.uuid in disk.osds and host.disk_of(osd) not in (None, disk) and disk.identity not in osd.shared_disks


def _is_stray(snapshot: CephSnapshot, osd: HostOsd) -> bool:
    return bool(snapshot.cluster and osd.uuid not in snapshot.cluster.osds and osd.uuid not in snapshot.orders[Removal])
