"""Bringing back the OSDs of a host that has lost its system disk. Nothing here writes to an OSD's devices."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any
from uuid import uuid4

from moorage.ceph.remote.activate import attach, devices_of, disk_key, opened
from moorage.ceph.remote.blocks import LOGICAL, PARTITION
from moorage.ceph.remote.contents import table
from moorage.ceph.remote.disks import SHARE_NAME, Devices, directory
from moorage.ceph.remote.layout import folder_of, require_member, write_private
from moorage.ceph.remote.lvm import DATA_ROLES, volumes_of
from moorage.ceph.remote.osds import MARK, start
from moorage.ceph.remote.session import Refused, Session
from moorage.ceph.remote.storage import write_layout
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

_SHARED_ROLES = ("db", "wal")


def look(context: Context, osds: dict[str, int], directories: list[str]) -> dict[str, Any]:
    """Where each of these OSDs is on this host, by UUID. One that has a folder and no mark is run `by_hand`."""
    by_hand = [uuid for uuid, number in osds.items() if _has_folder(number) and not context.marks.get(MARK + uuid)]
    devices = Devices()
    found = {uuid: _place_of(uuid, devices, directories) for uuid in osds if uuid not in by_hand}
    return {"by_hand": by_hand, "intact": {uuid: place for uuid, place in found.items() if place}}


def _has_folder(number: int) -> bool:
    return os.path.isdir(folder := folder_of("osd", number)) and bool(os.listdir(folder))


def _place_of(uuid: str, devices: Devices, directories: list[str]) -> dict[str, Any] | None:
    """An OSD's `method`, the `identity` and `paths` of its disk, and its `shares` of others."""
    for found in (directory(os.path.realpath(path)) for path in directories):
        if found["osd"] == uuid:
            return {"method": "directory", "identity": found["identity"], "paths": [found["path"]], "shares": {}}
    volumes = volumes_of(uuid)
    return _on_volumes(volumes, devices) if volumes else _on_disk(uuid, devices)


def _on_volumes(volumes: list[dict[str, Any]], devices: Devices) -> dict[str, Any] | None:
    described = [devices.described(block) for block in (*devices.disks, *devices.partitions)]

    def holder(volume: dict[str, Any]) -> dict[str, Any]:
        groups = (it for it in described if it["group"] and volume["name"].startswith(it["group"]["name"] + "/"))
        itself = {"identity": LOGICAL + volume["uuid"], "path": f"/dev/{volume['name']}"}
        return itself if volume["borrowed"] else next(groups, itself)

    data = [it for it in volumes if it["role"] in DATA_ROLES]
    if not data:
        return None
    shared = [it for it in volumes if it not in data]
    return {
        "method": "lvm",
        "identity": holder(data[0])["identity"],
        "paths": [holder(it)["path"] for it in data],
        "shares": {it["role"]: {"identity": holder(it)["identity"], "size": it["size"]} for it in shared},
        "encrypted": data[0]["encrypted"],
        "affinity": data[0]["affinity"],
    }


def _on_disk(uuid: str, devices: Devices) -> dict[str, Any] | None:
    if not (paths := devices_of(uuid)):
        return None
    shares = {role: _share(found[0], devices) for role in _SHARED_ROLES if (found := devices_of(uuid, role))}
    blocks = [it for path in paths for it in (*devices.disks, *devices.partitions) if path in it.nodes]
    identity = blocks[0].identity if blocks else f"unknown:{uuid}"
    return {"method": "raw", "identity": identity, "paths": [it.path for it in blocks] or paths, "shares": shares}


def _share(path: str, devices: Devices) -> dict[str, Any]:
    """A DB's or a WAL's part of the mark: a partition that we cut, or else a whole device."""
    for block in (it for it in (*devices.disks, *devices.partitions) if path in it.nodes):
        if block.kind == PARTITION and block.parent:
            for entry in table(block.parent.path):
                if entry["number"] == block.number and entry["name"].startswith(SHARE_NAME):
                    return {"identity": block.parent.identity, "size": block.size, "partition": entry["uuid"]}
        return {"identity": block.identity, "size": block.size, "whole": True}
    return {"identity": f"unknown:{path}", "size": 0, "whole": True}


