"""What has been ordered and what has failed, for the page on which it was ordered."""

from collections.abc import Sequence
from typing import Literal

from moorage.orchestrator.operation_log import OperationLog
from moorage.results.api import Page
from moorage.server.console import requests
from moorage.server.console.pages import pages_of
from moorage.server.console.results import FailedStep, SeenRequest
from moorage.server.console.status_routes import cache_of
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import READERS, Call, Name, route


class Concerning(Paged, frozen=True, kw_only=True):
    host: Name | None = None
    service: Name | None = None
    page: Name | None = None


class SeenRequestFilter(Concerning, frozen=True, kw_only=True):
    only: Literal["troubled", "pending"] | None = None


def _names(call: Call) -> set[str]:
    """The service that is asked about, and its daemons."""
    service = call.query.service
    return {service, *(unit.name for unit in cache_of(call).status.units if unit.service == service)}


def _components(call: Call) -> Sequence[str]:
    """Those of the page that is asked about."""
    found = pages_of(cache_of(call).status, call.runtime.store).get(call.query.page)
    return found.page.components if found else ()


@route("GET", "/v1/status/requests", READERS, query=SeenRequestFilter, gives=Page[SeenRequest])
def list_seen_requests(call: Call) -> Page[SeenRequest]:
    """The orchestrator's writes, the newest first. Those of an upgrade count as of the service `upgrade`."""
    query = call.query
    found = OperationLog(call.runtime.store).newest_first()
    if query.only == "troubled":
        found = requests.troubled(found)
    elif query.only:
        found = [it for it in found if requests.state_of(it) in ("under way", "paused")]
    if query.host:
        found = [it for it in found if query.host in requests.hosts_of(it)]
    if query.service:
        names = _names(call)
        found = [it for it in found if requests.is_about(it, names)]
    if query.page:
        components = _components(call)
        found = [it for it in found if any(component in components for component, _, _ in it.failed_steps)]
    return page(list(map(requests.shown_request, found)), query)


@route("GET", "/v1/status/failures", READERS, query=Concerning, gives=Page[FailedStep])
def list_failures(call: Call) -> Page[FailedStep]:
    """The steps that failed in the last run and are still due, other than those that a request tells of."""
    query = call.query
    troubled = requests.troubled(OperationLog(call.runtime.store).newest_first())
    found = requests.unclaimed(cache_of(call).status.failures, troubled)
    if query.host:
        found = [step for step in found if step.host == query.host]
    if query.service:
        names = _names(call)
        found = [step for step in found if step.component == query.service or step.task in names]
    if query.page:
        components = _components(call)
        found = [step for step in found if step.component in components]
    return page(found, query)
