"""Following `use`, and declaring the components that it leads to: one, or all those of a module."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from moorage.base.age import has_encrypted_values
from moorage.base.errors import InputError, Position, refusal, suggest
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.scalars import is_null
from moorage.base.site_state import is_in_state_folder
from moorage.base.yamldoc import parse
from moorage.engine.kind import ModulePart
from moorage.engine.registry import REGISTRY
from moorage.loader.components import (
    MODULE_KEYS,
    ComponentKeys,
    ModuleKeys,
    UsingKeys,
    read_component,
    read_parameters,
)
from moorage.loader.encrypted import Decrypter
from moorage.loader.modules.library import LIBRARY, library_names
from moorage.loader.modules.naming import named
from moorage.loader.modules.sources import ModuleSources
from moorage.loader.site_files import Declarations
from moorage.views.model import Template

_DEEPEST_USE = 8
_MOST_IN_MODULES = 5000
_MODULE_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)


@dataclass
class _DefaultPlacement:
    """A module's placement, for those of its components that have tasks and no placement of their own."""

    holder: UsingKeys
    is_used: bool = False


class _Context(NamedTuple):
    """What a component gets from the modules that it is in."""

    files: tuple[str, ...] = ()
    """The real paths of the files that led to it."""
    placement: _DefaultPlacement | None = None
    renamed_from: str = ""
    module: str = ""
    """The name of the innermost one."""


def is_module(definition: Fields) -> bool:
    return not definition.data.keys().isdisjoint(("components", *MODULE_KEYS))


