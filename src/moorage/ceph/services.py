"""The services that keep no state of their own, and what each of their daemons is made of."""

import hashlib
from typing import NamedTuple

from moorage.ceph.model import CRASH, MDS, RGW, Spec
from moorage.ceph.remote.layout import folder_of
from moorage.ceph.remote.units import unit_of

PACKAGES = {MDS: "ceph-mds", RGW: "radosgw", CRASH: "ceph-base"}

_CAPS = {
    MDS: {"mon": "profile mds", "osd": "allow rw tag cephfs *=*", "mds": "allow", "mgr": "profile mds"},
    RGW: {"mon": "allow *", "mgr": "allow rw", "osd": "allow rwx tag rgw *=*"},
    CRASH: {"mon": "profile crash", "mgr": "profile crash"},
}
_ZONE_KEYS = ("rgw_realm", "rgw_zonegroup", "rgw_zone")


class Daemon(NamedTuple):
    spec: Spec
    host: str

    @property
    def name(self) -> str:
        return f"{self.spec.name}.{self.host}"

    @property
    def entity(self) -> str:
        return {MDS: self.name, RGW: f"client.{self.name}", CRASH: "client.crash"}[self.spec.type]

    @property
    def caps(self) -> dict[str, str]:
        return _CAPS[self.spec.type]

    @property
    def unit(self) -> str:
        return "ceph-crash.service" if self.spec.type == CRASH else unit_of(*self._instance)

    @property
    def keyring(self) -> str:
        return (
            "/etc/ceph/ceph.client.crash.keyring"
            if self.spec.type == CRASH
            else f"{folder_of(*self._instance)}/keyring"
        )

    @property
    def _instance(self) -> tuple[str, str]:
        return (MDS, self.name.removeprefix("mds.")) if self.spec.type == MDS else ("radosgw", self.name)

    def digest(self, key: str) -> str:
        """It is restarted when this changes."""
        return hashlib.sha256(repr((options_of(self.spec), key)).encode()).hexdigest()


def port_of(spec: Spec) -> int:
    return int(spec.settings.get("rgw_frontend_port", 80)) if spec.type == RGW else 0


def zone_of(spec: Spec) -> dict[str, str]:
    """A gateway's realm, zone group and zone. Without them it serves Ceph's default zone."""
    if "rgw_realm" not in spec.settings:
        return {}
    return {key: spec.settings.get(key, spec.settings["rgw_realm"]) for key in _ZONE_KEYS}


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
