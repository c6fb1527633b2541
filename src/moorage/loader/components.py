"""Reading a component: its view's template, and the keys that kinds have in it."""

import re
from collections.abc import Iterator
from typing import Any

from moorage.base.errors import InputError, Position, suggest
from moorage.base.fields import NAME, NAME_RULE, Fields
from moorage.base.folder import Folder
from moorage.base.scalars import is_null
from moorage.engine.registry import REGISTRY
from moorage.loader.settings import broken, read_setting
from moorage.views.language.scope import LinkError
from moorage.views.model import RESERVED, Migration, Placement, Setting, Template, translator_setting

VIEW_KEYS = ("version", "description", "placement", "settings", "migrations", "renamed_from")
KEYS = (*VIEW_KEYS, *(key for each in REGISTRY for key in each.component_keys), "translators", "use")
PLACEMENT_KEYS = ("hosts", "label", "host_pattern", "count")
_SETTING = re.compile(r"[A-Za-z][\w-]{0,127}", re.ASCII)
_DEEPEST_USE = 8


def read_component(name: str, fields: Fields, site: Folder) -> tuple[Template, dict[str, Any]]:
    """A component's template, and by kind what it declares besides."""
    if name in RESERVED or not NAME.fullmatch(name):
        cure = "it is a reserved word" if name in RESERVED else NAME_RULE
        fields.faults.add(fields.at, f"a component cannot be named '{name}'", cure)
    layers = list(_layers(fields, site, 0))
    parts = {key: layer for layer in layers for key in layer.data if key in layer}
    settings = dict(_read_settings(name, layers, site)) | dict(_read_translators(name, layers, site))
    declarations = {}
    has_outputs = any(each.output and each.output.task for each in settings.values())
    for each in REGISTRY:
        if parts.keys() & each.component_keys or (each.component_keys and has_outputs):
            declarations[each.name], private = each.load().read_component(name, fields.at, parts, site)
            settings |= private
    template = Template(
        fields.at,
        parts.get("version", fields).text("version", "1"),
        _read_placement(parts["placement"]) if "placement" in parts else None,
        settings,
        tuple(_read_migrations(parts.get("migrations", fields), set(settings)))[::-1],
        fields.text("renamed_from"),
    )
    return template, declarations


def _layers(fields: Fields, site: Folder, depth: int) -> Iterator[Fields]:
    """The definition that is used, then the one that uses it."""
    fields.allow(KEYS)
    if path := fields.text("use"):
        from moorage.base.yamldoc import parse

        folder = site.beside(fields.at.file)
        file, text = folder.locate(path), folder.text(path, fields.place("use"))
        try:
            documents = [found for found in parse(text or "", file, fields.faults) if not is_null(found[0])]
        except InputError as error:
            fields.faults.extend(error.faults)
            text, documents = None, []
        fields.faults.unread |= text is None
        if depth == _DEEPEST_USE:
            fields.fault("use", f"{file} uses itself", "break the circle")
        elif len(documents) == 1:
            used = Fields(documents[0][0], f"the component in {file}", Position(file, documents[0][1]), fields.faults)
            yield from _layers(used, site, depth + 1)
        elif text is not None:
            fields.fault("use", f"{file} holds {len(documents)} documents", "write one component's keys in it")
    yield fields


def _read_settings(component: str, layers: list[Fields], site: Folder) -> Iterator[tuple[str, Setting]]:
    written: dict[str, list[Fields]] = {}
    for settings in (layer.child("settings") for layer in layers):
        for name, data in settings.data.items():
            if not _SETTING.fullmatch(str(name)):
                settings.fault(name, f"a setting cannot be named '{name}'", f"start with a letter, and {NAME_RULE}")
            elif not isinstance(data, dict):
                message = f"setting {component}.{name} must be a mapping"
                settings.fault(name, message, f"write it as in {name}: {{type: string, default: …}}")
                yield name, broken(settings.place(name))
            else:
                written.setdefault(name, []).append(settings.child(name, what=f"setting {component}.{name}"))
    for name, each in written.items():
        yield name, read_setting(component, each, site)


def _read_translators(component: str, layers: list[Fields], site: Folder) -> Iterator[tuple[str, Setting]]:
    """An installed package replaces a component's own translator, but not one that the site put in its place."""
    written: dict[str, list[Fields]] = {}
    for translators in (layer.child("translators") for layer in layers):
        for name in translators.data:
            written.setdefault(name, []).append(translators)
    for name, (*replaced, fields) in written.items():
        from moorage.loader.translators import read_translator, replacement

        at, code = fields.place(name), None
        try:
            target = (not replaced and replacement(component, name)) or fields.text(name)
            code = read_translator(target, site.beside(at.file), at)
        except LinkError as error:
            fields.fault(name, f"{component}'s translator {name}: {error.message}", error.cure)
        yield translator_setting(name), Setting(at, translator=code) if code else broken(at)


def _read_placement(component: Fields) -> Placement:
    fields = component.child("placement", PLACEMENT_KEYS)
    for key in PLACEMENT_KEYS:
        if key in fields.data and key not in fields:
            fields.refuse_empty(key)
    if component.data["placement"] == {}:
        component.fault("placement", f"{fields.what} is empty", "for every host, write {host_pattern: '*'}")
    return Placement(
        fields.at,
        tuple(fields.names("hosts")) if "hosts" in fields else None,
        fields.text("label"),
        fields.text("host_pattern"),
        fields.integer("count") if "count" in fields else None,
    )


def _read_migrations(component: Fields, known: set[str]) -> Iterator[Migration]:
    """From the last to the first, since one may lead to a name that a later one changes."""
    for data, at in reversed(list(component.items("migrations"))):
        fields = Fields(data, f"a migration of {component.what}", at, component.faults, ("from", "rename", "drop"))
        if fields.require("from", '"1"'):
            migration = Migration(fields.text("from"), fields.texts("rename"), tuple(fields.names("drop")))
            for name in sorted(set(migration.rename.values()) - known):
                fields.fault("rename", f"{component.what} has no setting '{name}' to rename to", suggest(name, known))
            known |= {*migration.rename, *migration.drop}
            yield migration
