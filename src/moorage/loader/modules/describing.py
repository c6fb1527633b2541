"""What a component or a module offers to its users, told from its own settings."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import UNSET

from moorage.base.errors import Faults, InputError, Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.results import Result
from moorage.base.values import shown
from moorage.loader.encrypted import Decrypter, withhold
from moorage.loader.modules.library import LIBRARY, library_names
from moorage.loader.modules.naming import PLACEHOLDER
from moorage.loader.modules.sources import ModuleSources
from moorage.loader.uses import ComponentReader
from moorage.views.model import Setting
from moorage.views.schema import types_of

_NAME = "NAME"
_LONGEST_LINK = 60
_LIMITS = {"minimum": "at least", "maximum": "at most", "pattern": "matching", "format": "in the format"}


class SettingDescription(Result):
    name: str
    type: str
    default: str
    """Where its value comes from unless one is given, in words."""
    description: str
    secret: bool
    schema: dict[str, Any]


class ModuleDescription(Result):
    use: str
    description: str
    components: list[str]
    """Those of a module that is used under the name NAME."""
    settings: list[SettingDescription]


def describe(site: Path, use: str) -> ModuleDescription:
    """It is read as a site would read it. Nothing is pinned."""
    faults = Faults()
    reader = ComponentReader(Folder(site, faults), Decrypter(withhold), ModuleSources(site))
    user = Fields({"use": use}, use, Position(""), faults)
    reader.read(_NAME, user)
    if faults:
        raise InputError(*(fault._replace(at=None) if fault.at == user.at else fault for fault in faults.errors))
    written = [layer.text("description") for layer in reader.layers(user) if "description" in layer]
    template = reader.declared.kinds["template"].entries[_NAME]
    return ModuleDescription(
        use=use,
        description="".join(written[-1:]).strip().replace(PLACEHOLDER, _NAME),
        components=list(template.parts),
        settings=[_described(name, template.settings[name]) for name in template.public()],
    )


def describe_library() -> list[ModuleDescription]:
    return [describe_bundled(name) for name in library_names()]


def describe_bundled(name: str) -> ModuleDescription:
    """This needs no site, and leaves nothing in the current directory."""
    with tempfile.TemporaryDirectory(prefix="moorage-") as scratch:
        return describe(Path(scratch), LIBRARY + name)


def _described(name: str, setting: Setting) -> SettingDescription:
    return SettingDescription(
        name=name,
        type=_type_in_words(setting.schema),
        default=_default_in_words(setting),
        description=str(setting.schema.get("description", "")).strip(),
        secret=setting.secret,
        schema=setting.schema,
    )


def _type_in_words(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return "one of " + ", ".join(f"`{json.dumps(choice)}`" for choice in schema["enum"])
    words = " or ".join(sorted(types_of(schema) - ({"integer"} if schema.get("type") == "number" else set()))) or "any"
    if isinstance(items := schema.get("items"), dict):
        words += f" of {_type_in_words(items)}"
    limits = [f"{phrase} `{schema[keyword]}`" for keyword, phrase in _LIMITS.items() if keyword in schema]
    return ", ".join([words, *limits])


def _default_in_words(setting: Setting) -> str:
    if setting.link is not UNSET:
        return "computed; cannot be set"
    if setting.default is not UNSET:
        return f"`{json.dumps(shown(setting.default), ensure_ascii=False)}`"
    if setting.default_link is not UNSET:
        link = json.dumps(shown(setting.default_link), ensure_ascii=False)
        return "computed" if setting.secret or len(link) > _LONGEST_LINK else f"`{link}`"
    if setting.generate:
        return "generated"
    if setting.source:
        return "fetched"
    if setting.output:
        return "learned when applied"
    return "optional" if setting.optional else "required"


def with_inner_keys(settings: list[SettingDescription]) -> Iterator[SettingDescription]:
    """Each setting, and then the keys inside it that its schema describes."""
    for setting in settings:
        yield setting
        yield from _inner_keys(setting.name, setting.schema)


def _inner_keys(path: str, schema: Any) -> Iterator[SettingDescription]:
    if not isinstance(schema, dict):
        return
    for key, inner in schema.get("properties", {}).items():
        if isinstance(inner, dict) and "description" in inner:
            yield SettingDescription(
                name=f"{path}.{key}",
                type=_type_in_words(inner),
                default="required" if key in schema.get("required", ()) else "optional",
                description=str(inner["description"]).strip(),
                secret=False,
                schema=inner,
            )
        yield from _inner_keys(f"{path}.{key}", inner)
    yield from _inner_keys(f"{path}.*", schema.get("additionalProperties"))
    yield from _inner_keys(f"{path}[]", schema.get("items"))


def as_markdown(module: ModuleDescription) -> str:
    lines = [module.description, ""] if module.description else []
    if module.components:
        lines += [f"Used under the name {_NAME}, it has {', '.join(f'`{it}`' for it in module.components)}.", ""]
    lines += ["| Setting | Type | Default | Meaning |", "|---|---|---|---|"]
    for setting in with_inner_keys(module.settings):
        kind = f"{setting.type}, secret" if setting.secret else setting.type
        cells = (f"`{setting.name}`", kind, setting.default, setting.description)
        lines.append("| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)
