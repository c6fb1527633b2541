"""Reading cephadm's documents. A field is honoured or refused by name, never ignored."""

import re
from typing import Any

from msgspec.structs import replace

from moorage.base.editor_schema import Schema, described, mapping
from moorage.base.errors import suggest
from moorage.base.fields import Fields
from moorage.base.host import Host
from moorage.base.keys import (
    Boolean,
    Child,
    Free,
    Matching,
    Names,
    Raw,
    Section,
    Text,
    TextOrChild,
    Texts,
)
from moorage.base.scalars import Plain, as_boolean
from moorage.ceph.drives.reading import DriveKeys, read_drives
from moorage.ceph.model import MGR, MON, OSD, SERVICE, Spec
from moorage.ceph.reading.confidential import concealed, confidential_keys
from moorage.ceph.reading.names import (
    FILESYSTEM_NAME,
    FILESYSTEM_NAME_CURE,
    SERVICE_ID,
    SERVICE_ID_CURE,
    Name,
    Networks,
    is_name,
)
from moorage.ceph.reading.options import read_section
from moorage.ceph.reading.placements import PatternKeys, PlacementKeys, read_placement
from moorage.ceph.services import ALL_SERVICES, LIBRARY_SERVICES, SINGLETONS
from moorage.views.model import Placement

TYPES = ("host", MON, MGR, OSD, *ALL_SERVICES)
_OTHER_TYPES = ("smb", "container")
LEFT_OUT = (
    *("grafana", "ceph-exporter", "loki", "promtail", "alloy", "snmp-gateway", "nvmeof"),
    *("jaeger-agent", "jaeger-collector", "jaeger-query", "jaeger-tracing", "elasticsearch"),
    *("mgmt-gateway", "oauth2-proxy", "agent", "node-proxy"),
)
"""Cephadm's services for which the distributions have no package. Their specs get a warning, and declare nothing."""
_CONTAINER_KEYS = (
    "extra_container_args",
    "extra_entrypoint_args",
    "custom_configs",
    "termination_grace_period_seconds",
)
# `ceph orch ls --export` adds these; they declare nothing.
_REPORTS = ("status", "events")

_TEXTS_IN_DIGITS = ("service_id", "mode")

# Keys that are not supported. Each has the one value that is accepted since it turns the feature off, or None.
_REFUSED_ABOVE: dict[str, Any] = {"preview_only": False}
# An export has these under `spec`.
_ALSO_UNDER_SPEC = ("config", *_REFUSED_ABOVE)
_REFUSED: dict[str, dict[str, Any]] = {
    MON: {"crush_locations": None},
    OSD: {"osd_type": "classic", "tpm2": False},
    **{name: dict(service.refused) for name, service in ALL_SERVICES.items()},
}
_CURES = {
    "preview_only": "remove it, and use --dry-run",
    "crush_locations": "remove it, and run `ceph mon set_location` for each monitor",
    "extra_entrypoint_args": "remove it, and give any of Ceph's options under 'config'",
    "custom_configs": "remove it, and write those files with 'file' tasks",
    "osd_type": "write osd_type: classic",
    **{key: service.refusal_cure for service in ALL_SERVICES.values() for key in service.refused},
    **{key: cure for service in ALL_SERVICES.values() for key, cure in service.cures.items()},
}
_HOST_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{0,62}(\.[A-Za-z0-9-]{1,63})*")
_ADDRESS = re.compile(r"[\w:][\w.:%-]*", re.ASCII)


class HostDocumentKeys(Section):
    service_type = Raw("host")
    hostname = Text("The host's name", required=True, example="node1")
    addr = Matching("Its address; by default its name", _ADDRESS, "an address or a name", "192.0.2.11")
    labels = Names("Labels, by which placements select hosts")
    location = Texts("Its place in the CRUSH map, such as {rack: r1}")
    status = Text("Must be empty: maintenance is a command")


class SpecKeys(Section):
    """The keys of every service's spec. The service's own keys may stand beside them, or under `spec`."""

    borrowed = (*_REPORTS, *_CONTAINER_KEYS, *_REFUSED_ABOVE)

    service_type = Raw("The type of service", {"enum": [*TYPES, *LEFT_OUT]})
    service_id = Name("Tells it from other services of its type")
    service_name = Text("TYPE.ID, as an export has it")
    placement = Child("Which hosts it is on", PlacementKeys)
    spec = Free("The service's own keys")
    config = Free("Ceph's options for its daemons")
    unmanaged = Boolean("Whether to stop adding and removing its daemons")
    networks = Networks("The networks in which its hosts have the address that its daemons listen on")


