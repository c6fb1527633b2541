"""The files of an imported site."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import asdict

from moorage.base.errors import Position, listing
from moorage.base.yamlout import dump
from moorage.importing.model import COMPONENT, EVERYWHERE, Definition, Scope, Source, Variable
from moorage.importing.ranking import priorities
from moorage.importing.sealing import Sealer
from moorage.views.linklike import holds_jinja
from moorage.views.schema import TYPE_NAMES


class Origin(NamedTuple):
    """What some lines were written from. A setting without a default has no definition."""

    variable: Variable
    definition: Definition | None


class SiteText:
    """A site's files, and for each line of a value what it was written from."""

    def __init__(self, source: Source, sealer: Sealer) -> None:
        self.files: dict[str, str] = dict(source.files)
        self._source = source
        self._sealer = sealer
        self._has_secrets = False
        self._lines: dict[str, list[str]] = {}
        self._origins: dict[str, list[tuple[int, Origin]]] = {}
        self._entries: dict[Scope, dict[tuple[int, str], list[Origin]]] = {}
        self._optional = _optional(source)
        self._write_settings()
        for scope in self._entries:
            self._write_values(scope)
        self._write_hosts()
        self._write_site()
        self.files |= {name: "".join(lines) for name, lines in sorted(self._lines.items())}

    def origin(self, at: Position | None) -> Origin | None:
        starts = self._origins.get(at.file, []) if at else []
        index = bisect_right(starts, at.line, key=lambda start: start[0]) if at else 0
        return starts[index - 1][1] if index else None

    def _add(self, file: str, text: str, indent: int = 0, origin: Origin | None = None) -> None:
        lines = self._lines.setdefault(file, [])
        if origin:
            self._origins.setdefault(file, []).append((len(lines) + 1, origin))
        lines += [f"{' ' * indent}{line}\n" if line else "\n" for line in text.removesuffix("\n").split("\n")]

    def _write_site(self) -> None:
        self._add("site.yaml", f"# Imported from {self._source.tool}.\nformat: 1")
        if folders := sorted({name.rpartition("/")[0] for name in self._lines} - {""}):
            self._add("site.yaml", dump({"include": [f"{folder}/*.yaml" for folder in folders]}))
        if self._has_secrets:
            self._add("site.yaml", dump({"recipients": self._sealer.recipients}))

    def _write_hosts(self) -> None:
        source = self._source
        labels = {
            name: {key: list(names) for key, names in asdict(label).items() if names}
            for name, label in source.labels.items()
            if source.lists_labels or label.implies or not source.reach(Scope("label", name))
        }
        for key, entries in (("hosts", source.hosts), ("labels", labels)):
            if entries:
                self._add("hosts.yaml", f"{key}:")
            for name, keys in entries.items():
                self._add("hosts.yaml", f"{_key(name)}: {_flow(keys)}", 2)

    def _write_settings(self) -> None:
        file = f"{COMPONENT}.yaml"
        self._add(file, "components:")
        self._add(file, f'{COMPONENT}:\n  placement: {{host_pattern: "*"}}', 2)
        self._add(file, "settings:" if self._source.variables else "settings: {}", 4)
        heading = ""
        for variable in self._source.variables.values():
            if variable.definitions and variable.definitions[0].at.file != heading:
                heading = variable.definitions[0].at.file
                self._add(file, f"\n{_comment([heading])}", 6)
            self._write_setting(file, variable)

    def _write_setting(self, file: str, variable: Variable) -> None:
        keys = _declaration(variable, variable.name in self._optional)
        default = next((it for it in variable.definitions if it.scope == EVERYWHERE), None)
        # An optional setting can have no default, though it can have a value for the site.
        if default and (default.linked or "optional" not in keys):
            keys["default_link" if default.linked else "default"] = self._written(default)
        else:
            default = None
        line = f"{_key(variable.setting)}: {_flow(keys)}"
        self._add(file, line if len(line) < 115 else dump({variable.setting: keys}), 6, Origin(variable, default))
        for definition, priority in priorities(variable, self._source).items():
            if definition is not default:
                kind = (priority, "link" if definition.linked else "set")
                entries = self._entries.setdefault(definition.scope, {})
                entries.setdefault(kind, []).append(Origin(variable, definition))

    def _write_values(self, scope: Scope) -> None:
        file, entries = self._file_of(scope), self._entries[scope]
        sources = {origin.definition.at.file for each in entries.values() for origin in each if origin.definition}
        self._add(file, f"{_comment(sorted(sources))}\nvalues:")
        for (priority, key), origins in sorted(entries.items(), key=lambda it: (it[0][0], it[0][1] == "link")):
            head = [f"{scope.breadth}: {_key(scope.target)}"] if scope.target else []
            head += [f"priority: {priority}"] if priority else []
            self._add(file, "- " + "\n  ".join([*head, f"{key}:"]), 2)
            for origin in origins:
                assert origin.definition
                self._add(
                    file, dump({f"{COMPONENT}.{origin.variable.setting}": self._written(origin.definition)}), 6, origin
                )

    def _file_of(self, scope: Scope) -> str:
        if scope == EVERYWHERE:
            return "values.yaml"
        # A site leaves out the files that may be OpenStack's.
        stem = re.sub(r"^(?=clouds|secure$)", "_", re.sub(r"[^\w.-]", "-", scope.target))[:200]
        name, number = f"{scope.breadth}s/{stem}.yaml", 1
        while name in self._lines:
            number += 1
            name = f"{scope.breadth}s/{stem}-{number}.yaml"
        return name

    def _written(self, definition: Definition) -> Any:
        if not definition.secret:
            return definition.value
        self._has_secrets = True
        return self._sealer.seal(definition.value)


