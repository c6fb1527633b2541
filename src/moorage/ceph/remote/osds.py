"""Making, starting and wiping raw BlueStore OSDs.

An OSD's mark is written before anything else. Until it says `made`, the OSD has never run and holds no data, so
whatever an interrupted attempt left under its UUID can be made again.
"""

from __future__ import annotations

import base64
import json
import os
import shutil
import struct
import time
from typing import Any
from uuid import uuid4

from moorage.ceph.remote.activate import devices_of, link
from moorage.ceph.remote.disks import find, wipe
from moorage.ceph.remote.layout import ACTIVATOR, folder_of, fresh_folder, member, remove_folder, write_private
from moorage.ceph.remote.session import PYTHON, Session
from moorage.ceph.remote.shares import carve, device_of, release
from moorage.ceph.remote.units import start_unit, stop, unit_of
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure, read_file, remove_file, replace_file, run

_MARK = "ceph:osd:"


def marked(context: Context) -> list[dict[str, Any]]:
    return [mark for name, mark in context.marks.entries.items() if name.startswith(_MARK)]


def make(
    context: Context,
    access: dict[str, Any],
    identity: str,
    spec: str,
    named: str,
    device_class: str,
    claim: int | None = None,
    shares: dict[str, dict[str, Any]] | None = None,
) -> bool:
    """`claim` is an id to use again. `shares` are its DB and WAL, by role: each a disk's identity, and a size."""
    member(context, access["fsid"])
    mark = next((mark for mark in marked(context) if mark["identity"] == identity), None)
    if mark and mark["made"]:
        return start(context, access["fsid"], mark["uuid"])
    if mark and find(identity)["osd"] == mark["uuid"]:
        wipe(identity, mark["uuid"])
    _blank(identity)
    mark = dict(mark or {"uuid": str(uuid4()), "identity": identity, "id": None, "made": False}, spec=spec, named=named)
    uuid = mark["uuid"]
    context.marks.set(_MARK + uuid, mark)
    mark = _carve(context, uuid, shares or {})
    key = _key(context, uuid)
    with Session(access) as session:
        request = {"cephx_secret": key, **({"crush_device_class": device_class} if device_class else {})}
        number = session.read("osd new", json.dumps(request), uuid=uuid, **({} if claim is None else {"id": claim}))[
            "osdid"
        ]
        monmap = session.send("mon getmap")
    folder = folder_of("osd", number)
    if mark["id"] != number and os.path.isdir(folder) and os.listdir(folder):
        raise Failure(f"{folder} is left from an earlier osd.{number}; move it away")
    context.marks.set(_MARK + uuid, dict(mark, id=number))
    _format(folder, number, uuid, identity, key, monmap, mark["shares"])
    context.marks.set(_MARK + uuid, dict(mark, id=number, made=True))
    start(context, access["fsid"], uuid)
    return True


