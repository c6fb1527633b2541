"""The line of the site that answers for a line of the library or of a git module, which its user cannot edit."""

from collections.abc import Mapping

from moorage.base.errors import Fault, Position
from moorage.base.site_state import is_in_state_folder
from moorage.views.model import Template


def is_borrowed(template: Template) -> bool:
    """Whether its definition comes from the library or from git."""
    return any(is_in_state_folder(setting.at.file) for setting in template.settings.values())


def site_place(at: Position, component: str, templates: Mapping[str, Template]) -> Position:
    """`at` if that is in the site's own files, and otherwise where the site uses the component or its module."""
    while is_in_state_folder(at.file) and component:
        at = templates[component].at
        component = next((name for name, module in templates.items() if component in module.parts), "")
    return at


def in_the_site(fault: Fault, component: str, templates: Mapping[str, Template]) -> Fault:
    if not fault.at or (place := site_place(fault.at, component, templates)) == fault.at:
        return fault
    return Fault(place, f"{fault.message} (in {fault.at})", fault.cure)
