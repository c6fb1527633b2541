"""A host as a whole: looking at it, preparing it for the cluster, and taking the cluster off it."""

from __future__ import annotations

import glob
import hashlib
import ipaddress
import os
import re
import stat
from contextlib import suppress
from typing import Any, Collection

from moorage.ceph.remote.keyrings import held as held_keys
from moorage.ceph.remote.layout import (
    ACTIVATOR,
    ADMIN_KEYRING,
    CERTIFICATES,
    CLUSTER_MARK,
    CONF,
    MANAGER_DROP_IN,
    MANAGER_PATH,
    MODULE,
    folder_of,
    guard,
    obstacle,
    remove_folder,
    require_member,
)
from moorage.ceph.remote.lvm import has_mapper
from moorage.ceph.remote.manager import needed_workarounds
from moorage.ceph.remote.osds import boots, marked
from moorage.ceph.remote.services import accounts_of, deployed, listens, undeploy
from moorage.ceph.remote.survey import survey
from moorage.ceph.remote.units import runs_since_before, start_unit, states, unit_of
from moorage.ceph.remote.units import stop as stop_units
from moorage.ceph.remote.versions import look as look_at_packages
from moorage.ceph.remote.versions import set_repository
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import discard, draft_of, make_folder, read_file, replace_file
from moorage.hosts.remote.marks import FILE_PREFIX
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure, has_systemd

# The flag of an IPv6 address that is made for privacy, and soon replaced.
_TEMPORARY = 0x01
_LUN = re.compile(r"--lun (\d+) .*--backing-store [^/\s]+/(\S+)")


def look(
    context: Context,
    fsid: str,
    packages: list[str],
    repository: dict[str, str] | None,
    disks: bool,
    paths: list[str],
    zapped: list[str],
) -> dict[str, Any]:
    """The host's state. `paths` are the site's disks and directories, perhaps links. `zapped` are identities."""
    if reason := obstacle(context, fsid):
        # Another user has other marks.
        can_tell = not os.geteuid() and has_systemd()
        return {"obstacle": reason, "holds_nothing": can_tell and not context.marks.get(CLUSTER_MARK)}
    installed = look_at_packages(packages, repository)
    if not installed["package_manager"]:
        return {"obstacle": "Ceph is installed with apt or dnf, and this host has neither; use a system that has one"}
    mark = context.marks.get(CLUSTER_MARK)
    osds = marked(context)
    units = _units(context)
    seen = states(list(units.values()))
    for osd in osds:
        if osd["made"] and not boots(context, osd):
            seen[units[osd["uuid"]]]["enabled"] = False
    osds = [dict(osd, unit=seen[units[osd["uuid"]]] if osd["made"] else None) for osd in osds]
    written = mark["files"] if mark else []
    module = [path for path in written if path.startswith(MODULE) and os.path.isfile(path)]
    return {
        "member": bool(mark),
        "files": {path: _fingerprint(path) for path in {CONF, ADMIN_KEYRING, *written} if os.path.isfile(path)},
        "module_unread": bool(module) and "mgr" in units and runs_since_before(units["mgr"], module),
        "written": written,
        "certificates": {
            path: _fingerprint(path) for path in glob.glob(f"{CERTIFICATES}/*.crt") if os.path.isfile(path)
        },
        "addresses": _addresses(),
        "memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "daemons": {kind: seen[units[kind]] for kind in ("mon", "mgr") if kind in units},
        "services": {name: _service(daemon, seen[daemon["unit"]]) for name, daemon in deployed(context).items()},
        "leftovers": _leftovers(context),
        **installed,
        "keys": held_keys(context),
        "workarounds": needed_workarounds(),
        "osds": osds,
        **_conf(context, mark or {}),
        **(_storage(osds, paths, zapped) if disks or osds or zapped else {}),
    }


def _conf(context: Context, mark: dict[str, Any]) -> dict[str, Any]:
    text = (read_file(CONF) or b"").decode("latin-1")
    if mark.get("adopted") and text:
        return {"conf": text}
    shared = bool(context.marks.get(FILE_PREFIX + CONF))
    return {"our_conf": {"text": text, "written": mark.get("conf", ""), "shared": shared}}


def _leftovers(context: Context) -> list[str]:
    """The draft folders of a run that was interrupted while it created or deleted a daemon. They may hold keys."""
    return list(filter(os.path.isdir, (draft_of(folder_of(kind, context.host)) for kind in ("mon", "mgr"))))


def tidy(context: Context, fsid: str) -> bool:
    require_member(context, fsid)
    for path in (leftovers := _leftovers(context)):
        remove_folder(path)
    return bool(leftovers)


def _storage(osds: list[dict[str, Any]], paths: list[str], zapped: Collection[str] = ()) -> dict[str, Any]:
    return {**survey(osds, paths, zapped), "mapper": has_mapper()}


def disks(context: Context, paths: list[str]) -> dict[str, Any]:
    """The storage of any host, in the cluster or not."""
    if os.geteuid():
        raise Failure("only root can tell what a disk holds; set 'sudo: true' on the host")
    return _storage(marked(context), paths)


def _service(daemon: dict[str, Any], unit: dict[str, Any]) -> dict[str, Any]:
    deaf = bool(unit["running"] and daemon["port"] and not listens(daemon["port"], daemon.get("address", "")))
    files = b"".join(read_file(path) or b"" for path in daemon["files"])
    return dict(
        daemon,
        unit=dict(unit, booting=deaf),
        accounts=accounts_of(daemon),
        luns={image: int(lun) for lun, image in _LUN.findall(files.decode(errors="replace"))},
        digest=daemon["digest"] if all(map(os.path.isfile, [daemon["keyring"], *daemon["files"]])) else "",
    )