def _carve(context: Context, uuid: str, asked: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Cut an OSD's partitions, and give its mark. The plan counted those of unfinished OSDs as free."""
    disks = {share["identity"] for share in asked.values()}
    for other in marked(context):
        held = other.get("shares", {}).values()
        if not other["made"] and (other["uuid"] == uuid or any(share["identity"] in disks for share in held)):
            for share in held:
                release(share, other["uuid"])
            context.marks.set(_MARK + other["uuid"], dict(other, shares={}))
    shares = {role: dict(share, partition=str(uuid4())) for role, share in asked.items()}
    mark: dict[str, Any] = dict(context.marks.get(_MARK + uuid), shares=shares)
    context.marks.set(_MARK + uuid, mark)
    ours = {share["partition"] for other in marked(context) for share in other.get("shares", {}).values()}
    for role, share in shares.items():
        carve(role, share, ours)
    return mark


def _blank(identity: str) -> str:
    disk = find(identity)
    if disk["unusable"]:
        raise Failure(f"{disk['path']} was left as it is, since {disk['unusable']}")
    return str(disk["path"])


def _key_file(context: Context, uuid: str) -> str:
    return os.path.join(context.folder, f"ceph-osd-{uuid}.key")


def _key(context: Context, uuid: str) -> str:
    """It is kept until the OSD is made, as `osd new` can be repeated only with the same key."""
    path = _key_file(context, uuid)
    key = read_file(path) or base64.b64encode(struct.pack("<HIIH", 1, int(time.time()), 0, 16) + os.urandom(16))
    replace_file(path, key, 0o600)
    return key.decode()


def _format(
    folder: str, number: int, uuid: str, identity: str, key: str, monmap: bytes, shares: dict[str, Any]
) -> None:
    fresh_folder(folder)
    write_private(f"{folder}/keyring", f"[osd.{number}]\n\tkey = {key}\n".encode())
    write_private(f"{folder}/monmap", monmap)
    for role, share in shares.items():
        write_private(f"{folder}/moorage.{role}", f"{share['partition']}\n".encode())
        link(folder, device_of(share), f"block.{role}")
    # Talking to the monitors took time, so the disk is looked at once more.
    link(folder, _blank(identity))
    words = ["ceph-osd", "--mkfs", "--id", str(number), "--osd-uuid", uuid, "--osd-objectstore", "bluestore"]
    run([*words, "--monmap", f"{folder}/monmap", "--setuser", "ceph", "--setgroup", "ceph"], timeout=240, cwd="/")
    remove_file(f"{folder}/monmap")
    run(["sync", "--file-system", folder])


def _drop_in(context: Context, number: int) -> tuple[str, bytes]:
    # Left to itself, an OSD would file itself under the kernel's name for the host, which need not be the site's.
    text = (
        "[Service]\n"
        f"Environment=CEPH_ARGS=--crush-location=root=default,host={context.host}\n"
        f"ExecStartPre=+{PYTHON} -I {ACTIVATOR} {folder_of('osd', number)}\n"
    )
    return f"/etc/systemd/system/{unit_of('osd', number)}.d/moorage.conf", text.encode()


def boots(context: Context, number: int) -> bool:
    """Whether the OSD's unit will find its disk."""
    path, content = _drop_in(context, number)
    return read_file(path) == content


def start(context: Context, fsid: str, uuid: str) -> bool:
    member(context, fsid)
    number = context.marks.get(_MARK + uuid)["id"]
    remove_file(_key_file(context, uuid))
    mended = not boots(context, number)
    if mended:
        path, content = _drop_in(context, number)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        replace_file(path, content)
    # Also when the file is right: an interrupted run may have written it and got no further.
    run(["systemctl", "daemon-reload"])
    return start_unit(unit_of("osd", number)) or mended


def remove(context: Context, fsid: str, uuid: str, identity: str | None, leave: bool = False) -> bool:
    """Take an OSD off the host. `identity` names the disk to wipe. If there is a disk, it must be named, or left.

    Its partitions of shared disks are wiped either way.
    """
    member(context, fsid)
    mark = context.marks.get(_MARK + uuid)
    if not mark:
        return False
    devices = devices_of(uuid)
    if devices and identity is None and not leave:
        raise Failure(f"the OSD is on {devices[0]} after all; plan again")
    # A number that Ceph has given out again belongs to its new owner.
    numbered = mark["id"] is not None and sum(other["id"] == mark["id"] for other in marked(context)) == 1
    if numbered:
        stop([unit_of("osd", mark["id"])])
    for share in mark.get("shares", {}).values():
        release(share, uuid)
    if devices and identity is not None:
        wipe(identity, uuid)
        shutil.chown(find(identity)["path"], "root", "disk")
    if numbered:
        remove_folder(os.path.dirname(_drop_in(context, mark["id"])[0]))
        remove_folder(folder_of("osd", mark["id"]))
    remove_file(_key_file(context, uuid))
    context.marks.set(_MARK + uuid, None)
    return True
