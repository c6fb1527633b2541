"""Finding a cluster that was built by other means, and marking its hosts as the site's."""

from __future__ import annotations

import glob
import os
import re
from typing import Any

from moorage.ceph.remote.activate import LINKS
from moorage.ceph.remote.blocks import PARTITION, VOLUME
from moorage.ceph.remote.disks import inventory
from moorage.ceph.remote.layout import ADMIN_KEYRING, CLUSTER_MARK, CONF, folder_of
from moorage.ceph.remote.lvm import DATA_ROLES
from moorage.ceph.remote.osds import MARK
from moorage.ceph.remote.services import DAEMON_MARK, deployed
from moorage.ceph.remote.session import Refused, Session
from moorage.ceph.remote.units import states, unit_of
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.system import Failure, has_systemd


def _text(path: str) -> str:
    return (read_file(path) or b"").decode(errors="replace").strip()


def _ids(kind: str) -> list[str]:
    prefix = f"/var/lib/ceph/{kind}/ceph-"
    return sorted(folder[len(prefix) :] for folder in glob.glob(f"{prefix}*") if os.listdir(folder))


def inspect(context: Context) -> dict[str, Any]:
    if not has_systemd():
        raise Failure("Ceph needs root and systemd; set 'sudo: true' on the host")
    key = re.search(r"^\[client\.admin\][^\[]*?^\s*key\s*=\s*(\S+)", _text(ADMIN_KEYRING), re.MULTILINE)
    disks = inventory()
    return {
        "conf": _text(CONF),
        "key": key[1] if key else "",
        "member_of": (context.marks.get(CLUSTER_MARK) or {}).get("fsid", ""),
        "in_containers": bool(glob.glob("/var/lib/ceph/*-*-*-*-*/*/unit.run")),
        "daemons": {kind: _ids(kind) for kind in ("mon", "mgr", "mds", "radosgw")},
        "osds": [
            _osd(f"/var/lib/ceph/osd/ceph-{number}", int(number), disks) for number in _ids("osd") if number.isdigit()
        ],
        "running": _running(context),
    }


def _running(context: Context) -> list[str]:
    """The metadata servers and gateways that run from their usual folders, and that no site has deployed."""
    units = {}
    for program, prefix in (("mds", "mds."), ("radosgw", "")):
        for name in _ids(program):
            if os.path.isfile(f"{folder_of(program, name)}/keyring"):
                units[prefix + name] = unit_of(program, name)
    ours = [name for name, daemon in deployed(context).items() if not daemon.get("adopted")]
    running = [unit for unit, state in states(list(units.values())).items() if state["running"]]
    return [name for name, unit in units.items() if name not in ours and unit in running]


def _osd(folder: str, number: int, disks: list[dict[str, Any]]) -> dict[str, Any]:
    """The OSD's mark. Unless it is on a whole disk or a logical volume, it cannot be wiped."""
    uuid = _text(f"{folder}/fsid")
    identity, method = place_of(uuid, disks)
    nodes = {role: os.path.basename(os.path.realpath(f"{folder}/{name}")) for role, name in LINKS.items()}
    shares = {
        role: {"identity": disk["identity"], "partition": "not ours"}
        for role, node in nodes.items()
        for disk in disks
        if os.path.exists(f"/sys/block/{os.path.basename(disk['path'])}/{node}/partition")
    }
    mark = {"uuid": uuid, "id": number, "identity": identity or f"unknown:{uuid}", "method": method, "shares": shares}
    return dict(mark, objectstore=_text(f"{folder}/type") or "bluestore", spec="osd.adopted", made=True, adopted=True)


def place_of(uuid: str, disks: list[dict[str, Any]]) -> tuple[str, str]:
    """The identity of the device with an OSD's data, and its method. A group's only device stands for its volumes."""

    def is_data(part: dict[str, Any]) -> bool:
        return bool(uuid) and part["osd"] == uuid and part["role"] in DATA_ROLES

    for disk in disks:
        if disk["group"] and any(map(is_data, disk["group"]["volumes"])):
            return disk["identity"], "lvm"
    for disk in disks:
        if is_data(disk) and disk["kind"] != PARTITION:
            return disk["identity"], "lvm" if disk["kind"] == VOLUME else "raw"
    return "", "raw"


def contents(context: Context, access: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Contents`."""
    with Session(access) as session:
        entries = session.read("auth ls")["auth_dump"]
        fsmap = session.read("fs dump")
        services = session.read("status")["servicemap"].get("services", {})
        stored = session.read("config dump")
    options: dict[str, dict[str, str]] = {}
    for entry in (it for it in stored if it["section"].startswith(("mds.", "client.")) and not it.get("mask")):
        options.setdefault(entry["section"], {})[entry["name"]] = entry["value"]
    gateways = services.get("rgw", {}).get("daemons", {})
    return {
        "entities": {
            it["entity"]: {"key": it["key"], "caps": it["caps"]}
            for it in entries
            if it["entity"].startswith(("mds.", "client."))
        },
        "filesystems": [fs["mdsmap"]["fs_name"] for fs in fsmap["filesystems"]],
        "mds": _metadata_servers(fsmap),
        "gateways": dict(_gateway(name, it["metadata"]) for name, it in gateways.items() if isinstance(it, dict)),
        "options": options,
    }


def _metadata_servers(fsmap: dict[str, Any]) -> dict[str, Any]:
    names = {fs["id"]: fs["mdsmap"]["fs_name"] for fs in fsmap["filesystems"]}
    found = {
        f"mds.{mds['name']}": {"filesystem": names.get(mds.get("join_fscid"), ""), "ranked": False}
        for mds in fsmap["standbys"]
    }
    for fs in fsmap["filesystems"]:
        for mds in fs["mdsmap"]["info"].values():
            found[f"mds.{mds['name']}"] = {"filesystem": names[fs["id"]], "ranked": True}
    return found


def _gateway(name: str, metadata: dict[str, str]) -> tuple[str, dict[str, Any]]:
    frontends = [text for key, text in sorted(metadata.items()) if key.startswith("frontend_config#")]
    zone = {key: metadata.get(f"{key}_name", "") for key in ("zonegroup", "zone")}
    return f"rgw.{metadata.get('id', name)}", {"frontends": frontends, **zone}


def storable(context: Context, access: dict[str, Any], names: list[str]) -> list[str]:
    """Those of the options that the monitors' database can hold."""
    found = []
    with Session(access) as session:
        for name in names:
            try:
                flags = session.read("config help", key=name).get("flags", ())
            except Refused:
                continue
            if not {"no_mon_update", "cluster_create", "create"} & set(flags):
                found.append(name)
    return found


def mark(
    context: Context, fsid: str, osds: dict[str, list[dict[str, Any]]], daemons: dict[str, dict[str, dict[str, Any]]]
) -> bool:
    """Mark this host as the site's. `osds` and `daemons` have the marks of what runs on each host."""
    earlier = {name: None for name, daemon in deployed(context).items() if daemon.get("adopted")}
    for name, daemon in {**earlier, **daemons.get(context.host, {})}.items():
        context.marks.set(DAEMON_MARK + name, daemon and dict(daemon, files=[]))
    for osd in osds[context.host]:
        if not context.marks.get(MARK + osd["uuid"]):
            context.marks.set(MARK + osd["uuid"], osd)
    if not context.marks.get(CLUSTER_MARK):
        context.marks.set(CLUSTER_MARK, {"fsid": fsid, "files": [], "adopted": True})
    return True