def _optional(source: Source) -> set[str]:
    """The variables that some host may lack: those not defined for all, and those computed from such."""
    variables = source.variables
    found = {
        name
        for name, variable in variables.items()
        if len(variable.values) < len(source.hosts) or all(it.scope != EVERYWHERE for it in variable.definitions)
    }
    while more := {
        name
        for name in variables.keys() - found
        if any(it.linked and not found.isdisjoint(it.reads) for it in variables[name].definitions)
    }:
        found |= more
    return found


def _declaration(variable: Variable, optional: bool) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if variable.name != variable.setting:
        keys["title"] = variable.name
    if variable.description:
        keys["description"] = variable.description
    if types := _types(variable):
        keys["type"] = types[0] if len(types) == 1 else types
    if variable.masked or any(definition.secret for definition in variable.definitions):
        keys["secret"] = True
    if optional:
        keys["optional"] = True
    given = [it.value for it in variable.definitions if not it.linked]
    if "secret" not in keys and holds_jinja([*variable.values.values(), *given]):
        keys["literal"] = True
    if variable.integer_keys is not None:
        keys["integer_keys"] = variable.integer_keys
    if variable.typed_keys:
        keys["typed_keys"] = list(variable.typed_keys)
    if variable.merge:
        keys["merge"] = variable.merge[0] if len(variable.merge) == 1 else list(variable.merge)
    return keys


def _types(variable: Variable) -> list[str]:
    """The types that it has been seen with. Nothing follows from null alone, or from a link that gave no value."""
    given = [it.value for it in variable.definitions if not it.linked]
    if any(it.linked for it in variable.definitions) and (variable.failures or not variable.values):
        return []
    found = {TYPE_NAMES[type(value)] for value in (*variable.values.values(), *given)}
    if "number" in found:
        found.discard("integer")
    return [] if found == {"null"} else sorted(found, key=lambda name: (name == "null", name))


def _flow(value: Any) -> str:
    """YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return _key(value) if isinstance(value, str) else dump(value).strip()


def _key(text: str) -> str:
    """Text on one line, quoted if it must be inside braces."""
    written = dump({text: 0}).removeprefix("? ").removesuffix(": 0\n").rstrip("\n")
    return f'"{written}"' if written[0] != '"' and re.search("[,:]", written) else written


def _comment(files: Iterable[str]) -> str:
    return "# From " + re.sub(r"[^ -~]", "?", listing(files, 2))
