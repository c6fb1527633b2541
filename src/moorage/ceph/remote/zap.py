"""Erasing a disk that an operator has named."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress

from moorage.ceph.remote.disks import claimed, content_of, erase, find
from moorage.ceph.remote.osds import marked
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

_REREAD_PARTITIONS = 0x125F


def content_if_idle(context: Context, identity: str) -> str:
    """Nothing if the disk, a partition of it or one of its logical volumes is mounted, mapped or open exclusively."""
    disk = find(identity)
    volumes = [f"/dev/{volume['name']}" for volume in (disk["group"] or {}).get("volumes", ())]
    for path in [volume for volume in volumes if os.path.exists(volume)] or [disk["path"]]:
        try:
            os.close(os.open(path, os.O_RDONLY | os.O_EXCL))
        except OSError:
            return ""
    return content_of(disk)


def zap(context: Context, identity: str, content: str) -> bool:
    disk = find(identity)
    path, group = disk["path"], disk["group"]
    if content_of(disk) != content:
        raise Failure(f"{path} has changed since it was named ({disk['unusable'] or 'it is blank'}); look again")
    held = {disk["osd"], *(volume["osd"] for volume in (group["volumes"] if group else ()))}
    for mark in marked(context):
        shared = any(share["identity"] == identity for share in mark.get("shares", {}).values())
        if mark["made"] and (mark["uuid"] in held or shared):
            raise Failure(f"{path} holds a part of osd.{mark['id']}; remove that with `moorage orch osd rm`")
    if group:
        # LVM refuses this while a volume is in use.
        run(["vgchange", "--activate", "n", group["name"]])
    # The kernel refuses this while the disk or any partition of it is mounted, mapped or held by an OSD.
    descriptor = claimed(path)
    try:
        run(["wipefs", "--all", "--force", "--", path])
        erase(descriptor, path, disk["size"])
    finally:
        os.close(descriptor)
    with suppress(OSError), open(path, "rb") as device:
        fcntl.ioctl(device, _REREAD_PARTITIONS)
    return True