def records(context: Context, access: dict[str, Any], osds: dict[str, int]) -> dict[str, Any]:
    """What the monitors have of each OSD, by UUID: its keys, and what it said of itself when it last started."""
    found = {}
    with Session(access) as session:
        keys = {entry["entity"]: entry["key"] for entry in session.read("auth ls")["auth_dump"]}
        for uuid, number in osds.items():
            metadata = {}
            with suppress(Refused):
                metadata = session.read("osd metadata", id=number)
            found[uuid] = {
                "key": keys.get(f"osd.{number}", ""),
                "lockbox_key": keys.get(f"client.osd-lockbox.{uuid}", ""),
                "roles": [role for role in _SHARED_ROLES if metadata.get(f"bluefs_dedicated_{role}") == "1"],
                "objectstore": metadata.get("osd_objectstore", "bluestore"),
                "affinity": metadata.get("osdspec_affinity", ""),
            }
    return found


def activate(context: Context, fsid: str, mark: dict[str, Any], key: str, lockbox_key: str) -> bool:
    """Give an intact OSD its mark and its folder again, and start it.

    The mark says `made` from the first, so that nothing ever takes the disk for an unfinished OSD's. It says
    `returning` until the folder is whole, and until then this is done again.
    """
    require_member(context, fsid)
    uuid = mark["uuid"]
    folder = folder_of("osd", mark["id"])
    if before := context.marks.get(MARK + uuid):
        if not before.get("returning"):
            return False
    elif _has_folder(mark["id"]):
        raise Failure(f"{folder} is in use, or left from an earlier osd.{mark['id']}; move it away")
    shares = {role: {"partition": str(uuid4()), **share} for role, share in mark["shares"].items()}
    mark = dict(mark, shares=shares, made=True)
    context.marks.set(MARK + uuid, dict(mark, returning=True))
    if mark["method"] == "directory":
        _link_directory(folder, mark["identity"].partition(":")[2])
    else:
        _rebuild(folder, fsid, mark, lockbox_key)
    write_private(f"{folder}/keyring", f"[osd.{mark['id']}]\n\tkey = {key}\n".encode())
    # FileStore's objects are too many to visit, and have their owner already.
    deep = ["--recursive"] if mark["objectstore"] == "bluestore" else []
    run(["chown", *deep, "--no-dereference", "ceph:ceph", f"{folder}/"])
    run(["sync", "--file-system", f"{folder}/"])
    context.marks.set(MARK + uuid, mark)
    start(context, fsid, uuid)
    return True


def _link_directory(folder: str, path: str) -> None:
    if not os.path.islink(folder):
        with suppress(FileNotFoundError):
            os.rmdir(folder)
        os.symlink(path, folder)


def _rebuild(folder: str, fsid: str, mark: dict[str, Any], lockbox_key: str) -> None:
    """Open the OSD's devices, and make its folder from what their labels say."""
    # The folder is never emptied: FileStore's data is mounted on it.
    os.makedirs(folder, 0o750, exist_ok=True)
    if mark["method"] == "lvm":
        names = {volume["role"]: volume["name"] for volume in volumes_of(mark["uuid"])}
        layout = write_layout(folder, mark["uuid"], names, lockbox_key if mark["encrypted"] else "")
        secret = disk_key(layout) if mark["encrypted"] else b""
        devices = {role: opened(name, secret) for role, name in names.items()}
    else:
        devices = {role: _only_device(mark["uuid"], role) for role in ("block", *mark["shares"])}
        for role, share in mark["shares"].items():
            write_private(f"{folder}/moorage.{role}", f"{share['partition']}\n".encode())
    if "block" in devices:
        _check_label(devices["block"], fsid, mark)
        run(["ceph-bluestore-tool", "prime-osd-dir", "--dev", devices["block"], "--path", folder, "--no-mon-config"])
    attach(folder, devices)


def _only_device(uuid: str, role: str) -> str:
    if len(found := devices_of(uuid, role)) != 1:
        where = ", ".join(found) or "none"
        raise Failure(f"the {role} of the OSD {uuid} must be on exactly one device, and is on {where}")
    return found[0]


def _check_label(device: str, fsid: str, mark: dict[str, Any]) -> None:
    (label,) = json.loads(run(["ceph-bluestore-tool", "show-label", "--dev", device], secret=True).stdout).values()
    if (label["osd_uuid"], label.get("ceph_fsid"), label.get("whoami")) != (mark["uuid"], fsid, str(mark["id"])):
        raise Failure(f"the label of {device} is not that of osd.{mark['id']} of this cluster, so it was left as it is")
