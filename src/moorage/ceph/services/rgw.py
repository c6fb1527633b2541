"""The S3 gateway."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from moorage.base.fields import Fields
from moorage.base.keys import (
    Integer,
    Section,
)
from moorage.ceph.model import Spec
from moorage.ceph.reading.names import Name
from moorage.ceph.services.base import MappedService, port_of

ZONE_KEYS = ("rgw_realm", "rgw_zonegroup", "rgw_zone")


class RgwKeys(Section):
    rgw_frontend_port = Integer("The port of its HTTP server", 80, least=1, most=65535)
    rgw_realm = Name("Its realm, which is made if it is missing")
    rgw_zonegroup = Name("Its zone group; by default named after the realm")
    rgw_zone = Name("Its zone; by default named after the realm")


class Rgw(MappedService):
    type = "rgw"
    package = program = "radosgw"
    port_key = "rgw_frontend_port"
    keys = RgwKeys
    refused: ClassVar = {"ssl": False, "rgw_frontend_type": "beast", "rgw_frontend_ssl_certificate": None}
    scheme = "http"

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        spec = RgwKeys.of(fields)
        zone = {key: spec.declared[key].read(spec) for key in ZONE_KEYS if key in fields}
        if "rgw_realm" not in zone:
            for key in zone:
                fields.fault(key, f"'{key}' needs a realm", "add rgw_realm")
        return zone | {"port": spec.rgw_frontend_port}

    def implied_settings(self, identifier: str) -> dict[str, Any]:
        return {"rgw_realm": identifier, "rgw_zone": identifier}

    def outdated_keys(self, had: Mapping[str, Any], given: Mapping[str, Any]) -> Collection[str]:
        """The zone keys, if the request changes the realm: another realm has zones of its own."""
        moved = "rgw_realm" in given and given["rgw_realm"] != had.get("rgw_realm")
        return ZONE_KEYS if moved else ()

    def caps(self, spec: Spec) -> dict[str, str]:
        return {"mon": "allow *", "mgr": "allow rw", "osd": "allow rwx tag rgw *=*"}

    def options(self, spec: Spec) -> dict[str, str]:
        options = {"rgw_frontends": f"beast port={port_of(spec)}"} | self.zone(spec)
        return {f"{self.entity(spec.name)} {name}": value for name, value in options.items()}

    def zone(self, spec: Spec) -> dict[str, str]:
        """The gateway's realm, zone group and zone. Without a realm, it serves Ceph's default zone."""
        if "rgw_realm" not in spec.settings:
            return {}
        return {key: spec.settings.get(key, spec.settings["rgw_realm"]) for key in ZONE_KEYS}
