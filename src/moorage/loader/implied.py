"""Reading the components that kinds imply, as those of a site's files are read."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.engine.implied import Implied
from moorage.loader.encrypted import Decrypter, withhold
from moorage.loader.modules.sources import ModuleSources
from moorage.loader.uses import ComponentReader
from moorage.views.linked_values import has_markup


def read_implied(components: Sequence[Implied], faults: Faults) -> dict[str, dict[str, Any]]:
    """The library is copied to a folder of its own, as a server has none of the site's files."""
    declared: dict[str, dict[str, Any]] = {}
    with tempfile.TemporaryDirectory(prefix="moorage-") as scratch:
        sources = ModuleSources(Path(scratch))
        for component in components:
            own = Faults()
            reader = ComponentReader(Folder(Path(scratch), own), Decrypter(withhold), sources)
            reader.read(component.name, Fields(_as_written(component), component.name, component.at, own))
            faults.extend(fault._replace(at=component.at) for fault in own.errors)
            for kind, found in reader.declared.kinds.items():
                declared.setdefault(kind, {}).update(_moved(found.entries, component.at))
    return declared


def _as_written(component: Implied) -> dict[str, Any]:
    definition = component.definition
    origins = {name: {"default": value} for name, value in definition.values.items()}
    origins |= {
        name: {"default_link" if has_markup(link) else "default": link} for name, link in definition.links.items()
    }
    declared = definition.keys.get("settings", {})
    settings = declared | {name: declared.get(name, {}) | origin for name, origin in origins.items()}
    used = {"use": definition.use} if definition.use else {}
    return {**definition.keys, **used, "placement": {"hosts": list(component.hosts)}, "settings": settings}


def _moved(value: Any, at: Position) -> Any:
    """A declaration with `at` for every place in it."""
    if isinstance(value, Position):
        return at
    if isinstance(value, Struct):
        return replace(value, **{name: _moved(getattr(value, name), at) for name in value.__struct_fields__})
    if type(value) is dict:
        return {key: _moved(item, at) for key, item in value.items()}
    if type(value) is tuple:
        return tuple(_moved(item, at) for item in value)
    return value
