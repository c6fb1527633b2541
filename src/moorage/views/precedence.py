"""Which of the values given for a setting counts on a host."""

from collections.abc import Iterable, Iterator
from itertools import combinations, groupby
from typing import Any, NamedTuple

from moorage.base.values import revealed
from moorage.store.intent import LAYERS, Intent

_VALUES = "value:"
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


def parse_scope(name: str) -> tuple[str, str, int]:
    """`site`, `label` or `host`; which label or host; and the priority."""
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


class Ranking:
    """All the values given for one setting."""

    def __init__(self, intent: Intent, key: str) -> None:
        self.site: list[Entry] = []
        self.by_label: dict[str, list[Entry]] = {}
        self.by_host: dict[str, list[Entry]] = {}
        for strength, layer in enumerate(LAYERS):
            for name, value in intent.declared(layer, value_kind(key)).items():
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
        return sorted(found, key=_order) if len(found) > 1 else found


def _order(entry: Entry) -> tuple[tuple[int, int, int], str]:
    return entry.rank, entry.name


def conflicts(candidates: list[Entry], *, deep: bool) -> list[tuple[Entry, Entry]]:
    """The pairs of equal rank that disagree."""
    if len({entry.rank for entry in candidates}) == len(candidates):
        return []
    pairs = (pair for _, equals in groupby(candidates, lambda entry: entry.rank) for pair in combinations(equals, 2))
    return [(a, b) for a, b in pairs if _disagree(revealed(a.value), revealed(b.value), deep)]


def _disagree(a: Any, b: Any, deep: bool) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        shared = a.keys() & b.keys()
        return (not deep and a.keys() != b.keys()) or any(_disagree(a[key], b[key], deep) for key in shared)
    return bool(a != b or isinstance(a, bool) != isinstance(b, bool))
