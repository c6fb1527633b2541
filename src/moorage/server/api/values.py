"""Components, their views and their values."""

import re
from typing import Annotated, Any

from msgspec import Meta, field
from msgspec.structs import asdict

from moorage.base.errors import Fault, Stale, refusal
from moorage.results.api import Component, PageOfRevision
from moorage.results.provenance import Explanation
from moorage.results.revisions import CommitReport, Watched
from moorage.results.views import Versioned
from moorage.server.api.hosts import Reading
from moorage.server.problems import forbidden, malformed, with_status
from moorage.server.web.paging import Paged, Whole, page_of_revision, paged_changes
from moorage.server.web.routes import ADMINS, OPERATORS, OWNERS, READERS, Call, Fields, Name, Number, Wait, route
from moorage.site.showing import home_of, known_component
from moorage.site.workspace import Json
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.edits import Typed
from moorage.views.model import split_key
from moorage.views.stored import Views

_ETAGS = re.compile(r'\s*(\*|"\d+"(\s*,\s*"\d+")*)\s*')


class Pinned(Paged, frozen=True, kw_only=True):
    at: Number | None = None


class OnHost(Reading, frozen=True):
    host: Name | None = None


class ForHost(Fields, frozen=True):
    host: Name | None = None


class Conditional(Fields, frozen=True, kw_only=True):
    if_revision: Number | None = None


class Registration(Conditional, frozen=True, kw_only=True):
    definition: dict[str, Any]


class Watch(Fields, frozen=True):
    since: Number
    host: Name | None = None
    timeout: Wait = 0
    grouped: bool = False


class Rotation(Conditional, frozen=True, kw_only=True):
    host: Name | None = None
    reveal: bool = False


class Values(Rotation, frozen=True, kw_only=True):
    set: dict[str, Any] = field(default_factory=dict)
    typed: Annotated[dict[str, str], Meta(description="Text for a string setting, and YAML for any other")] = field(
        default_factory=dict
    )
    unset: tuple[str, ...] = ()
    label: Name | None = None
    dry_run: bool = False
    hold: bool = False


@route("GET", "/v1/components", READERS, query=Pinned, gives=PageOfRevision[Component])
def list_components(call: Call) -> PageOfRevision[Component]:
    """The components, by name."""
    views = call.views(call.query.at)
    components = [
        Component(
            name=name,
            version=it.version,
            placed=bool(it.placement),
            registered=it.registered,
            hosts=len(views.members(name)) if it.placement else 0,
            settings=it.public(),
            translators=[key.partition(":")[2] for key, setting in it.settings.items() if setting.translator],
        )
        for name, it in sorted(views.templates.items())
        if not it.internal
    ]
    return page_of_revision(views.revision.number, components, call.query)


@route("PUT", "/v1/components/{component}", ADMINS | OWNERS, body=Registration, gives=CommitReport)
def register(call: Call) -> CommitReport:
    """Register a component's template."""
    call.workspace.owner = call.path["component"]
    return call.site.register(call.body.definition, if_revision=call.body.if_revision)


@route("DELETE", "/v1/components/{component}", ADMINS | OWNERS, query=Conditional, gives=CommitReport)
def unregister(call: Call) -> CommitReport:
    """Withdraw a registered template, and its owner's values."""
    call.workspace.owner = call.path["component"]
    return call.site.unregister(if_revision=call.query.if_revision)


@route("GET", "/v1/components/{component}/view", READERS | OWNERS, query=OnHost, gives=Versioned)
def get_view(call: Call) -> Versioned:
    """A component's view. Its version is its ETag."""
    return _get(call, known_component(call.views(call.query.at), call.path["component"]))


@route("GET", "/v1/values/{key:path}/explanation", READERS, query=OnHost, gives=Explanation)
def explain(call: Call) -> Explanation:
    """Where a value came from, what it hid, and who uses it."""
    return call.site.explain(call.path["key"], **asdict(call.query))


