"""The block devices that the kernel shows, and the identity of each. Nothing here opens one."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from typing import NamedTuple

from moorage.hosts.remote.files import read_file

DISK = "disk"
MULTIPATH = "mpath"
PARTITION = "part"
VOLUME = "lvm"
"""The kinds of device, as ceph-volume calls them."""
NOT_DISKS = ("ram", "zram", "dm-", "md", "sr", "fd", "rbd", "nbd", "drbd", "zd", "bcache")
SMALLEST = 5 * 10**9
SMALLEST_PART = 10**8
"""A partition or a logical volume may be meant for a WAL."""
WWN = "wwn:"
SLOT = "slot:"
LOGICAL = "lv:"
"""The prefixes of identities. A slot is where a disk is attached, for one that has no WWN or serial number."""

SYSFS = "/sys/block"
_BOOT = "/proc/sys/kernel/random/boot_id"
_PCI_ADDRESS = re.compile(r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
# The kernel numbers these in the order in which it finds them.
_COUNTED = re.compile(r"(virtio|host|target|port-|end_device-|session)[0-9:]+")
_SCSI_ADDRESS = re.compile(r"[0-9]+:([0-9]+:[0-9]+:[0-9]+)")


class Block(NamedTuple):
    kind: str
    path: str
    identity: str
    folder: str
    """Its folder in sysfs. A logical volume that is not active has none."""
    drives: tuple[str, ...] = ()
    """The folders of the hardware beneath it: one, or one for each path."""
    parent: Block | None = None
    number: int = 0
    """Its number, if it is a partition."""

    @property
    def size(self) -> int:
        return int(attribute(self.folder, "size") or 0) * 512

    @property
    def nodes(self) -> list[str]:
        """What /dev calls it, and each of its paths."""
        folders = [self.folder, *(self.drives if self.kind == MULTIPATH else ())]
        return [f"/dev/{os.path.basename(folder)}" for folder in folders if folder]


def _raw(folder: str, name: str) -> bytes:
    try:
        return (read_file(f"{folder}/{name}") or b"") if folder else b""
    except OSError:
        return b""


def attribute(folder: str, name: str, skip: int = 0) -> str:
    return " ".join(_raw(folder, name)[skip:].replace(b"\0", b" ").decode(errors="replace").split())


def _related(folder: str, relation: str) -> list[str]:
    return [f"{SYSFS}/{os.path.basename(it)}" for it in sorted(glob.glob(f"{folder}/{relation}/*"))] if folder else []


def by_name(path: str) -> tuple[int, str]:
    """A sort key that puts shorter names first, so that sdz comes before sdaa."""
    return len(path), path


def whole_disks() -> list[Block]:
    """The host's whole disks. A multipath device counts as one disk, and its paths are left out."""
    folders = [it for it in glob.glob(f"{SYSFS}/*") if attribute(it, "size") not in ("", "0")]
    maps = [_map(it) for it in folders if attribute(it, "dm/uuid").startswith("mpath-")]
    paths = {drive for it in maps for drive in it.drives}
    disks = [_disk(it) for it in folders if it not in paths and _is_disk(it)]
    return sorted([*disks, *maps], key=lambda block: by_name(block.path))


def _is_disk(folder: str) -> bool:
    return not os.path.basename(folder).startswith(NOT_DISKS) and attribute(folder, "hidden") != "1"


def _disk(folder: str) -> Block:
    return Block(DISK, f"/dev/{os.path.basename(folder)}", _own_identity(folder) or _slot(folder), folder, (folder,))


def _map(folder: str) -> Block:
    """A multipath device. It has the identity of its paths, so a disk stays the same when it gains a second path."""
    drives = _related(folder, "slaves")
    identities = set(map(_own_identity, drives)) - {""}
    identity = identities.pop() if len(identities) == 1 else attribute(folder, "dm/uuid").replace("-", ":", 1)
    return Block(MULTIPATH, _mapped_path(folder), identity, folder, tuple(drives))


def _mapped_path(folder: str) -> str:
    return f"/dev/mapper/{attribute(folder, 'dm/name')}"


def _own_identity(folder: str) -> str:
    candidates = (
        (WWN, attribute(folder, "wwid") or attribute(folder, "device/wwid")),
        ("serial:", attribute(folder, "serial") or attribute(folder, "device/serial")),
        ("serial:", attribute(folder, "device/vpd_pg80", skip=4)),
        ("loop:", attribute(folder, "loop/backing_file")),
    )
    return next((kind + value for kind, value in candidates if value), "")


