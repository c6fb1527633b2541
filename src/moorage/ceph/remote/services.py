"""The daemons of stateless services: a keyring and a unit each."""

from __future__ import annotations

import errno
import json
import os
import shutil
import socket
from typing import Any

from moorage.ceph.remote.layout import accounts_file, remove_folder, require_member, write_private
from moorage.ceph.remote.units import start_unit, stop
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

DAEMON_MARK = "ceph:daemon:"


def deployed(context: Context) -> dict[str, dict[str, Any]]:
    return {
        name[len(DAEMON_MARK) :]: mark for name, mark in context.marks.entries.items() if name.startswith(DAEMON_MARK)
    }


def accounts_of(daemon: dict[str, Any]) -> dict[str, Any]:
    """The CHAP accounts of a deployed daemon. A file that is damaged has none."""
    path = accounts_file(daemon["service"])
    try:
        accounts = json.loads(read_file(path) or b"{}") if path in daemon["files"] else {}
        return {kind: {"user": str(it["user"]), "password": str(it["password"])} for kind, it in accounts.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def listens(port: int, address: str = "") -> bool:
    """Whether something listens on the port, at this one of the host's addresses or else on loopback."""
    try:
        socket.create_connection((address or "127.0.0.1", port), 2).close()
    except OSError:
        return False
    return True


def deploy(context: Context, fsid: str, name: str, daemon: dict[str, Any], keyring: str, parts: dict[str, Any]) -> bool:
    """Deploy a daemon. `daemon` is its mark: `unit`, `keyring` and the fields of `Deployed`."""
    require_member(context, fsid)
    before = deployed(context).get(name, {})
    if daemon["port"] and daemon["port"] != before.get("port") and listens(daemon["port"], daemon.get("address", "")):
        raise Failure(f"something else listens on port {daemon['port']}; give the service another")
    daemon = dict(daemon, files=list(parts.get("files", ())))
    for path in set(before.get("files", ())) - set(daemon["files"]):
        discard(path)
    context.marks.set(DAEMON_MARK + name, dict(daemon, digest=""))
    if folder := _own_folder(daemon):
        os.makedirs(folder, 0o750, exist_ok=True)
        shutil.chown(folder, "ceph", "ceph")
    write_private(daemon["keyring"], keyring.encode())
    if parts:
        _provide(daemon["entity"], parts)
    start_unit(daemon["unit"], again=before.get("digest") != daemon["digest"])
    context.marks.set(DAEMON_MARK + name, daemon)
    return True


def _provide(entity: str, parts: dict[str, Any]) -> None:
    """Create a daemon's objects, images and files. An existing image, and an object with no text of ours, are kept."""
    access = ["--name", entity, "--pool", parts.get("pool", "")]
    for name, text in parts.get("objects", {}).items():
        rados = ["rados", *access, "--namespace", parts["namespace"]]
        if text is not None:
            run([*rados, "put", name, "-"], stdin=text)
        elif run([*rados, "create", name], check=False).status:
            # It is there already, perhaps since another host made it just now.
            run([*rados, "stat", name])
    present = json.loads(run(["rbd", *access, "list", "--format", "json"]).stdout) if parts.get("images") else []
    for image, size in parts.get("images", {}).items():
        if image not in present:
            run(["rbd", *access, "create", "--size", f"{size}B", "--image", image])
    for path, text in parts["files"].items():
        replace_file(path, text.encode(), 0o600 if path in parts.get("private", ()) else 0o644)
    run(["systemctl", "daemon-reload"])


def undeploy(context: Context, fsid: str, name: str) -> bool:
    require_member(context, fsid)
    if not (daemon := deployed(context).get(name)):
        return False
    stop([daemon["unit"]])
    for path in (daemon["keyring"], *daemon["files"]):
        discard(path)
    remove_folder(_own_folder(daemon))
    context.marks.set(DAEMON_MARK + name, None)
    return True


def _own_folder(daemon: dict[str, Any]) -> str:
    folder, name = os.path.split(daemon["keyring"])
    return str(folder) if name == "keyring" else ""


def make_zone(context: Context, fsid: str, rgw_realm: str, rgw_zonegroup: str, rgw_zone: str) -> None:
    """Create a realm with one zone group and one zone, as far as they are missing. This needs the admin keyring."""
    require_member(context, fsid)
    realm = [f"--rgw-realm={rgw_realm}"]
    group = [*realm, f"--rgw-zonegroup={rgw_zonegroup}"]
    zone = [*group, f"--rgw-zone={rgw_zone}"]
    if rgw_realm not in _listed("realm"):
        _admin("realm", "create", *realm)
    if rgw_zonegroup not in _listed("zonegroup"):
        _admin("zonegroup", "create", *group, "--master")
    zones = [each["name"] for each in _admin("zonegroup", "get", *group)["zones"]]
    if zones and rgw_zone not in zones:
        raise Failure(f"{rgw_zonegroup} has the zone {zones[0]}; name that one, or set up replication by hand first")
    if not zones:
        _spare_the_default_zone(rgw_realm)
        _admin("zone", "create", *zone, "--master")
    if len(zones) < 2:
        _admin("period", "update", "--commit", *zone)


def _spare_the_default_zone(realm: str) -> None:
    """Keep a new realm from being the default, or gateways with no realm would move to it at their next start."""
    chosen = _admin("realm", "list")["default_info"]
    if chosen == _admin("realm", "get", f"--rgw-realm={realm}")["id"]:
        run(["rados", "--pool", ".rgw.root", "rm", "default.realm"], timeout=120)


def _listed(kind: str) -> list[str]:
    # Until a first one is made, the pool that lists them is missing.
    ran = run(["radosgw-admin", kind, "list"], timeout=120, cwd="/", check=False)
    return [] if ran.status == errno.ENOENT else list(_admin(kind, "list")[f"{kind}s"])


def _admin(*words: str) -> Any:
    return json.loads(run(["radosgw-admin", *words], timeout=120, cwd="/").stdout)
