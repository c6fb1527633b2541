"""Reading the template that a component's owner registers at run time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.loader.components import read_component
from moorage.views.model import Template

_KEYS = ("version", "description", "placement", "settings", "migrations")


def read_registration(name: str, definition: Mapping[str, Any]) -> Template:
    """An owner declares data. What runs code or reads this machine can come only from the files."""
    faults = Faults()
    fields = Fields(dict(definition), f"component {name}", Position(f"the registration of {name}"), faults, _KEYS)
    settings = fields.child("settings")
    for key in settings.data:
        for origin in settings.child(key).data.keys() & ("from", "output"):
            fields.fault(key, f"{name}.{key} has '{origin}', which only site files may", "write the value with set()")
    faults.raise_if_any()
    template, _ = read_component(name, fields, Folder(Path(), faults))
    faults.raise_if_any()
    return replace(template, registered=True)