def _units(context: Context) -> dict[str, str]:
    """The units of our daemons, by kind, by an OSD's UUID, or by name."""
    kinds = [kind for kind in ("mon", "mgr") if os.path.isdir(folder_of(kind, context.host))]
    osds = {osd["uuid"]: unit_of("osd", osd["id"]) for osd in marked(context) if osd["made"]}
    services = {name: daemon["unit"] for name, daemon in deployed(context).items()}
    return {**{kind: unit_of(kind, context.host) for kind in kinds}, **osds, **services}


def control(context: Context, fsid: str, verb: str, daemons: list[str]) -> bool:
    """Stop or restart daemons, by their names in Ceph."""
    require_member(context, fsid)
    ours = _units(context)
    units = [ours.get(name) or unit_of(*name.split(".", 1)) for name in daemons]
    if not set(units) <= set(ours.values()):
        raise Failure(f"{', '.join(daemons)} is not on this host; plan again")
    return stop_units(units) if verb == "stop" else all(start_unit(unit, again=True) for unit in units)


def fingerprint(content: bytes, mode: int) -> str:
    return f"{hashlib.sha256(content).hexdigest()} {mode:o}"


def _fingerprint(path: str) -> str:
    return fingerprint(read_file(path) or b"", stat.S_IMODE(os.stat(path).st_mode))


def _addresses() -> list[str]:
    routes = (read_file("/proc/net/fib_trie") or b"").decode()
    found = set(re.findall(r"-- ([0-9.]+)\n\s+/32 host LOCAL", routes))
    for line in (read_file("/proc/net/if_inet6") or b"").decode().splitlines():
        digits, _, _, _, flags, _ = line.split()
        address = ipaddress.IPv6Address(int(digits, 16))
        if not address.is_link_local and not int(flags, 16) & _TEMPORARY:
            found.add(str(address))
    return sorted(found)


def configure(context: Context, fsid: str, files: dict[str, tuple[str, int]], spared: Collection[str] = ()) -> bool:
    """Have exactly these files, each with its text and mode. Those that are `spared` are left as they are."""
    guard(context, fsid)
    mark = dict(context.marks.get(CLUSTER_MARK) or {}, fsid=fsid)
    before = mark.get("files", [])
    context.marks.set(CLUSTER_MARK, dict(mark, files=sorted({*before, *files})))
    fingerprints = {path: fingerprint(text.encode(), mode) for path, (text, mode) in files.items()}
    for path, (text, mode) in files.items():
        if not os.path.isfile(path) or (path not in spared and _fingerprint(path) != fingerprints[path]):
            make_folder(os.path.dirname(path))
            replace_file(path, text.encode(), mode)
    _remove_files(context, [path for path in before if path not in files])
    if MANAGER_DROP_IN in (*before, *files):
        run(["systemctl", "daemon-reload"])
    context.marks.set(CLUSTER_MARK, dict(mark, files=sorted(files), conf=fingerprints.get(CONF, "")))
    return True


def edit_conf(context: Context, fsid: str, old: str, new: str) -> bool:
    """Change the ceph.conf that came with an adopted cluster. Latin-1 keeps whatever bytes it has."""
    require_member(context, fsid)
    if read_file(CONF) != old.encode("latin-1"):
        raise Failure(f"{CONF} has changed since it was read; plan again")
    path = os.path.realpath(CONF)
    found = os.stat(path)
    replace_file(path, new.encode("latin-1"), stat.S_IMODE(found.st_mode), (found.st_uid, found.st_gid))
    return True


def _remove_files(context: Context, paths: list[str]) -> None:
    """Remove our files, except those that a task manages too."""
    for path in paths:
        if not context.marks.get(FILE_PREFIX + path):
            discard(path)
    if MANAGER_DROP_IN in paths:
        remove_folder(MANAGER_PATH)
    if paths:
        for path in (ACTIVATOR, MANAGER_DROP_IN):
            with suppress(OSError):
                os.rmdir(os.path.dirname(path))
    if f"{MODULE}/module.py" in paths:
        remove_folder(MODULE)


def stop(context: Context, fsid: str) -> bool:
    require_member(context, fsid)
    units = _units(context)
    # The monitor goes last, so that the others can say goodbye to it.
    others = stop_units([unit for kind, unit in units.items() if kind != "mon"])
    return stop_units(list(units.values())) or others


def delete_monitor(context: Context, fsid: str) -> bool:
    return _delete(context, fsid, "mon")


def delete_manager(context: Context, fsid: str) -> bool:
    return _delete(context, fsid, "mgr")


def _delete(context: Context, fsid: str, kind: str) -> bool:
    tidy(context, fsid)
    if not os.path.isdir(folder := folder_of(kind, context.host)):
        return False
    stop_units([unit_of(kind, context.host)])
    # Half a folder must never pass for a daemon.
    os.rename(folder, draft_of(folder))
    return tidy(context, fsid)


def leave(context: Context, fsid: str) -> bool:
    """Remove what is left once the host holds none of the cluster's data. Packages and logs stay."""
    mark = require_member(context, fsid)
    if marked(context) or os.path.isdir(folder_of("mon", context.host)):
        raise Failure("the host still holds a monitor or an OSD; plan again")
    for name in deployed(context):
        undeploy(context, fsid, name)
    delete_manager(context, fsid)
    set_repository(context, fsid, None)
    _remove_files(context, mark["files"])
    context.marks.set(CLUSTER_MARK, None)
    return True
