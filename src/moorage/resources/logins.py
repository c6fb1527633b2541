"""The login of a component, for `machines` that give that component's name as their cloud."""

from typing import Any, NamedTuple

from moorage.base.values import Pending, revealed
from moorage.resources.model import LOGIN_SETTING, components_of
from moorage.resources.order import outlasting
from moorage.views.linked_values import has_markup
from moorage.views.model import SITE
from moorage.views.stored import Views


class SiteLogin(NamedTuple):
    settings: dict[str, Any]
    """They are empty while they are pending."""
    awaited: str
    """What they wait for."""
    after: tuple[str, ...]
    """The components that must be complete before the cloud is asked."""
    outlasting: tuple[str, ...]
    """Those that must stay until all that was made with it has gone."""


def may_give_settings(cloud: Any) -> bool:
    """Whether a component's `cloud`, as it is written, may be more than a name from clouds.yaml."""
    return isinstance(cloud, dict) or has_markup(cloud)


def login_in(views: Views, name: str) -> SiteLogin | None:
    """It is None unless there is such a component, and its `cloud` gives settings."""
    component = components_of(views.revision.intent).get(name)
    if not component or not may_give_settings(component.login["cloud"]):
        return None
    given = revealed((views.view(name, SITE) or {}).get(LOGIN_SETTING))
    order = tuple(component.after), outlasting(views, "", [name])
    if type(given) is Pending:
        return SiteLogin({}, given.producer, *order)
    if not given or not isinstance(given["cloud"], dict):
        return None
    region = {"region_name": given["region"]} if given["region"] else {}
    return SiteLogin(given["cloud"] | region, "", *order)
