"""What `machines` must wait for: the resources that a group names, and that the same site is yet to make."""

from collections.abc import Iterable, Iterator
from typing import Any

from moorage.base.values import revealed
from moorage.resources.logins import login_in
from moorage.resources.model import components_of, record_setting
from moorage.views.model import SITE
from moorage.views.stored import Views


def unmade(views: Views, cloud: str, region: str, names: Iterable[tuple[str, str]]) -> Iterator[str]:
    """`names` each follow their collection. An empty one stands for any, and a network includes its way out."""
    if not components_of(views.revision.intent):
        return
    from moorage.resources.wanted import wanted_in

    asked = set(names)
    for component, wanted in wanted_in(views).items():
        if not _is_in(views, component, revealed(wanted.login), cloud, region):
            continue
        view = views.view(component, SITE) or {}
        for address, resource in wanted.resources.items():
            collection = resource.declared.collection
            if (collection, resource.fields.get("name")) in asked or (collection, "") in asked:
                needed = (address, *wanted.serving(address))
                yield from (f"{component}.{it}" for it in needed if not isinstance(view[record_setting(it)], dict))


def _is_in(views: Views, component: str, login: Any, cloud: str, region: str) -> bool:
    """Whether a component's resources are in a cloud. Logins that the site gives are told apart by their keystones."""
    if not (asked := login_in(views, cloud)):
        return isinstance(login, dict) and (login["cloud"], login["region"]) == (cloud, region)
    own = login_in(views, component)
    return own is not None and (
        bool(own.awaited or asked.awaited) or _keystone(own.settings) == _keystone(asked.settings)
    )


def _keystone(settings: dict[str, Any]) -> Any:
    return auth.get("auth_url") if isinstance(auth := settings.get("auth"), dict) else None
