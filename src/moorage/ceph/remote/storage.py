"""What an OSD stands on, for each `method` in its mark: a whole disk, logical volumes, or a directory."""

from __future__ import annotations

import json
import os
import shutil
from typing import Any, Collection

from moorage.ceph.remote.activate import attach, devices_of, layout_file, link, opened
from moorage.ceph.remote.disks import DIRECTORY, erase_ends, find, wipe, zero
from moorage.ceph.remote.layout import fresh_folder, remove_folder, write_private
from moorage.ceph.remote.lvm import close, encrypt, groups, make_group, make_volume, remove_group, remove_volume
from moorage.ceph.remote.lvm import volumes_of as logical_volumes_of
from moorage.ceph.remote.shares import HEAD, carve, device_of, release
from moorage.hosts.remote.files import remove_file, replace_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

_DATA_ROLES = ("block", "data")


def check_blank(identity: str, beside: Collection[str] = ()) -> dict[str, Any]:
    """The disk as it is now. It must hold nothing, or only volumes of the OSDs whose UUIDs are `beside`."""
    disk = find(identity)
    volumes = disk["group"]["volumes"] if disk["group"] else []
    if disk["unusable"] and not (volumes and all(volume["osd"] in beside for volume in volumes)):
        raise Failure(f"{disk['path']} was left as it is, since {disk['unusable']}")
    return disk


def lockbox_file(folder: str) -> str:
    return layout_file(folder)[: -len("json")] + "lockbox"


def format_osd(
    folder: str, mark: dict[str, Any], marks: list[dict[str, Any]], fsid: str, secrets: dict[str, str], monmap: bytes
) -> None:
    """Talking to the monitors took time, so each disk is looked at once more just before it is written to."""
    options = []
    if mark["method"] == "lvm":
        _on_volumes(folder, mark, [other["uuid"] for other in marks], fsid, secrets)
    elif mark["method"] == "raw":
        _on_disk(folder, mark, marks)
    else:
        directory = check_blank(mark["identity"])
        # From here on the directory is known to be this OSD's.
        write_private(f"{directory['path']}/fsid", f"{mark['uuid']}\n".encode())
        os.symlink(directory["path"], folder)
        options = ["--bluestore-block-size", str(int(directory["size"] * mark["fraction"]) >> 20 << 20)]
    if mark["objectstore"] == "filestore" and "journal" in mark["shares"]:
        options = ["--osd-journal-size", "0"]
    write_private(f"{folder}/keyring", f"[osd.{mark['id']}]\n\tkey = {secrets['cephx_secret']}\n".encode())
    write_private(f"{folder}/monmap", monmap)
    words = ["ceph-osd", "--mkfs", "--id", str(mark["id"]), "--osd-uuid", mark["uuid"], "--monmap", f"{folder}/monmap"]
    # As root, since udev takes a device back from the ceph user whenever it is closed after a write.
    run([*words, "--osd-objectstore", mark["objectstore"], "--log-file=", *options], timeout=480, cwd="/")
    remove_file(f"{folder}/monmap")
    run(["chown", "--recursive", "--no-dereference", "ceph:ceph", f"{folder}/"])
    run(["sync", "--file-system", f"{folder}/"])


def _on_disk(folder: str, mark: dict[str, Any], marks: list[dict[str, Any]]) -> None:
    fresh_folder(folder)
    ours = {share["partition"] for other in marks for share in other.get("shares", {}).values()}
    for role, share in mark["shares"].items():
        _without_group(find(share["identity"]))
        carve(role, share, ours)
        write_private(f"{folder}/moorage.{role}", f"{share['partition']}\n".encode())
        link(folder, device_of(share), role)
    link(folder, _without_group(check_blank(mark["identity"])))


def _without_group(disk: dict[str, Any]) -> str:
    """An empty volume group of our own counts as blank."""
    if disk["group"] and not disk["unusable"]:
        remove_group(disk["path"], disk["group"])
        erase_ends(disk["path"], disk["size"])
    return str(disk["path"])


