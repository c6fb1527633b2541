"""Before an OSD starts: find its devices, open them, link them, and give them to the ceph user.

Raw devices are found by their BlueStore labels, and logical volumes by the names in the OSD's layout file.
This file is also installed on OSD hosts, where systemd runs it alone, so it imports nothing of Moorage's.
"""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

_MAGIC = b"bluestore block device\n"
_SYSFS = "/sys/block"
_DEV = "/dev"
_PATIENCE = 60
_NOT_LOOKED_AT = ("sr", "fd", "rbd", "nbd")
# A label's description, such as "bluefs db", follows its text, a header, the UUID, a size and a time.
_DESCRIPTION = 60 + 6 + 16 + 8 + 8
LINKS = {"block": "block", "db": "block.db", "wal": "block.wal", "journal": "journal"}
"""By a volume's role, its name in the OSD's folder."""


def label_of(path: str, offset: int = 0) -> str:
    """The UUID of the OSD that a device holds, if it holds one."""
    with open(path, "rb", buffering=0) as device:
        start = os.pread(device.fileno(), len(_MAGIC) + 36, offset)
    return start[len(_MAGIC) :].decode(errors="replace") if start.startswith(_MAGIC) else ""


def role_of(path: str) -> str:
    """What a device with a label is to its OSD."""
    with open(path, "rb", buffering=0) as device:
        described = device.read(4096)[_DESCRIPTION:]
    for role in ("db", "wal"):
        text = f"bluefs {role}".encode()
        if described.startswith(len(text).to_bytes(4, "little") + text):
            return role
    return "block"


def devices_of(uuid: str, role: str = "block") -> list[str]:
    """The devices with an OSD's label.

    Of several paths to one disk, only one is given: the multipath device, if any.
    """
    disks = sorted(glob.glob(f"{_SYSFS}/*"), key=lambda folder: (not _map_of(folder), folder))
    found: dict[tuple[str, str], str] = {}
    for disk in disks:
        # What another device is built on, such as a path of a map or a leg of a mirror, cannot be used alone.
        if os.path.basename(disk).startswith(_NOT_LOOKED_AT) or glob.glob(f"{disk}/holders/*"):
            continue
        for folder in (disk, *sorted(map(os.path.dirname, glob.glob(f"{disk}/*/partition")))):
            with suppress(OSError):
                path = f"{_DEV}/{os.path.basename(disk)}" if folder == disk else node_of(folder)
                if label_of(path) == uuid and role_of(path) == role:
                    found.setdefault((_medium(disk), _partition_number(folder)), path)
    return list(found.values())


def _text(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""


def _map_of(folder: str) -> re.Match[str] | None:
    """A match if the device is a multipath device, or a partition of one."""
    return re.match(r"(?:part([0-9]+)-)?mpath-", _text(f"{folder}/dm/uuid"))


def _medium(disk: str) -> str:
    """A value that is the same for all paths to a disk, and differs for a clone of it."""
    if _map_of(disk) and (beneath := sorted(glob.glob(f"{disk}/slaves/*"))):
        return _medium(beneath[0])
    return _text(f"{disk}/wwid") or _text(f"{disk}/device/wwid") or disk


def _partition_number(folder: str) -> str:
    mapped = _map_of(folder)
    return (mapped[1] or "") if mapped else _text(f"{folder}/partition")


def node_of(folder: str) -> str:
    """The node of a partition in sysfs. It is created if it is missing, as in a container."""
    path = f"{_DEV}/{os.path.basename(folder)}"
    with open(f"{folder}/dev") as file:
        major, minor = map(int, file.read().split(":"))
    if not os.path.exists(path):
        os.mknod(path, stat.S_IFBLK | 0o600, os.makedev(major, minor))
    if os.stat(path).st_rdev != os.makedev(major, minor):
        raise OSError(f"{path} is not the partition of that name; remove the node")
    return path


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
    """The path of an OSD's layout file. It lies outside the OSD's folder, over which FileStore mounts its own."""
    return f"/var/lib/ceph/moorage/{os.path.basename(folder)}.json"


def _tool(*words: str, stdin: bytes = b"") -> bytes:
    ran = subprocess.run(words, input=stdin, capture_output=True, timeout=240, check=False)
    if ran.returncode:
        raise OSError(f"{words[0]} failed: {ran.stderr.decode(errors='replace').strip()}")
    return ran.stdout


def disk_key(layout: dict[str, Any]) -> bytes:
    """An encrypted OSD's LUKS key. The monitors keep it, so a disk that leaves the cluster cannot be read."""
    entity = f"client.osd-lockbox.{layout['uuid']}"
    name = f"dm-crypt/osd/{layout['uuid']}/luks"
    asking = ["ceph", "--name", entity, "--keyring", layout["lockbox"], "--connect-timeout", "200"]
    return _tool(*asking, "config-key", "get", name).strip()


def clear_name(volume: str) -> str:
    """The name of a volume's decrypted mapping. Our volumes' names are unique; others' also need their group's."""
    group, _, name = volume.partition("/")
    if re.fullmatch(r"osd-[a-z]+-[0-9a-f-]{36}", name):
        return f"{name}-clear"
    return f"{group.replace('-', '--')}-{name.replace('-', '--')}-clear"


def opened(volume: str, key: bytes) -> str:
    """The device to use for a logical volume, named GROUP/VOLUME: itself, or with a key, its clear text."""
    path = f"/dev/{volume}"
    name = clear_name(volume)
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
    """Mount or link an OSD's `devices`, which are by role. FileStore's `data` is a file system."""
    if "data" in devices and not os.path.ismount(folder):
        # Each command of the OSD's unit has mounts of its own, which end with it.
        _tool("mount", "--namespace", "1", "-t", "xfs", "-o", "noatime,inode64", devices["data"], folder)
    for role in devices.keys() - {"data"}:
        link(folder, devices[role], role)


def _raw(folder: str) -> None:
    with open(os.path.join(folder, "fsid")) as file:
        uuid = file.read().strip()
    if not uuid:
        raise OSError(f"{folder}/fsid is empty; write the OSD's UUID into it")
    # A path that multipath is about to take must not be linked.
    settle()
    # At boot, a disk may appear late.
    deadline = time.monotonic() + _PATIENCE
    for role in ("block", "db", "wal"):
        # A DB that was added by hand, perhaps on a logical volume, has no such file and is left alone.
        if role != "block" and not os.path.exists(os.path.join(folder, f"moorage.{role}")):
            continue
        while not (found := devices_of(uuid, role)) and time.monotonic() < deadline:
            time.sleep(1)
        if len(found) != 1:
            where = ", ".join(found) or "none"
            raise OSError(f"{LINKS[role]} of OSD {uuid} must be on exactly one device, and is on {where}")
        link(folder, found[0], role)


def main(folder: str) -> str | None:
    try:
        if os.path.exists(layout_file(folder)):
            with open(layout_file(folder)) as file:
                layout = json.load(file)
            key = disk_key(layout) if layout["lockbox"] else b""
            attach(folder, {role: opened(volume, key) for role, volume in layout["volumes"].items()})
        elif not os.path.islink(folder):
            _raw(folder)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