def _place(folder: str) -> list[str]:
    """The way from the system's bus to a drive."""
    if not os.path.exists(f"{folder}/device"):
        return []
    return os.path.realpath(f"{folder}/device").partition("/devices/")[2].split("/")


def _slot(folder: str) -> str:
    steps = _place(folder)
    controller = max((index for index, step in enumerate(steps) if _PCI_ADDRESS.fullmatch(step)), default=0)
    lasting = [_SCSI_ADDRESS.sub(r"\1", step) for step in steps[controller:] if not _COUNTED.fullmatch(step)]
    return SLOT + "/".join(lasting) if any(lasting) else ""


def attachment(block: Block) -> str:
    """What tells a disk from the next one in its slot. It lasts until the disk is detached, or the host boots."""
    if not block.identity.startswith(SLOT):
        return ""
    drive = block.drives[0]
    # Kernels before 5.15 do not count disks, but they make the folder anew for each.
    facts = (read_file(_BOOT), attribute(drive, "diskseq") or os.stat(drive).st_ino)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]


def partitions(disk: Block) -> list[Block]:
    """The partitions that the kernel knows. On a multipath device they are maps of their own."""
    found = []
    for folder in map(os.path.dirname, glob.glob(f"{disk.folder}/*/partition")):
        found.append((int(attribute(folder, "partition")), f"/dev/{os.path.basename(folder)}", folder))
    for folder in _related(disk.folder, "holders"):
        if named := re.match(r"part([0-9]+)-", attribute(folder, "dm/uuid")):
            found.append((int(named[1]), _mapped_path(folder), folder))
    return [
        Block(PARTITION, path, disk.identity and f"{disk.identity},part={number}", folder, disk.drives, disk, number)
        for number, path, folder in sorted(found)
    ]


def logical_volume(name: str, uuid: str, minor: int) -> Block:
    """The block device of a logical volume. `minor` is negative unless it is active."""
    return Block(VOLUME, f"/dev/{name}", LOGICAL + uuid, f"{SYSFS}/dm-{minor}" if minor >= 0 else "")


def has_logical_volumes() -> bool:
    return any(attribute(folder, "dm/uuid").startswith("LVM-") for folder in glob.glob(f"{SYSFS}/dm-*"))


def properties(block: Block) -> dict[str, object]:
    """What filters ask about, from the files that ceph-volume reads. A map's are those of its paths."""
    drive = block.drives[0] if block.drives else block.folder
    return {
        "rotational": attribute(drive, "queue/rotational") == "1",
        # Spaces inside a model stay as they are, since a filter may hold them too.
        "model": _raw(drive, "device/model").decode(errors="replace").strip(),
        "vendor": _raw(drive, "device/vendor").decode(errors="replace").strip(),
        "actuators": len(_related(drive, "queue/independent_access_ranges")) or None,
    }


def unreachable(block: Block) -> str:
    """Why a device must not be read. A multipath device without a working path may block a read for ever."""
    if block.kind == VOLUME:
        return "" if block.folder else "it is not active; run `lvchange --activate y` on it"
    states = [attribute(drive, "device/state") for drive in block.drives]
    if any(state not in ("offline", "transport-offline", "blocked", "dead") for state in states):
        return ""
    return f"the kernel has it as {states[0]}" if block.kind == DISK else "none of its paths works"


def why_ineligible(block: Block, others: list[Block]) -> str:
    """Why a device cannot be taken, whatever it holds."""
    if partitions(block):
        return "it has partitions"
    if holders := [attribute(it, "dm/name") or os.path.basename(it) for it in _related(block.folder, "holders")]:
        return f"it is held by {', '.join(holders)}"
    if attribute(block.folder, "ro") == "1":
        return "it is read-only"
    # Hot-swap bays call their disks removable too, so only the bus tells a stick from them.
    if any(re.fullmatch(r"usb[0-9]+", step) for drive in block.drives for step in _place(drive)):
        return "it is attached by USB"
    if block.kind in (DISK, MULTIPATH) and block.size < SMALLEST:
        return "it is smaller than 5 GB"
    if block.size < SMALLEST_PART:
        return "it is smaller than 100 MB"
    if not block.identity:
        return "it has no WWN, serial number or slot to know it by"
    if twins := [it.path for it in others if it.identity == block.identity and it.path != block.path]:
        return same_identity(twins)
    return ""


def same_identity(twins: list[str]) -> str:
    return f"it has the same identity as {', '.join(twins)}; if they are paths to one disk, set up multipath"
