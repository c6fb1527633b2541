"""The S3 gateway."""

import re
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from moorage.base.fields import Fields
from moorage.base.keys import (
    Boolean,
    Integer,
    Names,
    Section,
)
from moorage.ceph.model import Spec
from moorage.ceph.reading.names import Name
from moorage.ceph.remote.session import bracketed
from moorage.ceph.services.base import Daemon, MappedService, port_of

ZONE_KEYS = ("rgw_realm", "rgw_zonegroup", "rgw_zone")
_FRONTEND_ARGUMENT = re.compile(r"(?!(ssl_)?(port|endpoint)=)\w+=[!-~]+", re.ASCII)
_EXIT_TIMEOUT = 120
_MULTISITE_KEYS = ("rgw_realm_token", "zone_endpoints", "update_endpoints", "subcluster")


class RgwKeys(Section):
    rgw_frontend_port = Integer("The port of its HTTP server", 80, least=1, most=65535)
    rgw_realm = Name("Its realm, which is made if it is missing")
    rgw_zonegroup = Name("Its zone group; by default named after the realm")
    rgw_zone = Name("Its zone; by default named after the realm")
    rgw_frontend_extra_args = Names("Further options of its HTTP server, each as NAME=VALUE")
    rgw_exit_timeout_secs = Integer("How long a daemon that is told to stop may go on serving", _EXIT_TIMEOUT, least=1)
    rgw_user_counters_cache = Boolean("Whether to count operations by user")
    rgw_user_counters_cache_size = Integer("For how many users")
    rgw_bucket_counters_cache = Boolean("Whether to count operations by bucket")
    rgw_bucket_counters_cache_size = Integer("For how many buckets")
    disable_multisite_sync_traffic = Boolean("Whether to leave replication between zones to other gateways")
    only_bind_port_on_networks = Boolean("Asks for what 'networks' does anyway")


class Rgw(MappedService):
    type = "rgw"
    package = program = "radosgw"
    port_key = "rgw_frontend_port"
    keys = RgwKeys
    refused: ClassVar = {
        "ssl": False,
        "generate_cert": False,
        "rgw_frontend_ssl_certificate": None,
        "rgw_frontend_type": "beast",
        "wildcard_enabled": False,
        **dict.fromkeys(("zonegroup_hostnames", "data_pool_attributes", *_MULTISITE_KEYS)),
        "update_endpoints": False,
    }
    cures: ClassVar = {
        "rgw_frontend_type": "write rgw_frontend_type: beast",
        "zonegroup_hostnames": "remove it, and set rgw_dns_name under 'config'",
        "data_pool_attributes": "remove it, and declare ZONE.rgw.buckets.data under 'pools'",
        **dict.fromkeys(_MULTISITE_KEYS, "remove it, and set up replication between zones with radosgw-admin"),
    }
    scheme = "http"
    colocates = True

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        spec = RgwKeys.of(fields)
        zone = {key: spec.declared[key].read(spec) for key in ZONE_KEYS if key in fields}
        if "rgw_realm" not in zone:
            for key in zone:
                fields.fault(key, f"'{key}' needs a realm", "add rgw_realm")
        tuning = {"frontend": _frontend_arguments(spec), "options": _options_of_keys(spec)}
        return zone | {"port": spec.rgw_frontend_port} | {name: value for name, value in tuning.items() if value}

    def implied_settings(self, identifier: str) -> dict[str, Any]:
        return {"rgw_realm": identifier, "rgw_zone": identifier}

    def outdated_keys(self, had: Mapping[str, Any], given: Mapping[str, Any]) -> Collection[str]:
        """The zone keys, if the request changes the realm: another realm has zones of its own."""
        moved = "rgw_realm" in given and given["rgw_realm"] != had.get("rgw_realm")
        return ZONE_KEYS if moved else ()

    def caps(self, spec: Spec) -> dict[str, str]:
        return {"mon": "allow *", "mgr": "allow rw", "osd": "allow rwx tag rgw *=*"}

    def options(self, spec: Spec) -> dict[str, str]:
        options = (
            {"rgw_frontends": _frontends(spec, port_of(spec))} | self.zone(spec) | spec.settings.get("options", {})
        )
        return {f"{self.entity(spec.name)} {name}": value for name, value in options.items()}

    def own_options(self, daemon: Daemon) -> dict[str, str]:
        if not daemon.slot and not daemon.address:
            return {}
        return {f"{daemon.entity} rgw_frontends": _frontends(daemon.spec, daemon.port, daemon.address)}

    def zone(self, spec: Spec) -> dict[str, str]:
        """The gateway's realm, zone group and zone. Without a realm, it serves Ceph's default zone."""
        if "rgw_realm" not in spec.settings:
            return {}
        return {key: spec.settings.get(key, spec.settings["rgw_realm"]) for key in ZONE_KEYS}


def _frontends(spec: Spec, port: int, address: str = "") -> str:
    listener = f"endpoint={bracketed(address)}:{port}" if address else f"port={port}"
    return " ".join(["beast", listener, *spec.settings.get("frontend", ())])


def _frontend_arguments(spec: RgwKeys) -> list[str]:
    arguments = spec.rgw_frontend_extra_args
    if not all(map(_FRONTEND_ARGUMENT.fullmatch, arguments)):
        wanted = "a list of NAME=VALUE with no spaces, and with no port or endpoint"
        spec.wrong("rgw_frontend_extra_args", wanted, "[tcp_nodelay=1]")
    return arguments


def _options_of_keys(spec: RgwKeys) -> dict[str, str]:
    """The options that keys of the spec stand for, where they ask for other than Ceph's default."""
    options = {}
    if spec.rgw_exit_timeout_secs != _EXIT_TIMEOUT:
        options["rgw_exit_timeout_secs"] = str(spec.rgw_exit_timeout_secs)
    if spec.disable_multisite_sync_traffic:
        options["rgw_run_sync_thread"] = "false"
    for name in (name for name in spec.declared if "_counters_cache" in name):
        if value := spec.declared[name].read(spec):
            options[name] = str(value).lower()
    return options
