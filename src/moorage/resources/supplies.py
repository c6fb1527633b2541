"""What `machines` must wait for: the resources that a group names, and that the same site is yet to make."""

from collections.abc import Iterable, Iterator

from moorage.base.values import revealed
from moorage.resources.model import cloud_key, components_of, record_setting
from moorage.views.model import SITE
from moorage.views.stored import Views


def unmade(views: Views, cloud: str, names: Iterable[tuple[str, str]]) -> Iterator[str]:
    """`names` each follow their collection. An empty one stands for any, and a network includes its way out."""
    if not components_of(views.revision.intent):
        return
    from moorage.resources.wanted import wanted_in

    asked = set(names)
    for component, wanted in wanted_in(views).items():
        login = revealed(wanted.login)
        if not isinstance(login, dict) or cloud_key(str(login["cloud"]), login["region"]) != cloud:
            continue
        view = views.view(component, SITE) or {}
        for address, resource in wanted.resources.items():
            collection = resource.declared.collection
            if (collection, resource.fields.get("name")) in asked or (collection, "") in asked:
                needed = (address, *wanted.serving(address))
                yield from (f"{component}.{it}" for it in needed if not isinstance(view[record_setting(it)], dict))
