"""Views and their changes as plain data for output."""

from collections.abc import Collection, Iterable
from typing import Any

from moorage.base.errors import Absent, Fault, listing, refusal, suggest
from moorage.base.values import Pending, Secret, shown
from moorage.site.workspace import Json
from moorage.store.revision import Revision
from moorage.views.model import SITE
from moorage.views.stored import ABSENT, Change, View, Views, changes


def shown_view(view: View, reveal: bool) -> View:
    kinds = set(map(type, view.values()))
    if Secret in kinds or Pending in kinds:
        return {name: shown(value, reveal=reveal) for name, value in view.items()}
    return view


def visible_changes(old: Revision, new: Revision, hosts: Collection[str] | None = None) -> list[Change]:
    templates = (*Views.of(old).templates.items(), *Views.of(new).templates.items())
    internal = {name for name, template in templates if template.internal}
    found = [change for change in changes(old, new, hosts) if change.component not in internal]
    if new.templates is old.templates:
        return found
    from moorage.views.late_secrets import sealed_changes

    return sealed_changes(found, old, new)


def shown_changes(found: Iterable[Change], reveal: bool) -> list[Json]:
    def side(value: Any, other: Any) -> Any:
        # A value that has become a secret was one all along.
        hidden = type(other) is Secret and type(value) not in (Secret, Pending)
        return None if value is ABSENT else shown(Secret(value) if hidden else value, reveal=reveal)

    return [
        {"component": component, "host": host or None, "setting": setting, "old": side(old, new), "new": side(new, old)}
        for component, host, setting, old, new in found
    ]


def known_host(views: Views, host: str) -> str:
    if host not in views.hosts:
        raise Absent(Fault(None, f"there is no host '{host}'", suggest(host, views.hosts)))
    return host


def known_component(views: Views, component: str) -> str:
    if component not in views.templates or views.templates[component].internal:
        known = [name for name, template in views.templates.items() if not template.internal]
        raise Absent(Fault(None, f"there is no component '{component}'", suggest(component, known)))
    return component


def home_of(views: Views, component: str, host: str | None) -> str:
    """Where the view that is meant is kept."""
    if not views.templates[known_component(views, component)].placement:
        if host is not None:
            known_host(views, host)
        return SITE
    if host is not None and views.view(component, host) is not None:
        return host
    members = views.members(component)
    places = f"it is on {listing(sorted(members)) or 'no host'}"
    if host is not None:
        raise Absent(Fault(None, f"{component} is not on {known_host(views, host)}", places))
    if len(members) != 1:
        raise refusal(f"{component} has a view on each of its hosts", f"name one with --host: {places}")
    return members[0]
