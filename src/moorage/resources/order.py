"""The components that must stay until what was made in a cloud has gone."""

from collections.abc import Collection

from moorage.resources.model import components_of
from moorage.views.stored import Views


def outlasting(views: Views, component: str, needed: Collection[str]) -> tuple[str, ...]:
    """Those that a component needs, and what they stand for.

    A module has no plan at a teardown, and neither have resources that own nothing, so they cannot pass the wait on.
    """
    components = components_of(views.revision.intent)
    found = [name for name in needed if name != component]
    for name in found:
        further = [*components[name].after] if name in components else _members(views, name)
        if component not in further:
            found += [it for it in further if it not in found]
    return tuple(sorted(found))


def _members(views: Views, module: str) -> list[str]:
    parts = views.templates[module].parts if module in views.templates else ()
    return [name for part in parts for name in (part, *_members(views, part))]
