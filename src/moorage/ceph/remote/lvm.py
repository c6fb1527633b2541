"""Volume groups of one disk each, and the OSDs' logical volumes in them. They bear ceph-volume's tags."""

from __future__ import annotations

import glob
import json
import os
from typing import Any
from uuid import uuid4

from moorage.ceph.remote.activate import settle
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import Failure

EXTENT = 4 << 20
_OURS = "moorage"


def has_mapper() -> bool:
    """Opening the node also loads the kernel's module."""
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
    rows: list[dict[str, str]] = json.loads(run(words, secret=True).stdout)["report"][0][command[:2]]
    return rows


def _volumes() -> list[dict[str, Any]]:
    found = []
    for row in _report("lvs", "vg_name,lv_name,lv_size,lv_tags"):
        tags = dict(tag.partition("=")[::2] for tag in row["lv_tags"].split(","))
        found.append(
            {
                "name": f"{row['vg_name']}/{row['lv_name']}",
                "size": int(row["lv_size"]),
                "osd": tags.get("ceph.osd_fsid", ""),
                "role": tags.get("ceph.type", ""),
                "encrypted": tags.get("ceph.encrypted") == "1",
            }
        )
    return found


def groups() -> dict[str, dict[str, Any]]:
    """By the path of each disk that has a volume group to itself."""
    volumes = _volumes()
    return {
        row["pv_name"]: {
            "name": row["vg_name"],
            "ours": _OURS in row["vg_tags"].split(","),
            "size": int(row["vg_size"]),
            "free": int(row["vg_free"]),
            "volumes": [it for it in volumes if it["name"].startswith(f"{row['vg_name']}/")],
        }
        for row in _report("pvs", "pv_name,vg_name,vg_tags,vg_size,vg_free,pv_count")
        if row["pv_count"] == "1"
    }


def make_group(path: str) -> None:
    run(["vgcreate", "--addtag", _OURS, "--physicalextentsize", f"{EXTENT}b", f"ceph-{uuid4()}", path])


def make_volume(group: str, role: str, size: int, tags: dict[str, Any]) -> str:
    name = f"osd-{role}-{tags['osd_fsid']}"
    tagged = [f"--addtag=ceph.{key}={value}" for key, value in dict(tags, type=role).items()]
    # What LVM finds inside a new volume is left over from volumes that were removed on purpose.
    run(
        ["lvcreate", "--yes", "--wipesignatures", "y", "--extents", str(size // EXTENT), "--name", name, *tagged, group]
    )
    return f"{group}/{name}"


def encrypt(volume: str, key: str) -> None:
    # The key is random, so stretching it would only cost time and memory at each boot.
    quick = ["--pbkdf", "pbkdf2", "--pbkdf-force-iterations", "1000"]
    run(["cryptsetup", "luksFormat", "--batch-mode", *quick, "--key-file", "-", f"/dev/{volume}"], stdin=key)


def volumes_of(uuid: str) -> list[dict[str, Any]]:
    return [volume for volume in _volumes() if volume["osd"] == uuid]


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
