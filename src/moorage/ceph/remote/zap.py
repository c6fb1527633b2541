"""Erasing a disk, a partition or a logical volume that an operator has named."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress
from typing import Any, NamedTuple

from moorage.ceph.remote.activate import settle
from moorage.ceph.remote.blocks import LOGICAL, MULTIPATH, VOLUME
from moorage.ceph.remote.disks import Devices, content_of, find
from moorage.ceph.remote.lvm import give_back, group_of, is_member, segments, volumes
from moorage.ceph.remote.osds import marked
from moorage.ceph.remote.shares import tell_mapper
from moorage.ceph.remote.survey import as_they_are, identities_of
from moorage.ceph.remote.wiping import Segment, claimed, erasure, labels_in, write_zeros
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

_REREAD_PARTITIONS = 0x125F


class Inside(NamedTuple):
    """The partitions that are erased with a device, and all logical volumes of each group that it is or has a part of.

    A thin, RAID or cached volume has no extents of its own, and a group that lacks a device is not activated at boot.
    """

    partitions: list[dict[str, Any]]
    volumes: list[dict[str, Any]]
    segments: list[Segment]


def _inside(disk: dict[str, Any]) -> Inside:
    devices = Devices()
    starts = {entry["number"]: entry["start"] for entry in disk["partitions"]}
    parts = [part for part in devices.partitions if part.parent and part.parent.path == disk["path"]]
    found = [Segment(entry["start"], entry["size"]) for entry in disk["partitions"]]
    groups = set()
    for path, start in [(disk["path"], 0), *((it.path, starts[it.number]) for it in parts if it.number in starts)]:
        if os.path.exists(path) and is_member(path):
            groups.add(group_of(path))
            found += [segment._replace(start=start + segment.start) for segment in segments(path)]
    listed = volumes() if groups or disk["kind"] == VOLUME else []
    held = [it for it in listed if it["name"].partition("/")[0] in groups or LOGICAL + it["uuid"] == disk["identity"]]
    return Inside([devices.described(part) for part in parts], held, found)


def users(disk: dict[str, Any], inside: Inside, marks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The marks of the OSDs that would lose something."""
    uuids = {it["osd"] for it in (disk, *inside.partitions, *inside.volumes)}
    # A volume that is not active shows no label.
    within = {*(it["identity"] for it in inside.partitions), *(LOGICAL + it["uuid"] for it in inside.volumes)}
    within.discard(disk["identity"])
    return [
        mark
        for mark in marks
        if mark["made"]
        and (mark["uuid"] in uuids or within & set(identities_of(mark)) or disk["identity"] in identities_of(mark)[1:])
    ]


def _refuse_osds(context: Context, disk: dict[str, Any], inside: Inside) -> None:
    for mark in users(disk, inside, as_they_are(marked(context))):
        what = f"osd.{mark['id']}"
        if disk["kind"] != VOLUME and any(volume["osd"] == mark["uuid"] for volume in inside.volumes):
            what += " or of its volume group"
        raise Failure(f"{disk['path']} holds a part of {what}; remove that OSD with `moorage orch osd rm`")


def _is_idle(disk: dict[str, Any], inside: Inside) -> bool:
    if any(volume["open"] for volume in inside.volumes):
        return False
    # Maps that nothing uses still hold the device beneath them, until the zap takes them away.
    if disk["group"] and any(volume["minor"] >= 0 for volume in inside.volumes):
        return True
    mapped = [part["path"] for part in inside.partitions] if disk["kind"] == MULTIPATH else []
    try:
        for path in mapped or [disk["path"]]:
            os.close(os.open(path, os.O_RDONLY | os.O_EXCL))
    except OSError:
        return False
    return True


def content_if_idle(context: Context, identity: str) -> str:
    """The digest of a disk's content, or nothing if it or a part of it is mounted, mapped or open exclusively."""
    # udev opens what has just been written to.
    settle()
    disk = find(identity)
    inside = _inside(disk)
    _refuse_osds(context, disk, inside)
    return content_of(disk) if _is_idle(disk, inside) else ""


def zap(context: Context, identity: str, content: str) -> bool:
    settle()
    disk = find(identity)
    path = disk["path"]
    if content_of(disk) != content:
        raise Failure(f"{path} has changed since it was named ({disk['unusable'] or 'it is blank'}); look again")
    inside = _inside(disk)
    _refuse_osds(context, disk, inside)
    if not _is_idle(disk, inside):
        raise Failure(f"cannot wipe {path}: it, or a part of it, is in use; stop what uses it")
    if disk["group"]:
        run(["vgchange", "--activate", "n", disk["group"]["name"]])
    if disk["kind"] == MULTIPATH:
        tell_mapper(path, [])
    with claimed(path) as descriptor:
        # The labels inside partitions and volumes go first, while the disk still says where they are.
        write_zeros(descriptor, path, labels_in(disk["size"], inside.segments))
        run(["wipefs", "--all", "--force", "--", path])
        write_zeros(descriptor, path, erasure(disk["size"]))
    if disk["kind"] == VOLUME:
        give_back(path)
    with suppress(OSError), open(path, "rb") as device:
        fcntl.ioctl(device, _REREAD_PARTITIONS)
    settle()
    return True
