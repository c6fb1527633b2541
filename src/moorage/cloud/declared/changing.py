"""Carrying out what a comparison has found. Each looks again first, and says whether it changed anything."""

from collections.abc import Mapping
from typing import Any

from moorage.cloud.cloud import Cloud
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Record
from moorage.cloud.declared.comparing import difference, shuts_out, wanted_of
from moorage.cloud.declared.data import Wish
from moorage.cloud.declared.shapes import shape_of
from moorage.cloud.errors import Conflict


def create(cloud: Cloud, wish: Wish) -> bool:
    collection: Collection[Any] = getattr(cloud, wish.collection)
    with cloud._transport.bounded():
        fields = _resolved(cloud, wish)
        # `ensure` would change one that someone else has just made.
        if (record := collection.match(**fields)) is None:
            return collection.ensure(**fields).changed
        if not collection._api.marked_in:
            raise Conflict(f"{collection._about(record)} has just been made by someone else")
        return False


def update(cloud: Cloud, wish: Wish, *, may_destroy: bool) -> bool:
    """Without `may_destroy`, nothing is done if the change has come to shut someone out, or to replace it."""
    collection: Collection[Any] = getattr(cloud, wish.collection)
    if shape_of(wish.collection).is_setting:
        return collection.ensure(**_resolved(cloud, wish)).changed
    with (
        cloud._transport.bounded(),
        collection._with_open_files(wanted_of(collection, _resolved(cloud, wish))) as wanted,
    ):
        if (record := collection._by_id(wish.id)) is None:
            return False
        diff = difference(collection, record, wanted)
        if not may_destroy and ("id" in diff or shuts_out(shape_of(wish.collection), diff)):
            return False
        if "name" not in diff and wanted.get("name") == record.id != record.name:
            del wanted["name"]
        return bool(collection._converge(collection._changeable(record, wanted), wanted, True, dry_run=False)[1])


def delete(cloud: Cloud, collection: str, identifier: str) -> bool:
    record: Record = shape_of(collection).api.record(id=identifier)
    return bool(getattr(cloud, collection).delete(record).changed)


def _resolved(cloud: Cloud, wish: Wish) -> Mapping[str, Any]:
    def target(field: str, collection: str, name: str) -> Any:
        if (identifier := wish.targets.get(collection, {}).get(name)) is None:
            return name
        if not identifier:
            # It names itself, and has no id yet.
            return wish.fields["name"]
        return getattr(cloud, collection).get(shape_of(collection).api.record(id=identifier))

    return shape_of(wish.collection).resolved(wish.fields, target)
