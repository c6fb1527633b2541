"""Naming the owner whose registration stands in the way of another's change."""

from collections.abc import Iterable

from msgspec import UNSET

from moorage.base.errors import Fault, SettingFault
from moorage.store.intent import OWNER
from moorage.store.revision import Revision
from moorage.views.model import Template, split_key


def with_owners(faults: Iterable[Fault], revision: Revision, writer: str | None) -> list[Fault]:
    """The faults, with another cure for those in an owner's registration, which only that owner can correct."""
    registered = revision.intent.declared(OWNER, "template", Template).whole()
    owners = {template.at.file: name for name, template in registered.items() if name != writer}
    found = []
    for fault in faults:
        name = owners.get(fault.at.file) if fault.at else None
        found.append(_blamed(fault, name, registered[name]) if name else Fault(*fault))
    return found


def _blamed(fault: Fault, name: str, template: Template) -> Fault:
    key = fault.setting if isinstance(fault, SettingFault) else ""
    component, setting = split_key(key)
    linked = component == name and setting in template.settings and template.settings[setting].own_link is not UNSET
    if linked:
        overruling = f"make it pending with `moorage overrule {key}`"
    else:
        overruling = f"withdraw that with `moorage overrule {name}`"
    cure = f"the owner of {name} registered this, so have it register anew, or as an admin {overruling}"
    return Fault(fault.at, fault.message, cure)
