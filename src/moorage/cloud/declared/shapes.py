"""What can be known of a collection, and checked in its fields, without a cloud."""

import typing
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any

import msgspec

from moorage.base.errors import refusal, suggest
from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.readable import Readable
from moorage.cloud.core.records import Record, field_types, plain, secret
from moorage.cloud.core.resource_api import a, id_field

_NOT_SHOWN = frozenset(
    ("mark", "status", "task", "fault", "health", "power", "power_task", "access_status", "revision", "serial")
) | {"count", "used"}
"""Fields that change by themselves. Times are left out too."""

Visit = Callable[[str, str, str], Any]
"""Given a field, a collection and the name of one of its resources, it gives what is to stand for that name."""


class Shape:
    def __init__(self, collection: type[Readable[Any]]) -> None:
        self.api = api = collection._declared
        self.is_setting = not issubclass(collection, Collection)
        """Whether it is always there, as a quota is. It can only be set, and is nobody's."""
        self.noun = api.noun
        self.has_name = "name" in api.settable
        self.refers = {ref: other for ref, other in api.refs.items() if id_field(ref) in api.settable} | dict(api.named)
        self._by_name = {id_field(ref): ref for ref in api.refs}
        self.fields = frozenset(map(self.spelt, api.settable))
        self.key = frozenset(map(self.spelt, f"{api.key} project_id".split())) & self.fields
        """The fields by which one is known."""
        self.later = frozenset(map(self.spelt, api.later.split()))
        self.files = frozenset(api.files.split())

    def spelt(self, field: str) -> str:
        """A record's field as a declaration gives it: `network` for `network_id`."""
        return self._by_name.get(field, field)

    @cached_property
    def shown(self) -> tuple[str, ...]:
        """The fields of its record that others may link to."""
        steady = (name for name in field_types(self.api.record) if name not in _NOT_SHOWN and not name.endswith("_at"))
        return tuple(name for name in steady if "Secret" not in str(field_types(self.api.record)[name]))

    def is_secret(self, field: str) -> bool:
        return self.api.inputs.get(field) is secret or (field in self.fields and field == "secret")

    def check(self, field: str, value: Any) -> None:
        """Refuse a value that no cloud would take."""
        if field in self.api.refs:
            many = field.endswith("s") and isinstance(value, list)
            if not all(isinstance(each, str | int) for each in (value if many else [value])):
                wanted = "a list of names" if field.endswith("s") else "one name"
                raise refusal(f"the {self.noun}'s '{field}' is not valid", f"give {wanted}")
        elif field not in self.files or not isinstance(value, str):
            self._check_parts(field, value)
            self.api.typed({field: value}, self.api.settable)
            if field in self.api.checks:
                self.api.checks[field](value)

    def _check_parts(self, field: str, value: Any) -> None:
        """A converter passes over unknown keys, since clouds send many."""
        kind = next(iter(typing.get_args(field_types(self.api.record).get(field))), None)
        if field in self.api.inputs or not (isinstance(kind, type) and issubclass(kind, msgspec.Struct)):
            return
        parts = (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict))
        for key in (key for part in parts for key in part if key not in kind.__struct_fields__):
            raise refusal(f"the '{field}' of {a(self.noun)} have no '{key}'", suggest(key, kind.__struct_fields__))

    def references(self, fields: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
        """Each name of another resource in these fields, after its field and its collection."""
        found: list[tuple[str, str, str]] = []
        self.resolved(fields, lambda *reference: found.append(reference))
        yield from found
        if self.api.inside and isinstance(name := fields.get("name"), str):
            yield "name", self.api.inside, name.partition("/")[0]

    def resolved(self, fields: Mapping[str, Any], visit: Visit) -> dict[str, Any]:
        """The fields, with what `visit` gives in place of each name of another resource."""

        def replaced(field: str, path: str, value: Any) -> Any:
            if isinstance(value, list):
                return [replaced(field, path, item) for item in value]
            if isinstance(value, dict) and path == field:
                return {key: replaced(field, f"{field}.{key}", item) for key, item in value.items()}
            if path not in self.refers or isinstance(value, bool) or value == "":
                return value
            # Where a number is no size, it is a name that was written without quotes.
            is_name = isinstance(value, str) or (isinstance(value, int) and field not in self.api.inputs)
            return visit(field, self.refers[path], str(value)) if is_name else value

        return {field: replaced(field, field, value) for field, value in fields.items()}

    def linkable(self, record: Record) -> dict[str, Any]:
        """A record as data. Clouds give most lists in a new order each time, so those are sorted."""
        found = {name: plain(getattr(record, name)) for name in self.shown}
        for name, value in found.items():
            if isinstance(value, list) and name not in self.api.canonical and all(type(it) is str for it in value):
                value.sort()
        return found


def declarable() -> list[str]:
    return list(filter(is_declarable, COLLECTIONS))


def is_declarable(collection: str) -> bool:
    return hasattr(COLLECTIONS[collection], "ensure")


@cache
def shape_of(collection: str) -> Shape:
    return Shape(COLLECTIONS[collection])
