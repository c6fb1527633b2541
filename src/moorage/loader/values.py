"""Reading `values`."""

from collections.abc import Iterable
from itertools import product

from moorage.base.errors import Position
from moorage.base.fields import LARGEST_INTEGER
from moorage.base.keys import Free, Integer, Names, Section
from moorage.loader.hosts import WORD
from moorage.views.edits import Given
from moorage.views.precedence import LINK, scope_name


class ValueKeys(Section):
    set = Free("Values, by COMPONENT.SETTING")
    link = Free("Links that compute values, by COMPONENT.SETTING")
    host = Names("The hosts that get these values")
    label = Names("The labels whose hosts get these values")
    priority = Integer("Decides between labels that give a host different values", least=-LARGEST_INTEGER)


def read_values(entries: Iterable[ValueKeys], values: dict[str, Given]) -> None:
    """Add one document's values to those of the others."""
    for entry in entries:
        if not entry.complete:
            continue
        parts = [(entry.set, "")]
        if "link" in entry.data:
            parts.append((entry.link, LINK))
        elif not entry.require("set", "{COMPONENT.SETTING: VALUE}"):
            continue
        priority = entry.priority
        for scope, (written, suffix) in product(_scopes(entry), parts):
            for key, raw in written.data.items():
                if key not in values:
                    values[key] = Given({}, {})
                _add(values[key], scope, priority, suffix, raw, written.place(key))


def _scopes(entry: ValueKeys) -> list[str]:
    if "host" in entry.data and "label" in entry.data:
        entry.fault("label", "an entry of 'values' has both 'host' and 'label'", "give one")
    for key in (ValueKeys.host, ValueKeys.label):
        if key.name in entry.data:
            names = key.read(entry)
            if key.name not in entry or not all(map(WORD.fullmatch, names)):
                entry.wrong(key.name, "a name, or a list of names", "web1")
                return []
            return [scope_name(**{key.name: name}) for name in names]
    return [scope_name()]


def _add(given: Given, scope: str, priority: int, suffix: str, raw: object, at: Position) -> None:
    """Store a value under its scope and priority. A second one for the same gets a serial number too."""
    name = f"{scope} {priority}{suffix}" if priority or suffix else scope
    serial = 0
    while name in given.values:
        serial += 1
        name = f"{scope} {priority} {serial}{suffix}"
    given.values[name] = raw
    given.places[name] = at
