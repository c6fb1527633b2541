"""Putting the name under which a module is used in place of `<module>`."""

from typing import Any

from moorage.base.errors import Position
from moorage.base.fields import Fields
from moorage.base.yamldoc import Map, Seq

PLACEHOLDER = "<module>"


def named(fields: Fields, name: str) -> Fields:
    return Fields(_named(fields.data, name, fields), fields.what, fields.at, fields.faults)


def _named(node: Any, name: str, within: Fields) -> Any:
    """A copy with the same lines, or the node itself if it has no placeholder."""
    if isinstance(node, str):
        return type(node)(node.replace(PLACEHOLDER, name)) if PLACEHOLDER in node else node
    if isinstance(node, Seq):
        items = Seq(_named(item, name, within) for item in node)
        items.line = node.line
        items.lines = node.lines
        return node if all(new is old for new, old in zip(items, node, strict=True)) else items
    if not isinstance(node, Map):
        return node
    entries = Map()
    entries.line = node.line
    entries.lines = {}
    for written, value in node.items():
        if (key := written.replace(PLACEHOLDER, name)) in entries:
            message = f"'{key}' is declared twice, here and on line {entries.lines[key]}"
            within.faults.add(Position(within.at.file, node.lines[written]), message, "remove or rename one")
        entries[key] = _named(value, name, within)
        entries.lines[key] = node.lines[written]
    return node if all(entries.get(key) is value for key, value in node.items()) else entries
