"""Which of a host's disks one spec picks for each role, and why it passes over each of the others."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from moorage.ceph.drives.disk import Disk
from moorage.ceph.drives.division import NOUNS
from moorage.ceph.drives.matching import mismatch
from moorage.ceph.drives.model import DATA, DeviceFilter
from moorage.ceph.model import Spec


class Selection(NamedTuple):
    picked: dict[str, list[Disk]]
    """The chosen disks by role, sorted by path. Data disks are blank; the others may serve OSDs already."""
    passed: dict[str, str]
    """The reason for every other disk, and for each path in the spec that is no disk, by path."""


def filters_of(spec: Spec) -> dict[str, DeviceFilter]:
    """A spec's filters by role, in the order in which the roles choose."""
    data = {DATA: spec.data_devices} if spec.data_devices else {}
    return data | {role: tier.devices for role, tier in spec.layout.tiers.items()}


def resolved(spec: Spec, links: Mapping[str, str]) -> Spec:
    """The spec with the disks that its paths lead to."""
    if not links:
        return spec

    def followed(wanted: DeviceFilter) -> DeviceFilter:
        return replace(wanted, paths={links.get(path, path): it for path, it in wanted.paths.items()})

    tiers = {role: replace(tier, devices=followed(tier.devices)) for role, tier in spec.layout.tiers.items()}
    data = spec.data_devices and followed(spec.data_devices)
    return replace(spec, data_devices=data, layout=replace(spec.layout, tiers=tiers))


def select(spec: Spec, disks: Sequence[Disk], made: int = 0) -> Selection:
    """Pick a spec's disks, visiting `disks` in order. `made` is how many OSDs it has on the host, for its limit."""
    filters = filters_of(spec)
    # A disk that is named for one role is kept from the filters of the others.
    named = {path for wanted in filters.values() for path in wanted.paths}
    left = [disk for disk in disks if disk.path not in named]
    picked: dict[str, list[Disk]] = {}
    passed: dict[str, str] = {}
    misses: dict[str, list[str]] = {}
    for role, wanted in filters.items():
        if wanted.paths:
            found = _named(spec, role, wanted, _unclaimed(disks, picked), passed)
        else:
            found = _matching(spec, role, wanted, left, made if role == DATA else 0, misses)
            taken = {disk.path for disk in found}
            left = [disk for disk in left if disk.path not in taken]
        picked[role] = sorted(found, key=lambda disk: disk.path)
    for disk in left:
        passed[disk.path] = disk.unusable or "; ".join(misses.get(disk.path, ())) or "it is not among the 'paths'"
    return Selection(picked, passed)


def _unclaimed(disks: Sequence[Disk], picked: dict[str, list[Disk]]) -> dict[str, Disk]:
    """The disks by path, with those that an earlier role has chosen made unusable. Two paths may lead to one disk."""
    found = {disk.path: disk for disk in disks}
    for role, some in picked.items():
        found |= {it.path: replace(it, unusable=f"{role}_devices has chosen it", volumes=()) for it in some}
    return found


def _open_to(spec: Spec, role: str, disk: Disk) -> bool:
    """Whether a role may use a disk. One in use can take more DB or WAL volumes, if it holds only this spec's."""
    if not disk.unusable:
        return True
    # Only a request, such as a replacement, selects with an unmanaged spec.
    own = (it.role == role and (spec.unmanaged or it.spec in ("", spec.id)) for it in disk.volumes)
    return role != DATA and bool(disk.volumes) and all(own)


def _named(
    spec: Spec, role: str, wanted: DeviceFilter, disks: Mapping[str, Disk], passed: dict[str, str]
) -> list[Disk]:
    found = []
    for path in wanted.paths:
        if path not in disks:
            passed[path] = f"it is named in {role}_devices, and is not in the inventory"
        elif _open_to(spec, role, disks[path]):
            found.append(disks[path])
        else:
            passed[path] = disks[path].unusable
    return found


def _matching(
    spec: Spec, role: str, wanted: DeviceFilter, disks: list[Disk], made: int, misses: dict[str, list[str]]
) -> list[Disk]:
    found = []
    for disk in disks:
        if not _open_to(spec, role, disk):
            continue
        if disk.kind in NOUNS:
            misses[disk.path] = [f"it is {NOUNS[disk.kind]}, which only 'paths' can choose"]
        elif miss := mismatch(wanted, disk):
            misses.setdefault(disk.path, []).append(f"{role}_devices: {miss}")
        else:
            found.append(disk)
    if not wanted.limit:
        return found
    # Disks that serve already come first, or a new one would push the spec past its limit.
    found.sort(key=lambda disk: not disk.volumes)
    room = max(wanted.limit - made, 0)
    for disk in found[room:]:
        misses.setdefault(disk.path, []).append(f"{role}_devices: the limit of {wanted.limit} is reached")
    return found[:room]


def double_claim(first: Spec, second: Spec) -> str:
    return f"both {first.name} ({first.at}) and {second.name} ({second.at}) claim"
