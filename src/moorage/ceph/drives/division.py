"""What each method can make of a device: how much of it is left to divide, and whether it can be divided at all."""

from moorage.ceph.drives.disk import Disk
from moorage.ceph.drives.model import Layout, Tier
from moorage.ceph.remote.blocks import PARTITION, SMALLEST, VOLUME
from moorage.ceph.remote.lvm import EXTENT
from moorage.ceph.remote.shares import gaps
from moorage.ceph.remote.wiping import MIB

LVM = "lvm"
RAW = "raw"
DIRECTORY = "directory"
GRAINS = {LVM: EXTENT, RAW: MIB}
NOUNS = {PARTITION: "a partition", VOLUME: "a logical volume"}
"""The kinds of device that only a path can choose."""


def is_indivisible(disk: Disk, method: str) -> bool:
    """One OSD gets the whole of such a device."""
    return disk.kind == VOLUME or (disk.kind == PARTITION and method == RAW)


def room_of(disk: Disk, method: str) -> int:
    """A disk's size, less what a partition table or LVM's records take."""
    if is_indivisible(disk, method):
        return disk.size
    if method == RAW:
        return sum(length for _, length in gaps(disk.size, ()))
    return disk.group.size if disk.group else max(disk.size - EXTENT, 0) // EXTENT * EXTENT


def data_size(layout: Layout, disk: Disk, method: str) -> int:
    """The size of each OSD on a data disk."""
    if method == RAW or disk.kind == VOLUME:
        return disk.size
    return int(room_of(disk, method) * (layout.fraction / layout.osds_per_device)) // EXTENT * EXTENT


def why_unusable_for_data(layout: Layout, disk: Disk) -> str:
    if disk.kind in NOUNS and disk.size < SMALLEST:
        return "it is smaller than 5 GB"
    if disk.kind == VOLUME and (layout.osds_per_device > 1 or layout.fraction < 1):
        key = "osds_per_device" if layout.osds_per_device > 1 else "data_allocate_fraction"
        return f"it is a logical volume, which '{key}' cannot divide"
    return ""


def why_unusable_for_tier(tier: Tier, disk: Disk, method: str) -> str:
    if is_indivisible(disk, method) and (tier.slots > 1 or tier.size not in (0, disk.size)):
        asked = "slots" if tier.slots > 1 else "a size"
        return f"it is {NOUNS[disk.kind]}, which one OSD gets whole, and the spec asks for {asked}"
    return ""
