"""An OSD's storage, for each `method` in its mark: raw devices, logical volumes, or a directory."""

from __future__ import annotations

import json
import os
import shutil
from typing import Any, Collection

from moorage.ceph.remote.activate import attach, devices_of, layout_file, link, opened
from moorage.ceph.remote.blocks import LOGICAL, VOLUME, whole_disks
from moorage.ceph.remote.contents import owner, probe
from moorage.ceph.remote.disks import DIRECTORY, find, find_all
from moorage.ceph.remote.layout import fresh_folder, remove_folder, write_private
from moorage.ceph.remote.lvm import (
    DATA_ROLES,
    borrow,
    close,
    cross_reference,
    encrypt,
    give_back,
    groups,
    make_group,
    make_volume,
    remove_group,
    remove_volume,
    volumes,
    volumes_of,
)
from moorage.ceph.remote.shares import carve, device_of, release
from moorage.ceph.remote.wiping import claimed, erase, erase_ends, erasure, write_zeros
from moorage.hosts.remote.files import remove_file, replace_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure


def check_blank(identity: str, beside: Collection[str] = ()) -> dict[str, Any]:
    """The disk as it is now. It must hold nothing, or only volumes of the OSDs whose UUIDs are `beside`."""
    disk = find(identity)
    held = disk["group"]["volumes"] if disk["group"] else []
    if disk["unusable"] and not (held and all(volume["osd"] in beside for volume in held)):
        raise Failure(f"{disk['path']} was left as it is, since {disk['unusable']}")
    return disk


def lockbox_file(folder: str) -> str:
    return layout_file(folder)[: -len("json")] + "lockbox"


def format_osd(
    folder: str,
    mark: dict[str, Any],
    marks: list[dict[str, Any]],
    fsid: str,
    secrets: dict[str, str],
    monmap: bytes,
    config: dict[str, str],
) -> None:
    """Prepare an OSD's storage and run mkfs. Each disk is checked again just before it is written to."""
    options = [f"--{name}={value}" for name, value in config.items()]
    if mark["method"] == "lvm":
        _on_volumes(folder, mark, [other["uuid"] for other in marks], fsid, secrets)
    elif mark["method"] == "raw":
        _on_disk(folder, mark, marks)
    else:
        directory = check_blank(mark["identity"])
        # From here on the directory is known to be this OSD's.
        write_private(f"{directory['path']}/fsid", f"{mark['uuid']}\n".encode())
        os.symlink(directory["path"], folder)
        options += ["--bluestore-block-size", str(int(directory["size"] * mark["fraction"]) >> 20 << 20)]
    if affinity := mark["spec"].partition(".")[2]:
        # It goes into the OSD's label, by which a reinstalled host knows the spec again.
        options.append(f"--osdspec-affinity={affinity}")
    if mark["objectstore"] == "filestore" and "journal" in mark["shares"]:
        options += ["--osd-journal-size", "0"]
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
        if share.get("whole"):
            device = _without_group(check_blank(share["identity"]))
        else:
            _without_group(find(share["identity"]))
            carve(role, share, ours)
            device = device_of(share)
        write_private(f"{folder}/moorage.{role}", f"{share['partition']}\n".encode())
        link(folder, device, role)
    link(folder, _without_group(check_blank(mark["identity"])))


def _without_group(disk: dict[str, Any]) -> str:
    """The disk's path, after removing any empty volume group of ours from it."""
    if disk["group"] and not disk["unusable"]:
        remove_group(disk["path"], disk["group"])
        erase_ends(disk["path"])
    return str(disk["path"])


def _on_volumes(folder: str, mark: dict[str, Any], ours: list[str], fsid: str, secrets: dict[str, str]) -> None:
    tags = {"osd_fsid": mark["uuid"], "osd_id": mark["id"], "cluster_fsid": fsid, "cluster_name": "ceph"}
    tags.update(osdspec_affinity=mark["spec"].partition(".")[2], encrypted=int(mark["encrypted"]))
    data = "data" if mark["objectstore"] == "filestore" else "block"
    key = secrets.get("dmcrypt_key", "")
    names = {}
    devices = {}
    for role, share in {data: {"identity": mark["identity"]}, **mark["shares"]}.items():
        names[role] = _volume_on(check_blank(share["identity"], ours), role, share.get("size"), mark["fraction"], tags)
        if mark["encrypted"]:
            encrypt(names[role], key)
        devices[role] = opened(names[role], key.encode() if mark["encrypted"] else b"")
        # The middle of a blank disk was never looked at, and an old label there would stop mkfs.
        erase(devices[role])
    cross_reference(mark["uuid"])
    write_layout(folder, mark["uuid"], names, secrets["cephx_lockbox_secret"] if mark["encrypted"] else "")
    fresh_folder(folder)
    if "data" in devices:
        run(["mkfs.xfs", "-q", "-f", "-i", "size=2048", devices["data"]], timeout=300)
    attach(folder, devices)


