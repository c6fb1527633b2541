"""Reading the template that a component's owner registers at run time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Faults, Position
from moorage.base.folder import Folder
from moorage.loader.components import ComponentKeys, ViewKeys, read_component
from moorage.views.model import Template


def read_registration(name: str, definition: Mapping[str, Any]) -> Template:
    """An owner may declare only data. Keys that run code or read this machine are for site files."""
    faults = Faults()
    fields = ViewKeys(dict(definition), f"component {name}", Position(f"the registration of {name}"), faults)
    settings = fields.settings
    for key in settings.data:
        for origin in settings.child(key).data.keys() & ("from", "output"):
            fields.fault(key, f"{name}.{key} has '{origin}', which only site files may", "write the value with set()")
    faults.raise_if_any()
    template, _ = read_component(name, fields.at, [ComponentKeys.of(fields)], Folder(Path(), faults))
    faults.raise_if_any()
    return replace(template, registered=True)
