"""The services that keep no state of their own, and what each of their daemons is made of."""

import hashlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from moorage.ceph import gateways
from moorage.ceph.model import CRASH, ISCSI, MDS, NFS, RGW, Spec
from moorage.ceph.remote.layout import folder_of
from moorage.ceph.remote.session import bracketed
from moorage.ceph.remote.units import unit_of

PACKAGES = {MDS: "ceph-mds", RGW: "radosgw", CRASH: "ceph-base", NFS: "nfs-ganesha-ceph", ISCSI: "tgt-rbd"}
UNMAPPED = (CRASH, NFS, ISCSI)
"""Ceph keeps no map of these daemons."""

_CAPS = {
    MDS: {"mon": "profile mds", "osd": "allow rw tag cephfs *=*", "mds": "allow", "mgr": "profile mds"},
    RGW: {"mon": "allow *", "mgr": "allow rw", "osd": "allow rwx tag rgw *=*"},
    CRASH: {"mon": "profile crash", "mgr": "profile crash"},
}
ZONE_KEYS = ("rgw_realm", "rgw_zonegroup", "rgw_zone")


class Daemon(NamedTuple):
    spec: Spec
    host: str
    ipv6: bool = False
    """The cluster is on IPv6."""
    luns: Mapping[str, int] = MappingProxyType({})
    """The numbers that an iSCSI target's images have had so far."""

    @property
    def name(self) -> str:
        return f"{self.spec.name}.{self.host}"

    @property
    def entity(self) -> str:
        return {MDS: self.name, RGW: f"client.{self.name}"}.get(self.spec.type, f"client.{self.spec.name}")

    @property
    def caps(self) -> dict[str, str]:
        return _CAPS.get(self.spec.type) or gateways.caps(self.spec)

    @property
    def unit(self) -> str:
        return f"ceph-{self.spec.name}.service" if self.spec.type in UNMAPPED else unit_of(*self._instance)

    @property
    def keyring(self) -> str:
        if self.spec.type in UNMAPPED:
            return f"/etc/ceph/ceph.{self.entity}.keyring"
        return f"{folder_of(*self._instance)}/keyring"

    @property
    def _instance(self) -> tuple[str, str]:
        return (MDS, self.name.removeprefix("mds.")) if self.spec.type == MDS else ("radosgw", self.name)

    @property
    def parts(self) -> dict[str, Any]:
        """What it needs beyond its keyring: `files` on its host, and `objects` and `images` in its pool."""
        return (
            gateways.parts(self.spec, self.host, self.unit, self.ipv6, self.luns)
            if self.spec.type in (NFS, ISCSI)
            else {}
        )

    def digest(self, key: str) -> str:
        """It is restarted when this changes."""
        return hashlib.sha256(repr((options_of(self.spec), self.parts, key)).encode()).hexdigest()


def port_of(spec: Spec) -> int:
    return int(spec.settings.get("port", 0))


def url_of(spec: Spec, address: str) -> str | None:
    scheme = {RGW: "http", NFS: "nfs", ISCSI: "iscsi"}.get(spec.type)
    return scheme and f"{scheme}://{bracketed(address)}:{port_of(spec)}/{spec.settings.get('iqn', '')}"


def zone_of(spec: Spec) -> dict[str, str]:
    """A gateway's realm, zone group and zone. Without them it serves Ceph's default zone."""
    if "rgw_realm" not in spec.settings:
        return {}
    return {key: spec.settings.get(key, spec.settings["rgw_realm"]) for key in ZONE_KEYS}


def options_of(spec: Spec) -> dict[str, str]:
    """What its daemons read from the monitors' database, by section and name."""
    if spec.type == MDS:
        return {f"{spec.name} mds_join_fs": spec.id}
    if spec.type == RGW:
        options = {"rgw_frontends": f"beast port={port_of(spec)}"} | zone_of(spec)
        return {f"client.{spec.name} {name}": value for name, value in options.items()}
    return {}


def pools_of(filesystem: str) -> tuple[str, str]:
    """As `ceph fs volume create` names them."""
    return f"cephfs.{filesystem}.meta", f"cephfs.{filesystem}.data"
