"""Which of a host's disks its specs take."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from moorage.ceph.drives.allotment import allot
from moorage.ceph.drives.model import DATA
from moorage.ceph.drives.selection import Selection, double_claim, select
from moorage.ceph.model import Spec
from moorage.ceph.planning.shares import partitionable, resolved, shifted, with_volumes
from moorage.ceph.remote.shares import MIB
from moorage.ceph.state import Disk, HostState


class Slot(NamedTuple):
    """The room for an OSD's DB or WAL on a shared disk."""

    role: str
    disk: Disk
    size: int
    named: str = ""


class Choice(NamedTuple):
    """A disk that a spec asks for. With a `fault`, it cannot have it."""

    path: str
    spec: Spec
    disk: Disk | None
    device_class: str = ""
    fault: str = ""
    named: str = ""
    """The path that the spec gave for it, if it gave one."""
    slots: tuple[Slot, ...] = ()

    @property
    def disks(self) -> list[Disk]:
        """All that it would write to."""
        return [self.disk, *(slot.disk for slot in self.slots)] if self.disk else []


def choose(specs: list[Spec], host: HostState) -> list[Choice]:
    """The disks that are to become OSDs, and those that were asked for by name and cannot."""
    asked = [choice for spec in specs if not spec.unmanaged for choice in _served(spec, host)]
    claims: dict[str, dict[str, Spec]] = {}
    for choice in asked:
        for path in _paths(choice):
            claims.setdefault(path, {})[choice.spec.name] = choice.spec
    chosen: dict[str, Choice] = {}
    for choice in asked:
        if contested := next((path for path in _paths(choice) if len(claims[path]) > 1), None):
            first, second, *_ = claims[contested].values()
            what = "it" if contested == choice.path else contested
            choice = choice._replace(fault=f"{double_claim(first, second)} {what}; narrow one of them")
        chosen.setdefault(choice.path, choice)
    return list(chosen.values())


def _paths(choice: Choice) -> list[str]:
    return [choice.path, *(slot.disk.path for slot in choice.slots)]


def hindrance(disk: Disk, host: HostState) -> str:
    """Why a disk cannot become an OSD. What our own unfinished attempt left on it is no reason."""
    ours = next((osd for osd in host.osds if osd.identity == disk.identity), None)
    if ours and ours.made:
        return f"it belongs to {ours.name}"
    return "" if ours and ours.uuid == disk.osd else disk.unusable


def passed_over(specs: list[Spec], host: HostState) -> dict[str, str]:
    """Why the specs' filters leave each disk that they leave, by path."""
    passed = [_selected(spec, host).passed for spec in specs]
    left = (disk.path for disk in host.disks if all(disk.path in reasons for reasons in passed))
    return {path: "; ".join(dict.fromkeys(reasons[path] for reasons in passed)) for path in left}


def _served(spec: Spec, host: HostState) -> Iterator[Choice]:
    """The data disks, each with its slots on the shared ones."""
    # Two paths may lead to one disk.
    ordered = list({choice.path: choice for choice in _asked(spec, host)}.values())
    if not spec.layout.tiers or not ordered:
        yield from ordered
        return
    selection, disks = _selected(spec, host), {disk.path: disk for disk in host.disks}
    picked = {role: list(map(partitionable, selection.picked[role])) for role in spec.layout.tiers}
    picked[DATA] = [choice.disk for choice in ordered if choice.disk and not choice.fault]
    allotment, shift = allot(spec, Selection(picked, {}), MIB), shifted(spec, host)
    shares = {osd[DATA].path: osd for osd in allotment.osds}
    for choice in ordered:
        if choice.fault:
            yield choice
        elif cause := shift or allotment.unserved.get(choice.path):
            yield choice._replace(fault=f"{spec.at}: {cause}; correct the spec, or add a disk")
        else:
            slots = []
            for role, tier in spec.layout.tiers.items():
                path, size = shares[choice.path][role]
                named = next((it for it in tier.devices.paths if host.links.get(it) == path), "")
                slots.append(Slot(role, disks[path], size or 0, named))
            yield choice._replace(slots=tuple(slots))


def _asked(spec: Spec, host: HostState) -> Iterator[Choice]:
    assert spec.data_devices
    if spec.data_devices.paths:
        yield from _named(spec, host)
        return
    yield from (Choice(disk.path, spec, disk, spec.device_class) for disk in _selected(spec, host).picked[DATA])


def _selected(spec: Spec, host: HostState) -> Selection:
    # An OSD that was begun is finished before a limit lets another disk in.
    begun = {osd.identity for osd in host.osds}
    disks = sorted(host.disks, key=lambda disk: disk.identity not in begun)
    judged = (replace(disk, unusable=hindrance(disk, host)) for disk in disks)
    made = sum(osd.made and osd.spec == spec.name for osd in host.osds)
    return select(resolved(spec, host.links), [with_volumes(it, host) for it in judged], made)


def _named(spec: Spec, host: HostState) -> Iterator[Choice]:
    assert spec.data_devices
    disks, at = {disk.path: disk for disk in host.disks}, spec.data_devices.at
    made = [osd for osd in host.osds if osd.made]
    for path, device_class in spec.data_devices.paths.items():
        disk = disks.get(host.links.get(path, ""))
        if not disk:
            cause = "is not a whole disk" if path in host.links else "does not exist"
            yield Choice(path, spec, None, fault=f"{at}: {path} {cause}; correct the path, or take it out")
        elif not any(disk.osd == osd.uuid or disk.identity == osd.identity for osd in made):
            cause = hindrance(disk, host) or _renamed(spec, host)
            fault = cause and f"{at}: {path} is not taken, since {cause}; check that it is the disk you mean"
            yield Choice(disk.path, spec, disk, device_class or spec.device_class, fault, path)


def _renamed(spec: Spec, host: HostState) -> str:
    """When letters shift at a boot, a path that has had its OSD comes to name a disk that nobody chose."""
    assert spec.data_devices
    named = {host.links.get(path) for path in spec.data_devices.paths}
    for osd in host.osds:
        if osd.made and osd.named in spec.data_devices.paths and (disk := host.disk_of(osd)) and disk.path not in named:
            return f"{osd.name}, made on {osd.named}, is now on {disk.path}, so the names have shifted"
    return ""
