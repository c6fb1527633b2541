"""Reading the fields that are a stateless service's own."""

import ipaddress
import re
import zlib
from collections.abc import Callable
from typing import Any

from moorage.base.fields import Fields
from moorage.ceph.drives.sizes import as_bytes
from moorage.ceph.model import ISCSI, NFS, RGW
from moorage.ceph.reading.names import NAME_CURE, is_name, read_name
from moorage.ceph.services import ZONE_KEYS

KEYS = {
    RGW: ("rgw_frontend_port", *ZONE_KEYS),
    NFS: ("port", "pool", "namespace", "exports"),
    ISCSI: ("port", "pool", "iqn", "images", "initiators"),
}
_PATH = re.compile(r'/[^"\\\x00-\x1f\x7f]{0,1000}')
_IQN = re.compile(r"(iqn|eui)\.[a-zA-Z0-9.:_-]{1,219}")
_EXPORT_IDS = 60000


def read_settings(kind: str, identifier: str, fields: Fields) -> dict[str, Any]:
    return _READERS[kind](identifier, fields) if kind in _READERS else {}


def _rgw(identifier: str, fields: Fields) -> dict[str, Any]:
    zone = {key: read_name(fields, key) for key in ZONE_KEYS if key in fields}
    for key in zone if "rgw_realm" not in zone else ():
        fields.fault(key, f"'{key}' needs a realm", "add rgw_realm")
    return zone | {"port": fields.integer("rgw_frontend_port", 80, 1, 65535)}


def _nfs(identifier: str, fields: Fields) -> dict[str, Any]:
    exports: dict[int, dict[str, Any]] = {}
    for item, at in fields.items("exports"):
        export = _export(Fields(item, "an export", at, fields.faults))
        if (first := exports.setdefault(export["id"], export)) is not export:
            fields.faults.add(at, f"this export clashes with {first['pseudo']}", "give it another 'pseudo'")
    pool = fields.text("pool", ".nfs")
    if not is_name(pool.removeprefix(".")):
        fields.fault("pool", f"a pool cannot be named {pool!r}", NAME_CURE)
    store = {"pool": pool, "namespace": read_name(fields, "namespace") or identifier}
    return store | {"port": fields.integer("port", 2049, 1, 65535), "exports": list(exports.values())}


def _export(fields: Fields) -> dict[str, Any]:
    fields.allow(("filesystem", "path", "pseudo", "clients", "access", "root_squash"))
    fields.require("filesystem", "home")
    filesystem = read_name(fields, "filesystem")
    paths = {"path": fields.text("path", "/"), "pseudo": fields.text("pseudo", f"/{filesystem}")}
    for key in (key for key, path in paths.items() if not _PATH.fullmatch(path)):
        fields.wrong(key, "an absolute path without quotes or backslashes", "/shared")
    fields.require("clients", "[192.0.2.0/24]")
    return paths | {
        # It is part of every file handle, so it must not depend on the other exports.
        "id": zlib.crc32(paths["pseudo"].encode(errors="replace")) % _EXPORT_IDS,
        "filesystem": filesystem,
        "clients": _admitted(fields, "clients", "addresses, networks or '*'", lambda _: False),
        "access": fields.choice("access", ("rw", "ro"), "rw"),
        "root_squash": fields.boolean("root_squash", True),
    }


def _admitted(fields: Fields, key: str, wanted: str, also: Callable[[str], object]) -> list[str]:
    admitted = []
    for text in fields.names(key):
        try:
            network = None if text == "*" or also(text) else ipaddress.ip_network(text, strict=False)
        except ValueError:
            fields.wrong(key, wanted, "[192.0.2.0/24]")
        else:
            admitted.append(_spelled(network) if network else text)
    return admitted


def _spelled(network: ipaddress.IPv4Network | ipaddress.IPv6Network) -> str:
    if not network.prefixlen:
        return "*"
    return str(network.network_address if network.num_addresses == 1 else network)


def _iscsi(identifier: str, fields: Fields) -> dict[str, Any]:
    listed, images = fields.child("images"), {}
    for name in listed.data:
        images[str(name)] = size = as_bytes(str(listed.data[name])) or 0
        if not is_name(str(name)):
            listed.fault(name, f"an image cannot be named {name!r}", NAME_CURE)
        elif size < 1 << 20:
            listed.wrong(name, "the size to make it with, of at least 1M", "100G")
    if images:
        fields.require("initiators", "[192.0.2.0/24]")
    iqn = fields.text("iqn", f"iqn.2001-07.com.ceph:{identifier.lower().replace('_', '-') or 'target'}")
    if not _IQN.fullmatch(iqn):
        fields.wrong("iqn", "an iSCSI name", "iqn.2030-01.org.example:disks")
    initiators = _admitted(fields, "initiators", "addresses, networks, iSCSI names or '*'", _IQN.fullmatch)
    store = {"pool": read_name(fields, "pool") or "rbd", "port": fields.integer("port", 3260, 1, 65535)}
    return store | {"iqn": iqn, "images": [[name, size] for name, size in images.items()], "initiators": initiators}


_READERS = {RGW: _rgw, NFS: _nfs, ISCSI: _iscsi}
