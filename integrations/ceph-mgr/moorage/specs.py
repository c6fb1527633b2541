"""Between Ceph's spec objects and the documents that Moorage reads.

Each module may have its own copy of Ceph's classes, so `isinstance` says nothing about an argument.
"""

from __future__ import annotations

import copy
import inspect
import threading
from contextlib import suppress
from typing import Any, Dict

from ceph.deployment.service_spec import PlacementSpec, ServiceSpec, service_spec_allow_invalid_from_json

Json = Dict[str, Any]

_ABOVE = ("service_type", "service_id", "placement", "config", "unmanaged", "networks", "host_pattern")
_FILTERS = ("data_devices", "db_devices", "wal_devices", "journal_devices")
_READING = threading.Lock()


def _parameters(kind: str) -> Any:
    return inspect.signature(ServiceSpec._cls(kind).__init__).parameters


def document_of(spec: Any) -> Json:
    """A spec as a document, without the defaults that Ceph fills in, which mean something to cephadm alone."""
    document = dict(spec.to_json())
    if spec.service_type == "host":
        return {"service_type": "host", **{key: value for key, value in document.items() if value}}
    known = _parameters(spec.service_type)
    own = {key: it for key, it in document.pop("spec", {}).items() if key not in known or it != known[key].default}
    del document["service_name"]
    own.pop("preview_only", None)
    if "config" in own:
        document["config"] = own.pop("config")
    own.update({role: _filter(getattr(spec, role)) for role in _FILTERS if getattr(spec, role, None)})
    return {**document, "spec": own} if own else document


def _filter(selection: Any) -> Json:
    """A filter as a mapping. Ceph's own `to_json` drops a path's class, and `actuators`, which would widen it."""
    written = dict(selection.to_json())
    if selection.paths:
        written["paths"] = list(map(_path, selection.paths))
    if getattr(selection, "actuators", None) is not None:
        written["actuators"] = selection.actuators
    return written


def _path(device: Any) -> Any:
    device_class = getattr(device, "crush_device_class", None)
    return {"path": device.path, "crush_device_class": device_class} if device_class else device.path


def _own(document: Json) -> Json:
    """A service's own fields, which may also stand at the top."""
    fields = {**document, **(document.get("spec") or {})}
    return {key: value for key, value in fields.items() if key not in (*_ABOVE, "spec", "service_name")}


def keeping(document: Json, before: Json | None) -> Json:
    """The document, plus those fields of the old one that Ceph's classes cannot hold, such as exports."""
    known = _parameters(document["service_type"])
    kept = {key: value for key, value in _own(before or {}).items() if key not in known}
    return {**document, "spec": {**kept, **document.get("spec", {})}} if kept else document


def spec_of(row: Json) -> ServiceSpec:
    """The spec of a row of `list_services`. A placement that Ceph cannot express is shown as its hosts."""
    kind, _, identifier = row["service_name"].partition(".")
    document = copy.deepcopy(row["document"] or {})
    known = _parameters(kind)
    given = {key: document[key] for key in _ABOVE if document.get(key)}
    given.update(service_type=kind, service_id=identifier or None, unmanaged=row["unmanaged"])
    given["spec"] = {key: value for key, value in _own(document).items() if key in known}
    if any("actuators" in (given["spec"].get(role) or ()) for role in _FILTERS):
        # An export would show a wider filter. With none at all, Ceph refuses to apply it again.
        given["spec"] = {key: value for key, value in given["spec"].items() if key not in _FILTERS}
    for placement in (_counted(given.get("placement") or {}), {"hosts": row["hosts"]}):
        # Ceph's reader raises every kind of error. Its checks, which a global turns off, are stricter than Moorage's.
        # An error must not pass through that switch, which would then stay off, perhaps for Ceph's own modules too.
        with _READING, service_spec_allow_invalid_from_json(), suppress(Exception):
            placed = {"placement": placement} if placement or "host_pattern" not in given else {}
            return ServiceSpec.from_json({**copy.deepcopy(given), **placed})
    placement = PlacementSpec(hosts=row["hosts"])
    return ServiceSpec._cls(kind)(
        service_type=kind, service_id=identifier or None, placement=placement, unmanaged=row["unmanaged"]
    )


def _counted(placement: Json) -> Json:
    """The placement with its counts as numbers. Those from Moorage's command line are text."""
    return {key: int(it) if key.startswith("count") and str(it).isdecimal() else it for key, it in placement.items()}
