"""Reading a component: its view's template, and the keys that kinds have in it."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Position, nearest, suggest
from moorage.base.fields import NAME, NAME_RULE, Fields
from moorage.base.folder import Folder
from moorage.base.keys import Child, Free, Integer, Listed, Names, Raw, Section, Text, Texts
from moorage.base.scalars import as_typed
from moorage.base.site_state import copied_folder
from moorage.engine.registry import REGISTRY
from moorage.loader.settings import SettingKeys, broken, read_setting
from moorage.views.language.scope import LinkError
from moorage.views.model import (
    CLAIMS,
    HOST,
    LISTENS,
    PLACEMENT,
    RESERVED,
    Check,
    Migration,
    Placement,
    Setting,
    Template,
    check_setting,
    is_public,
    translator_setting,
)

_SETTING = re.compile(r"[A-Za-z][\w-]{0,127}", re.ASCII)
MODULE_KEYS = tuple(key for each in REGISTRY for key in each.module_keys)


class PlacementKeys(Section):
    hosts = Names("These hosts")
    label = Text("The hosts with this label")
    host_pattern = Text("The hosts whose names match this glob")
    count = Integer("How many of those hosts")


class MigrationKeys(Section):
    from_ = Text("The version that it leads from", required=True, example='"1"')
    rename = Texts("New names of settings, by their old ones")
    drop = Names("The settings that are gone")


class CheckKeys(Section):
    that = Text("An expression that must be true", required=True, example="self.port > 1024")
    message = Text("What is wrong if it is not. It may hold links", required=True, example="it cannot use that port")
    cure = Text("What to do about it. It may hold links")
    about = Text("The setting, 'placement' or 'host', whose place the fault names")


class ClaimKeys(Section):
    each = Text(
        "A link to a list of texts that no other component on its host may claim",
        required=True,
        example='"{{ [self.lock] }}"',
    )
    cure = Text("What to do if another does. It may hold links")


class ViewKeys(Section):
    """The keys of a component that only declare data. An owner may register these at run time."""

    version = Text("The version of its settings, for migrations", "1")
    description = Raw("What it is for")
    placement = Child("Which hosts it is on", PlacementKeys)
    settings = Free("Its settings by name, each with a JSON Schema")
    migrations = Listed("How values follow a new version", MigrationKeys, "a migration of {parent}")


class UsingKeys(ViewKeys):
    """The keys that a component and a module both have."""

    renamed_from = Text("Its earlier name, whose values and tasks it takes over")
    use = Text("Where its definition is: a file, moorage:NAME, or git+URL@REF#FILE")
    checks = Listed("Conditions that its view must meet", CheckKeys, "a check of {parent}")


class ComponentKeys(UsingKeys):
    borrowed = tuple(key for each in REGISTRY for key in each.component_keys)

    claims = Child("What it must have to itself on each host", ClaimKeys)
    translators = Free("Python classes that turn its view into text, by name")
    listens = Raw("The TCP sockets that it takes on its host, each as ADDRESS:PORT. It may hold links")


class ModuleKeys(UsingKeys):
    """The keys of a module, and those that may stand beside the `use` of one."""

    borrowed = MODULE_KEYS

    components = Free("A module's components. Beside 'use': changes to them")

    def cure_for_unknown(self, key: str, known: Collection[str]) -> str:
        if key in ComponentKeys.known:
            return "this is a module, so give it to one of its 'components'"
        return suggest(key, known)


def read_component(
    name: str, at: Position, layers: list[ComponentKeys], site: Folder, placed_by: UsingKeys | None = None
) -> tuple[Template, dict[str, Any]]:
    """A component's template, and what it declares for each kind. Of each key in `layers`, the last wins."""
    settings = dict(_read_settings(name, layers, site)) | dict(_read_translators(name, layers, site))
    settings |= _read_checks(name, layers, settings) | _read_claims(layers)
    holders: dict[str, UsingKeys] = {"placement": placed_by} if placed_by else {}
    holders |= {key: layer for layer in layers for key in layer.data if key in layer}
    if "tasks" in holders:
        holders["tasks"] = _holder_of_tasks(name, [layer for layer in layers if "tasks" in layer])
    return _declared(name, at, layers[-1], holders, settings | _read_listens(layers), site)


def _read_listens(layers: list[ComponentKeys]) -> dict[str, Setting]:
    """Those of all layers count."""
    if not (saying := [layer for layer in layers if "listens" in layer]):
        return {}
    links = [as_typed(layer.listens) for layer in saying]
    for layer, link in zip(saying, links, strict=True):
        if not all(isinstance(item, str) for item in (link if isinstance(link, list) else [link])):
            layer.wrong("listens", "ADDRESS:PORT, or a list of those", '["0.0.0.0:80"]')
            return {}
    return {LISTENS: Setting(saying[-1].place("listens"), link=links)}


def _holder_of_tasks(component: str, layers: list[ComponentKeys]) -> ComponentKeys:
    """The last one, except that tasks from the library or from git cannot be replaced from outside."""
    holder = layers[0]
    for layer in layers[1:]:
        if copied_folder(holder.at.file) in ("", copied_folder(layer.at.file)):
            holder = layer
        else:
            message = f"these tasks would replace all that {component} has from {holder.at.file}"
            cure = f"put them in a component of their own, with the same placement and after: [{component}]"
            layer.fault("tasks", message, cure)
    return holder


