"""Before an OSD starts: find its devices by their BlueStore labels, link them, and give them to the ceph user.

This file is also installed on OSD hosts, where systemd runs it alone, so it imports nothing of Moorage's.
"""

from __future__ import annotations

import glob
import os
import shutil
import stat
import subprocess
import sys
import time

_MAGIC = b"bluestore block device\n"
_PATIENCE = 60
_NOT_LOOKED_AT = ("sr", "fd", "rbd", "nbd")
# A label's description, such as "bluefs db", follows its text, a header, the UUID, a size and a time.
_DESCRIPTION = 60 + 6 + 16 + 8 + 8


def label_of(path: str) -> str:
    """The UUID of the OSD that a device holds, if it holds one."""
    with open(path, "rb", buffering=0) as device:
        start = device.read(len(_MAGIC) + 36)
    return start[len(_MAGIC) :].decode(errors="replace") if start.startswith(_MAGIC) else ""


def devices_of(uuid: str) -> list[str]:
    found = []
    for name in sorted(os.listdir("/sys/block")):
        try:
            if not name.startswith(_NOT_LOOKED_AT) and label_of(f"/dev/{name}") == uuid:
                found.append(f"/dev/{name}")
        except OSError:
            continue
    return found


def node_of(folder: str) -> str:
    """The node of a partition in sysfs. In a container, nothing else makes one."""
    path = f"/dev/{os.path.basename(folder)}"
    with open(f"{folder}/dev") as file:
        major, minor = map(int, file.read().split(":"))
    if not os.path.exists(path):
        os.mknod(path, stat.S_IFBLK | 0o600, os.makedev(major, minor))
    if os.stat(path).st_rdev != os.makedev(major, minor):
        raise OSError(f"{path} is not the partition of that name; remove the node")
    return path


def partitions_of(uuid: str, role: str) -> list[str]:
    """Those that hold an OSD's DB, or its WAL."""
    description = f"bluefs {role}".encode()
    expected, found = len(description).to_bytes(4, "little") + description, []
    for folder in sorted(map(os.path.dirname, glob.glob("/sys/block/*/*/partition"))):
        try:
            if not os.path.basename(folder).startswith(_NOT_LOOKED_AT) and label_of(path := node_of(folder)) == uuid:
                with open(path, "rb", buffering=0) as device:
                    found += [path] if device.read(4096)[_DESCRIPTION:].startswith(expected) else []
        except OSError:
            continue
    return found


def settle() -> None:
    if os.path.exists("/run/udev/control"):
        subprocess.run(["udevadm", "settle", "--timeout=20"], check=False)


def link(folder: str, device: str, name: str = "block") -> None:
    draft = os.path.join(folder, "block.new")
    if os.path.lexists(draft):
        os.unlink(draft)
    os.symlink(device, draft)
    os.replace(draft, os.path.join(folder, name))
    # An event that udev has yet to handle would give the device back to root.
    settle()
    shutil.chown(device, "ceph", "ceph")


def _holding(uuid: str, role: str) -> list[str]:
    return partitions_of(uuid, role) if role else devices_of(uuid)


def main(folder: str) -> str | None:
    with open(os.path.join(folder, "fsid")) as file:
        uuid = file.read().strip()
    # At boot, a disk may appear late.
    deadline = time.monotonic() + _PATIENCE
    for role in ("", "db", "wal"):
        name = f"block.{role}" if role else "block"
        # A DB that was added by hand, perhaps on a logical volume, has no such file and is left alone.
        if role and not os.path.exists(os.path.join(folder, f"moorage.{role}")):
            continue
        while not (found := _holding(uuid, role) if uuid else []) and time.monotonic() < deadline:
            time.sleep(1)
        if len(found) != 1:
            return f"{name} of OSD {uuid} must be on exactly one device, and is on {', '.join(found) or 'none'}"
        link(folder, found[0], name)
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
