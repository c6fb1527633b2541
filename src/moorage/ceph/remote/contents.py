"""What a device holds, as reading it shows."""

from __future__ import annotations

import hashlib
import os
from typing import Any

from moorage.ceph.remote.activate import label_of
from moorage.ceph.remote.wiping import MIB, copied_label, inner_label
from moorage.hosts.remote.programs import Ran, run

# All that wipefs zeroes of a label.
_MAGIC_LENGTH = 22


def probe(path: str) -> tuple[Ran, dict[str, str]]:
    probed = run(["blkid", "-p", "-o", "export", path], timeout=30, check=False)
    return probed, dict(line.partition("=")[::2] for line in probed.stdout.splitlines())


def table(path: str) -> list[dict[str, Any]]:
    """The partitions as the disk lists them, which the kernel may not know yet."""
    words = ["partx", "--raw", "--noheadings", "--output", "NR,START,SECTORS,UUID,NAME", path]
    rows = ([*line.split(" "), "", ""] for line in run(words, timeout=30, check=False).stdout.splitlines())
    return [
        {"number": int(number), "start": int(start) * 512, "size": int(sectors) * 512, "uuid": uuid, "name": name}
        for number, start, sectors, uuid, name, *_ in rows
    ]


def owner(path: str, size: int) -> str:
    """The UUID of the OSD that a device holds. If its label is erased, a copy counts until blkid finds
    other content.
    """
    if uuid := label_of(path):
        return uuid
    with open(path, "rb", buffering=0) as device:
        erased = not any(device.read(_MAGIC_LENGTH))
    uuid = copied_label(path, size) if erased else ""
    return uuid if uuid and not probe(path)[1].keys() & {"TYPE", "PTTYPE"} else ""


def _ends(descriptor: int, size: int) -> list[bytes]:
    return [os.pread(descriptor, MIB, max(offset, 0)) for offset in (0, size - MIB)]


def not_blank(path: str, size: int) -> str:
    """Why a device is not blank, or nothing if it is. It raises OSError if the device is in use."""
    descriptor = os.open(path, os.O_RDONLY | os.O_EXCL)
    try:
        ends = _ends(descriptor, size)
    finally:
        os.close(descriptor)
    probed, found = probe(path)
    if "TYPE" in found:
        return f"it holds {found['TYPE']}"
    if "PTTYPE" in found:
        return f"it has a {found['PTTYPE']} partition table"
    # Of a partition, blkid finds at least its entry in the disk's table.
    only_entry = probed.status == 0 and all(key == "DEVNAME" or key.startswith("PART_ENTRY_") for key in found)
    # Status 2 means both that nothing was found and that nothing could be read; only the second says why.
    if not (probed.status == 2 or only_entry) or probed.stderr.strip():
        return f"blkid does not find it empty ({probed.stderr.strip() or f'status {probed.status}'})"
    if uuid := copied_label(path, size) or inner_label(path, size):
        return f"it still has a label of the OSD {uuid}"
    if any(end not in (bytes(MIB), b"\xff" * MIB) for end in ends):
        return "it has data in its first or last MiB"
    return ""


def digest(path: str, size: int, salt: str) -> str:
    """A digest of a disk's two ends, which hold its partition table and the headers of whatever fills it."""
    try:
        with open(path, "rb", buffering=0) as device:
            return hashlib.sha256(b"".join(_ends(device.fileno(), size)) + salt.encode()).hexdigest()
    except OSError:
        return ""
