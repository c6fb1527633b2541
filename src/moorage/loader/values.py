"""Reading `values`."""

from moorage.base.errors import Position
from moorage.base.fields import Fields
from moorage.loader.hosts import WORD
from moorage.views.edits import Given
from moorage.views.precedence import scope_name

KEYS = frozenset(("set", "host", "label", "priority"))


def read_values(document: Fields, values: dict[str, Given]) -> None:
    """Add a document's values to those of the others."""
    for data, at in document.items("values", "[{set: {COMPONENT.SETTING: VALUE}}]"):
        entry = Fields(data, "an entry of 'values'", at, document.faults, KEYS)
        if not entry.require("set", "{COMPONENT.SETTING: VALUE}"):
            continue
        given = entry.child("set")
        priority = entry.integer("priority", 0, -(1 << 31))
        for scope in _scopes(entry):
            for key, raw in given.data.items():
                _add(values.get(key) or values.setdefault(key, Given({}, {})), scope, priority, raw, given.place(key))


def _scopes(entry: Fields) -> list[str]:
    if "host" in entry.data and "label" in entry.data:
        entry.fault("label", "an entry of 'values' has both 'host' and 'label'", "give one")
    for key in ("host", "label"):
        if key in entry.data:
            names = entry.names(key)
            if key not in entry or not all(map(WORD.fullmatch, names)):
                entry.wrong(key, "a name, or a list of names", "web1")
                return []
            return [scope_name(**{key: name}) for name in names]
    return [scope_name()]


def _add(given: Given, scope: str, priority: int, raw: object, at: Position) -> None:
    name, serial = f"{scope} {priority}" if priority else scope, 0
    while name in given.values:
        serial += 1
        name = f"{scope} {priority} {serial}"
    given.values[name], given.places[name] = raw, at
