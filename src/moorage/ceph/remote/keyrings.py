"""The keyrings on a host that a rotation rewrites: those of its monitor, manager and OSDs, and the administrator's."""

from __future__ import annotations

import json
import os
import stat

from moorage.ceph.remote.auth import ADMIN, MONITORS
from moorage.ceph.remote.cephx import digest, keys_in, with_key
from moorage.ceph.remote.layout import ADMIN_KEYRING, folder_of, require_member
from moorage.ceph.remote.osds import marked
from moorage.ceph.remote.storage import lockbox_file
from moorage.ceph.remote.units import start_unit, states, unit_of
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file, replace_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

# The mark of a keyring that is being changed, or that its daemon has yet to read.
_UNREAD = "ceph:key:"


def held(context: Context) -> dict[str, str]:
    """By entity, the digest of the key that is in use here. It is empty where a change was cut short."""
    found = {}
    for entity, path in _paths(context).items():
        if key := keys_in(_text(path)).get(entity):
            found[entity] = "" if context.marks.get(_UNREAD + entity) else digest(key)
    return found


def _text(path: str) -> str:
    """A file's text, in Latin-1, which keeps whatever bytes it has."""
    return (read_file(path) or b"").decode("latin-1")


def _paths(context: Context) -> dict[str, str]:
    paths = {
        ADMIN: ADMIN_KEYRING,
        MONITORS: f"{folder_of('mon', context.host)}/keyring",
        f"mgr.{context.host}": f"{folder_of('mgr', context.host)}/keyring",
    }
    for osd in (osd for osd in marked(context) if osd["made"]):
        folder = folder_of("osd", osd["id"])
        paths[f"osd.{osd['id']}"] = f"{folder}/keyring"
        if osd.get("encrypted"):
            paths[f"client.osd-lockbox.{osd['uuid']}"] = lockbox_file(folder)
    return paths


def install(context: Context, fsid: str, entity: str, key: str, daemon: str = "") -> bool:
    """Write an entity's new key. The `daemon` that reads it is restarted, unless it has been stopped for good."""
    require_member(context, fsid)
    path = _paths(context).get(entity, "")
    if not os.path.isfile(path):
        raise Failure(f"the keyring of {entity} is not on this host; plan again")
    context.marks.set(_UNREAD + entity, True)
    path = os.path.realpath(path)
    found = os.stat(path)
    text = with_key(_text(path), entity, key)
    replace_file(path, text.encode("latin-1"), stat.S_IMODE(found.st_mode), (found.st_uid, found.st_gid))
    if daemon:
        _restart(context, daemon, key)
    context.marks.set(_UNREAD + entity, None)
    return True


def _restart(context: Context, daemon: str, key: str) -> None:
    kind, name = daemon.split(".", 1)
    unit = unit_of(kind, name)
    before = states([unit])[unit]
    if any(osd.get("adopted") and f"osd.{osd['id']}" == daemon for osd in marked(context)):
        _relabel(unit, f"{folder_of(kind, name)}/block", key)
    if before["enabled"] or not before["stopped"]:
        start_unit(unit, again=True)


def _relabel(unit: str, block: str, key: str) -> None:
    """Write an OSD's new key into its device's label, from which ceph-volume rebuilds the keyring at each boot."""
    if not os.path.exists(block):
        return
    run(["systemctl", "stop", "--", unit], timeout=240)
    (label,) = json.loads(run(["ceph-bluestore-tool", "show-label", "--dev", block], secret=True).stdout).values()
    if label.get("osd_key", key) != key:
        # The tool takes the key only as an argument, so its failure must not quote the command.
        ran = run(["ceph-bluestore-tool", "set-label-key", "--dev", block, "-k", "osd_key", "-v", key], check=False)
        if ran.status:
            raise Failure(f"ceph-bluestore-tool cannot write the new key to {block}", ran.stderr.replace(key, "…"))
