"""A host's disks, partitions and logical volumes: whether each is blank, and why not. This needs nothing of Ceph's."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from functools import cached_property
from typing import Any

from moorage.ceph.remote.activate import label_of, role_of
from moorage.ceph.remote.blocks import (
    LOGICAL,
    PARTITION,
    SMALLEST,
    VOLUME,
    WWN,
    Block,
    attachment,
    attribute,
    has_logical_volumes,
    logical_volume,
    partitions,
    properties,
    same_identity,
    unreachable,
    whole_disks,
    why_ineligible,
)
from moorage.ceph.remote.contents import digest, not_blank, owner, probe, table
from moorage.ceph.remote.lvm import DATA_ROLES, groups, is_member, volumes
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.system import Failure

DIRECTORY = "directory:"
"""The prefix of the identity of a directory, which stands in for a disk."""
SHARE_NAME = "moorage-"
"""The prefix of the names of the partitions that we create."""


class Devices:
    """A snapshot of the host's devices. LVM is asked once, and only if a device belongs to it."""

    def __init__(self) -> None:
        self.disks = whole_disks()
        self.partitions = [part for disk in self.disks for part in partitions(disk)]

    @cached_property
    def volumes(self) -> dict[Block, dict[str, Any]]:
        return {logical_volume(it["name"], it["uuid"], it["minor"]): it for it in self._listed_volumes}

    @cached_property
    def _listed_volumes(self) -> list[dict[str, Any]]:
        return volumes()

    @cached_property
    def _groups(self) -> dict[str, dict[str, Any]]:
        return groups(self._listed_volumes)

    @cached_property
    def _mounted(self) -> set[str]:
        """The paths of the devices that are mounted, or have a partition that is."""
        places = _mount_places()
        mounted = [it for it in (*self.disks, *self.partitions) if attribute(it.folder, "dev") in places]
        return {*(it.path for it in mounted), *(it.parent.path for it in mounted if it.parent)}

    def known_as(self, identity: str) -> list[Block]:
        among = self.volumes if identity.startswith(LOGICAL) else [*self.disks, *self.partitions]
        return [block for block in among if identity and block.identity == identity]

    def described(self, block: Block) -> dict[str, Any]:
        disk = {
            **properties(block),
            "kind": block.kind,
            "path": block.path,
            "aliases": [node for node in block.nodes if node != block.path],
            "identity": block.identity,
            "attachment": attachment(block),
            "size": self.volumes[block]["size"] if block.kind == VOLUME else block.size,
            "mounted": block.path in self._mounted,
            "osd": "",
            "role": "block",
            "partitions": [],
            "group": None,
        }
        try:
            return {**disk, **self._use(block)}
        except OSError as error:
            busy = error.errno == errno.EBUSY
            return dict(disk, unusable=_user_of(block) if busy else f"it cannot be read: {error.strerror}")
        except Failure as failure:
            return dict(disk, unusable=f"it cannot be probed: {failure}")

    def _use(self, block: Block) -> dict[str, Any]:
        """Why a device is `unusable`, and what was learned of its content."""
        volume = self.volumes[block] if block.kind == VOLUME else {}
        if volume.get("osd"):
            return _holding(volume["osd"], volume["role"])
        if volume and not volume["plain"]:
            return {"identity": "", "unusable": "it is a pool or a snapshot"}
        if reason := unreachable(block) or _wrong_node(block):
            return {"unusable": reason}
        path = block.path
        peers = [*self.disks, *self.partitions]
        # An OSD's disk is never opened exclusively: that could stop the OSD from starting.
        if uuid := label_of(path):
            return _holding(uuid, role_of(path))
        if uuid := owner(path, block.size):
            return {"osd": uuid, "erased": True, "unusable": f"it holds the OSD {uuid}, whose first label is erased"}
        if block.kind != VOLUME and is_member(path) and (group := self._groups.get(os.path.realpath(path))):
            return {"group": group, "unusable": _grouped(group) or why_ineligible(block, peers)}
        if block.kind == PARTITION and (doubt := _doubt(block)):
            return {"identity": "", "unusable": doubt}
        unusable = why_ineligible(block, peers) or not_blank(path, block.size)
        # A virtual machine does not claim its disk, so only LVM shows that one runs on it.
        if volume.get("open") and not unusable:
            return {"unusable": "it is open in another program"}
        divided = bool(unusable) and block.kind not in (PARTITION, VOLUME)
        return {"unusable": unusable, "partitions": table(path) if divided else []}


