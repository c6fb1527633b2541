"""Volume groups of one disk each, and the OSDs' logical volumes in them. They bear ceph-volume's tags."""

from __future__ import annotations

import glob
import json
import os
from typing import Any
from uuid import uuid4

from moorage.ceph.remote.activate import settle
from moorage.ceph.remote.wiping import Segment
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import Failure

EXTENT = 4 << 20
DATA_ROLES = ("block", "data")
_OURS = "moorage"
_BORROWED = "moorage.borrowed"
"""The tag of a volume that the user made and named for an OSD. It is wiped with the OSD, and never removed."""


def has_mapper() -> bool:
    """Whether device-mapper works. Opening its node also loads the kernel's module."""
    try:
        os.close(os.open("/dev/mapper/control", os.O_RDWR))
    except OSError:
        return False
    return True


def is_member(path: str) -> bool:
    with open(path, "rb", buffering=0) as device:
        start = device.read(2048)
    return any(start[offset : offset + 8] == b"LABELONE" for offset in range(0, 2048, 512))


def _report(command: str, fields: str) -> list[dict[str, str]]:
    if not which(command):
        return []
    words = [command, "--reportformat", "json", "--units", "b", "--nosuffix", "--options", fields]
    # Its one key depends on the fields.
    report: dict[str, list[dict[str, str]]] = json.loads(run(words, secret=True).stdout)["report"][0]
    (rows,) = report.values()
    return rows


def volumes() -> list[dict[str, Any]]:
    return [volume_of(row) for row in _report("lvs", "vg_name,lv_name,lv_uuid,lv_size,lv_tags,lv_attr,lv_kernel_minor")]


def volume_of(row: dict[str, str]) -> dict[str, Any]:
    tags = dict(tag.partition("=")[::2] for tag in row["lv_tags"].split(","))
    # ceph-volume writes "null" where there is no OSD.
    osd, role = (tags.get(key, "").replace("null", "") for key in ("ceph.osd_fsid", "ceph.type"))
    return {
        "name": f"{row['vg_name']}/{row['lv_name']}",
        "uuid": row["lv_uuid"],
        "minor": int(row["lv_kernel_minor"]),
        "size": int(row["lv_size"]),
        "osd": osd,
        "role": role,
        "encrypted": tags.get("ceph.encrypted") == "1",
        "affinity": tags.get("ceph.osdspec_affinity", ""),
        "borrowed": _BORROWED in tags,
        "tagged": f"ceph.{role}_uuid" in tags,
        # Thin, RAID, mirrored and cached volumes, and those with snapshots, serve as plain ones do.
        "plain": row["lv_attr"][0] in "-oOVrRmMC",
        "open": row["lv_attr"][5] == "o",
    }


def groups(known: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The volume groups that have one device, by its real path. A borrowed volume does not make its group ours."""
    listed = [dict(volume, osd="", role="") if volume["borrowed"] else volume for volume in known]
    return {
        os.path.realpath(row["pv_name"]): {
            "name": row["vg_name"],
            "ours": _OURS in row["vg_tags"].split(","),
            "size": int(row["vg_size"]),
            "free": int(row["vg_free"]),
            "volumes": [it for it in listed if it["name"].startswith(f"{row['vg_name']}/")],
        }
        for row in _report("pvs", "pv_name,vg_name,vg_tags,vg_size,vg_free,pv_count")
        if row["pv_count"] == "1"
    }


def _rows_of(path: str, fields: str) -> list[dict[str, str]]:
    rows = _report("pvs", f"pv_name,{fields}")
    return [row for row in rows if os.path.realpath(row["pv_name"]) == os.path.realpath(path)]


def group_of(path: str) -> str:
    """The name of the volume group to which a device belongs, however many others do."""
    return next((row["vg_name"] for row in _rows_of(path, "vg_name")), "")


def segments(path: str) -> list[Segment]:
    """Each stretch of a logical volume on a device."""
    found = []
    for row in _rows_of(path, "pe_start,vg_extent_size,pvseg_start,pvseg_size,seg_start,lv_uuid"):
        if row["lv_uuid"]:
            extent = int(row["vg_extent_size"])
            start = int(row["pe_start"]) + int(row["pvseg_start"]) * extent
            found.append(Segment(start, int(row["pvseg_size"]) * extent, int(row["seg_start"])))
    return found


def make_group(path: str) -> None:
    run(["vgcreate", "--addtag", _OURS, "--physicalextentsize", f"{EXTENT}b", f"ceph-{uuid4()}", path])


def make_volume(group: str, role: str, size: int, tags: dict[str, Any]) -> str:
    name = f"osd-{role}-{tags['osd_fsid']}"
    tagged = _adding(dict(tags, type=role))
    # What LVM finds inside a new volume is left over from volumes that were removed on purpose.
    run(
        ["lvcreate", "--yes", "--wipesignatures", "y", "--extents", str(size // EXTENT), "--name", name, *tagged, group]
    )
    return f"{group}/{name}"


def _adding(tags: dict[str, Any]) -> list[str]:
    return [f"--addtag=ceph.{key}={value}" for key, value in tags.items()]


def borrow(volume: str, role: str, tags: dict[str, Any]) -> str:
    # `ceph-volume lvm zap` leaves tags that say "null".
    give_back(volume)
    run(["lvchange", f"--addtag={_BORROWED}", *_adding(dict(tags, type=role)), volume])
    return volume


def give_back(volume: str) -> None:
    """Take Ceph's tags and ours off a volume."""
    if removing := _removing(volume):
        run(["lvchange", *removing, volume])


def _removing(volume: str) -> list[str]:
    tags = run(["lvs", "--noheadings", "--options", "lv_tags", volume], secret=True).stdout.strip().split(",")
    return [f"--deltag={tag}" for tag in tags if tag.startswith("ceph.") or tag == _BORROWED]


def cross_reference(uuid: str) -> bool:
    """Tag each volume of an OSD with the path and UUID of them all, without which ceph-volume fails on the host."""
    own = volumes_of(uuid)
    tags = {f"{it['role']}_uuid": it["uuid"] for it in own}
    tags.update({f"{it['role']}_device": f"/dev/{it['name']}" for it in own})
    if lacking := [it["name"] for it in own if not it["tagged"]]:
        run(["lvchange", *_adding(tags), *lacking])
    return bool(lacking)


def encrypt(volume: str, key: str) -> None:
    # The key is random, so stretching it would only cost time and memory at each boot.
    quick = ["--pbkdf", "pbkdf2", "--pbkdf-force-iterations", "1000"]
    run(["cryptsetup", "luksFormat", "--batch-mode", *quick, "--key-file", "-", f"/dev/{volume}"], stdin=key)


def volumes_of(uuid: str) -> list[dict[str, Any]]:
    return [volume for volume in volumes() if volume["osd"] == uuid]


def close(volume: str) -> None:
    """End the mapping of its clear text, if it has one."""
    device = os.path.basename(os.path.realpath(f"/dev/{volume}"))
    for holder in glob.glob(f"/sys/block/{device}/holders/*"):
        name = (read_file(f"/sys/block/{os.path.basename(holder)}/dm/name") or b"").decode().strip()
        settle()
        run(["cryptsetup", "close", name])


def remove_volume(volume: str) -> None:
    settle()
    run(["lvremove", "--yes", volume])


def remove_group(path: str, group: dict[str, Any]) -> None:
    if group["volumes"]:
        raise Failure(f"{path} still holds {group['volumes'][0]['name']}, so it was left as it is")
    run(["vgremove", group["name"]])
    run(["pvremove", path])