@route("POST", "/v1/values/{key:path}/rotate", OPERATORS | OWNERS, body=Rotation, gives=CommitReport)
def rotate(call: Call) -> CommitReport:
    """Generate a value anew."""
    return call.site.rotate(call.path["key"], **asdict(call.body))


@route("POST", "/v1/values/{key:path}/overrule", ADMINS, body=Conditional, gives=CommitReport)
def overrule(call: Call) -> CommitReport:
    """Make an owner's link COMPONENT.SETTING pending, or withdraw the whole registration of COMPONENT."""
    return call.site.overrule(call.path["key"], if_revision=call.body.if_revision)


@route("GET", "/v1/values/{key:path}", READERS | OWNERS, query=OnHost, gives=Versioned)
def get_value(call: Call) -> Versioned:
    """A view, a setting, a translator's result or a part of one, by COMPONENT[.SETTING[.KEY…]]."""
    return _get(call, call.path["key"])


def _get(call: Call, key: str) -> Versioned:
    found: Versioned = call.site.get(key, **asdict(call.query), versioned=True)
    call.headers["etag"] = f'"{found.version}"'
    return found


@route(
    "PATCH",
    "/v1/components/{component}/view",
    OPERATORS | OWNERS,
    query=ForHost,
    body=dict[str, Any],
    gives=CommitReport,
)
def set_view(call: Call) -> CommitReport:
    """Write settings of one view, by name. With If-Match, only while the view has that version."""
    component = call.path["component"]
    host = call.query.host
    tags = call.request.headers.get("if-match", "*")
    if not _ETAGS.fullmatch(tags):
        raise malformed("If-Match holds no version", 'send the view\'s ETag as it came, such as "3"')

    def version(revision: Revision) -> str:
        views = Views.of(revision)
        return f'"{views.row(home_of(views, component, host))[component][0]}"'

    def precondition(old: Revision) -> None:
        if "*" not in tags and (now := version(old)) not in tags:
            fault = Fault(None, f"the view of {component} has version {now}, not {tags}", "read it again")
            raise with_status(412, Stale(fault))

    # One view must be meant, or the write would reach others than the one whose version was given.
    version(call.views().revision)
    call.workspace.precondition = precondition
    result = call.site.set(_some({f"{component}.{name}": value for name, value in call.body.items()}), host=host)
    call.headers["etag"] = version(call.runtime.store.revision(result.revision))
    return result


@route("POST", "/v1/values", OPERATORS | OWNERS, query=Whole, body=Values, gives=CommitReport)
def set_values(call: Call) -> CommitReport:
    """Set and unset values in one revision, or with dry_run preview what that would change."""
    options = asdict(call.body)
    owner = call.workspace.owner
    given = [options.pop("set"), {key: Typed(text) for key, text in options.pop("typed").items()}]
    given.append(dict.fromkeys(options.pop("unset"), REMOVED))
    values = {key: value for each in given for key, value in each.items()}
    if len(values) < sum(map(len, given)):
        raise refusal("a key is given twice", "put it in one of 'set', 'typed' and 'unset'")
    for key in (key for key in values if owner and split_key(key)[0] != owner):
        raise forbidden(f"{key} is not {owner}'s to write", "an owner writes only its own settings")
    if call.body.hold:
        call.require(OPERATORS, "hold back the whole site")
    return paged_changes(call.site.set(_some(values), **options), call.query)


def _some(values: Json) -> Json:
    if not values:
        raise refusal("there is nothing to set", "name a setting")
    return values


@route("GET", "/v1/components/{component}/watch", READERS | OWNERS, query=Watch, gives=Watched)
async def watch(call: Call) -> Watched:
    """The component's views that changed after a revision, and why. Go on from the revision in the answer."""
    since = call.query.since
    host = call.query.host

    def read() -> Watched:
        nonlocal since
        found = call.site.watch(call.path["component"], since=since, host=host, grouped=call.query.grouped)
        # The revision asked about may be pruned meanwhile, and this one has the same views of the component.
        since = found.revision
        return found

    return await call.runtime.until(read, lambda found: found.views, call.query.timeout)
