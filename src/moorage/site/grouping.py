"""Naming a change once, with all the hosts that it reaches."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import msgspec

from moorage.base.results import replaced
from moorage.results.revisions import ChangedView, ShownChange

R = TypeVar("R", ShownChange, ChangedView)


def grouped_changes(changes: Iterable[ShownChange]) -> list[ShownChange]:
    texts: dict[int, bytes] = {}

    def text(value: Any) -> bytes:
        """A value as JSON, worked out once for an object that thousands of hosts share."""
        if id(value) not in texts:
            texts[id(value)] = msgspec.json.encode(value)
        return texts[id(value)]

    return _grouped(list(changes), lambda it: (it.component, it.setting, text(it.old), text(it.new)))


def grouped_views(views: Iterable[ChangedView]) -> list[ChangedView]:
    return _grouped(list(views), lambda it: (it.version, it.removed, *it.settings.items()))


def _grouped(results: list[R], alike: Callable[[R], Hashable]) -> list[R]:
    groups: dict[Hashable, list[R]] = {}
    for result in results:
        groups.setdefault((result.host is None, alike(result)), []).append(result)
    return [replaced(group[0], hosts=[each.host for each in group if each.host]) for group in groups.values()]
