"""A host's whole disks: who each one is, and whether it is blank. This needs nothing of Ceph's."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import stat
from functools import lru_cache
from typing import Any, Callable, Collection

from moorage.ceph.remote.activate import label_of
from moorage.ceph.remote.lvm import groups, is_member
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.programs import Ran, run
from moorage.hosts.remote.system import Failure

DIRECTORY = "directory:"
"""What starts the identity of a directory, which stands in for a disk."""

_SYSFS = "/sys/block"
_SMALLEST = 5 * 10**9
_END = 1 << 20
_NOT_DISKS = ("ram", "zram", "dm-", "md", "sr", "fd", "rbd", "nbd", "drbd", "zd", "bcache")
# Ceph 19 and later keep copies of the label here.
_LABEL_COPIES = (1 << 30, 10 << 30, 100 << 30, 1000 << 30)


def inventory(directories: Collection[str] = ()) -> list[dict[str, Any]]:
    # LVM is asked once, and only if a disk is its.
    identities, known_groups = _identities(), lru_cache(groups)
    return [*(_described(name, identities, known_groups) for name in identities), *map(_directory, directories)]


def find(identity: str) -> dict[str, Any]:
    """The disk as it is now, under whatever name it has now."""
    if identity.startswith(DIRECTORY):
        return _directory(identity[len(DIRECTORY) :])
    identities = _identities()
    names = [name for name in identities if identities[name] == identity]
    if len(names) != 1:
        raise Failure(f"{len(names) or 'no'} disks have the identity {identity} now; plan again")
    return _described(names[0], identities, groups)


def content_of(disk: dict[str, Any]) -> str:
    """Its ends hold its table, and the headers of whatever fills it."""
    try:
        with open(disk["path"], "rb", buffering=0) as device:
            ends = (os.pread(device.fileno(), _END, max(offset, 0)) for offset in (0, disk["size"] - _END))
            return hashlib.sha256(b"".join(ends)).hexdigest()
    except OSError:
        return ""


def is_present(identity: str) -> bool:
    return identity in _identities().values()


def _identities() -> dict[str, str]:
    # Shorter names first, so that sdz comes before sdaa.
    names = sorted(os.listdir(_SYSFS), key=lambda name: (len(name), name))
    present = (
        name for name in names if _attribute(name, "size") not in ("", "0") and _attribute(name, "hidden") != "1"
    )
    return {name: _identity(name) for name in present if not name.startswith(_NOT_DISKS)}


def _raw(name: str, attribute: str) -> bytes:
    try:
        return read_file(f"{_SYSFS}/{name}/{attribute}") or b""
    except OSError:
        return b""


def _attribute(name: str, attribute: str, skip: int = 0) -> str:
    return " ".join(_raw(name, attribute)[skip:].replace(b"\0", b" ").decode(errors="replace").split())


def _identity(name: str) -> str:
    candidates = (
        ("wwn", _attribute(name, "wwid") or _attribute(name, "device/wwid")),
        ("serial", _attribute(name, "serial") or _attribute(name, "device/serial")),
        ("serial", _attribute(name, "device/vpd_pg80", skip=4)),
        ("loop", _attribute(name, "loop/backing_file")),
    )
    return next((f"{kind}:{value}" for kind, value in candidates if value), "")


def _properties(name: str) -> dict[str, Any]:
    """What filters ask about, from the files that ceph-volume reads."""
    ranges = f"{_SYSFS}/{name}/queue/independent_access_ranges"
    return {
        "rotational": _attribute(name, "queue/rotational") == "1",
        # Spaces inside a model stay as they are, since a filter may hold them too.
        "model": _raw(name, "device/model").decode(errors="replace").strip(),
        "vendor": _raw(name, "device/vendor").decode(errors="replace").strip(),
        "actuators": len(os.listdir(ranges)) if os.path.isdir(ranges) else None,
    }


def _directory(path: str) -> dict[str, Any]:
    found = {"path": path, "identity": DIRECTORY + path, "size": 0, "osd": "", "group": None}
    if not os.path.isdir(path):
        return dict(found, unusable="there is no such directory")
    free, uuid = shutil.disk_usage(path).free, (read_file(f"{path}/fsid") or b"").decode(errors="replace").strip()
    reasons = (
        (uuid, f"it holds the OSD {uuid[:36]}"),
        (set(os.listdir(path)) - {"lost+found"}, "it is not empty"),
        (free < _SMALLEST, "it has less than 5 GB free"),
    )
    return dict(found, size=free, osd=uuid, unusable=next((reason for holds, reason in reasons if holds), ""))


def _grouped(group: dict[str, Any]) -> str:
    """An empty group of our own is what an interrupted run leaves, and is as good as nothing."""
    osds = sorted({volume["osd"] for volume in group["volumes"]})
    if osds and all(osds):
        return f"it holds volumes of the OSD {', '.join(osds)}"
    return "" if group["ours"] and not osds else f"it holds the volume group {group['name']}"


def _described(name: str, identities: dict[str, str], known_groups: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    path, size = f"/dev/{name}", int(_attribute(name, "size")) * 512
    disk = {"path": path, "identity": identities[name], "size": size, "osd": "", "partitions": [], "group": None}
    disk.update(_properties(name))
    try:
        node = os.stat(path)
        number = f"{os.major(node.st_rdev)}:{os.minor(node.st_rdev)}"
        if not stat.S_ISBLK(node.st_mode) or number != _attribute(name, "dev"):
            return dict(disk, unusable="its node in /dev is not this disk")
        # An OSD's disk is never opened exclusively: that could stop the OSD from starting.
        if uuid := label_of(path):
            return dict(disk, osd=uuid, unusable=f"it holds the OSD {uuid}")
        if is_member(path) and (group := known_groups().get(path)):
            return dict(disk, group=group, unusable=_grouped(group))
        unusable = _unfit(name, size, identities) or _content(path, size)
        return dict(disk, unusable=unusable, partitions=_table(path) if "partition" in unusable else [])
    except OSError as error:
        busy = error.errno == errno.EBUSY
        return dict(disk, unusable="it is mounted or in use" if busy else f"it cannot be read: {error.strerror}")
    except Failure as failure:
        return dict(disk, unusable=f"it cannot be probed: {failure}")


def _unfit(name: str, size: int, identities: dict[str, str]) -> str:
    folder = f"{_SYSFS}/{name}"
    holders = os.listdir(f"{folder}/holders")
    twins = [other for other, identity in identities.items() if other != name and identity == identities[name]]
    reasons = (
        (any(os.path.exists(f"{folder}/{entry}/partition") for entry in os.listdir(folder)), "it has partitions"),
        (holders, f"it is held by {', '.join(holders)}"),
        (_attribute(name, "ro") == "1", "it is read-only"),
        (_attribute(name, "removable") == "1", "it is removable"),
        (size < _SMALLEST, "it is smaller than 5 GB"),
        (not identities[name], "it has no WWN or serial number to know it by"),
        (twins, f"it has the same identity as {', '.join(twins)}"),
    )
    return next((reason for holds, reason in reasons if holds), "")


def probe(path: str) -> tuple[Ran, dict[str, str]]:
    probed = run(["blkid", "-p", "-o", "export", path], timeout=30, check=False)
    return probed, dict(line.partition("=")[::2] for line in probed.stdout.splitlines())


def _table(path: str) -> list[dict[str, Any]]:
    """The partitions as the disk lists them, which the kernel may not know yet."""
    words = ["partx", "--raw", "--noheadings", "--output", "NR,START,SECTORS,UUID", path]
    rows = (line.split(" ") for line in run(words, timeout=30, check=False).stdout.splitlines())
    return [
        {"number": int(number), "start": int(start) * 512, "size": int(sectors) * 512, "uuid": "".join(uuid)}
        for number, start, sectors, *uuid in rows
    ]


def _content(path: str, size: int) -> str:
    descriptor = os.open(path, os.O_RDONLY | os.O_EXCL)
    try:
        ends = os.pread(descriptor, _END, 0), os.pread(descriptor, _END, size - _END)
    finally:
        os.close(descriptor)
    probed, found = probe(path)
    if "TYPE" in found:
        return f"it holds {found['TYPE']}"
    if "PTTYPE" in found:
        return f"it has a {found['PTTYPE']} partition table"
    # Status 2 means both that nothing was found and that nothing could be read; only the second says why.
    if probed.status != 2 or probed.stderr.strip():
        return f"blkid does not find it empty ({probed.stderr.strip() or f'status {probed.status}'})"
    if any(end not in (bytes(_END), b"\xff" * _END) for end in ends):
        return "it has data in its first or last MiB"
    return ""


def wipe(identity: str, uuid: str) -> None:
    """Make an OSD's disk blank. The label goes last, so that a wipe that is cut short can be done again."""
    disk = find(identity)
    path, size = disk["path"], disk["size"]
    descriptor = claimed(path)
    try:
        if label_of(path) != uuid:
            raise Failure(f"{path} no longer holds the OSD {uuid}, so it was left as it is")
        # Partitioning leaves a disk's first bytes, and so the label. BlueStore's own data can look like an Atari table.
        if probe(path)[1].get("PTTYPE", "atari") != "atari":
            raise Failure(f"{path} has been partitioned since it became an OSD, so it was left as it is")
        erase(descriptor, path, size)
    finally:
        os.close(descriptor)


def erase(descriptor: int, path: str, size: int) -> None:
    copies = [(offset, 4096) for offset in _LABEL_COPIES if offset + 4096 <= size]
    _write_zeros(descriptor, path, [*copies, (size - _END, _END), (4096, 16 * _END), (0, 4096)])


def erase_ends(path: str, size: int) -> None:
    zero(path, [(size - _END, _END), (0, _END)])


def zero(path: str, extents: list[tuple[int, int]]) -> None:
    descriptor = claimed(path)
    try:
        _write_zeros(descriptor, path, extents)
    finally:
        os.close(descriptor)


def claimed(path: str) -> int:
    try:
        return os.open(path, os.O_RDWR | os.O_EXCL)
    except OSError as error:
        raise Failure(f"cannot wipe {path}: {error.strerror}; stop what uses it") from None


def _write_zeros(descriptor: int, path: str, extents: list[tuple[int, int]]) -> None:
    for offset, length in extents:
        if os.pwrite(descriptor, bytes(length), offset) != length:
            raise Failure(f"cannot wipe {path}: a write was cut short")
        os.fsync(descriptor)
