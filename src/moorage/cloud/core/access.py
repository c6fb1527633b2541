"""A project's access to something that is not public: a flavor, a volume type or an image."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

from moorage.cloud.core.nested import Nested
from moorage.cloud.core.records import Raw, Record
from moorage.cloud.core.resource_api import Fields, ResourceApi, id_field


class Access(Record, frozen=True, kw_only=True):
    """It has no name. Its id is that of what is shared, a slash, and the project's."""

    target_project_id: str = ""


A = TypeVar("A", bound=Access)


def access(record: Any, noun: str, service: str, path: str, many: str, **rest: Any) -> ResourceApi[Any]:
    """`refs` has what is shared, and `wire` the service's name for `target_project_id`."""
    (shared_id,) = map(id_field, rest["refs"])
    project_id = rest["wire"]["target_project_id"]
    both = f"{shared_id} target_project_id"
    rest["refs"] = {**rest["refs"], "target_project": "projects"}
    rest["derived"] = {"id": lambda raw: f"{raw[shared_id]}/{raw[project_id]}"}
    rest |= {"fixed": both, "required": both, "key": both, "queries": shared_id, "found_by_name": True}
    rest["holds"] = "service"
    return ResourceApi(record, noun, service, path, "", many, **rest)


class Accesses(Nested[A], ABC):
    @abstractmethod
    def _admit(self, shared_id: str, project_id: str) -> None:
        """Send the request that gives the access."""

    def _submit(self, wanted: Fields, mark: str) -> A:
        shared_id = wanted[id_field(self._parent)]
        self._admit(shared_id, wanted["target_project_id"])
        return self.get(f"{shared_id}/{wanted['target_project_id']}")

    def _raw(self, identifier: str) -> Raw | None:
        shared_id, _, project_id = identifier.partition("/")
        if not (shared_id and project_id):
            return None
        listed = self._pages({id_field(self._parent): shared_id})
        return next((raw for raw in listed if raw.get(self._api.wire["target_project_id"]) == project_id), None)
