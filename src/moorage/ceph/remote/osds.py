"""Making, starting and removing OSDs.

An OSD's mark is written before anything else. Until it says `made`, the OSD has never run and holds no data, so
whatever an interrupted attempt left under its UUID can be made again.
"""

from __future__ import annotations

import base64
import json
import os
from typing import Any
from uuid import uuid4

from moorage.ceph.remote.activate import layout_file
from moorage.ceph.remote.cephx import new_key, preferred_type
from moorage.ceph.remote.layout import ACTIVATOR, folder_of, remove_folder, require_member
from moorage.ceph.remote.lvm import cross_reference
from moorage.ceph.remote.session import PYTHON, Session
from moorage.ceph.remote.storage import check_blank, format_osd, holds, lockbox_file, release_data, release_shares
from moorage.ceph.remote.survey import as_they_are
from moorage.ceph.remote.units import start_unit, stop, unit_of
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import discard, make_folder, read_file, replace_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

MARK = "ceph:osd:"


def marked(context: Context) -> list[dict[str, Any]]:
    return [mark for name, mark in context.marks.entries.items() if name.startswith(MARK)]


def _follow_disks(context: Context) -> None:
    """Note the slots in which disks without a serial number are now."""
    for mark in as_they_are(marked(context)):
        context.marks.set(MARK + mark["uuid"], mark)


def make(
    context: Context,
    access: dict[str, Any],
    identity: str,
    attributes: dict[str, Any],
    osds: list[dict[str, Any]],
    options: dict[str, str] | None,
) -> bool:
    """Create all the OSDs of one disk.

    If their spec has options, `options` are those that count in formatting, and the OSDs are not started: the others
    must first be set for their ids.

    `attributes` go into each OSD's mark: its `spec`, the path that the spec `named`, `device_class`, `method`,
    `objectstore`, `encrypted`, and the `fraction` of the disk that it gets. Each of `osds` has an id to reuse, or none,
    as its `claim`, and its `shares`: by role, a shared disk's identity, a size, and whether the OSD has the `whole` of
    it.
    """
    require_member(context, access["fsid"])
    _follow_disks(context)
    marks = [mark for mark in marked(context) if mark["identity"] == identity]
    begun = [mark for mark in marks if not mark["made"]]
    made = [mark for mark in marks if mark["made"]]
    if made and not begun:
        return sum(start(context, access["fsid"], mark["uuid"]) for mark in made) > 0
    _clear_unfinished(context, identity, {share["identity"] for osd in osds for share in osd["shares"].values()})
    check_blank(identity, [mark["uuid"] for mark in made])
    begun += [{"uuid": str(uuid4()), "identity": identity, "id": None, "made": False} for _ in osds[len(marks) :]]
    fresh = []
    for mark, osd in zip(begun, osds):
        shares = {role: dict(share, partition=str(uuid4())) for role, share in osd["shares"].items()}
        fresh.append({**mark, **attributes, "shares": shares})
        context.marks.set(MARK + mark["uuid"], fresh[-1])
    for mark, osd in zip(fresh, osds):
        _build(context, access, mark, osd["claim"], options or {})
    for mark in fresh:
        context.marks.set(MARK + mark["uuid"], dict(context.marks.get(MARK + mark["uuid"]), made=True))
    if options is None:
        for mark in fresh:
            start(context, access["fsid"], mark["uuid"])
    return True


def _clear_unfinished(context: Context, identity: str, shared: set[str]) -> None:
    """Release the space of unfinished OSDs on these disks, which the plan counted as free."""
    for mark in (mark for mark in marked(context) if not mark["made"]):
        if mark["identity"] == identity or shared & {it["identity"] for it in mark.get("shares", {}).values()}:
            _unmount(mark["id"])
            release_shares(mark)
            context.marks.set(MARK + mark["uuid"], dict(mark, shares={}))
        if mark["identity"] == identity and holds(mark):
            release_data(mark, identity)


def _build(
    context: Context, access: dict[str, Any], mark: dict[str, Any], claim: int | None, options: dict[str, str]
) -> None:
    uuid = mark["uuid"]
    claimed = {} if claim is None or mark["id"] is not None else {"id": claim}
    with Session(access) as session:
        secrets = _secrets(context, mark, preferred_type(session))
        request = {**secrets, **({"crush_device_class": mark["device_class"]} if mark["device_class"] else {})}
        number = session.read("osd new", json.dumps(request), uuid=uuid, **claimed)["osdid"]
        monmap = session.send("mon getmap")
    folder = folder_of("osd", number)
    if mark["id"] != number and os.path.isdir(folder) and os.listdir(folder):
        raise Failure(f"{folder} is left from an earlier osd.{number}; move it away")
    mark = dict(mark, id=number)
    context.marks.set(MARK + uuid, mark)
    _remove_folder(number)
    format_osd(folder, mark, marked(context), access["fsid"], secrets, monmap, options)


