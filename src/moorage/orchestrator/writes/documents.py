"""Writes that take whole documents: `apply`, and standing rules."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing, refusal
from moorage.base.host import Host
from moorage.ceph.model import MGR, MON, OSD, Spec
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.operation import Operation, together
from moorage.orchestrator.specs import DriveGroupSpec, Json, PlacementSpec, as_document
from moorage.orchestrator.writes import hosts, services
from moorage.orchestrator.writes.omitted import completed


def document_of(given: Any) -> Json:
    if isinstance(given, DriveGroupSpec):
        return as_document(given)
    if not isinstance(given, Mapping):
        raise refusal(f"{type(given).__name__} is not a spec", "give a DriveGroupSpec, or one of cephadm's documents")
    return given if isinstance(given, dict) else dict(given)


def apply(draft: Draft, given: Any, source: str) -> Operation:
    if not isinstance(given, list | tuple) or not given:
        raise refusal(f"{source} has no document", "give a list of cephadm's documents")
    found = services.read_all(draft, [completed(draft, document_of(each), source) for each in given], source)
    names = [name for name, value in found if isinstance(value, Spec)]
    for name in (name for name in names if names.count(name) > 1):
        raise refusal(f"{source} declares {name} twice", "give each a service_id of its own")
    operations = [hosts.declare(draft, name, value) for name, value in found if isinstance(value, Host)]
    operations += [services.declare(draft, value) for _, value in found if isinstance(value, Spec)]
    title = f"apply {listing(name for name, _ in found)}"
    return together([operation.result for operation in operations], operations, title)


def rule(draft: Draft, kind: str, given: Any, placement: PlacementSpec | None) -> Spec:
    label = {"label": placement.label} if placement and placement.label else {}
    if kind in (MON, MGR):
        if not label:
            raise refusal(f"a rule for {kind} needs a label", "give a PlacementSpec")
        before = draft.specs[kind].document if kind in draft.specs else {"service_type": kind}
        return services.read_spec(draft, before | {"placement": label})
    if kind != OSD:
        raise refusal(f"'{kind}' is no stateful service", f"choose from {OSD}, {MON}, {MGR}")
    document = {"service_type": OSD} | document_of(given)
    if label and isinstance(placed := document.get("placement") or {}, Mapping):
        pattern = {"host_pattern": document.pop("host_pattern")} if "host_pattern" in document else {}
        document["placement"] = {**placed, **pattern, **label}
    spec = services.read_spec(draft, document)
    return (
        spec
        if spec.id
        else services.read_spec(draft, document | {"service_id": f"rule-{services.digest(spec.document)}"})
    )


def add_rule(draft: Draft, kind: str, given: Any, placement: PlacementSpec | None) -> Operation:
    spec = rule(draft, kind, given, placement)
    return replace(services.declare(draft, spec), result=spec.id or spec.name)


def remove_rule(draft: Draft, kind: str, identifier: str) -> Operation:
    if kind in (MON, MGR):
        return services.fix_in_place(draft, kind)
    return services.remove(draft, f"{kind}.{str(identifier).removeprefix(f'{kind}.')}")
