"""Which of a host's disks its specs take."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.drives.allotment import allot
from moorage.ceph.drives.disk import Disk
from moorage.ceph.drives.division import LVM, why_unusable_for_data
from moorage.ceph.drives.model import DATA
from moorage.ceph.drives.selection import Selection, double_claim, resolved, select
from moorage.ceph.model import Spec
from moorage.ceph.planning.shared_disks import method_of, shifted, with_volumes
from moorage.ceph.releases import lacks_filestore
from moorage.ceph.state import HostState


class Slot(NamedTuple):
    """The room for an OSD's DB, WAL or journal on a shared disk."""

    role: str
    disk: Disk
    size: int
    named: str = ""


class Choice(NamedTuple):
    """A disk or a directory that a spec asks for. With a `fault`, it cannot have it."""

    path: str
    spec: Spec
    disk: Disk | None
    device_class: str = ""
    fault: str = ""
    named: str = ""
    """The path that the spec gave for it, if it gave one."""
    slots: tuple[tuple[Slot, ...], ...] = ()
    """The slots of each of its OSDs."""

    @property
    def disks(self) -> list[Disk]:
        """Every disk that it would write to."""
        return [self.disk, *(slot.disk for slots in self.slots for slot in slots)] if self.disk else []


def choose(specs: list[Spec], host: HostState) -> list[Choice]:
    """The disks that are to become OSDs, and those that were asked for by name and cannot."""
    asked = [choice for spec in specs for choice in _served(spec, host)]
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
    return [choice.path, *(disk.path for disk in choice.disks[1:])]


def why_unusable(disk: Disk, host: HostState) -> str:
    """Why a disk cannot become an OSD. What our own unfinished attempt left on it is no reason."""
    if not (ours := host.marked_on(disk.identity)):
        return disk.unusable
    if all(osd.made for osd in ours):
        return f"it belongs to {listing(osd.name for osd in ours)}"
    held = [volume.osd for volume in disk.group.volumes] if disk.group else disk.osds
    return "" if held and set(held) <= {osd.uuid for osd in ours} else disk.unusable


def passed_over(specs: list[Spec], host: HostState) -> dict[str, str]:
    """Why the specs' filters leave each disk that they leave, by path."""
    passed = [_selected(spec, host).passed for spec in specs]
    left = (disk.path for disk in host.disks if all(disk.path in reasons for reasons in passed))
    return {path: "; ".join(dict.fromkeys(reasons[path] for reasons in passed)) for path in left}


def _served(spec: Spec, host: HostState) -> Iterator[Choice]:
    """The data disks, each with its slots on the shared ones."""
    # Two paths may lead to one disk.
    ordered = list({choice.path: choice for choice in _asked(spec, host)}.values())
    slots, unserved = _slots(spec, host, ordered) if spec.layout.tiers and ordered else ({}, {})
    unable = _why_unsupported(spec, host) if ordered else ""
    for choice in ordered:
        if choice.fault:
            yield choice
        elif cause := unable or unserved.get(choice.path):
            yield choice._replace(fault=f"{spec.at}: {cause}")
        else:
            yield choice._replace(slots=slots.get(choice.path) or ((),) * spec.layout.osds_per_device)


def _slots(
    spec: Spec, host: HostState, ordered: list[Choice]
) -> tuple[dict[str, tuple[tuple[Slot, ...], ...]], dict[str, str]]:
    """By the data disk's path: its OSDs' slots, or why it has none."""
    method = method_of(spec, host)
    selection = _selected(spec, host)
    disks = {disk.path: disk for disk in host.disks}
    data = [choice.disk for choice in ordered if choice.disk and not choice.fault]
    allotment = allot(resolved(spec, host.links), Selection(selection.picked | {DATA: data}, selection.passed), method)
    named = {host.links.get(path): path for tier in spec.layout.tiers.values() for path in tier.devices.paths}
    slots: dict[str, tuple[tuple[Slot, ...], ...]] = {}
    for osd in allotment.osds:
        shares = ((role, *osd[role]) for role in spec.layout.tiers)
        own = tuple(Slot(role, disks[path], size or 0, named.get(path, "")) for role, path, size in shares)
        slots[osd[DATA].path] = (*slots.get(osd[DATA].path, ()), own)
    causes = allotment.unserved
    if shift := shifted(spec, host):
        causes = dict.fromkeys(disks, shift)
    return slots, {path: f"{cause}; correct the spec, or add a disk" for path, cause in causes.items()}


def _why_unsupported(spec: Spec, host: HostState) -> str:
    """Why this host cannot create OSDs with this spec's layout."""
    layout = spec.layout
    if layout.objectstore == "filestore" and lacks_filestore(host.version):
        return f"Ceph {host.version} no longer has FileStore; use BlueStore"
    if not host.mapper and (needs := "method: lvm" if layout.method == LVM else layout.needs_lvm):
        return f"'{needs}' needs device-mapper, which does not work on this host; load dm_mod, or take it out"
    return ""


def _asked(spec: Spec, host: HostState) -> Iterator[Choice]:
    if spec.layout.directories:
        yield from _named(spec, host, dict.fromkeys(spec.layout.directories, ""))
    if spec.data_devices and spec.data_devices.paths:
        yield from _named(spec, host, spec.data_devices.paths)
    elif spec.data_devices:
        yield from (Choice(disk.path, spec, disk, spec.device_class) for disk in _selected(spec, host).picked[DATA])


def _selected(spec: Spec, host: HostState) -> Selection:
    # An OSD that was begun is finished before a limit lets another disk in.
    disks = sorted(
        (it for it in host.disks if it.path.startswith("/dev/")), key=lambda it: not host.marked_on(it.identity)
    )
    judged = [replace(it, unusable=why_unusable(it, host)) if host.marked_on(it.identity) else it for it in disks]
    made = len({osd.identity for osd in host.osds if osd.made and osd.spec == spec.name})
    if spec.layout.tiers:
        judged = [with_volumes(disk, host, method_of(spec, host)) for disk in judged]
    return select(resolved(spec, host.links), judged, made)


def _named(spec: Spec, host: HostState, paths: dict[str, str]) -> Iterator[Choice]:
    disks = {disk.path: disk for disk in host.disks}
    at = spec.data_devices.at if spec.data_devices else spec.at
    for path, device_class in paths.items():
        disk = disks.get(host.links.get(path, ""))
        if not disk:
            cause = "is not a disk, a partition or a logical volume" if path in host.links else "does not exist"
            cure = "correct the path, or take it out; hosts whose disks differ need a spec each, or a filter"
            yield Choice(path, spec, None, fault=f"{at}: {path} {cause}; {cure}")
            continue
        ours = [osd for osd in host.osds if osd.uuid in disk.osds or osd.identity == disk.identity]
        if not ours or not all(osd.made for osd in ours):
            cause = why_unusable(disk, host) or why_unusable_for_data(spec.layout, disk) or _renamed(paths, host)
            fault = cause and f"{at}: {path} is not taken, since {cause}; check that it is the disk you mean"
            yield Choice(disk.path, spec, disk, device_class or spec.device_class, fault, path)


def _renamed(paths: dict[str, str], host: HostState) -> str:
    """A message if device names have shifted, as at a reboot, so that a spec's path may name a disk that
    nobody chose.
    """
    named = {host.links.get(path) for path in paths}
    for osd in host.osds:
        if osd.made and osd.named in paths and (disk := host.disk_of(osd)) and disk.path not in named:
            return f"{osd.name}, made on {osd.named}, is now on {disk.path}, so the names have shifted"
    return ""
