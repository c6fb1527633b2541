"""Reading a component: its view's template, and the keys that kinds have in it."""

import re
from collections.abc import Iterator
from typing import Any

from moorage.base.age import has_encrypted_values
from moorage.base.errors import InputError, Position, suggest
from moorage.base.fields import NAME, NAME_RULE, Fields
from moorage.base.folder import Folder
from moorage.base.keys import Child, Free, Integer, Listed, Names, Raw, Section, Text, Texts
from moorage.base.scalars import is_null
from moorage.engine.registry import REGISTRY
from moorage.loader.encrypted import Decrypter
from moorage.loader.settings import SettingKeys, broken, read_setting
from moorage.views.language.scope import LinkError
from moorage.views.model import RESERVED, Migration, Placement, Setting, Template, translator_setting

_SETTING = re.compile(r"[A-Za-z][\w-]{0,127}", re.ASCII)
_DEEPEST_USE = 8


class PlacementKeys(Section):
    hosts = Names("These hosts")
    label = Text("The hosts with this label")
    host_pattern = Text("The hosts whose names match this glob")
    count = Integer("How many of those hosts")


class MigrationKeys(Section):
    from_ = Text("The version that it leads from", required=True, example='"1"')
    rename = Texts("New names of settings, by their old ones")
    drop = Names("The settings that are gone")


class ViewKeys(Section):
    """The keys of a component that only declare data. An owner may register these at run time."""

    version = Text("The version of its settings, for migrations", "1")
    description = Raw("What it is for")
    placement = Child("Which hosts it is on", PlacementKeys)
    settings = Free("Its settings by name, each with a JSON Schema")
    migrations = Listed("How values follow a new version", MigrationKeys, "a migration of {parent}")


class ComponentKeys(ViewKeys):
    borrowed = tuple(key for each in REGISTRY for key in each.component_keys)

    renamed_from = Text("Its earlier name, whose values and tasks it takes over")
    translators = Free("Python classes that turn its view into text, by name")
    use = Text("A file with the component's definition")


def read_component(name: str, fields: Fields, site: Folder, decrypter: Decrypter) -> tuple[Template, dict[str, Any]]:
    """A component's template, and what it declares for each kind."""
    if name in RESERVED or not NAME.fullmatch(name):
        cure = "it is a reserved word" if name in RESERVED else NAME_RULE
        fields.faults.add(fields.at, f"a component cannot be named '{name}'", cure)
    layers = list(_layers(ComponentKeys.of(fields), site, decrypter, 0))
    top = layers[-1]
    holders = {key: layer for layer in layers for key in layer.data if key in layer}
    parts: dict[str, Fields] = dict(holders)
    settings = dict(_read_settings(name, layers, site)) | dict(_read_translators(name, layers, site))
    declarations = {}
    has_outputs = any(each.output and each.output.task for each in settings.values())
    for each in REGISTRY:
        if parts.keys() & each.component_keys or (each.component_keys and has_outputs):
            declarations[each.name], private = each.load().read_component(name, fields.at, parts, site)
            settings |= private
    template = Template(
        fields.at,
        holders.get("version", top).version,
        _read_placement(holders["placement"]) if "placement" in holders else None,
        settings,
        _read_migrations(holders.get("migrations", top), set(settings)),
        top.renamed_from,
    )
    return template, declarations


def _layers(fields: ComponentKeys, site: Folder, decrypter: Decrypter, depth: int) -> Iterator[ComponentKeys]:
    """The definition that is used, then the one that uses it."""
    if path := fields.use:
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
            if has_encrypted_values(text or ""):
                decrypter.decrypt_in(used)
            yield from _layers(ComponentKeys.of(used), site, decrypter, depth + 1)
        elif text is not None:
            fields.fault("use", f"{file} holds {len(documents)} documents", "write one component's keys in it")
    yield fields


def _read_settings(component: str, layers: list[ComponentKeys], site: Folder) -> Iterator[tuple[str, Setting]]:
    written: dict[str, list[SettingKeys]] = {}
    for settings in (layer.settings for layer in layers):
        for name, data in settings.data.items():
            if not _SETTING.fullmatch(str(name)):
                settings.fault(name, f"a setting cannot be named '{name}'", f"start with a letter, and {NAME_RULE}")
            elif not isinstance(data, dict):
                message = f"setting {component}.{name} must be a mapping"
                settings.fault(name, message, f"write it as in {name}: {{type: string, default: …}}")
                yield name, broken(settings.place(name))
            else:
                written.setdefault(name, []).append(SettingKeys.under(settings, name, f"setting {component}.{name}"))
    for name, each in written.items():
        yield name, read_setting(component, each, site)


def _read_translators(component: str, layers: list[ComponentKeys], site: Folder) -> Iterator[tuple[str, Setting]]:
    """An installed package replaces a component's own translator, but not one that the site put in its place."""
    written: dict[str, list[Fields]] = {}
    for translators in (layer.translators for layer in layers):
        for name in translators.data:
            written.setdefault(name, []).append(translators)
    for name, (*replaced, fields) in written.items():
        from moorage.loader.translators import read_translator, replacement

        at = fields.place(name)
        code = None
        try:
            target = (not replaced and replacement(component, name)) or fields.text(name)
            code = read_translator(target, site.beside(at.file), at)
        except LinkError as error:
            fields.fault(name, f"{component}'s translator {name}: {error.message}", error.cure)
        yield translator_setting(name), Setting(at, translator=code) if code else broken(at)


def _read_placement(component: ComponentKeys) -> Placement:
    fields = component.placement
    for key in PlacementKeys.declared:
        if key in fields.data and key not in fields:
            fields.refuse_empty(key)
    if component.data["placement"] == {}:
        component.fault("placement", f"{fields.what} is empty", "for every host, write {host_pattern: '*'}")
    return Placement(
        fields.at,
        tuple(fields.hosts) if "hosts" in fields else None,
        fields.label,
        fields.host_pattern,
        fields.count if "count" in fields else None,
    )


def _read_migrations(component: ComponentKeys, known: set[str]) -> tuple[Migration, ...]:
    """They are checked from the last to the first, since one may lead to a name that a later one changes."""
    migrations = []
    for entry in reversed(list(component.migrations)):
        if entry.complete:
            migration = Migration(entry.from_, entry.rename, tuple(entry.drop))
            for name in sorted(set(migration.rename.values()) - known):
                entry.fault("rename", f"{component.what} has no setting '{name}' to rename to", suggest(name, known))
            known |= {*migration.rename, *migration.drop}
            migrations.append(migration)
    return tuple(reversed(migrations))
