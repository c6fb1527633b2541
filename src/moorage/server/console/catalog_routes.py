"""Components' links and settings."""

from collections import Counter
from typing import Literal

from moorage.base.errors import Absent, Fault, suggest
from moorage.base.results import extended
from moorage.results.api import Page
from moorage.results.provenance import Explanation, Users, UsingTask, UsingView
from moorage.server.console import catalog, editing
from moorage.server.console.results import (
    Edited,
    ExplainedSetting,
    Graph,
    Settings,
    ShortExplanation,
    ShownOn,
    User,
)
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import OPERATORS, READERS, Call, Fields, Name, Number, route
from moorage.site.explaining import users_of
from moorage.site.showing import home_of, known_component
from moorage.views.model import SITE
from moorage.views.stored import Views

_MOST_HOSTS, _MOST_USERS, _MOST_OVERRIDES = 3, 200, 200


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


@route("GET", "/v1/graph", READERS, query=GraphFilter, gives=Graph)
def get_graph(call: Call) -> Graph:
    """The components, or one and its neighbours, with the `edges` among those of the page."""
    views = Views.of(call.state.head)
    query = call.query
    edges = [edge for edge in catalog.edges(views) if query.around in (None, edge.from_, edge.to)]
    degrees = Counter(end for edge in edges for end in (edge.from_, edge.to))
    sources: dict[str, list[str]] = {}
    for edge in edges:
        if edge.linked:
            sources.setdefault(edge.to, []).append(edge.from_)
    names = [name for name in catalog.components(views) if name in degrees or not query.around]
    if query.order == "links":
        names.sort(key=lambda name: -degrees[name])
    # A search covers the names of the settings too.
    found = page([(name, views.templates[name].public() if query.q else ()) for name in names], query)
    shown = dict(found.items_)
    return Graph(
        items_=[catalog.node(views, name, sources.get(name, []), query.q) for name in shown],
        total=found.total,
        next=found.next,
        edges=[edge for edge in edges if edge.from_ in shown and edge.to in shown],
    )


def _component(call: Call) -> tuple[Views, str]:
    views = call.views()
    return views, known_component(views, call.path["component"])


@route("GET", "/v1/components/{component}/hosts", READERS, query=Paged, gives=Page[str])
def list_members(call: Call) -> Page[str]:
    """The names of the hosts that a component is on."""
    views, component = _component(call)
    return page(catalog.in_natural_order(set(views.members(component)) - {SITE}), call.query)


@route("GET", "/v1/components/{component}/labels", READERS, query=Paged, gives=Page[str])
def list_labels(call: Call) -> Page[str]:
    """The labels of the hosts that a component is on."""
    views, component = _component(call)
    hosts = views.hosts.some(views.members(component)).values()
    return page(catalog.in_natural_order({label for host in hosts for label in host.labels}), call.query)


def _home(views: Views, component: str, host: str | None) -> tuple[str | None, ShownOn]:
    """Where the view to be shown is kept, by default on the first host; and that place as the answer names it."""
    members = views.members(component)
    placed = views.templates[component].placement
    home: str | None
    if host or not placed:
        home = home_of(views, component, host)
    else:
        home = next(iter(catalog.in_natural_order(members)), None)
    return home, ShownOn(revision=views.revision.number, host=home or None, hosts=len(members) if placed else None)


@route("GET", "/v1/components/{component}/settings", READERS, query=SettingFilter, gives=Settings)
def list_settings(call: Call) -> Settings:
    """A component's settings on one host, each with its value, its origin and its schema. Secrets are masked."""
    views, component = _component(call)
    home, where = _home(views, component, call.query.host)
    found = page(views.templates[component].public(), call.query)
    rows = [catalog.setting_row(views, component, name, home) for name in found.items_]
    return extended(Settings, where, items_=rows, total=found.total, next=found.next)


def _known_setting(views: Views, component: str, name: str) -> str:
    if name not in (names := views.templates[component].public()):
        raise Absent(Fault(None, f"{component} has no setting '{name}'", suggest(name, names)))
    return name


@route("POST", "/v1/components/{component}/settings/{setting}/edit", OPERATORS, body=Editing, gives=Edited)
def edit_setting(call: Call) -> Edited:
    """The text to set so that, of a mapping, only the edited keys change. Nothing is stored."""
    body = call.body
    views = call.views(call.body.at)
    component = known_component(views, call.path["component"])
    name = _known_setting(views, component, call.path["setting"])
    home, _ = _home(views, component, body.host)
    current = None if home is None else (views.view(component, home) or {}).get(name)
    return Edited(text=editing.edited_text(views.templates[component].settings[name], body.was, body.now, current))


@route("GET", "/v1/components/{component}/settings/{setting}", READERS, query=Where, gives=ExplainedSetting)
def get_setting(call: Call) -> ExplainedSetting:
    """One setting, with its value as `set` would take it, and its overrides and users on every host, cut short."""
    views, component = _component(call)
    name = _known_setting(views, component, call.path["setting"])
    home, where = _home(views, component, call.query.host)
    row = catalog.setting_row(views, component, name, home)
    text = catalog.as_typed(views, component, name, home)
    key = f"{component}.{name}"
    explanation = None
    if home is not None:
        explained = call.site.explain(key, host=home or None, at=views.revision.number)
        explanation = _shortened(explained, users_of(views, key, views.members(component)))
    overrides = catalog.overrides_of(views, key)[:_MOST_OVERRIDES]
    return ExplainedSetting(**where, **row, text=text, all_overrides=overrides, explanation=explanation)


def _shortened(explanation: Explanation, used_by: Users) -> ShortExplanation:
    """An explanation without the value, which the setting has, and with only the first users and their first hosts."""
    users: list[UsingView | UsingTask] = [*used_by.views, *used_by.tasks]
    first = [
        extended(User, user, hosts=catalog.in_natural_order(user.hosts)[:_MOST_HOSTS], total=len(user.hosts))
        for user in users[:_MOST_USERS]
    ]
    return extended(ShortExplanation, explanation, value=None, used_by=first, users=len(users))
