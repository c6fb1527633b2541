"""What the server last saw of the hosts, cut into pages."""

from typing import Annotated, get_args

from msgspec import Meta

from moorage.base.errors import Absent, Fault
from moorage.base.moments import moment
from moorage.engine.pages import FilledPage
from moorage.orchestrator.operation_log import OperationLog
from moorage.results.api import Page
from moorage.results.pages import KindPage, PageOutline, PanelRow
from moorage.results.runs import ShownStep
from moorage.results.status import SeenRemoval, SeenService, SeenUnit
from moorage.server.console import requests, stages
from moorage.server.console.pages import pages_of
from moorage.server.console.results import HostCounts, ServiceCounts, ShownTarget, Stage, StatusSummary
from moorage.server.console.status import is_sound
from moorage.server.console.status_cache import StatusCache
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import READERS, Call, Name, route
from moorage.views.stored import Views

_STAGE = f"({'|'.join(get_args(Stage))})"


class Staged(Paged, frozen=True, kw_only=True):
    stage: Annotated[str, Meta(pattern=f"^{_STAGE}(,{_STAGE})*$", description="One, or several between commas")]


class UnitFilter(Paged, frozen=True, kw_only=True):
    kind: Name | None = None
    service: Name | None = None
    host: Name | None = None
    unsound: bool = False


def cache_of(call: Call) -> StatusCache:
    cache: StatusCache = call.request.app.state.status_cache
    return cache


def _summary(call: Call, *, anyway: bool) -> StatusSummary:
    cache = cache_of(call)
    current = cache.renew(call.state.root, anyway=anyway)
    status = cache.status
    steps = stages.counts(status.steps)
    sound = sum(service.running == service.wanted for service in status.services)
    troubled = requests.troubled(OperationLog(call.runtime.store).newest_first())
    pages = (it.page for it in pages_of(status, call.runtime.store).values())
    return StatusSummary(
        seen=moment(status.time) if status.time else None,
        current=current,
        error=cache.error,
        hosts=HostCounts(total=len(Views.of(call.state.head).hosts), unreachable=len(status.unreachable)),
        silent_clouds=status.silent_clouds,
        services=ServiceCounts(total=len(status.services), sound=sound),
        steps=steps,
        drifted=len(status.steps) - steps["failed"],
        requested=sum(status.is_requested(step) for step in status.steps if step.state != "failed"),
        failed_steps=len(status.failures),
        failures=len(troubled) + len(requests.unclaimed(status.failures, troubled)),
        cluster=status.cluster,
        pages=[PageOutline(name=page.name, title=page.title, attention=page.attention) for page in pages],
        waiting=stages.first_few(status.waiting),
        warnings=stages.first_few(status.warnings),
    )


@route("GET", "/v1/status", READERS, gives=StatusSummary)
def get_status(call: Call) -> StatusSummary:
    """This server's last look at the hosts, in figures. If it is old or not `current`, another begins."""
    return _summary(call, anyway=False)


@route("POST", "/v1/status", READERS, status=202, gives=StatusSummary)
def renew_status(call: Call) -> StatusSummary:
    """Begin another look at the hosts."""
    return _summary(call, anyway=True)


@route("GET", "/v1/status/steps", READERS, query=Staged, gives=Page[ShownStep])
def list_seen_steps(call: Call) -> Page[ShownStep]:
    """The steps that the last look found due, by stage and host."""
    return page(stages.by_host(cache_of(call).status.steps, call.query.stage.split(",")), call.query)


@route("GET", "/v1/status/targets", READERS, query=Paged, gives=Page[ShownTarget])
def list_seen_targets(call: Call) -> Page[ShownTarget]:
    """What the steps that are due would destroy."""
    return page(stages.targets(cache_of(call).status.steps), call.query)


@route("GET", "/v1/status/services", READERS, query=Paged, gives=Page[SeenService])
def list_seen_services(call: Call) -> Page[SeenService]:
    """Ceph's services and the components that have tasks, each with how much is wanted and how much runs."""
    return page(cache_of(call).status.services, call.query)


@route("GET", "/v1/status/services/{kind}/{name}", READERS, gives=SeenService)
def get_seen_service(call: Call) -> SeenService:
    """One service. The kind is `ceph` or `tasks`."""
    for service in cache_of(call).status.services:
        if (service.kind, service.name) == (call.path["kind"], call.path["name"]):
            return service
    raise Absent(Fault(None, f"no service '{call.path['name']}' was seen", "it may have been removed"))


@route("GET", "/v1/status/units", READERS, query=UnitFilter, gives=Page[SeenUnit])
def list_seen_units(call: Call) -> Page[SeenUnit]:
    """Ceph's daemons, and each task on each host."""
    query = call.query
    units = cache_of(call).status.units
    for key in ("kind", "service", "host"):
        if wanted := getattr(query, key):
            units = [unit for unit in units if getattr(unit, key) == wanted]
    return page([unit for unit in units if not is_sound(unit)] if query.unsound else units, query)


@route("GET", "/v1/status/removals", READERS, query=Paged, gives=Page[SeenRemoval])
def list_seen_removals(call: Call) -> Page[SeenRemoval]:
    """The OSDs that are being removed, and what each waits for."""
    return page(cache_of(call).status.removals, call.query)


def _page(call: Call) -> FilledPage:
    name = call.path["name"]
    if not (found := pages_of(cache_of(call).status, call.runtime.store).get(name)):
        raise Absent(Fault(None, f"this site has nothing to show under '{name}'"))
    return found


@route("GET", "/v1/status/pages/{name}", READERS, gives=KindPage)
def get_page(call: Call) -> KindPage:
    """One of the `pages` that `/v1/status` lists, without the rows of its panels."""
    return _page(call).page


@route("GET", "/v1/status/pages/{name}/{panel}", READERS, query=Paged, gives=Page[PanelRow])
def list_rows(call: Call) -> Page[PanelRow]:
    """The rows of a page's panel."""
    rows = _page(call).rows.get(call.path["panel"], [])
    return page([PanelRow(cells=row) for row in rows], call.query)
