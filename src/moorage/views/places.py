"""The line of the site that answers for a line of the library or of a git module, which its user cannot edit."""

import re
from collections.abc import Mapping

from moorage.base.errors import Fault, Position
from moorage.base.site_state import is_in_state_folder
from moorage.views.model import Template
from moorage.views.precedence import Ranking, value_kind
from moorage.views.stored import Views

_PASSED_ON = re.compile(r"\{\{ *(\w+)\.(\w+) *\}\}")
_MOST_PASSES = 8


def is_borrowed(template: Template) -> bool:
    """Whether its definition comes from the library or from git."""
    return any(is_in_state_folder(setting.at.file) for setting in template.settings.values())


def site_place(at: Position, component: str, templates: Mapping[str, Template]) -> Position:
    """`at` if that is in the site's own files, and otherwise where the site uses the component or its module."""
    while is_in_state_folder(at.file) and component:
        at = templates[component].at
        component = next((name for name, module in templates.items() if component in module.parts), "")
    return at


def value_place(views: Views, component: str, setting: str, host: str) -> Position | None:
    """Where a setting is given its value. A borrowed link that only passes another setting on is followed."""
    intent, labels = views.revision.intent, views.hosts[host].labels if host else ()
    for _ in range(_MOST_PASSES):
        name = f"{component}.{setting}"
        if component not in views.templates or not (declared := views.templates[component].settings.get(setting)):
            break
        if given := Ranking(intent, name).candidates(host, labels):
            return intent.place(given[-1].layer, value_kind(name), given[-1].name)
        link = declared.link or declared.default_link
        text = link[0] if isinstance(link, list) and len(link) == 1 else link
        if not is_in_state_folder(declared.at.file) or not (passed := _PASSED_ON.fullmatch(str(text))):
            break
        component, setting = component if passed[1] == "self" else passed[1], passed[2]
    return None


def in_the_site(fault: Fault, component: str, templates: Mapping[str, Template]) -> Fault:
    if not fault.at or (place := site_place(fault.at, component, templates)) == fault.at:
        return fault
    return Fault(place, f"{fault.message} (in {fault.at})", fault.cure)
