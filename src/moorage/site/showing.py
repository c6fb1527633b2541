"""Finding the view that a caller means, and masking it for output."""

from moorage.base.errors import Absent, Fault, listing, refusal, suggest
from moorage.base.values import Pending, Secret, shown
from moorage.views.model import SITE
from moorage.views.stored import View, Views


def shown_view(view: View, reveal: bool) -> View:
    kinds = set(map(type, view.values()))
    if Secret in kinds or Pending in kinds:
        return {name: shown(value, reveal=reveal) for name, value in view.items()}
    return view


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
    """The host that has the view which a caller means, or `SITE` for a component without placement."""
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