class OsdSpecKeys(SpecKeys):
    host_pattern = TextOrChild("The oldest form of a placement", PatternKeys)


def read_document(fields: Fields) -> tuple[str, str, Spec | Host] | None:
    """The kind of declaration, its name and its value. There is none for a service that is left out."""
    kind = type_of(fields)
    if kind == "host":
        return _host(HostDocumentKeys(fields.data, "the host document", fields.at, fields.faults))
    if kind in TYPES:
        spec = _spec(kind, fields, _REFUSED.get(kind, {}))
        written = as_written({key: value for key, value in fields.data.items() if key not in _REPORTS})
        return SERVICE, spec.name, replace(spec, document=concealed(written, confidential_keys(_own_section(kind))))
    if kind in LEFT_OUT:
        message = f"{kind} is left out: cephadm runs it from a container image, and Moorage has no package for it"
        fields.faults.warn(fields.at, message, "remove this document, or run it as a component of your own")
    elif kind in _OTHER_TYPES:
        cure = "remove this document, or run it as a component of your own"
        fields.fault("service_type", f"service_type {kind} is not supported", cure)
    else:
        fields.fault("service_type", f"unknown service_type '{kind}'", suggest(kind, (*TYPES, *LEFT_OUT)))
    return None


def as_written(value: Any) -> Any:
    """Plain data that reads back as the same YAML. A number that would print differently, such as 1.10, stays text."""
    if isinstance(value, dict):
        return {str(key): _entry_as_written(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_written, value))
    if type(value) is Plain and ((meant := value.resolve()) is None or str(meant).lower() == value.lower()):
        return meant
    return str(value) if isinstance(value, str) else value


def _entry_as_written(key: object, value: Any) -> Any:
    written = as_written(value)
    return str(written) if key in _TEXTS_IN_DIGITS and type(written) is int else written


def type_of(fields: Fields) -> str:
    """An exported spec may give its type only in its name, and the oldest OSD specs give none."""
    if "service_type" in fields.data:
        return fields.text("service_type")
    return fields.text("service_name").partition(".")[0] or (OSD if "data_devices" in fields.data else "")


def is_known_type(kind: str) -> bool:
    return kind in (*TYPES, *_OTHER_TYPES, *LEFT_OUT)


def read_previewed(fields: Fields) -> Spec:
    """An OSD spec with all that it may say, including what cannot be deployed."""
    return _spec(OSD, fields, None)


def _host(fields: HostDocumentKeys) -> tuple[str, str, Host] | None:
    if fields.status:
        cure = "remove it, and use `moorage orch host maintenance`"
        fields.fault("status", "a host's 'status' cannot be declared", cure)
    name = fields.hostname
    host = Host(fields.addr or name, tuple(fields.labels), location=fields.location)
    if not fields.complete:
        return None
    if len(name) > 250 or not _HOST_NAME.fullmatch(name):
        fields.wrong("hostname", "letters, digits and hyphens, in parts joined by dots", "node1")
        return None
    return "host", name, host


def _spec(kind: str, document: Fields, refused: dict[str, Any] | None) -> Spec:
    """Read a spec. `refused` is None for one that is only previewed, which may have every key."""
    own = own_keys(kind)
    beside = (*own, *(refused or ()))
    fields = _spec_keys(kind)(document.data, f"the {kind} document", document.at, document.faults, also=beside)
    inner = fields.spec
    inner.allow((*beside, *_ALSO_UNDER_SPEC))
    if refused is not None:
        _refuse(fields, _REFUSED_ABOVE | refused)
        _refuse(inner, _REFUSED_ABOVE | refused)
    for key in filter(fields.__contains__, _CONTAINER_KEYS):
        fields.faults.warn(
            fields.place(key), f"'{key}' has no effect, as Ceph runs from packages", _CURES.get(key, "remove it")
        )
    identifier = _identifier(kind, fields)
    placed = read_placement(
        fields, monitors=kind == MON, colocates=kind in ALL_SERVICES and ALL_SERVICES[kind].colocates
    )
    spec = Spec(
        fields.at,
        kind,
        identifier,
        placed.placement,
        unmanaged=fields.unmanaged,
        regex=placed.regex,
        networks=dict(placed.networks),
        per_host=placed.per_host,
        subnets=tuple(fields.networks),
    )
    config = fields.with_keys_of(inner, ("config",)).child("config")
    spec = replace(spec, options=tuple(read_section(_section(spec), config)))
    if kind in LIBRARY_SERVICES and spec.options:
        fields.fault("config", f"{kind} has no daemon that reads Ceph's options", "give them under 'ceph'")
    if kind in ALL_SERVICES:
        return replace(spec, settings=ALL_SERVICES[kind].read(identifier, fields.with_keys_of(inner, own)))
    if kind == OSD:
        return _with_drives(spec, fields, DriveKeys.of(fields.with_keys_of(inner, own)), deployed=refused is not None)
    return spec


