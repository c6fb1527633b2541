"""Hosts, and what each of them is given."""

from collections.abc import Callable
from typing import Any

import msgspec
from starlette.responses import Response

from moorage.base.results import extended
from moorage.base.values import shown
from moorage.results import View
from moorage.results.api import HostTranslations, HostViews, PageOfRevision
from moorage.results.inventory import InventoryPage, ShownHost
from moorage.server.problems import forbidden
from moorage.server.web.paging import Paged, page, page_of_revision
from moorage.server.web.routes import HOSTS, READERS, Call, Fields, Name, Number, route
from moorage.site.inventory import chosen, inventory
from moorage.site.showing import known_host, shown_view
from moorage.store.blobs import digest_of
from moorage.store.tokens import HOST
from moorage.views.model import translator_setting
from moorage.views.stored import Views

_KEPT_BYTES = 128 << 20
_TRANSLATOR = translator_setting("")


class Reading(Fields, frozen=True):
    at: Number | None = None
    reveal: bool = False


class HostFilter(Paged, frozen=True, kw_only=True):
    at: Number | None = None
    label: Name | None = None


class InventoryFilter(Paged, frozen=True, kw_only=True):
    at: Number | None = None
    host: Name | None = None
    site_wide: bool | None = None
    reveal: bool = False


@route("GET", "/v1/hosts/{host}/views", READERS | HOSTS, query=Reading, gives=HostViews, also={304: None})
async def host_views(call: Call) -> Response:
    """The views of the components that are placed on a host, with their versions."""
    return await _kept(call, _views)


@route(
    "GET",
    "/v1/hosts/{host}/translations",
    READERS | HOSTS,
    query=Reading,
    gives=HostTranslations,
    also={304: None},
)
async def host_translations(call: Call) -> Response:
    """The results of their translators."""
    return await _kept(call, _translations)


def _views(views: Views, host: str, reveal: bool) -> HostViews:
    found = {component: shown_view(view, reveal) for component, view in views.shown(host).items()}
    versions = {component: views.row(host)[component][0] for component in found}
    return HostViews(host=host, revision=views.revision.number, views=found, versions=versions)


def _translations(views: Views, host: str, reveal: bool) -> HostTranslations:
    found: dict[str, View] = {}
    for component, (_, view) in sorted(views.row(host).items()):
        for name, value in (view or {}).items():
            if name.startswith(_TRANSLATOR):
                found.setdefault(component, {})[name.removeprefix(_TRANSLATOR)] = shown(value, reveal=reveal)
    return HostTranslations(host=host, revision=views.revision.number, translations=found)


async def _kept(call: Call, read: Callable[[Views, str, bool], HostViews | HostTranslations]) -> Response:
    """A host's answer, which is encoded once for the newest revision. Its ETag changes only with its content."""
    host = call.path["host"]
    query = call.query
    answers = call.state.answers

    def encode() -> tuple[bytes, str]:
        views = call.views(query.at)
        result = read(views, known_host(views, host), query.reveal)
        content = {key: value for key, value in result.items() if key not in ("host", "revision")}
        # The versions tell of a change in what is masked.
        marks: Any = [content, [version for version, _ in views.row(host).values()]]
        return msgspec.json.encode(result), f'W/"{digest_of(msgspec.json.encode(marks)).hex()}"'

    if not (answer := answers.get(key := (read, host, query))):
        answer = await call.runtime.work(encode)
        if query.at is None and answers.get("bytes", 0) < _KEPT_BYTES:
            answers[key] = answer
            answers["bytes"] = answers.get("bytes", 0) + len(answer[0])
    body, tag = answer
    if tag in call.request.headers.get("if-none-match", ""):
        return Response(None, 304, {"etag": tag})
    return Response(body, 200, {"etag": tag}, "application/json")


@route("GET", "/v1/inventory", READERS | HOSTS, query=InventoryFilter, gives=InventoryPage)
def get_inventory(call: Call) -> InventoryPage:
    """Hosts with their views and translators' results, as Hiera and Ansible read them."""
    query = call.query
    own = call.token.subject if call.token.kind == HOST else None
    if own and (query.host not in (None, own) or query.site_wide):
        raise forbidden(f"the role {call.token.role} is for the views on {own} alone", "use another token")
    views = call.views(query.at)
    found = page(chosen(views, own or query.host), query)
    site_wide = not own and query.site_wide is not False
    return extended(
        InventoryPage, inventory(views, found.items_, site_wide, query.reveal), total=found.total, next=found.next
    )


@route("GET", "/v1/hosts", READERS, query=HostFilter, gives=PageOfRevision[ShownHost])
def list_hosts(call: Call) -> PageOfRevision[ShownHost]:
    """The hosts, by name."""
    views = call.views(call.query.at)
    label = call.query.label
    hosts = [
        ShownHost(name=name, address=it.address, addresses=it.addresses, labels=list(it.labels), location=it.location)
        for name, it in sorted(views.hosts.items())
        if label is None or label in it.labels
    ]
    return page_of_revision(views.revision.number, hosts, call.query)
