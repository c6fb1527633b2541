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
from moorage.base.scalars import as_boolean
from moorage.ceph import tls
from moorage.ceph.model import Spec
from moorage.ceph.reading.confidential import Confidential
from moorage.ceph.reading.names import Name
from moorage.ceph.remote.session import bracketed
from moorage.ceph.services.base import Daemon, MappedService, port_of

ZONE_KEYS = ("rgw_realm", "rgw_zonegroup", "rgw_zone")
_FRONTEND_ARGUMENT = re.compile(r"(?!(ssl_)?(port|endpoint)=)\w+=[!-~]+", re.ASCII)
_CERTIFICATE_KEYS = ("rgw_frontend_ssl_certificate", "ssl_cert", "generate_cert")
_EXIT_TIMEOUT = 120
_MULTISITE_KEYS = ("rgw_realm_token", "zone_endpoints", "update_endpoints", "subcluster")


class RgwKeys(Section):
    rgw_frontend_port = Integer("The port of its HTTP server; by default 80, or 443 with TLS", least=1, most=65535)
    ssl = Boolean("Whether it serves HTTPS, in place of HTTP")
    rgw_frontend_ssl_certificate = Confidential("Its certificate and private key, in PEM")
    ssl_cert = Confidential("The same, though the key may be in ssl_key")
    ssl_key = Confidential("That certificate's private key, in PEM")
    generate_cert = Boolean("Whether the site's authority gives each of its hosts a certificate")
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
        "rgw_frontend_type": "beast",
        "wildcard_enabled": False,
        **dict.fromkeys(("zonegroup_hostnames", "data_pool_attributes", *_MULTISITE_KEYS)),
        "update_endpoints": False,
    }
    cures: ClassVar = {
        "wildcard_enabled": "remove it, and give the names to the setting server_names of the component ceph_tls_ID",
        "rgw_frontend_type": "write rgw_frontend_type: beast",
        "zonegroup_hostnames": "remove it, and set rgw_dns_name under 'config'",
        "data_pool_attributes": "remove it, and declare ZONE.rgw.buckets.data under 'pools'",
        **dict.fromkeys(_MULTISITE_KEYS, "remove it, and set up replication between zones with radosgw-admin"),
    }
    scheme = "http"
    has_tls = True
    colocates = True

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        spec = RgwKeys.of(fields)
        # Its value changes nothing, but is checked.
        RgwKeys.only_bind_port_on_networks.read(spec)
        zone = {key: spec.declared[key].read(spec) for key in ZONE_KEYS if key in fields}
        if "rgw_realm" not in zone:
            for key in zone:
                fields.fault(key, f"'{key}' needs a realm", "add rgw_realm")
        tuning = {"frontend": _frontend_arguments(spec), "options": _options_of_keys(spec)}
        port = spec.rgw_frontend_port or (443 if spec.ssl else 80)
        return zone | {"port": port} | _read_tls(spec) | {name: value for name, value in tuning.items() if value}

    def implied_settings(self, identifier: str) -> dict[str, Any]:
        return {"rgw_realm": identifier, "rgw_zone": identifier}

    def outdated_keys(self, had: Mapping[str, Any], given: Mapping[str, Any]) -> Collection[str]:
        """Another realm has zones of its own, and one source of a certificate takes the place of another."""
        moved = "rgw_realm" in given and given["rgw_realm"] != had.get("rgw_realm")
        recertified = any(given.get(key) for key in _CERTIFICATE_KEYS)
        plain = "ssl" in given and not as_boolean(str(given["ssl"]))
        return [*(ZONE_KEYS if moved else ()), *((*_CERTIFICATE_KEYS, "ssl_key") if recertified or plain else ())]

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

    def certificate(self, spec: Spec) -> str:
        return tls.certificate_file(spec) if tls.TLS in spec.settings else ""

    def zone(self, spec: Spec) -> dict[str, str]:
        """The gateway's realm, zone group and zone. Without a realm, it serves Ceph's default zone."""
        if "rgw_realm" not in spec.settings:
            return {}
        return {key: spec.settings.get(key, spec.settings["rgw_realm"]) for key in ZONE_KEYS}


def _frontends(spec: Spec, port: int, address: str = "") -> str:
    listener = f"endpoint={bracketed(address)}:{port}" if address else f"port={port}"
    if tls.TLS in spec.settings:
        # radosgw reads both files before it gives up being root.
        certificate = tls.certificate_file(spec)
        listener = f"ssl_{listener} ssl_certificate={certificate} ssl_private_key={tls.key_file(certificate)}"
    return " ".join(["beast", listener, *spec.settings.get("frontend", ())])


def _read_tls(spec: RgwKeys) -> dict[str, Any]:
    sources = [key for key in _CERTIFICATE_KEYS if key in spec and (key != "generate_cert" or spec.generate_cert)]
    if len(sources) > 1:
        spec.fault(sources[1], f"{spec.what} has both '{sources[0]}' and '{sources[1]}'", "give one")
    elif sources and not spec.ssl:
        spec.fault(sources[0], f"'{sources[0]}' has no effect without TLS", "add ssl: true")
    elif spec.ssl and not sources:
        spec.fault("ssl", f"{spec.what} has no certificate", "add rgw_frontend_ssl_certificate, or generate_cert: true")
    elif "ssl_key" in spec and (not sources or spec.generate_cert):
        spec.fault("ssl_key", "'ssl_key' has no certificate", "add 'ssl_cert', or remove it")
    elif spec.generate_cert:
        return {tls.TLS: tls.FROM_AUTHORITY}
    elif certificate := spec.rgw_frontend_ssl_certificate or spec.ssl_cert:
        return tls.read_pair(spec, sources[0], certificate, spec.ssl_key)
    return {}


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