def _key_file(context: Context, uuid: str) -> str:
    return os.path.join(context.folder, f"ceph-osd-{uuid}.key")


def _secrets(context: Context, mark: dict[str, Any], key_type: str) -> dict[str, str]:
    """The OSD's keys. They are kept until it is made, as `osd new` can be repeated only with the same ones."""
    path = _key_file(context, mark["uuid"])
    secrets = {"cephx_secret": new_key(key_type)}
    if mark["encrypted"]:
        secrets.update(cephx_lockbox_secret=new_key(key_type), dmcrypt_key=base64.b64encode(os.urandom(128)).decode())
    secrets.update(json.loads(read_file(path) or "{}"))
    replace_file(path, json.dumps(secrets).encode(), 0o600)
    return secrets


def _drop_in(context: Context, number: int) -> tuple[str, bytes]:
    # Left to itself, an OSD would file itself under the kernel's name for the host, which need not be the site's.
    text = (
        "[Service]\n"
        f"Environment=CEPH_ARGS=--crush-location=root=default,host={context.host}\n"
        "TimeoutStartSec=300\n"
        # The unit's own check of the folder must follow its mounting.
        "ExecStartPre=\n"
        f"ExecStartPre=+{PYTHON} -I {ACTIVATOR} {folder_of('osd', number)}\n"
    )
    return f"/etc/systemd/system/{unit_of('osd', number)}.d/moorage.conf", text.encode()


def boots(context: Context, mark: dict[str, Any]) -> bool:
    """Whether the OSD's unit will find its disk at boot. An adopted OSD keeps its own way of doing so."""
    path, content = _drop_in(context, mark["id"])
    return bool(mark.get("adopted")) or read_file(path) == content


def start(context: Context, fsid: str, uuid: str) -> bool:
    require_member(context, fsid)
    mark = context.marks.get(MARK + uuid)
    discard(_key_file(context, uuid))
    mended = not boots(context, mark)
    if mended:
        path, content = _drop_in(context, mark["id"])
        make_folder(os.path.dirname(path))
        replace_file(path, content)
    # Also when the file is right: an interrupted run may have written it and got no further.
    run(["systemctl", "daemon-reload"])
    return start_unit(unit_of("osd", mark["id"])) or mended


def tag(context: Context, fsid: str, uuid: str) -> bool:
    """Complete the tags of an OSD's volumes. That changes only LVM's records, so it goes on running."""
    require_member(context, fsid)
    return cross_reference(uuid)


def remove(context: Context, fsid: str, uuid: str, identity: str | None, leave: bool = False) -> bool:
    """Take an OSD off the host. `identity` names the disk to wipe. If there is a disk, it must be named, or left.

    Its room on shared disks is wiped and freed either way.
    """
    require_member(context, fsid)
    _follow_disks(context)
    mark = context.marks.get(MARK + uuid)
    if not mark:
        return False
    held = holds(mark, identity)
    if held and identity is None and not leave:
        raise Failure(f"the OSD is on {held} after all; plan again")
    # A number that Ceph has given out again belongs to its new owner.
    numbered = mark["id"] is not None and sum(other["id"] == mark["id"] for other in marked(context)) == 1
    if numbered:
        stop([unit_of("osd", mark["id"])])
        _unmount(mark["id"])
    if mark.get("adopted"):
        run(["systemctl", "disable", "--", f"ceph-volume@lvm-{mark['id']}-{uuid}.service"], check=False)
    release_shares(mark)
    if held and identity is not None:
        release_data(mark, identity)
    if numbered:
        remove_folder(os.path.dirname(_drop_in(context, mark["id"])[0]))
        _remove_folder(mark["id"])
    discard(_key_file(context, uuid))
    context.marks.set(MARK + uuid, None)
    return True


def _unmount(number: int | None) -> None:
    if number is not None and os.path.ismount(folder_of("osd", number)):
        run(["umount", folder_of("osd", number)])


def _remove_folder(number: int) -> None:
    folder = folder_of("osd", number)
    _unmount(number)
    for path in (layout_file(folder), lockbox_file(folder), *([folder] if os.path.islink(folder) else [])):
        discard(path)
    remove_folder(folder)
