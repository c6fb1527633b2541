"""A cloud that asks for each collection's list once, and answers the collections' own look-ups from that."""

import builtins
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, Self, TypeVar

from moorage.cloud.cloud import Cloud
from moorage.cloud.core.readable import Readable
from moorage.cloud.core.records import Record
from moorage.cloud.core.resource_api import Fields

T = TypeVar("T")
_Index = dict[tuple[Hashable, ...], list[Any]]


class Listings(Cloud):
    """It is only for reading, and for one thread. It shares the connection of the cloud that it is made from."""

    def __init__(self, cloud: Cloud) -> None:
        vars(self).update(vars(cloud))
        self._collections = {}
        self._caches = []
        self.names: dict[str, str] = {}
        """By id, the name of all that it has seen."""

    def _of(self, collection: Callable[[Self], T]) -> T:
        made: T = super()._of(_listed(collection))
        return made

    def foresee(self, collection: str, record: Record) -> None:
        """Let others refer to a resource that is yet to be made."""
        listed: _Listed = getattr(self, collection)
        listed.foreseen[record.id] = record
        listed._cache.clear()
        self.names[record.id] = f"{record.name or listed._declared.noun} (new)"


class _Listed(Readable[Any]):
    def __init__(self, cloud: Listings) -> None:
        super().__init__(cloud)
        self.foreseen: dict[str, Record] = {}
        self._listings = cloud
        self._lists: dict[Hashable, builtins.list[Any]] = {}
        self._indexes: dict[Hashable, _Index] = {}

    def _matching(self, wanted: Fields, all_projects: bool = False) -> builtins.list[Any]:
        if self._declared.brief_list:
            return super()._matching(wanted, all_projects)
        api = self._api
        scope = wanted.get(api.listed_by), all_projects or "project_id" in wanted
        if scope not in self._lists:
            self._lists[scope] = super()._matching({api.listed_by: scope[0]} if scope[0] else {}, scope[1])
            self._listings.names.update((each.id, each.name) for each in self._lists[scope] if each.name)
        exact = tuple(name for name, it in wanted.items() if isinstance(it, str) and name not in api.canonical)
        if (scope, exact) not in self._indexes:
            index = self._indexes[scope, exact] = {}
            for record in self._lists[scope]:
                index.setdefault(tuple(getattr(record, name) for name in exact), []).append(record)
        likely = self._indexes[scope, exact].get(tuple(wanted[name] for name in exact), ())
        return [record for record in likely if not api.readable.diff(record, wanted)]

    def _all(self) -> builtins.list[Any]:
        return [*self._matching({}), *self.foreseen.values()]

    def _names(self) -> set[str]:
        return super()._names() | {record.name for record in self.foreseen.values() if record.name}

    def _by_id(self, identifier: str) -> Any:
        if identifier in self.foreseen:
            return self.foreseen[identifier]
        if not self._declared.brief_list:
            for field in ("id", "name") if self._declared.found_by_name else ("id",):
                if found := self._matching({field: identifier}):
                    return found[0]
        # What a list leaves out is asked for by id before it counts as gone.
        return super()._by_id(identifier)


@cache
def _listed(collection: Any) -> Any:
    return type(collection.__name__, (_Listed, collection), {})