class ComponentReader:
    def __init__(self, folder: Folder, decrypter: Decrypter, sources: ModuleSources) -> None:
        self._folder = folder
        self._decrypter = decrypter
        self._sources = sources
        self._in_modules = 0
        self.declared = Declarations()

    def read(self, name: str, fields: Fields) -> None:
        self._read(name, [fields], _Context())

    def layers(self, fields: Fields, files: tuple[str, ...] = ()) -> list[Fields]:
        """The definition that is used, then each one that uses the one before."""
        if not (use := UsingKeys.use.read(fields)):
            return [fields]
        try:
            file = self._sources.locate(use, self._folder.beside(fields.at.file), fields.place("use"))
            if not (self._folder.site / file).is_file() and use in library_names():
                raise refusal(f"there is no file {file}", f'for the library\'s, write use: "{LIBRARY}{use}"')
            if (real := self._folder.real(file)) in files or len(files) == _DEEPEST_USE:
                problem = "uses itself" if real in files else f"is behind more than {_DEEPEST_USE} uses"
                fields.fault("use", f"{file} {problem}", "break the circle" if real in files else "flatten them")
                return [fields]
            used = self._document(file, fields)
        except InputError as error:
            fields.faults.extend(fault._replace(at=fault.at or fields.place("use")) for fault in error.faults)
            fields.faults.unread = True
            return [fields]
        return [*self.layers(used, (*files, real)), fields] if used else [fields]

    def _document(self, file: str, user: Fields) -> Fields | None:
        if (text := self._folder.text(file, user.place("use"))) is None:
            user.faults.unread = True
            return None
        documents = [found for found in parse(text, file, user.faults) if not is_null(found[0])]
        if len(documents) != 1:
            user.fault("use", f"{file} holds {len(documents)} documents", "write one component's keys in it")
            return None
        [(data, line)] = documents
        used = Fields(data, f"the component in {file}", Position(file, line), user.faults)
        if has_encrypted_values(text) and is_in_state_folder(file):
            user.fault("use", f"{file} holds an encrypted value", "give the secret in the site, under 'values'")
        elif has_encrypted_values(text):
            self._decrypter.decrypt_in(used)
        return used

    def _read(self, name: str, written: list[Fields], context: _Context) -> None:
        """`written` is the component's definition, and then what the users of its module say of it."""
        definition, *changes = written
        layers = self.layers(definition, context.files)
        files = (*context.files, *(self._folder.real(layer.at.file) for layer in layers[:-1]))
        for change in (each for each in changes if "use" in each):
            change.fault("use", f"{name} is defined by its module", "change its keys here, or copy the module")
        if is_module(layers[0]):
            keys = [ModuleKeys.of(named(layer, name)) for layer in (*layers, *changes)]
            self._read_module(name, definition.at, keys, context._replace(files=files))
        else:
            used = [named(layer, context.module) for layer in layers] if context.module else layers
            self._read_one(name, definition.at, list(map(ComponentKeys.of, (*used, *changes))), context)

    def _read_one(self, name: str, at: Position, layers: list[ComponentKeys], context: _Context) -> None:
        keys = {key for layer in layers for key in layer.data if key in layer}
        needs_hosts = "placement" not in keys and not keys.isdisjoint(ComponentKeys.borrowed)
        default = context.placement if needs_hosts else None
        if default:
            default.is_used = True
        template, parts = read_component(name, at, layers, self._folder, default.holder if default else None)
        self._declare(name, template, parts, context)

    def _read_module(self, name: str, at: Position, layers: list[ModuleKeys], context: _Context) -> None:
        faults = self._folder.faults
        if not _MODULE_NAME.fullmatch(name):
            cure = "its links start with that name, so use letters, digits and _, starting with a letter"
            faults.add(at, f"a module cannot be used under the name '{name}'", cure)
            faults.unread = True
            self._declare(name, Template(at), {}, context)
            return
        members = _members(layers)
        self._in_modules += len(members)
        if self._in_modules > _MOST_IN_MODULES:
            faults.add(at, f"the site's modules have more than {_MOST_IN_MODULES:,} components", "use fewer")
            faults.raise_if_any()
        of_kinds = [str(it) for each in REGISTRY for key in each.naming_keys for it in _keys(layers[0], key)]
        template, parts = read_parameters(name, at, layers, [*members, *of_kinds], self._folder)
        self._declare(name, template, parts, context)
        holder = next((layer for layer in reversed(layers) if "placement" in layer), None)
        placement = _DefaultPlacement(holder) if holder else context.placement
        former = template.renamed_from or context.renamed_from
        for member, written in members.items():
            was = former + member.removeprefix(name) if former and member.startswith(name) else ""
            self._read(member, written, _Context(context.files, placement, was, name))
        if holder and holder is not layers[0] and placement and not placement.is_used:
            cure = "place each one under 'components', beside 'use'"
            holder.fault("placement", f"none of the components of {name} takes this placement", cure)
        for key in MODULE_KEYS:
            if written := [layer.child(key, what=f"'{key}' of {name}") for layer in layers if key in layer]:
                own = written.pop(0) if key in layers[0] else Fields({}, f"'{key}' of {name}", at, faults)
                self.declared.module_parts.setdefault(key, []).append(ModulePart(name, at, own, written, former))

    def _declare(self, name: str, template: Template, parts: dict[str, Any], context: _Context) -> None:
        template = replace(template, renamed_from=template.renamed_from or context.renamed_from)
        for declaration, value in {"template": template, **parts}.items():
            self.declared.add(declaration, name, value, template.at, self._folder.faults, "component")


def _keys(holder: Fields, key: str) -> list[str]:
    return list(written) if isinstance(written := holder.data.get(key), dict) else []


def _members(layers: list[ModuleKeys]) -> dict[str, list[Fields]]:
    """Each of a module's components: its definition, and then what the module's users change in it."""
    members: dict[str, list[Fields]] = {}
    for layer in layers:
        components = layer.components
        for name in components.data:
            if layer is layers[0] or name in members:
                members.setdefault(name, []).append(components.child(name, what=f"component {name}"))
            else:
                components.fault(name, f"the module has no component '{name}'", suggest(name, members))
    return members
