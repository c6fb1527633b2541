"""Before an OSD starts: find its disk by its BlueStore label, link it, and give it to the ceph user.

This file is also installed on OSD hosts, where systemd runs it alone, so it imports nothing of Moorage's.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time

_MAGIC = b"bluestore block device\n"
_PATIENCE = 60


def label_of(path: str) -> str:
    """The UUID of the OSD that a device holds, if it holds one."""
    with open(path, "rb", buffering=0) as device:
        start = device.read(len(_MAGIC) + 36)
    return start[len(_MAGIC) :].decode(errors="replace") if start.startswith(_MAGIC) else ""


def devices_of(uuid: str) -> list[str]:
    found = []
    for name in sorted(os.listdir("/sys/block")):
        try:
            if not name.startswith(("sr", "fd", "rbd", "nbd")) and label_of(f"/dev/{name}") == uuid:
                found.append(f"/dev/{name}")
        except OSError:
            continue
    return found


def link(folder: str, device: str) -> None:
    draft = os.path.join(folder, "block.new")
    if os.path.lexists(draft):
        os.unlink(draft)
    os.symlink(device, draft)
    os.replace(draft, os.path.join(folder, "block"))
    # An event that udev has yet to handle would give the device back to root.
    if os.path.exists("/run/udev/control"):
        subprocess.run(["udevadm", "settle", "--timeout=20"], check=False)
    shutil.chown(device, "ceph", "ceph")


def main(folder: str) -> str | None:
    with open(os.path.join(folder, "fsid")) as file:
        uuid = file.read().strip()
    # At boot, a disk may appear late.
    deadline = time.monotonic() + _PATIENCE
    while not (found := devices_of(uuid) if uuid else []) and time.monotonic() < deadline:
        time.sleep(1)
    if len(found) != 1:
        return f"OSD {uuid} must be on exactly one disk, and is on {', '.join(found) or 'none'}"
    link(folder, found[0])
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
