"""Which of the values given for a setting counts on a host."""

from collections.abc import Collection, Iterable, Iterator
from itertools import combinations, groupby
from typing import Any, NamedTuple

from moorage.base.values import revealed
from moorage.store.intent import LAYERS, Intent
from moorage.views.labels import Labels
from moorage.views.model import Setting

_VALUES = "value:"
LINK = " link"
"""Ends the name of an entry that holds a link, after its priority."""
BREADTHS = {"": 0, "site": 0, "label": 1, "host": 2}


def value_kind(key: str) -> str:
    """The kind of declaration that holds the values of `COMPONENT.SETTING`."""
    return _VALUES + key


def is_value_kind(kind: str) -> bool:
    return kind.startswith(_VALUES)


def value_keys(intent: Intent, layer: str = "") -> list[str]:
    return sorted(kind.removeprefix(_VALUES) for kind in intent.kinds(layer) if is_value_kind(kind))


def scope_name(*, host: str = "", label: str = "") -> str:
    """What a value is declared under. A priority and a serial number may follow, after spaces."""
    return f"host:{host}" if host else f"label:{label}" if label else "site"


def is_link(name: str) -> bool:
    return name.endswith(LINK)


def link_names(names: Collection[str]) -> set[str]:
    """The entries that hold links. Most settings have none among thousands, which one search shows."""
    return set(filter(is_link, names)) if LINK in "".join(names) else set()


def parse_scope(name: str) -> tuple[str, str, int]:
    """A scope's parts: `site`, `label` or `host`; which label or host; and the priority."""
    scope, *numbers = name.split(" ")
    breadth, _, target = scope.partition(":")
    return breadth, target, int(numbers[0]) if numbers else 0


class Entry(NamedTuple):
    """One value as it was given."""

    rank: tuple[int, int, int]
    name: str
    value: Any

    @property
    def layer(self) -> str:
        return LAYERS[self.rank[0]]

    @property
    def linked(self) -> bool:
        return self.name.endswith(LINK)


class Ranking:
    """All the values given for one setting."""

    def __init__(self, intent: Intent, key: str) -> None:
        self.site: list[Entry] = []
        self.by_label: dict[str, list[Entry]] = {}
        self.by_host: dict[str, list[Entry]] = {}
        self.has_links = False
        self._intent = intent
        for strength, layer in enumerate(LAYERS):
            values = intent.declared(layer, value_kind(key)).whole()
            self.has_links |= bool(link_names(values))
            for name, value in values.items():
                breadth, target, priority = parse_scope(name)
                entry = Entry((strength, BREADTHS[breadth], priority), name, value)
                if breadth == "site":
                    self.site.append(entry)
                else:
                    (self.by_host if breadth == "host" else self.by_label).setdefault(target, []).append(entry)

    def __iter__(self) -> Iterator[Entry]:
        for entries in (self.site, *self.by_label.values(), *self.by_host.values()):
            yield from entries

    def candidates(self, host: str, labels: Iterable[str]) -> list[Entry]:
        """The values that apply to a host, the weakest first."""
        found = self.site + self.by_host.get(host, [])
        for label in labels:
            found += self.by_label.get(label, ())
        return sorted(found, key=self._order) if len(found) > 1 else found

    def conflicts(self, candidates: list[Entry], setting: Setting) -> list[tuple[Entry, Entry]]:
        """The pairs of equal rank that disagree, where neither's label implies the other's."""
        if len({entry.rank for entry in candidates}) == len(candidates):
            return []
        found = []
        for _, group in groupby(candidates, lambda entry: entry.rank):
            equals = list(group)
            if not setting.merges:
                equals = [entry for entry in equals if not any(self._refines(other, entry) for other in equals)]
            pairs = combinations(equals, 2)
            found += [(a, b) for a, b in pairs if not self._refines(b, a) and _entries_disagree(a, b, setting)]
        return found

    def _order(self, entry: Entry) -> tuple[tuple[int, int, int], int, str]:
        """An entry's sort key. A label implies more labels than any that it implies, and so comes after them."""
        return entry.rank, len(self._implied(entry)), entry.name

    def _implied(self, entry: Entry) -> tuple[str, ...]:
        if entry.rank[1] != BREADTHS["label"] or not (labels := Labels.of(self._intent)).declared:
            return ()
        return labels.implied_by(parse_scope(entry.name)[1])

    def _refines(self, entry: Entry, other: Entry) -> bool:
        """Whether one entry's label implies that of another of its rank."""
        return entry is not other and parse_scope(other.name)[1] in self._implied(entry)


def _entries_disagree(a: Entry, b: Entry, setting: Setting) -> bool:
    """Whether two entries disagree.

    Under `merge` the links have been computed. Otherwise two of them agree only if they are written alike.
    """
    if a.linked != b.linked and not setting.merges:
        return True
    return _disagree(revealed(a.value), revealed(b.value), setting)


def _disagree(a: Any, b: Any, setting: Setting) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        if not setting.deep and a.keys() != b.keys():
            return True
        return any(_disagree(a[key], b[key], setting) for key in a.keys() & b.keys())
    if setting.lists and isinstance(a, list) and isinstance(b, list):
        return False
    return bool(a != b or isinstance(a, bool) != isinstance(b, bool))
