"""Drive groups, and what one would take."""

import time
from typing import Annotated, Any

from msgspec import Meta

from moorage.base.errors import Absent, Fault, Faults, InputError, refusal, suggest
from moorage.base.yamldoc import parse
from moorage.base.yamlout import dump
from moorage.ceph.model import OSD, SERVICE, Spec
from moorage.ceph.observing import paths_of
from moorage.ceph.state import HostState
from moorage.ceph.templates import placed
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.writes import services
from moorage.server.api.results import Page
from moorage.server.console import results
from moorage.server.console.catalog import in_natural_order
from moorage.server.console.disks import outcomes, tally
from moorage.server.console.status_cache import OLDEST, OLDEST_DISKS, Disks, StatusCache
from moorage.server.console.status_routes import cache_of, disk_fields, drawn, orders_of
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import READERS, Call, Fields, route
from moorage.site.workspace import Json
from moorage.store.intent import OVERRIDES
from moorage.views.stored import Views

_SOURCE = "the drive group"
_MOST_LOOKED_AT = 32
_NOTHING = {"osds": 0, "taken": 0, "bytes": 0, "reached": 0, "unseen": 0, "unasked": 0, "warnings": []}


class WrittenDriveGroup(Fields, frozen=True):
    """One of cephadm's OSD specs, as a document or as YAML."""

    document: dict[str, Any] | None = None
    text: Annotated[str, Meta(max_length=100_000)] = ""


def _groups(views: Views) -> dict[str, Spec]:
    return {
        name: spec for name, spec in sorted(views.revision.intent.merged(SERVICE, Spec).items()) if spec.type == OSD
    }


def _row(views: Views, spec: Spec) -> Json:
    overridden = spec.name in views.revision.intent.declared(OVERRIDES, SERVICE, Spec)
    filters = spec.document | (spec.document.get("spec") or {})
    return {
        "name": spec.name,
        "hosts": len(views.members(placed(spec.name))),
        "unmanaged": spec.unmanaged,
        "origin": {"layer": OVERRIDES} if overridden else {"layer": "files"} | spec.at._asdict(),
        "digest": services.digest(spec.document),
    } | {key: filters.get(key) for key in ("data_devices", "db_devices")}


@route("GET", "/v1/drive-groups", READERS, query=Paged, gives=Page[results.DriveGroupOutline])
def list_drive_groups(call: Call) -> Json:
    """The OSD specs."""
    views = Views.of(call.state.head)
    return page([_row(views, spec) for spec in _groups(views).values()], call.query)


@route("GET", "/v1/drive-groups/{name}", READERS, gives=results.DriveGroup)
def get_drive_group(call: Call) -> Json:
    """One of them, with its document."""
    groups, name = _groups(views := call.views()), call.path["name"]
    if name not in groups:
        raise Absent(Fault(None, f"there is no drive group '{name}'", suggest(name, groups)))
    return _row(views, groups[name]) | {"document": groups[name].document}


@route(
    "POST",
    "/v1/drive-group-preview",
    READERS,
    query=Paged,
    body=WrittenDriveGroup,
    reaches_hosts=True,
    gives=results.DriveGroupPreview,
)
def preview_drive_group(call: Call) -> Json:
    """What a drive group would make of each disk, by host, from what was last seen. Its mistakes are `faults`."""
    call.views()
    draft, written = SiteAccess(call.workspace, call.runtime.options).draft(), call.body
    forms = {"document": written.document, "text": written.text if written.document is None else dump(written.document)}
    try:
        spec = _spec(draft, written)
        forms["document"], names = spec.document, in_natural_order(services.hosts_of(draft, spec))
    except InputError as error:
        faults = [str(fault if fault.at and fault.at.line else fault._replace(at=None)) for fault in error.faults]
        return forms | _NOTHING | {"name": None, "faults": faults} | page([], call.query)
    return forms | {"name": spec.name, "faults": []} | _preview(call, draft, spec, names)


def _spec(draft: Draft, written: WrittenDriveGroup) -> Spec:
    document: Any = written.document
    if document is None:
        documents = parse(written.text, _SOURCE, faults := Faults())
        faults.raise_if_any()
        if len(documents) != 1 or not isinstance(document := documents[0][0], dict):
            raise refusal("this is not one YAML mapping", "begin with 'service_type: osd'")
    _, spec = services.read(draft, document, _SOURCE)
    if not isinstance(spec, Spec) or spec.type != OSD:
        raise refusal("this is no OSD spec", "write 'service_type: osd'")
    if not spec.placement:
        raise refusal("it has no placement", "give a label, or the names of hosts")
    return spec


def _preview(call: Call, draft: Draft, spec: Spec, names: list[str]) -> Json:
    cache, orders = cache_of(call), orders_of(call)
    seen, unasked = _seen(cache, draft, spec, [name for name in names if name not in orders.away])
    fates, rows = outcomes(draft, spec, seen), list[Json]()
    for name in names:
        known = cache.disks.get(name, Disks())
        fields = disk_fields(name, known._replace(state=seen.get(name)), orders)
        row: Json = {"name": name, "error": known.error} | fields
        row["disks"] = row["disks"] and [it | fates[name].get(it["path"], {}) for it in drawn(row["disks"]) or ()]
        rows.append(row | tally(row["disks"] or []))
    absent = {path for name, host in seen.items() for path in fates[name].keys() - {disk.path for disk in host.disks}}
    warnings = [*map(str, draft.warnings), *(f"{path} is no disk on some of its hosts" for path in sorted(absent))]
    warnings += ["it is unmanaged, so it takes these disks only once it is managed again"] * spec.unmanaged
    figures = {key: sum(row[key] for row in rows) for key in ("osds", "taken", "bytes")}
    figures |= {"reached": sum(row["osds"] > 0 for row in rows), "unseen": len(names) - len(seen), "unasked": unasked}
    rows.sort(key=lambda row: (not row["osds"], row["disks"] is None))
    return figures | {"warnings": warnings} | page(rows, call.query)


def _seen(cache: StatusCache, draft: Draft, spec: Spec, names: list[str]) -> tuple[dict[str, HostState], int]:
    """The hosts whose disks are known, and how many are yet to be asked. A slip of a key must not ask thousands."""
    paths, now = paths_of([spec]), time.time()

    def state(name: str) -> HostState | None:
        known = cache.disks.get(name, Disks())
        return None if known.error or now - known.time > OLDEST_DISKS else known.resolving(paths)

    def failed(name: str) -> bool:
        known = cache.disks.get(name, Disks())
        return bool(known.error) and now - known.tried < 2 * OLDEST

    if due := [name for name in names if not state(name) and not failed(name)]:
        cache.look_at_disks({name: draft.hosts[name] for name in due[:_MOST_LOOKED_AT]}, paths)
    return {name: found for name in names if (found := state(name))}, len(due[_MOST_LOOKED_AT:])