def _with_drives(spec: Spec, fields: SpecKeys, drives: DriveKeys, *, deployed: bool) -> Spec:
    """An OSD spec with its disks. An export lists the OSDs of no spec as an unmanaged one, with no hosts or disks."""
    if spec.subnets:
        cure = "set public_network and cluster_network under 'ceph'"
        fields.fault("networks", "an OSD spec has no 'networks'", cure)
    if not spec.placement and not spec.unmanaged:
        fields.fault("placement", f"{fields.what} has no placement", "add one, as in placement: {label: osd}")
    devices, device_class, layout = read_drives(drives, deployed=deployed, may_be_empty=spec.unmanaged)
    placement = spec.placement or Placement(fields.at, ())
    return replace(spec, placement=placement, data_devices=devices, device_class=device_class, layout=layout)


def _spec_keys(kind: str) -> type[SpecKeys]:
    return OsdSpecKeys if kind == OSD else SpecKeys


def _own_section(kind: str) -> type[Section]:
    if kind in ALL_SERVICES:
        return ALL_SERVICES[kind].keys
    return DriveKeys if kind == OSD else Section


def own_keys(kind: str) -> tuple[str, ...]:
    """The keys of a spec's `spec` section."""
    return tuple(_own_section(kind).declared)


def document_schema(kind: str) -> Schema:
    """The editor's schema of the documents with one `service_type`."""
    if kind == "host":
        return HostDocumentKeys.schema()
    unsupported = dict.fromkeys(_REFUSED.get(kind, ()), described("Not supported"))
    own = unsupported | _own_section(kind).properties()
    inner: dict[str, Schema] = own | {key: {} for key in _ALSO_UNDER_SPEC}
    properties = _spec_keys(kind).properties({"spec": mapping(inner, inner)}) | own
    return mapping(properties, properties)


def _section(spec: Spec) -> str:
    """Where cephadm puts a service's `config`."""
    return ALL_SERVICES[spec.type].entity(spec.name) if spec.type in ALL_SERVICES else spec.type


def _refuse(fields: Fields, refused: dict[str, Any]) -> None:
    for key, harmless in refused.items():
        value = fields.data.get(key)
        read = as_boolean(str(value)) if harmless is False else str(value)
        if key in fields and value not in ({}, []) and (harmless is None or read != harmless):
            cure = _CURES.get(key, "remove it")
            if isinstance(harmless, str):
                fields.fault(key, f"'{key}' other than {harmless} is not supported", cure)
            else:
                fields.fault(key, f"'{key}' is not supported in {fields.what}", cure)


def _identifier(kind: str, fields: SpecKeys) -> str:
    identifier = fields.service_id
    name = fields.service_name
    named_kind, _, named = name.partition(".")
    if name and (named_kind != kind or (named and not is_name(named)) or identifier not in ("", named)):
        fields.fault("service_name", f"service_name '{name}' does not fit service_type and service_id", "remove it")
    elif kind in SINGLETONS and (identifier or named):
        fields.fault("service_id", f"a cluster has one {kind} service, which takes no id", "remove it")
    elif (
        kind in ALL_SERVICES
        and ALL_SERVICES[kind].serves_filesystem
        and not FILESYSTEM_NAME.fullmatch(identifier or named)
    ):
        fields.fault("service_id", f"{fields.what} needs a service_id that can name it", FILESYSTEM_NAME_CURE)
    elif kind not in (*SINGLETONS, OSD) and not SERVICE_ID.fullmatch(identifier or named):
        fields.fault("service_id", f"{fields.what} needs a service_id that can name it", SERVICE_ID_CURE)
    return identifier or named
