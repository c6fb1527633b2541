"""What cinder's resources share with each other, and with manila's shares."""

from collections.abc import Mapping
from typing import Any, TypeVar

from moorage.base.errors import refusal
from moorage.cloud.core.collection import Collection, Diff, without
from moorage.cloud.core.records import Resource, empty
from moorage.cloud.core.resource_api import Fields, ResourceApi


class Sized(Resource, frozen=True, kw_only=True):
    """A resource that has a size, in GiB."""

    description: str = ""
    size: int = 0
    metadata: Mapping[str, str] = empty()


S = TypeVar("S", bound=Sized)


class Growable(Collection[S]):
    """Resources that can be made larger, and never smaller."""

    _extend = "os-extend"

    def _diff(self, record: S, wanted: Fields) -> Diff:
        if wanted.get("size", record.size) < record.size:
            message = f"{self._api.called(record)} has {record.size} GiB, and cannot shrink to {wanted['size']}"
            raise refusal(message, "copy its data to a new one")
        return super()._diff(record, wanted)

    def _apply(self, record: S, diff: Diff) -> None:
        super()._apply(record, without(diff, "size"))
        if change := diff.get("size"):
            self._action(
                record,
                self._extend,
                {"new_size": change.new},
                lambda now: now.status != record.status or now.size != record.size,
            )


def cinder(record: Any, noun: str, one: str, **rest: Any) -> ResourceApi[Any]:
    path = f"/{one}s"
    rest = {"ready": "available", "failed": "error error_deleting", "marked_in": "metadata", **rest}
    return ResourceApi(
        record, noun, "block-storage", path, one, f"{one}s", f"{path}/detail", everyone={"all_tenants": 1}, **rest
    )