def _holding(uuid: str, role: str) -> dict[str, Any]:
    what = "the OSD" if role in DATA_ROLES else f"the {role} of the OSD"
    return {"osd": uuid, "role": role, "unusable": f"it holds {what} {uuid}"}


def _wrong_node(block: Block) -> str:
    node = os.stat(block.path)
    number = f"{os.major(node.st_rdev)}:{os.minor(node.st_rdev)}"
    right = stat.S_ISBLK(node.st_mode) and number == attribute(block.folder, "dev")
    return "" if right else "its node in /dev is not this disk"


def _grouped(group: dict[str, Any]) -> str:
    """Why a volume group makes its disk unusable. An empty one of ours, left by an interrupted run, does not."""
    osds = sorted({volume["osd"] for volume in group["volumes"]})
    if osds and all(osds):
        return f"it holds volumes of the OSD {', '.join(osds)}"
    return "" if group["ours"] and not osds else f"it holds the volume group {group['name']}"


def _doubt(part: Block) -> str:
    """Why writing to a partition could harm what its disk holds. Such a partition gets no identity, and so no zap."""
    assert part.parent
    disk = part.parent.path
    # The kernel can take BlueStore's data for a partition table.
    if label_of(disk):
        return f"it is part of {disk}, which has a BlueStore label"
    if whole := probe(disk)[1].get("TYPE"):
        return f"it is part of {disk}, which holds {whole}"
    entry = next((it for it in table(disk) if it["number"] == part.number), None)
    # The kernel shows only the first sector or two of one.
    if entry and part.size <= 4096 < entry["size"]:
        return "it is an extended partition, which holds others"
    start = attribute(part.folder, "start")
    if not entry or entry["size"] != part.size or start not in ("", str(entry["start"] // 512)):
        return f"the table of {disk} does not list it as the kernel does; run `partx --update {disk}`"
    return "Moorage created it for an OSD's DB or WAL" if entry["name"].startswith(SHARE_NAME) else ""


def _mount_places() -> dict[str, str]:
    """By a device's number, the first place where it is mounted."""
    lines = (read_file("/proc/self/mountinfo") or b"").decode(errors="replace").splitlines()
    return {words[2]: words[4] for words in map(str.split, reversed(lines))}


def _user_of(block: Block) -> str:
    place = _mount_places().get(attribute(block.folder, "dev"))
    return f"it is mounted on {place}" if place else "it is mounted or in use"


def directory(path: str) -> dict[str, Any]:
    found = {"path": path, "identity": DIRECTORY + path, "size": 0, "osd": "", "role": "block", "group": None}
    if not os.path.isdir(path):
        return dict(found, unusable="there is no such directory")
    free = shutil.disk_usage(path).free
    uuid = (read_file(f"{path}/fsid") or b"").decode(errors="replace").strip()
    reasons = (
        (uuid, f"it holds the OSD {uuid[:36]}"),
        (set(os.listdir(path)) - {"lost+found"}, "it is not empty"),
        (free < SMALLEST, "it has less than 5 GB free"),
    )
    return dict(found, size=free, osd=uuid, unusable=next((reason for holds, reason in reasons if holds), ""))


def inventory() -> list[dict[str, Any]]:
    """The whole disks, their partitions, and the logical volumes of OSDs."""
    devices = Devices()
    tagged = [block for block, volume in devices.volumes.items() if volume["osd"]] if has_logical_volumes() else []
    return [devices.described(block) for block in (*devices.disks, *devices.partitions, *tagged)]


def find(identity: str, holding: str = "") -> dict[str, Any]:
    """The device as it is now, under whatever name it has now. `holding` is an OSD that it is expected to hold."""
    if identity.startswith(DIRECTORY):
        return directory(identity[len(DIRECTORY) :])
    found = find_all(identity)
    if holding and (holders := [disk for disk in found if disk["osd"] == holding]):
        # One WWN and one label are one disk, by several paths.
        found = holders[:1] if identity.startswith(WWN) else holders
    if not found:
        raise Failure(f"no disk has the identity {identity} now; plan again")
    if len(found) > 1:
        first, *twins = (disk["path"] for disk in found)
        raise Failure(f"{first} was left as it is, since {same_identity(twins)}")
    return found[0]


def find_all(identity: str) -> list[dict[str, Any]]:
    devices = Devices()
    return [disk for disk in map(devices.described, devices.known_as(identity)) if disk["identity"]]


def content_of(disk: dict[str, Any]) -> str:
    """A digest that changes with the disk's ends and, for a disk that is known by its slot, with its attachment."""
    return digest(disk["path"], disk["size"], disk.get("attachment", ""))
