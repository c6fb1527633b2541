"""Which of a host's disks its specs take."""

from collections.abc import Iterator
from typing import NamedTuple

from moorage.ceph.model import Spec
from moorage.ceph.state import Disk, HostState


class Choice(NamedTuple):
    """A disk that a spec asks for. With a `fault`, it cannot have it."""

    path: str
    spec: Spec
    disk: Disk | None
    device_class: str = ""
    fault: str = ""
    named: str = ""
    """The path that the spec gave for it, if it gave one."""


def choose(specs: list[Spec], host: HostState) -> list[Choice]:
    """The disks that are to become OSDs, and those that were asked for by name and cannot."""
    chosen: dict[str, Choice] = {}
    for spec in specs:
        for choice in () if spec.unmanaged else _asked(spec, host):
            first = chosen.setdefault(choice.path, choice)
            if first.spec is not spec:
                claims = f"{first.spec.name} ({first.spec.at}) and {spec.name} ({spec.at})"
                chosen[choice.path] = first._replace(fault=f"both {claims} claim it; narrow one of them")
    return list(chosen.values())


def hindrance(disk: Disk, host: HostState) -> str:
    """Why a disk cannot become an OSD. What our own unfinished attempt left on it is no reason."""
    ours = next((osd for osd in host.osds if osd.identity == disk.identity), None)
    if ours and ours.made:
        return f"it belongs to {ours.name}"
    return "" if ours and ours.uuid == disk.osd else disk.unusable


def _asked(spec: Spec, host: HostState) -> Iterator[Choice]:
    assert spec.data_devices
    if spec.data_devices.paths:
        yield from _named(spec, host)
        return
    begun = {osd.identity for osd in host.osds}
    free = sorted((disk for disk in host.disks if not hindrance(disk, host)), key=lambda it: it.identity not in begun)
    if limit := spec.data_devices.limit:
        free = free[: max(limit - sum(osd.made and osd.spec == spec.name for osd in host.osds), 0)]
    yield from (Choice(disk.path, spec, disk, spec.device_class) for disk in free)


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
