"""The partitions of a shared disk that hold OSDs' DBs and WALs.

A partition's UUID is in its OSD's mark before it is in the disk's table. A disk is written to only while it is blank,
or while every partition on it is in a mark.
"""

from __future__ import annotations

import glob
import os
from contextlib import ExitStack, suppress
from typing import Any, Collection, Iterable

from moorage.ceph.remote.activate import label_of, node_of, settle
from moorage.ceph.remote.blocks import MULTIPATH, partitions, whole_disks
from moorage.ceph.remote.contents import probe
from moorage.ceph.remote.disks import SHARE_NAME, find, find_all
from moorage.ceph.remote.wiping import MIB, erase, erase_ends
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure


def gaps(size: int, extents: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The start and length of each free stretch. A disk's first and last MiB are left to its table."""
    found = []
    at = MIB
    for start, length in [*sorted(extents), (size // MIB * MIB - MIB, 0)]:
        if start - at >= MIB:
            found.append((at, (start - at) // MIB * MIB))
        at = max(at, -(-(start + length) // MIB) * MIB)
    return found


def carve(role: str, share: dict[str, Any], ours: Collection[str]) -> None:
    """Create a share's partition. `ours` are the UUIDs of the partitions in the host's marks."""
    disk = find(share["identity"])
    path = disk["path"]
    table = disk["partitions"]
    if disk["unusable"] and not (table and all(it["uuid"] in ours for it in table)):
        raise Failure(f"{path} was left as it is, since {disk['unusable']}")
    free = gaps(disk["size"], ((it["start"], it["size"]) for it in table))
    start = next((start for start, length in free if length >= share["size"]), None)
    if start is None:
        raise Failure(f"{path} no longer has room for a {role} volume; plan again")
    number = min(set(range(1, len(table) + 2)) - {it["number"] for it in table})
    extent = f"{number}:{start // MIB}M:+{share['size'] // MIB}M"
    names = [f"--partition-guid={number}:{share['partition']}", f"--change-name={number}:{SHARE_NAME}{role}"]
    _edit(disk, [f"--new={extent}", *names])
    # The middle of a blank disk was never looked at, and an old label there would stop mkfs.
    erase(device_of(share))


def device_of(share: dict[str, Any]) -> str:
    """The partition's node, under whatever name its disk has now."""
    disk = find(share["identity"])
    if not (entry := _entry(disk, share)):
        raise Failure(f"{disk['path']} has no partition {share['partition']}; plan again")
    _tell_kernel(disk)
    if disk["kind"] == MULTIPATH:
        return _mapped_partitions(disk["path"])[entry["number"]]
    return node_of(_kernel_partitions(disk["path"])[entry["number"], entry["start"], entry["size"]])


def release(share: dict[str, Any], uuid: str) -> None:
    """Wipe an OSD's partition and free its room. With the last one the table goes, so the disk is blank again."""
    if not find_all(share["identity"]) or not (entry := _entry(disk := find(share["identity"]), share)):
        return
    device = device_of(share)
    if (label := label_of(device)) != uuid and (label or "TYPE" in probe(device)[1]):
        raise Failure(f"{device} no longer holds a part of the OSD {uuid}, so it was left as it is")
    erase(device)
    if len(disk["partitions"]) > 1:
        _edit(disk, [f"--delete={entry['number']}"])
    else:
        _tell_kernel(dict(disk, partitions=[]))
        erase_ends(disk["path"])


def _entry(disk: dict[str, Any], share: dict[str, Any]) -> dict[str, Any] | None:
    return next((it for it in disk["partitions"] if it["uuid"] == share["partition"]), None)


def _edit(disk: dict[str, Any], words: list[str]) -> None:
    # sgdisk has the kernel drop and make again every partition, unless one is open. An OSD may be starting on one.
    with ExitStack() as held:
        for folder in _kernel_partitions(disk["path"]).values():
            held.enter_context(open(node_of(folder), "rb"))
        run(["sgdisk", *words, disk["path"]], timeout=120)
        settle()
    _tell_kernel(find(disk["identity"]))


def _kernel_partitions(path: str) -> dict[tuple[int, int, int], str]:
    """The sysfs folders of a disk's partitions, by number, start and size."""
    found = {}
    for file in glob.glob(f"/sys/block/{os.path.basename(path)}/*/partition"):
        folder = os.path.dirname(file)
        number, start, size = (int(read_file(f"{folder}/{name}") or 0) for name in ("partition", "start", "size"))
        found[number, start * 512, size * 512] = folder
    return found


def _mapped_partitions(path: str) -> dict[int, str]:
    """The paths of a multipath device's partitions, by number."""
    return {part.number: part.path for disk in whole_disks() if disk.path == path for part in partitions(disk)}


def tell_mapper(path: str, numbers: Collection[int]) -> None:
    """Have maps for exactly these partitions of a multipath device. One that is in use cannot be taken away."""
    settle()
    mapped = _mapped_partitions(path)
    for number in mapped.keys() - set(numbers):
        run(["dmsetup", "remove", "--retry", mapped[number]])
    if set(numbers) - mapped.keys():
        # As multipath's own rule for udev names them.
        run(["kpartx", "-a", "-s", "-p", "-part", path])
    settle()


def _tell_kernel(disk: dict[str, Any]) -> None:
    """Make the kernel's partitions those of the table, touching none that is right."""
    if disk["kind"] == MULTIPATH:
        tell_mapper(disk["path"], [it["number"] for it in disk["partitions"]])
        return
    path = disk["path"]
    known = _kernel_partitions(disk["path"])
    listed = {(it["number"], it["start"], it["size"]) for it in disk["partitions"]}
    for extent in known.keys() - listed:
        run(["partx", "--delete", "--nr", str(extent[0]), path])
        with suppress(FileNotFoundError):
            os.unlink(f"/dev/{os.path.basename(known[extent])}")
    for number, _, _ in listed - known.keys():
        run(["partx", "--add", "--nr", str(number), path])
    settle()
