"""Reading cephadm's documents. A field is honoured or refused by name, never ignored."""

import re
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import suggest
from moorage.base.fields import Fields
from moorage.base.host import Host
from moorage.base.scalars import as_boolean, resolve
from moorage.ceph.drives.reading import KEYS as DRIVE_KEYS
from moorage.ceph.drives.reading import read_drives
from moorage.ceph.model import CRASH, MGR, MON, OSD, RGW, SERVICE, STATELESS, Spec
from moorage.ceph.names import SERVICE_ID, SERVICE_ID_CURE, is_name, read_name
from moorage.views.model import Placement

_TYPES = ("host", MON, MGR, OSD, *STATELESS)
_LATER_TYPES = (
    *("nfs", "iscsi", "rbd-mirror", "cephfs-mirror", "ingress", "nvmeof", "smb", "container"),
    *("prometheus", "grafana", "alertmanager", "node-exporter", "ceph-exporter", "loki", "promtail", "snmp-gateway"),
)
_CONTAINER_KEYS = (
    "extra_container_args",
    "extra_entrypoint_args",
    "custom_configs",
    "termination_grace_period_seconds",
)
# `status` and `events` are what `ceph orch ls --export` adds; they declare nothing.
_COMMON_KEYS = ("service_type", "service_id", "service_name", "placement", "spec", "unmanaged", "status", "events")

# What is not supported yet, each with the one value that asks for nothing, if it has one.
_LATER_COMMON: dict[str, Any] = {"preview_only": False, "config": None, "networks": None}
_RGW_KEYS = ("rgw_frontend_port", "rgw_realm", "rgw_zonegroup", "rgw_zone")
_LATER_RGW: dict[str, Any] = {"ssl": False, "rgw_frontend_type": "beast", "rgw_frontend_ssl_certificate": None}
_LATER_PLACEMENT: dict[str, Any] = {"count_per_host": "1"}
_LATER_OSD: dict[str, Any] = {
    "method": "raw",
    "objectstore": "bluestore",
    "osd_type": "classic",
    "osds_per_device": "1",
    "encrypted": False,
    "tpm2": False,
    **dict.fromkeys(("journal_devices", "journal_size", "data_directories", "osd_id_claims")),
    "data_allocate_fraction": None,
}
_CURES = {
    "config": "move the options to 'config' under 'ceph'",
    "networks": "set public_network under 'ceph'",
}
_HOST_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{0,62}(\.[A-Za-z0-9-]{1,63})*")
_ADDRESS = re.compile(r"[\w:][\w.:%-]*", re.ASCII)


def read_document(fields: Fields) -> tuple[str, str, Spec | Host] | None:
    """The kind of declaration, its name and its value."""
    kind = type_of(fields)
    if kind == "host":
        return _host(Fields(fields.data, "the host document", fields.at, fields.faults))
    if kind in _TYPES:
        document = Fields(fields.data, f"the {kind} document", fields.at, fields.faults)
        spec = _stateless(kind, document) if kind in STATELESS else _spec(kind, document)
        written = {key: resolve(value) for key, value in fields.data.items() if key not in ("status", "events")}
        return SERVICE, spec.name, replace(spec, document=written)
    if kind in _LATER_TYPES:
        fields.fault("service_type", f"service_type {kind} is not supported yet", "remove this document")
    else:
        fields.fault("service_type", f"unknown service_type '{kind}'", suggest(kind, _TYPES))
    return None


def type_of(fields: Fields) -> str:
    """An exported spec may give its type only in its name, and the oldest OSD specs give none."""
    if "service_type" in fields.data:
        return fields.text("service_type")
    return fields.text("service_name").partition(".")[0] or (OSD if "data_devices" in fields.data else "")


def is_known_type(kind: str) -> bool:
    return kind in _TYPES or kind in _LATER_TYPES


def read_previewed(fields: Fields) -> Spec:
    """An OSD spec with all that it may say, including what cannot be deployed yet."""
    return _osd(Fields(fields.data, "the osd document", fields.at, fields.faults), deployed=False)


def _host(fields: Fields) -> tuple[str, str, Host] | None:
    fields.allow(("service_type", "hostname", "addr", "labels", "location", "status"))
    if fields.text("status"):
        fields.fault("status", "a host's 'status' is not supported yet", "remove it")
    name, address = fields.text("hostname"), fields.text("addr")
    if address and not _ADDRESS.fullmatch(address):
        fields.wrong("addr", "an address or a name", "192.0.2.11")
    host = Host(address or name, tuple(fields.names("labels")), location=fields.texts("location"))
    if not fields.require("hostname", "node1"):
        return None
    if len(name) > 250 or not _HOST_NAME.fullmatch(name):
        fields.wrong("hostname", "letters, digits and hyphens, in parts joined by dots", "node1")
        return None
    return "host", name, host


