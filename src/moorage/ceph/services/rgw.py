"""The S3 gateway."""

from typing import Any, ClassVar

from moorage.base.fields import Fields
from moorage.ceph.model import Spec
from moorage.ceph.reading.names import read_name
from moorage.ceph.services.base import MappedService, port_of

ZONE_KEYS = ("rgw_realm", "rgw_zonegroup", "rgw_zone")


class Rgw(MappedService):
    type = "rgw"
    package = program = "radosgw"
    port_key = "rgw_frontend_port"
    keys = (port_key, *ZONE_KEYS)
    refused: ClassVar = {"ssl": False, "rgw_frontend_type": "beast", "rgw_frontend_ssl_certificate": None}
    scheme = "http"

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        zone = {key: read_name(fields, key) for key in ZONE_KEYS if key in fields}
        for key in zone if "rgw_realm" not in zone else ():
            fields.fault(key, f"'{key}' needs a realm", "add rgw_realm")
        return zone | {"port": fields.integer(self.port_key, 80, 1, 65535)}

    def caps(self, spec: Spec) -> dict[str, str]:
        return {"mon": "allow *", "mgr": "allow rw", "osd": "allow rwx tag rgw *=*"}

    def options(self, spec: Spec) -> dict[str, str]:
        options = {"rgw_frontends": f"beast port={port_of(spec)}"} | self.zone(spec)
        return {f"{self.entity(spec.name)} {name}": value for name, value in options.items()}

    def zone(self, spec: Spec) -> dict[str, str]:
        """Without a realm, it serves Ceph's default zone."""
        if "rgw_realm" not in spec.settings:
            return {}
        return {key: spec.settings.get(key, spec.settings["rgw_realm"]) for key in ZONE_KEYS}
