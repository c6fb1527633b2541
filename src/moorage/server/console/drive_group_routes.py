"""Drive groups, and what one would take."""

import time
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from moorage.base.errors import Absent, Fault, Faults, InputError, listing, refusal, suggest
from moorage.base.moments import moment
from moorage.base.results import extended
from moorage.base.yamldoc import parse
from moorage.base.yamlout import dump
from moorage.ceph.kind import Ceph
from moorage.ceph.model import COMPONENT, OSD, SERVICE, Spec
from moorage.ceph.observing import paths_of
from moorage.ceph.orders import Orders
from moorage.ceph.state import HostState
from moorage.ceph.templates import placed
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.writes import services
from moorage.results.api import Page
from moorage.results.provenance import GivenValue
from moorage.server.console.catalog import in_natural_order
from moorage.server.console.disk_cache import MOST_LOOKED_AT, OLDEST_DISKS, DiskCache, KnownDisks
from moorage.server.console.disks import Fate, disk_rows, fates, previewed, tally
from moorage.server.console.host_routes import orders_of
from moorage.server.console.results import DriveGroupOutline, DriveGroupPreview, PreviewedHost, ShownDriveGroup
from moorage.server.console.status_cache import OLDEST
from moorage.server.console.status_routes import cache_of
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import READERS, Call, Fields, Name, route
from moorage.site import holds
from moorage.store.intent import FILES, OVERRIDES
from moorage.views.stored import Views

_SOURCE = "the drive group"


class WrittenDriveGroup(Fields, frozen=True):
    """One of cephadm's OSD specs, as a document or as YAML. It `replaces` the one that was opened, if any."""

    document: dict[str, Any] | None = None
    text: Annotated[str, Meta(max_length=100_000)] = ""
    replaces: Name | None = None


def _groups(views: Views) -> dict[str, Spec]:
    return {
        name: spec for name, spec in sorted(views.revision.intent.merged(SERVICE, Spec).items()) if spec.type == OSD
    }


def _row(views: Views, spec: Spec) -> DriveGroupOutline:
    if spec.name in views.revision.intent.declared(OVERRIDES, SERVICE, Spec):
        origin = GivenValue(layer=OVERRIDES)
    else:
        origin = GivenValue(layer=FILES, file=spec.at.file, line=spec.at.line)
    filters = spec.document | (spec.document.get("spec") or {})
    return DriveGroupOutline(
        name=spec.name,
        hosts=len(views.members(placed(spec.name))),
        unmanaged=spec.unmanaged,
        origin=origin,
        digest=services.digest(spec.document),
        data_devices=filters.get("data_devices"),
        db_devices=filters.get("db_devices"),
    )


@route("GET", "/v1/drive-groups", READERS, query=Paged, gives=Page[DriveGroupOutline])
def list_drive_groups(call: Call) -> Page[DriveGroupOutline]:
    """The OSD specs."""
    views = Views.of(call.state.head)
    return page([_row(views, spec) for spec in _groups(views).values()], call.query)


@route("GET", "/v1/drive-groups/{name}", READERS, gives=ShownDriveGroup)
def get_drive_group(call: Call) -> ShownDriveGroup:
    """One OSD spec, with its document."""
    groups = _groups(views := call.views())
    name = call.path["name"]
    if name not in groups:
        raise Absent(Fault(None, f"there is no drive group '{name}'", suggest(name, groups)))
    return extended(ShownDriveGroup, _row(views, groups[name]), document=groups[name].document)