def _stateless(kind: str, fields: Fields) -> Spec:
    own, later = (_RGW_KEYS, _LATER_RGW) if kind == RGW else ((), {})
    _allow(fields, (*_COMMON_KEYS, *_CONTAINER_KEYS, *own), _LATER_COMMON | later)
    inner = fields.child("spec")
    _allow(inner, own, later)
    _warn_of_containers(fields)
    identifier = _identifier(kind, fields)
    if kind != CRASH and not SERVICE_ID.fullmatch(identifier):
        fields.fault("service_id", f"{fields.what} needs a service_id that can name it", SERVICE_ID_CURE)
    if fields.boolean("unmanaged"):
        fields.fault("unmanaged", f"'unmanaged' is not supported yet for {kind}", "remove it")
    holders = {key: holder for holder in (fields, inner) for key in own if key in holder}
    settings = {
        key: str(holder.integer(key, 80, 1, 65535)) if key == "rgw_frontend_port" else read_name(holder, key)
        for key, holder in holders.items()
    }
    for key in settings.keys() & ("rgw_zone", "rgw_zonegroup") if "rgw_realm" not in settings else ():
        holders[key].fault(key, f"'{key}' needs a realm", "add rgw_realm")
    return Spec(fields.at, kind, identifier, _placement(fields), settings=settings)


def _warn_of_containers(fields: Fields) -> None:
    for key in filter(fields.__contains__, _CONTAINER_KEYS):
        fields.faults.warn(fields.place(key), f"'{key}' has no effect, as Ceph runs from packages", "remove it")


def _spec(kind: str, fields: Fields) -> Spec:
    if kind == OSD:
        return _osd(fields, deployed=True)
    _allow(fields, (*_COMMON_KEYS, *_CONTAINER_KEYS), _LATER_COMMON)
    _allow(fields.child("spec"), (), {"crush_locations": None})
    _warn_of_containers(fields)
    _identifier(kind, fields)
    if fields.boolean("unmanaged"):
        fields.fault("unmanaged", f"'unmanaged' is not supported yet for {kind}", "remove it")
    return Spec(fields.at, kind, placement=_placement(fields))


def _osd(fields: Fields, *, deployed: bool) -> Spec:
    inner, known = fields.child("spec"), (*_COMMON_KEYS, *_CONTAINER_KEYS, *_LATER_COMMON, *DRIVE_KEYS, "host_pattern")
    _allow(fields, known, _LATER_COMMON | _LATER_OSD if deployed else {})
    _allow(inner, DRIVE_KEYS, _LATER_OSD if deployed else {})
    _warn_of_containers(fields)
    if not (placement := _placement(fields)):
        fields.fault("placement", f"{fields.what} has no placement", "add one, as in placement: {label: osd}")
    devices, device_class, layout = read_drives(fields, inner)
    identifier, placement = _identifier(OSD, fields), placement or Placement(fields.at, ())
    unmanaged = fields.boolean("unmanaged")
    return Spec(
        fields.at, OSD, identifier, placement, unmanaged, data_devices=devices, device_class=device_class, layout=layout
    )


def _allow(fields: Fields, known: tuple[str, ...], later: dict[str, Any]) -> None:
    fields.allow({*known, *later})
    for key, harmless in later.items():
        value = fields.data.get(key)
        read = as_boolean(str(value)) if harmless is False else str(value)
        if key in fields and value not in ({}, []) and (harmless is None or read != harmless):
            if isinstance(harmless, str):
                fields.fault(key, f"'{key}' other than {harmless} is not supported yet", f"write {key}: {harmless}")
            else:
                fields.fault(key, f"'{key}' is not supported yet", _CURES.get(key, "remove it"))


def _identifier(kind: str, fields: Fields) -> str:
    identifier, name = read_name(fields, "service_id"), fields.text("service_name")
    named_kind, _, named = name.partition(".")
    if name and (named_kind != kind or (named and not is_name(named)) or identifier not in ("", named)):
        fields.fault("service_name", f"service_name '{name}' does not fit service_type and service_id", "remove it")
    elif kind in (MON, MGR, CRASH) and (identifier or named):
        fields.fault("service_id", f"a cluster has one {kind} service, which takes no id", "remove it")
    return identifier or named


def _placement(document: Fields) -> Placement | None:
    if "host_pattern" in document:
        if "placement" in document:
            document.fault("host_pattern", "'host_pattern' stands beside 'placement'", "move it into the placement")
        return Placement(document.place("host_pattern"), pattern=_pattern(document))
    fields = document.child("placement")
    _allow(fields, ("hosts", "label", "host_pattern", "count"), _LATER_PLACEMENT)
    hosts = tuple(dict.fromkeys(_placed_hosts(fields))) if "hosts" in fields else None
    label, pattern, count = fields.text("label"), _pattern(fields), fields.integer("count", least=1)
    if hosts and (label or pattern):
        fields.fault("hosts", "a placement has 'hosts', or else 'label' or 'host_pattern'", "remove one of them")
    if not (hosts or label or pattern or count):
        return None
    return Placement(fields.at, hosts or None, label, pattern, count or None)


def _pattern(fields: Fields) -> str:
    if not isinstance(fields.data.get("host_pattern"), dict):
        return fields.text("host_pattern")
    inner = fields.child("host_pattern")
    _allow(inner, ("pattern",), {"pattern_type": "fnmatch"})
    inner.require("pattern", "'node*'")
    return inner.text("pattern")


def _placed_hosts(placement: Fields) -> list[str]:
    names = []
    for item, at in placement.items("hosts"):
        entry = Fields(item if isinstance(item, dict) else {"hostname": item}, "a placed host", at, placement.faults)
        entry.allow(("hostname", "network", "name"))
        entry.require("hostname", "node1")
        name, *extras = re.split("[:=]", entry.text("hostname"))
        if extras or entry.text("network") or entry.text("name"):
            message = "a network or a daemon's name in 'hosts' is not supported yet"
            placement.faults.add(at, message, "give the host's name alone, and set public_network under 'ceph'")
        names += [name] if name else []
    return names
