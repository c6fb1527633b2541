"""Components' links and settings, and what a revision declared."""

from collections import Counter
from typing import Literal

from moorage.base.errors import Absent, Fault, suggest
from moorage.server.api.results import Page
from moorage.server.console import catalog, editing, results
from moorage.server.problems import malformed
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import OPERATORS, READERS, Call, Fields, Name, Number, route
from moorage.site.reading import summary
from moorage.site.showing import home_of, known_component
from moorage.site.workspace import Json
from moorage.store.revision import Revision
from moorage.views.model import SITE
from moorage.views.stored import Views

_MOST_HOSTS, _MOST_USERS = 3, 200


class GraphFilter(Paged, frozen=True, kw_only=True):
    around: Name | None = None
    order: Literal["name", "links"] = "name"


class Where(Fields, frozen=True):
    host: Name | None = None


class Editing(Where, frozen=True, kw_only=True):
    """A setting's text as it was shown, and as a person has left it."""

    was: str
    now: str
    at: Number | None = None


class SettingFilter(Paged, frozen=True, kw_only=True):
    host: Name | None = None


@route("GET", "/v1/graph", READERS, query=GraphFilter, gives=results.Graph)
def get_graph(call: Call) -> Json:
    """The components, or one and its neighbours, with the `edges` among those of the page."""
    views, query = Views.of(call.state.head), call.query
    edges, names = catalog.edges(views), list(catalog.components(views))
    if query.around:
        edges = [edge for edge in edges if query.around in (edge["from"], edge["to"])]
    degrees, sources = Counter(edge[end] for edge in edges for end in ("from", "to")), dict[str, list[str]]()
    for edge in edges:
        sources.setdefault(edge["to"], []).extend([edge["from"]] * edge["linked"])
    names = [name for name in names if name in degrees or not query.around]
    if query.order == "links":
        names.sort(key=lambda name: -degrees[name])
    found = page(names, query)
    shown = set(found["items"])
    return found | {
        "items": [catalog.node(views, name) | {"sources": sources.get(name, [])} for name in found["items"]],
        "edges": [edge for edge in edges if shown >= {edge["from"], edge["to"]}],
    }


def _component(call: Call) -> tuple[Views, str]:
    views = call.views()
    return views, known_component(views, call.path["component"])


@route("GET", "/v1/components/{component}/hosts", READERS, query=Paged, gives=Page[str])
def list_members(call: Call) -> Json:
    """The names of the hosts that a component is on."""
    views, component = _component(call)
    return page(catalog.in_natural_order(set(views.members(component)) - {SITE}), call.query)


@route("GET", "/v1/components/{component}/labels", READERS, query=Paged, gives=Page[str])
def list_labels(call: Call) -> Json:
    """The labels of those hosts."""
    views, component = _component(call)
    hosts = views.hosts.some(views.members(component)).values()
    return page(catalog.in_natural_order({label for host in hosts for label in host.labels}), call.query)


def _home(views: Views, component: str, host: str | None) -> tuple[str | None, Json]:
    """Where the view that is to be shown is kept, by default on the first host, and the same for the caller."""
    members, placed = views.members(component), views.templates[component].placement
    home = (
        home_of(views, component, host) if host or not placed else next(iter(catalog.in_natural_order(members)), None)
    )
    return home, {"revision": views.revision.number, "host": home or None, "hosts": len(members) if placed else None}


@route("GET", "/v1/components/{component}/settings", READERS, query=SettingFilter, gives=results.Settings)
def list_settings(call: Call) -> Json:
    """A component's settings on one host, each with its value, its origin and its schema. Secrets are masked."""
    views, component = _component(call)
    home, where = _home(views, component, call.query.host)
    found = page(views.templates[component].public(), call.query)
    return where | found | {"items": [catalog.setting_row(views, component, name, home) for name in found["items"]]}


def _known_setting(views: Views, component: str, name: str) -> str:
    if name not in (names := views.templates[component].public()):
        raise Absent(Fault(None, f"{component} has no setting '{name}'", suggest(name, names)))
    return name


@route("POST", "/v1/components/{component}/settings/{setting}/edit", OPERATORS, body=Editing, gives=results.Edited)
def edit_setting(call: Call) -> Json:
    """The text to set so that, of a mapping, only the edited keys change. Nothing is stored."""
    body, views = call.body, call.views(call.body.at)
    component = known_component(views, call.path["component"])
    name = _known_setting(views, component, call.path["setting"])
    home, _ = _home(views, component, body.host)
    current = None if home is None else (views.view(component, home) or {}).get(name)
    return {"text": editing.edited_text(views.templates[component].settings[name], body.was, body.now, current)}


@route("GET", "/v1/components/{component}/settings/{setting}", READERS, query=Where, gives=results.ExplainedSetting)
def get_setting(call: Call) -> Json:
    """One of those, with its value as `set` would take it, and an explanation whose lists of hosts are cut short."""
    views, component = _component(call)
    name = _known_setting(views, component, call.path["setting"])
    home, where = _home(views, component, call.query.host)
    row = catalog.setting_row(views, component, name, home) | {"text": catalog.as_typed(views, component, name, home)}
    if home is None:
        return where | row | {"explanation": None}
    told = call.site.explain(f"{component}.{name}", host=home or None, at=views.revision.number)
    users = [*told["used_by"]["views"], *told["used_by"]["tasks"]]
    short = [
        it | {"hosts": catalog.in_natural_order(it["hosts"])[:_MOST_HOSTS], "total": len(it["hosts"])}
        for it in users[:_MOST_USERS]
    ]
    return where | row | {"explanation": told | {"value": None, "used_by": short, "users": len(users)}}


def _revisions(call: Call) -> tuple[Revision | None, Revision]:
    """The one before, unless it has been pruned, and the one that is named."""
    if not (number := call.revision_number()):
        raise malformed("the revision must be a number from 1 on", "see /v1/revisions")
    store = call.runtime.store
    revision = store.revision(number)
    return store.revision(number - 1) if number == 1 or number > call.state.root.first else None, revision


@route("GET", "/v1/revisions/{revision}", READERS, gives=results.ComparableRevision)
def get_revision(call: Call) -> Json:
    """A revision, and the `previous` one that it can be compared with."""
    old, new = _revisions(call)
    return summary(new) | {"previous": old and old.number}


@route("GET", "/v1/revisions/{revision}/declarations", READERS, query=Paged, gives=Page[results.Declaration])
def list_declarations(call: Call) -> Json:
    """The declarations that a revision added, changed or removed, by name."""
    old, new = _revisions(call)
    return page(list(catalog.declarations_changed(old, new)) if old else [], call.query)