def write_layout(folder: str, uuid: str, names: dict[str, str], lockbox_key: str) -> dict[str, Any]:
    """Note an OSD's volumes by role, for each boot. Only an encrypted one has a `lockbox_key`."""
    lockbox = lockbox_file(folder) if lockbox_key else ""
    os.makedirs(os.path.dirname(layout_file(folder)), 0o700, exist_ok=True)
    if lockbox:
        replace_file(lockbox, f"[client.osd-lockbox.{uuid}]\n\tkey = {lockbox_key}\n".encode(), 0o600)
    layout = {"uuid": uuid, "volumes": names, "lockbox": lockbox}
    replace_file(layout_file(folder), json.dumps(layout).encode())
    return layout


def _volume_on(disk: dict[str, Any], role: str, size: int | None, fraction: float, tags: dict[str, Any]) -> str:
    if disk["kind"] == VOLUME:
        return borrow(disk["path"][len("/dev/") :], role, tags)
    if not disk["group"]:
        make_group(disk["path"])
    group = groups([])[os.path.realpath(disk["path"])]
    return make_volume(group["name"], role, size or int(group["size"] * fraction), tags)


def holds(mark: dict[str, Any], expected: str | None = None) -> str:
    """Where the OSD's data is, if it is anywhere. `expected` is the identity of a device on which it was seen."""
    if mark["identity"].startswith(DIRECTORY):
        directory = find(mark["identity"])
        return str(directory["path"]) if directory["osd"] == mark["uuid"] else ""
    if mark.get("method") == "lvm":
        return next((str(it["name"]) for it in volumes_of(mark["uuid"]) if it["role"] in DATA_ROLES), "")
    labelled = devices_of(mark["uuid"])
    if mark.get("adopted"):
        # A partition that came with the cluster is not wiped, so it must not hold up a removal.
        labelled = [node for disk in whole_disks() for node in disk.nodes if node in labelled]
    # Only the copies of its label may be left.
    known = (it["path"] for it in find_all(expected or mark["identity"]) if it["osd"] == mark["uuid"])
    return labelled[0] if labelled else next(known, "")


def release_shares(mark: dict[str, Any]) -> None:
    """Wipe and free its room on shared disks, and close its own volume."""
    if mark.get("method") == "lvm":
        for volume in volumes_of(mark["uuid"]):
            close(volume["name"])
            if volume["role"] not in DATA_ROLES:
                _release_volume(volume)
        return
    for share in mark.get("shares", {}).values():
        if not share.get("whole"):
            release(share, mark["uuid"])
        elif any(disk["osd"] == mark["uuid"] for disk in find_all(share["identity"])):
            _wipe(find(share["identity"], mark["uuid"]), mark["uuid"])


def release_data(mark: dict[str, Any], identity: str) -> None:
    """Wipe the OSD's data, which must be on the disk with this identity."""
    disk = find(identity, mark["uuid"])
    if mark.get("method") == "lvm":
        there = {identity, *(LOGICAL + it["uuid"] for it in (disk["group"] or {}).get("volumes", ()))}
        own = [it for it in volumes_of(mark["uuid"]) if LOGICAL + it["uuid"] in there]
        if not own:
            raise Failure(f"{disk['path']} no longer holds the OSD {mark['uuid']}, so it was left as it is")
        for volume in own:
            _release_volume(volume)
    elif not identity.startswith(DIRECTORY):
        _wipe(disk, mark["uuid"])
    elif disk["osd"] == mark["uuid"]:
        # The fsid file, which says whose the directory is, goes last, so that an interrupted wipe can be repeated.
        for name in sorted(set(os.listdir(disk["path"])) - {"lost+found"}, key=lambda name: name == "fsid"):
            path = os.path.join(disk["path"], name)
            (remove_folder if os.path.isdir(path) and not os.path.islink(path) else remove_file)(path)


def _wipe(disk: dict[str, Any], uuid: str) -> None:
    """Make a raw device of an OSD blank."""
    path = disk["path"]
    size = disk["size"]
    with claimed(path) as descriptor:
        if owner(path, size) != uuid:
            raise Failure(f"{path} no longer holds the OSD {uuid}, so it was left as it is")
        # Partitioning leaves a disk's first bytes, and so the label. BlueStore's own data can look like an Atari table.
        if probe(path)[1].get("PTTYPE", "atari") != "atari":
            raise Failure(f"{path} has been partitioned since it became an OSD, so it was left as it is")
        # Once it is wiped, nothing says that the disk was ours to give back.
        shutil.chown(path, "root", "disk")
        write_zeros(descriptor, path, erasure(size))


def _release_volume(volume: dict[str, Any]) -> None:
    """Wipe a volume, and remove it or give it back. With a group's last volume, its disk is blank again."""
    name = volume["name"]
    close(name)
    path = opened(name, b"")
    erase(path)
    if volume["borrowed"]:
        shutil.chown(path, "root", "disk")
        give_back(name)
        return
    remove_volume(name)
    for disk, group in groups(volumes()).items():
        if name.startswith(f"{group['name']}/") and not group["volumes"]:
            remove_group(disk, group)
            erase_ends(disk)
