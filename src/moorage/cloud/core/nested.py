"""Resources that a service keeps below another resource, and cannot list all at once."""

import builtins
from collections.abc import Mapping
from typing import Any

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.readable import Readable
from moorage.cloud.core.records import R, Raw
from moorage.cloud.core.resource_api import id_field, plural, segment
from moorage.cloud.errors import Forbidden, NotFound

PARENT = "{parent}"
"""What stands for the other resource's id in the declared path."""


class Nested(Collection[R]):
    """`_parent` is the ref that names the other resource. A list that names none costs a request for each."""

    _parent: str

    @property
    def _parents(self) -> Readable[Any]:
        parents: Readable[Any] = getattr(self._cloud, self._api.refs[self._parent])
        return parents

    def _can_have_any(self, parent: Any) -> bool:
        return True

    def _parent_ids(self) -> builtins.list[str]:
        return [parent.id for parent in self._parents._matching({}) if self._can_have_any(parent)]

    def _path_below(self, parent_id: str) -> str:
        return self._api.path.replace(PARENT, segment(parent_id))

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        field = id_field(self._parent)
        parent_ids = [query[field]] if field in query else self._parent_ids()
        return [{**raw, field: parent_id} for parent_id in parent_ids for raw in self._below(parent_id)]

    def _below(self, parent_id: str) -> builtins.list[Raw]:
        try:
            return super()._pages({}, self._path_below(parent_id))
        except (NotFound, Forbidden) as error:
            parent = self._parents._by_id(parent_id)
            if parent is None or not self._can_have_any(parent):
                return []
            if isinstance(error, NotFound):
                raise self._transport.not_offered(plural(self._api.noun)) from None
            raise

    def _raw(self, identifier: str) -> Raw | None:
        return next((raw for raw in self._pages({}) if raw["id"] == identifier), None)
