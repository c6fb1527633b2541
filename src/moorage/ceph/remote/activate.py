"""Before an OSD starts: find its devices, open them, link them, and give them to the ceph user.

Raw devices are found by their BlueStore labels, and logical volumes by the names in the OSD's layout file.
This file is also installed on OSD hosts, where systemd runs it alone, so it imports nothing of Moorage's.
"""

from __future__ import annotations

import glob
import json
import os
import shutil
import stat
import subprocess
import sys
import time
from typing import Any

_MAGIC = b"bluestore block device\n"
_PATIENCE = 60
_NOT_LOOKED_AT = ("sr", "fd", "rbd", "nbd")
# A label's description, such as "bluefs db", follows its text, a header, the UUID, a size and a time.
_DESCRIPTION = 60 + 6 + 16 + 8 + 8
LINKS = {"block": "block", "db": "block.db", "wal": "block.wal", "journal": "journal"}
"""By a volume's role, its name in the OSD's folder."""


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


def link(folder: str, device: str, role: str = "block") -> None:
    draft = os.path.join(folder, "block.new")
    if os.path.lexists(draft):
        os.unlink(draft)
    os.symlink(device, draft)
    os.replace(draft, os.path.join(folder, LINKS[role]))
    # An event that udev has yet to handle would give the device back to root.
    settle()
    shutil.chown(device, "ceph", "ceph")


def layout_file(folder: str) -> str:
    """It lies outside the folder, over which FileStore mounts its own."""
    return f"/var/lib/ceph/moorage/{os.path.basename(folder)}.json"


def _tool(*words: str, stdin: bytes = b"") -> bytes:
    ran = subprocess.run(words, input=stdin, capture_output=True, timeout=240, check=False)
    if ran.returncode:
        raise OSError(f"{words[0]} failed: {ran.stderr.decode(errors='replace').strip()}")
    return ran.stdout


def _disk_key(layout: dict[str, Any]) -> bytes:
    """The monitors keep it, so a disk that leaves the cluster cannot be read."""
    entity, name = f"client.osd-lockbox.{layout['uuid']}", f"dm-crypt/osd/{layout['uuid']}/luks"
    asking = ["ceph", "--name", entity, "--keyring", layout["lockbox"], "--connect-timeout", "200"]
    return _tool(*asking, "config-key", "get", name).strip()


def opened(volume: str, key: bytes) -> str:
    """The device to use for a logical volume, named GROUP/VOLUME: itself, or with a key, its clear text."""
    path, name = f"/dev/{volume}", f"{os.path.basename(volume)}-clear"
    deadline = time.monotonic() + _PATIENCE
    while not os.path.exists(path):
        try:
            _tool("lvchange", "--activate", "y", volume)
            settle()
            break
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
    if key and not os.path.exists(f"/dev/mapper/{name}"):
        _tool("cryptsetup", "open", "--allow-discards", "--key-file", "-", path, name, stdin=key)
    return f"/dev/mapper/{name}" if key else path


def attach(folder: str, devices: dict[str, str]) -> None:
    """`devices` are by role. FileStore's `data` is a file system."""
    if "data" in devices and not os.path.ismount(folder):
        # Each command of the OSD's unit has mounts of its own, which end with it.
        _tool("mount", "--namespace", "1", "-t", "xfs", "-o", "noatime,inode64", devices["data"], folder)
    for role in devices.keys() - {"data"}:
        link(folder, devices[role], role)


def _raw(folder: str) -> None:
    with open(os.path.join(folder, "fsid")) as file:
        uuid = file.read().strip()
    # At boot, a disk may appear late.
    deadline = time.monotonic() + _PATIENCE
    for role in ("block", "db", "wal"):
        # A DB that was added by hand, perhaps on a logical volume, has no such file and is left alone.
        if role != "block" and not os.path.exists(os.path.join(folder, f"moorage.{role}")):
            continue
        while not (found := _holding(uuid, role)) and time.monotonic() < deadline:
            time.sleep(1)
        if len(found) != 1:
            where = ", ".join(found) or "none"
            raise OSError(f"{LINKS[role]} of OSD {uuid} must be on exactly one device, and is on {where}")
        link(folder, found[0], role)


def _holding(uuid: str, role: str) -> list[str]:
    return [] if not uuid else devices_of(uuid) if role == "block" else partitions_of(uuid, role)


def main(folder: str) -> str | None:
    try:
        if os.path.exists(layout_file(folder)):
            with open(layout_file(folder)) as file:
                layout = json.load(file)
            key = _disk_key(layout) if layout["lockbox"] else b""
            attach(folder, {role: opened(volume, key) for role, volume in layout["volumes"].items()})
        elif not os.path.islink(folder):
            _raw(folder)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