@route(
    "POST",
    "/v1/drive-group-preview",
    READERS,
    query=Paged,
    body=WrittenDriveGroup,
    reaches_hosts=True,
    gives=DriveGroupPreview,
)
def preview_drive_group(call: Call) -> DriveGroupPreview:
    """What a drive group would make of each disk, by host, from what was last seen. Its mistakes are `faults`."""
    views = call.views()
    draft = SiteAccess(call.workspace, call.runtime.options).draft()
    written = call.body
    preview = DriveGroupPreview(
        document=written.document,
        text=written.text if written.document is None else dump(written.document),
        name=None,
        faults=[],
        obstacles=[],
        osds=0,
        taken=0,
        bytes=0,
        reached=0,
        unseen=0,
        unasked=0,
        warnings=[],
        items_=[],
        total=0,
        next=None,
    )
    existing = set(draft.specs)
    try:
        spec = _spec(draft, written)
        preview.document = spec.document
        names = in_natural_order(services.hosts_of(draft, spec))
    except InputError as error:
        preview.faults = [
            str(fault if fault.at and fault.at.line else fault._replace(at=None)) for fault in error.faults
        ]
        return preview
    preview.name = spec.name
    draft.specs.pop(written.replaces or "", None)
    _add_hosts(preview, call, draft, spec, names)
    if COMPONENT not in views.templates:
        preview.warnings.append("the site has no Ceph cluster, and this would be the first part of one")
    preview.obstacles = list(_obstacles(call, spec, existing, names))
    return preview


def _obstacles(call: Call, spec: Spec, existing: set[str], hosts: list[str]) -> Iterator[str]:
    if spec.name != call.body.replaces:
        if not spec.id:
            yield "it has no name; give it one"
        elif spec.name in existing:
            yield f"{spec.name} exists already; choose another name, or edit that one"
    away = orders_of(call).away
    if silent := [name for name in hosts if cache_of(call).disks.of(name).error and name not in away]:
        yield f"{listing(silent, 3)} cannot be reached; bring that back, or leave it out of the placement"
    if held := holds.over(Ceph, call.runtime.store):
        yield f"revision {held[0]} is held, and this would bring the cluster to it; apply it with `moorage apply`"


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


def _add_hosts(preview: DriveGroupPreview, call: Call, draft: Draft, spec: Spec, names: list[str]) -> None:
    """Fill in a preview's page of hosts, its figures and its warnings."""
    cache = cache_of(call).disks
    orders = orders_of(call)
    seen, preview.unasked = _seen(cache, draft, spec, [name for name in names if name not in orders.away])
    planned = fates(draft, spec, seen)
    rows = [_host(name, cache.of(name)._replace(state=seen.get(name)), orders, planned.get(name, {})) for name in names]
    preview.osds = sum(row.osds for row in rows)
    preview.taken = sum(row.taken for row in rows)
    preview.bytes = sum(row.bytes for row in rows)
    preview.reached = sum(row.osds > 0 for row in rows)
    preview.unseen = len(names) - len(seen)

    absent = {path for name, host in seen.items() for path in planned[name].keys() - {disk.path for disk in host.disks}}
    preview.warnings += map(str, draft.warnings)
    preview.warnings += (f"{path} is no disk on some of its hosts" for path in sorted(absent))
    if spec.unmanaged:
        preview.warnings.append("it is unmanaged, so it takes these disks only once it is managed again")

    rows.sort(key=lambda row: (not row.osds, row.disks is None))
    preview.update(page(rows, call.query))


def _host(name: str, known: KnownDisks, orders: Orders, planned: dict[str, Fate]) -> PreviewedHost:
    disks = None
    if known.state:
        disks = [previewed(disk, planned.get(disk.path)) for disk in disk_rows(orders, name, known.state)]
    seen = moment(known.time) if known.state else None
    return PreviewedHost(name=name, error=known.error, disks=disks, disks_seen=seen, **tally(disks or []))


def _seen(cache: DiskCache, draft: Draft, spec: Spec, names: list[str]) -> tuple[dict[str, HostState], int]:
    """The hosts whose disks are known, and how many are yet to be asked. A typo must not ask thousands at once."""
    paths = paths_of([spec])
    now = time.time()

    def state(name: str) -> HostState | None:
        known = cache.of(name)
        return None if known.error or now - known.time > OLDEST_DISKS else known.resolving(paths)

    def failed(name: str) -> bool:
        known = cache.of(name)
        return bool(known.error) and now - known.tried < 2 * OLDEST

    if due := [name for name in names if not state(name) and not failed(name)]:
        cache.refresh({name: draft.hosts[name] for name in due[:MOST_LOOKED_AT]}, paths)
    return {name: found for name in names if (found := state(name))}, len(due[MOST_LOOKED_AT:])
