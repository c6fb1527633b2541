"""The OSDs that a selection gives: each one's share of its data disk, and its slot on each shared disk."""

from typing import NamedTuple

from msgspec.structs import replace

from moorage.ceph.drives.disk import Disk
from moorage.ceph.drives.division import (
    GRAINS,
    data_size,
    is_indivisible,
    room_of,
    why_unusable_for_data,
    why_unusable_for_tier,
)
from moorage.ceph.drives.model import DATA, Tier
from moorage.ceph.drives.selection import Selection
from moorage.ceph.drives.sizes import shown
from moorage.ceph.model import Spec


class Share(NamedTuple):
    """Part of a disk, in bytes; or a directory, which has no size."""

    path: str
    size: int | None


class Allotment(NamedTuple):
    osds: list[dict[str, Share]]
    """Each OSD's shares, by role."""
    unserved: dict[str, str]
    """Why a data disk that was picked gets no OSD, by path."""
    idle: dict[str, str]
    """Why a shared disk that was picked gets no volume, by path."""


def allot(spec: Spec, selection: Selection, method: str) -> Allotment:
    """Give each OSD its shares. None is made without the DB or WAL that its spec asks for, as that is hard to undo."""
    layout = spec.layout
    unserved: dict[str, str] = {}
    groups: list[list[Share]] = []
    for disk in selection.picked.get(DATA, ()):
        if reason := why_unusable_for_data(layout, disk):
            unserved[disk.path] = reason
        else:
            groups.append([Share(disk.path, data_size(layout, disk, method))] * layout.osds_per_device)
    groups += [[Share(path, None)] for path in layout.directories]
    unusable = {
        disk.path: reason
        for role, tier in layout.tiers.items()
        for disk in selection.picked[role]
        if (reason := why_unusable_for_tier(tier, disk, method))
    }
    fit = {role: [disk for disk in selection.picked[role] if disk.path not in unusable] for role in layout.tiers}
    wanted = sum(map(len, groups))
    slots = {role: _all_slots(tier, fit[role], wanted, method) for role, tier in layout.tiers.items()}
    osds = list[dict[str, Share]]()
    for group in groups:
        if short := next((role for role, free in slots.items() if len(free) < len(osds) + len(group)), None):
            tier = layout.tiers[short]
            unserved[group[0].path] = _shortage(short, tier, fit[short]) + _left_out(tier, selection.passed, unusable)
            continue
        for share in group:
            osds.append({DATA: share} | {role: free[len(osds)] for role, free in slots.items()})
    used = {share.path for osd in osds for share in osd.values()}
    idle = {
        disk.path: disk.unusable or f"it matches {role}_devices, and no new OSD gets a volume on it"
        for role in slots
        for disk in fit[role]
        if disk.path not in used
    }
    return Allotment(osds, unserved, idle | unusable)


def _all_slots(tier: Tier, disks: list[Disk], wanted: int, method: str) -> list[Share]:
    """The free slots of a tier. The devices that cannot be divided come first, each as one slot."""
    indivisible = [disk for disk in disks if is_indivisible(disk, method)]
    whole = [Share(disk.path, disk.size) for disk in indivisible if not any(it.osd for it in disk.volumes)]
    divisible = [replace(disk, size=room_of(disk, method)) for disk in disks if not is_indivisible(disk, method)]
    return whole + _slots(tier, divisible, max(wanted - len(whole), 0), GRAINS[method])


def _slots(tier: Tier, disks: list[Disk], wanted: int, grain: int) -> list[Share]:
    """Free slots in the order in which to fill them, which spreads the OSDs evenly."""
    held = {disk.path: [volume.size for volume in disk.volumes if volume.osd] for disk in disks}
    roomy = [disk for disk in disks if _has_room(disk, held[disk.path], tier)]
    if not roomy or not wanted:
        return []
    # Volumes that exist count, so that a replacement's is as large as the one that it replaces.
    even = max(-(-(wanted + sum(len(held[disk.path]) for disk in some)) // len(some)) for some in (disks, roomy))
    free = []
    for disk in roomy:
        taken = len(held[disk.path])
        size = (_asked_size(disk, held[disk.path], tier) or disk.size // even) // grain * grain
        if size:
            fitting = disk.size // size - taken if disk.gaps is None else sum(gap // size for gap in disk.gaps)
            count = min(fitting, wanted, tier.slots - taken if tier.slots else wanted)
            free += [(taken + slot, Share(disk.path, size)) for slot in range(count)]
    return [share for _, share in sorted(free)]


def _asked_size(disk: Disk, held: list[int], tier: Tier) -> int:
    """What the spec says, or else the size of the volumes that are there. Zero if neither is known."""
    return tier.size or (disk.size // tier.slots if tier.slots else min(held, default=0))


def _has_room(disk: Disk, held: list[int], tier: Tier) -> bool:
    like_the_others = 0 if tier.size or tier.slots else min(held, default=0)
    return disk.gaps is None or any(gap >= like_the_others for gap in disk.gaps)


def _shortage(role: str, tier: Tier, disks: list[Disk]) -> str:
    key = f"{role}_devices"
    if not disks:
        return f"{key} matches no usable disk, and no OSD is made without its {role} volume"
    terms = []
    if tier.slots:
        terms.append(f"{role}_slots: {tier.slots}")
    if tier.size:
        terms.append(f"volumes of {shown(tier.size)}")
    return f"{key} has no room left for its {role} volume" + (f", with {' and '.join(terms)}" if terms else "")


def _left_out(tier: Tier, passed: dict[str, str], unusable: dict[str, str]) -> str:
    """Why the disks that a tier names do not serve."""
    reasons = {path: passed.get(path) or unusable.get(path) for path in tier.devices.paths}
    named = [f"{path}: {reason}" for path, reason in reasons.items() if reason]
    return f" ({'; '.join(named)})" if named else ""