def _on_volumes(folder: str, mark: dict[str, Any], ours: list[str], fsid: str, secrets: dict[str, str]) -> None:
    tags = {"osd_fsid": mark["uuid"], "osd_id": mark["id"], "cluster_fsid": fsid, "cluster_name": "ceph"}
    tags.update(osdspec_affinity=mark["spec"].partition(".")[2], encrypted=int(mark["encrypted"]))
    data, key = "data" if mark["objectstore"] == "filestore" else "block", secrets.get("dmcrypt_key", "")
    volumes, devices = {}, {}
    for role, share in {data: {"identity": mark["identity"]}, **mark["shares"]}.items():
        if not (disk := check_blank(share["identity"], ours))["group"]:
            make_group(disk["path"])
        group = groups()[disk["path"]]
        volumes[role] = make_volume(
            group["name"], role, share.get("size") or int(group["size"] * mark["fraction"]), tags
        )
        if mark["encrypted"]:
            encrypt(volumes[role], key)
        devices[role] = opened(volumes[role], key.encode() if mark["encrypted"] else b"")
        zero(devices[role], [(0, 1 << 20)])
    lockbox = lockbox_file(folder) if mark["encrypted"] else ""
    os.makedirs(os.path.dirname(layout_file(folder)), 0o700, exist_ok=True)
    if lockbox:
        keyring = f"[client.osd-lockbox.{mark['uuid']}]\n\tkey = {secrets['cephx_lockbox_secret']}\n"
        replace_file(lockbox, keyring.encode(), 0o600)
    replace_file(
        layout_file(folder), json.dumps({"uuid": mark["uuid"], "volumes": volumes, "lockbox": lockbox}).encode()
    )
    fresh_folder(folder)
    if "data" in devices:
        run(["mkfs.xfs", "-q", "-f", "-i", "size=2048", devices["data"]], timeout=300)
    attach(folder, devices)


def holds(mark: dict[str, Any]) -> str:
    """Where the OSD's data is, if it is anywhere."""
    if mark["identity"].startswith(DIRECTORY):
        directory = find(mark["identity"])
        return str(directory["path"]) if directory["osd"] == mark["uuid"] else ""
    if mark.get("method") == "lvm":
        return next((str(it["name"]) for it in logical_volumes_of(mark["uuid"]) if it["role"] in _DATA_ROLES), "")
    return next(iter(devices_of(mark["uuid"])), "")


def release_shares(mark: dict[str, Any]) -> None:
    """Wipe and free its room on shared disks, and close its own volume."""
    if mark.get("method") != "lvm":
        for share in mark.get("shares", {}).values():
            release(share, mark["uuid"])
        return
    for volume in logical_volumes_of(mark["uuid"]):
        close(volume["name"])
        if volume["role"] not in _DATA_ROLES:
            _release_volume(volume)


def release_data(mark: dict[str, Any], identity: str) -> None:
    """Wipe the OSD's data, which must be on the disk with this identity."""
    disk = find(identity)
    if mark.get("method") == "lvm":
        volumes = [it for it in (disk["group"] or {}).get("volumes", ()) if it["osd"] == mark["uuid"]]
        if not volumes:
            raise Failure(f"{disk['path']} no longer holds the OSD {mark['uuid']}, so it was left as it is")
        for volume in volumes:
            _release_volume(volume)
    elif not identity.startswith(DIRECTORY):
        # Once it is wiped, nothing says that the disk was ours to give back.
        if disk["osd"] == mark["uuid"]:
            shutil.chown(disk["path"], "root", "disk")
        wipe(identity, mark["uuid"])
    elif disk["osd"] == mark["uuid"]:
        # What says whose it is goes last, so that this can be done again.
        for name in sorted(set(os.listdir(disk["path"])) - {"lost+found"}, key=lambda name: name == "fsid"):
            path = os.path.join(disk["path"], name)
            (remove_folder if os.path.isdir(path) and not os.path.islink(path) else remove_file)(path)


def _release_volume(volume: dict[str, Any]) -> None:
    """With a group's last volume, its disk is blank again."""
    name = volume["name"]
    close(name)
    zero(opened(name, b""), [(0, min(HEAD, volume["size"]))])
    remove_volume(name)
    for path, group in groups().items():
        if name.startswith(f"{group['name']}/") and not group["volumes"]:
            remove_group(path, group)
            with open(path, "rb") as device:
                size = device.seek(0, os.SEEK_END)
            erase_ends(path, size)