def read_parameters(
    name: str, at: Position, layers: list[ModuleKeys], members: list[str], site: Folder
) -> tuple[Template, dict[str, Any]]:
    """The component that stands for a module. It has its settings and no placement, and comes after its members."""
    holders: dict[str, UsingKeys] = {
        key: layer for layer in layers for key in ("version", "migrations") if key in layer
    }
    holders["after"] = ComponentKeys({"after": members}, f"module {name}", at, site.faults)
    settings = dict(_read_settings(name, layers, site))
    settings |= _read_checks(name, layers, settings)
    template, parts = _declared(name, at, layers[-1], holders, settings, site)
    return replace(template, parts=tuple(members)), parts


def _declared(
    name: str, at: Position, top: UsingKeys, holders: dict[str, UsingKeys], settings: dict[str, Setting], site: Folder
) -> tuple[Template, dict[str, Any]]:
    """`holders` says where each key was written."""
    if name in RESERVED or not NAME.fullmatch(name):
        cure = "it is a reserved word" if name in RESERVED else NAME_RULE
        top.faults.add(at, f"a component cannot be named '{name}'", cure)
    declarations = {}
    has_outputs = any(each.output and each.output.task for each in settings.values())
    for each in REGISTRY:
        if holders.keys() & each.component_keys or (each.component_keys and has_outputs):
            declarations[each.name], private = each.load().read_component(name, at, dict(holders), site)
            settings |= private
    template = Template(
        at,
        holders.get("version", top).version,
        _read_placement(holders["placement"]) if "placement" in holders else None,
        settings,
        _read_migrations(holders.get("migrations", top), set(settings)),
        top.renamed_from,
    )
    return template, declarations


def _read_settings(component: str, layers: Sequence[ViewKeys], site: Folder) -> Iterator[tuple[str, Setting]]:
    written: dict[str, list[SettingKeys]] = {}
    for layer in layers:
        settings = layer.settings
        defined = list(written)
        for name, data in settings.data.items():
            if not _SETTING.fullmatch(str(name)):
                settings.fault(name, f"a setting cannot be named '{name}'", f"start with a letter, and {NAME_RULE}")
            elif not isinstance(data, dict):
                message = f"setting {component}.{name} must be a mapping"
                settings.fault(name, message, f"write it as in {name}: {{type: string, default: …}}")
                yield name, broken(settings.place(name))
            else:
                if layer is not layers[0] and name not in written:
                    _check_added(component, name, layer, settings, defined)
                written.setdefault(name, []).append(SettingKeys.under(settings, name, f"setting {component}.{name}"))
    in_dialect = any(layer.data.get("dialect") == "ansible" for layer in layers)
    for name, each in written.items():
        yield name, read_setting(component, each, site, in_dialect)


def _check_added(component: str, name: str, layer: ViewKeys, settings: Fields, known: Collection[str]) -> None:
    """A setting beside `use` that the definition lacks is a slip, unless it is described or read there.

    A site may add what it likes to a plain file of its own, so there a near name gets only a warning.
    """
    if "description" in settings.data[name] or re.search(rf"\w\.{name}\b", repr(layer.data)):
        return
    message = f"what {component} uses has no setting '{name}'"
    adding = "to add a setting, give it a 'description'"
    use = str(layer.data.get("use", ""))
    if isinstance(layer, ModuleKeys) or not use or use.startswith(("moorage:", "git+")):
        settings.fault(name, message, f"{suggest(name, known, otherwise='remove it')} ({adding})")
    elif near := nearest(name, known):
        settings.faults.warn(settings.place(name), message, f"did you mean '{near}'? ({adding})")


def _read_checks(component: str, layers: Sequence[UsingKeys], settings: Collection[str]) -> dict[str, Setting]:
    """The checks of all layers count."""
    subjects = [PLACEMENT, HOST, *filter(is_public, settings)]
    checks: dict[str, Setting] = {}
    for entry in (entry for layer in layers for entry in layer.checks if entry.complete):
        if entry.about and entry.about not in subjects:
            entry.fault("about", f"{component} has no setting '{entry.about}'", suggest(entry.about, subjects))
        that = entry.that.strip()
        checks[check_setting(len(checks) + 1)] = Setting(
            entry.place("that"),
            link=that if that.startswith("{{") else f"{{{{ {that} }}}}",
            check=Check([entry.message.strip(), entry.cure.strip()], entry.about),
        )
    return checks


def _read_claims(layers: Sequence[ComponentKeys]) -> dict[str, Setting]:
    """The last layer that has the key counts."""
    claims = next((layer.claims for layer in reversed(layers) if "claims" in layer), None)
    if claims is None or not claims.complete:
        return {}
    schema = {"type": "object", "properties": {"each": {"type": "array", "items": {"type": "string"}}}}
    return {CLAIMS: Setting(claims.at, schema, link={"each": claims.each, "cure": claims.cure})}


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


def _read_placement(component: ViewKeys) -> Placement:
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


def _read_migrations(component: ViewKeys, known: set[str]) -> tuple[Migration, ...]:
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
