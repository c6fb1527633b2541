"""Erasing a disk that an operator has named."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress

from moorage.ceph.remote.disks import erase, find
from moorage.ceph.remote.osds import marked
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure, run

_REREAD_PARTITIONS = 0x125F


def zap(context: Context, identity: str, content: str) -> bool:
    disk = find(identity)
    path = disk["path"]
    if disk["unusable"] != content:
        raise Failure(f"{path} has changed since it was named ({disk['unusable'] or 'it is blank'}); look again")
    if any(mark["made"] and mark["uuid"] == disk["osd"] for mark in marked(context)):
        raise Failure(f"{path} holds one of this host's OSDs; remove that with `moorage orch osd rm`")
    # The kernel refuses this while the disk or any partition of it is mounted, mapped or held by an OSD.
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_EXCL)
    except OSError as error:
        raise Failure(f"{path} was left as it is: {error.strerror}; stop what uses it") from None
    try:
        run(["wipefs", "--all", "--force", "--", path])
        erase(descriptor, path, disk["size"])
    finally:
        os.close(descriptor)
    with suppress(OSError), open(path, "rb") as device:
        fcntl.ioctl(device, _REREAD_PARTITIONS)
    return True
