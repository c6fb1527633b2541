"""A resource's API as data, and the pure functions that convert between its JSON, its records and callers' fields."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Literal
from urllib.parse import parse_qs, quote, urlsplit

from moorage.base.errors import Fault, InputError, listing, refusal, suggest
from moorage.cloud import marks
from moorage.cloud.core.records import (
    Change,
    Convert,
    FrozenMap,
    R,
    Raw,
    Record,
    converters,
    integer,
    is_utf8,
    plain,
    several,
    text,
)
from moorage.cloud.settings.services import Version

# What a caller asked for. A name that starts with an underscore holds what was worked out from the others.
Fields = dict[str, Any]


class Unchangeable(InputError):
    """What was asked would take a new resource in place of the one with this `id`."""

    id: str
    field: str
    diff: Mapping[str, Change]


@dataclass(frozen=True)
class ResourceApi(Generic[R]):
    """Where a service keeps one type of resource, and how its JSON maps to the record's fields.

    Lists of fields or statuses are written as words in one string.
    """

    record: type[R]
    noun: str
    service: str
    path: str
    # The keys that wrap one resource and a list of them. An API that wraps nothing has an empty `one`.
    one: str
    many: str
    listing: str = ""
    version: Version | None = None
    # Fields whose JSON has another name or a dotted path, and fields that are computed from the JSON.
    wire: Mapping[str, str] = field(default_factory=dict)
    derived: Mapping[str, Callable[[Raw], Any]] = field(default_factory=dict)
    fixed: str = ""
    editable: str = ""
    required: str = "name"
    # Editable fields that the request that creates cannot carry.
    later: str = ""
    # Arguments that only a create takes, and that the record does not show.
    inputs: Mapping[str, Convert] = field(default_factory=dict)
    # Arguments that name another resource, with its collection: `network` fills `network_id`, `subnets` `subnet_ids`.
    refs: Mapping[str, str] = field(default_factory=dict)
    # Mappings that change key by key at a path of their own: the field, and that path's last step.
    maps: Mapping[str, str] = field(default_factory=dict)
    # Lists that are replaced whole at a path of their own, whose last step is the field's name.
    lists: str = ""
    canonical: Mapping[str, Convert] = field(default_factory=dict)
    key: str = "name"
    queries: str = "name"
    marked_in: Literal["description", "name", "metadata", "properties", ""] = ""
    update: Literal["PUT", "PATCH", "json-patch"] = "PUT"
    # Statuses at which work has ended, well or badly. A resource that has none is ready when its reply comes.
    ready: str = ""
    failed: str = ""
    # Statuses with which a service goes on showing what it has deleted.
    gone: str = ""
    # The query with which an administrator lists every project's resources, where that is not the default.
    everyone: Mapping[str, Any] = field(default_factory=dict)
    # Whether a list is cut short with no link to the rest.
    paged_by_offset: bool = False
    # Whether the API takes a name wherever it takes an id.
    found_by_name: bool = False
    # Whether ids need not look like UUIDs.
    free_ids: bool = False
    # Collections whose records change when this one's do.
    affects: str = ""

    # The rest is for `resources:` in site files.

    # What a delete loses: data or an address, a service or someone's access, or nothing.
    holds: Literal["data", "service", "nothing"] = "data"
    # Lists that shut someone out when they lose any item, or only when they lose all.
    guarded: Mapping[str, Literal["any", "all"]] = field(default_factory=dict)
    # Like `refs`, for the arguments that the collection looks up by itself. A dot leads into a list's mappings.
    named: Mapping[str, str] = field(default_factory=dict)
    # Inputs that can be judged without a cloud, each with the function that refuses a bad one.
    checks: Mapping[str, Callable[[Any], None]] = field(default_factory=dict)
    # The collection whose resource begins this one's name, before a slash.
    inside: str = ""
    # Inputs that may be the path of a file.
    files: str = ""
    # The collection whose resources make this one usable, as subnets do a network.
    served_by: str = ""
    # A ref, and the field of that resource which lists all resources like this one.
    listed_in: Mapping[str, str] = field(default_factory=dict)
    # The field without which a create makes a secret that it tells only once.
    secret_without: str = ""
    # The quotas that one counts against, each with the field that says how much. With no field it counts once.
    quotas: Mapping[str, str] = field(default_factory=dict)
    # Whether a list leaves out fields that `get` has.
    brief_list: bool = False
    # The field of which a list has only one value, as keystone lists one domain at a time.
    listed_by: str = ""
    # Fields that a cloud fills in by itself, and that an import therefore leaves out.
    not_imported: str = ""

    @cached_property
    def converters(self) -> Mapping[str, Convert]:
        return {**converters(self.record), **self.inputs}

    @cached_property
    def readable(self) -> "ResourceApi[R]":
        """This API without its `inputs`, for filters: there a name always means the record's field."""
        return replace(self, inputs={})

    @cached_property
    def settable(self) -> frozenset[str]:
        return frozenset((*self.fixed.split(), *self.editable.split(), *self.inputs))

    @cached_property
    def _readers(self) -> list[tuple[str, Callable[[Raw], Any], Convert]]:
        return [
            (name, self.derived.get(name) or _getter(self.wire.get(name, name)), convert)
            for name, convert in converters(self.record).items()
            if name != "mark"
        ]

    def read(self, raw: Raw, **known: Any) -> R:
        fields = {name: convert(value) for name, get, convert in self._readers if (value := get(raw)) is not None}
        if self.marked_in in ("description", "name"):
            fields[self.marked_in], fields["mark"] = marks.from_description(raw.get("description") or "")
        elif self.marked_in and (stored := fields.get(self.marked_in)):
            fields[self.marked_in], fields["mark"] = without_private(stored), stored.get(marks.KEY, "")
        return self.record(**(fields | known))

    def write(self, fields: Fields, mark: str = "") -> Raw:
        if mark and self.marked_in == "description":
            fields = {**fields, "description": marks.into_description(fields.get("description", ""), mark)}
        elif mark and self.marked_in:
            fields = {**fields, self.marked_in: {**fields.get(self.marked_in, {}), marks.KEY: mark}}
        raw: Raw = {}
        for name, value in fields.items():
            outer, _, inner = self.wire.get(name, name).partition(".")
            if not inner:
                raw[outer] = value
            elif raw.setdefault(outer, {}) is not None and value is not None:
                raw[outer][inner] = value
        return raw

    def wrap(self, raw: Raw) -> Raw:
        return {self.one: raw} if self.one else raw

    def item(self, identifier: str) -> str:
        return f"{self.path}/{segment(identifier)}"

    def cure_for_unknown(self, name: str, known: Iterable[str]) -> str:
        """Terraform and Ansible mostly spell a field as the service's JSON does, so that spelling counts too."""
        refs = {id_field(ref): ref for ref in self.refs}
        arguments = {it: refs.get(it, it) for it in known}
        on_the_wire = {self.wire.get(it, it).rpartition(".")[2]: argument for it, argument in arguments.items()}
        if meant := arguments.get(name) or on_the_wire.get(name):
            return f"give {meant}"
        return suggest(name, arguments.values())

    def typed(self, given: Mapping[str, Any], allowed: Iterable[str]) -> Fields:
        """A caller's fields in their types and canonical forms. None means that the caller does not mind."""
        fields = {}
        known = set(allowed)
        for name, value in given.items():
            if name not in known:
                raise refusal(f"'{name}' cannot be given for {a(self.noun)}", self.cure_for_unknown(name, known))
            if value is not None:
                try:
                    fields[name] = self.converters[name](value)
                    if name in self.canonical and fields[name] is not None:
                        fields[name] = self.canonical[name](fields[name])
                except ValueError as error:
                    raise refusal(f"the {self.noun}'s '{name}' is not valid", f"give {error}") from None
        return fields

    def check_complete(self, fields: Fields, needed: str) -> None:
        if missing := [name.removesuffix("_id") for name in needed.split() if fields.get(name) in (None, "")]:
            raise refusal(f"{a(self.noun)} needs {listing(missing)}", f"give {'it' if len(missing) == 1 else 'them'}")

    def same(self, name: str, stored: Any, wanted: Any) -> bool:
        if name in self.canonical:
            canonical = self.canonical[name]
            return bool(stored == wanted or (None not in (stored, wanted) and canonical(stored) == canonical(wanted)))
        if isinstance(stored, tuple):
            return set(stored) == set(wanted)
        return bool(stored == wanted)

    def diff(self, record: R | None, fields: Fields) -> dict[str, Change]:
        """What must change for the record to have these fields. A mapping's other keys stay; None removes a key."""
        if record is None:
            return {name: Change(None, value) for name, value in fields.items() if not name.startswith("_")}
        changes = {}
        for name, wanted in fields.items():
            if name not in self.inputs and not name.startswith("_"):
                stored = getattr(record, name)
                wanted = merged(stored, wanted) if isinstance(stored, Mapping) else wanted
                if not self.same(name, stored, wanted):
                    changes[name] = Change(stored, wanted)
        return changes

    def check_editable(self, record: R, diff: Mapping[str, Change]) -> None:
        for name, (old, new) in diff.items():
            if name not in self.editable.split():
                message = f"{self.called(record)} has {name} {plain(old)}, which cannot be changed to {plain(new)}"
                error = Unchangeable(Fault(None, message, "delete it first, or use another name"))
                error.id, error.field, error.diff = record.id, name, diff
                raise error

    def is_gone(self, record: R) -> bool:
        return getattr(record, "status", "") in self.gone.split()

    def called(self, record: R) -> str:
        return f"{self.noun} '{record.name or record.id}'"


def _getter(path: str) -> Callable[[Raw], Any]:
    outer, _, inner = path.partition(".")
    return (lambda raw: (raw.get(outer) or {}).get(inner)) if inner else lambda raw: raw.get(outer)


def a(noun: str) -> str:
    return f"{'an' if noun.startswith((*'aeio', 'RBAC')) else 'a'} {noun}"


def plural(noun: str) -> str:
    if noun.endswith("y"):
        return f"{noun[:-1]}ies"
    return noun if noun.endswith("access") else f"{noun}s"


def segment(name: str) -> str:
    """A name as one segment of a URL's path. The dots of `.` and `..` are escaped twice, so that it cannot climb."""
    if not is_utf8(name):
        raise refusal(f"{name!r} is not UTF-8", "rename it")
    return name.replace(".", "%252E") if name in (".", "..") else quote(name, safe="")


def pointer(key: str) -> str:
    """A top-level key's path in a JSON patch."""
    return "/" + key.replace("~", "~0").replace("/", "~1")


def id_field(ref: str) -> str:
    return f"{ref[:-1]}_ids" if ref.endswith("s") else f"{ref}_id"


def merged(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> FrozenMap:
    return FrozenMap(
        {key: value for key, value in {**stored, **wanted}.items() if key not in wanted or value is not None}
    )


def without_private(metadata: Mapping[str, Any]) -> FrozenMap:
    return FrozenMap({key: value for key, value in metadata.items() if not key.startswith(marks.PRIVATE_PREFIX)})


def next_page(page: Raw) -> dict[str, list[str]] | None:
    """The next page's query. The link's host is ignored: behind a proxy it is often wrong."""
    links = next((value for key, value in page.items() if key.endswith("links") and value), ())
    if isinstance(links, dict):
        link = links.get("next")
    else:
        link = next((each.get("href") for each in links if each.get("rel") == "next"), None)
    link = link or page.get("next")
    return parse_qs(urlsplit(link).query, keep_blank_values=True) if link else None


def cidr(value: str) -> str:
    try:
        return str(ipaddress.ip_network(value.strip(), strict=False))
    except ValueError:
        raise ValueError("a network such as 192.0.2.0/24") from None


def ip(value: str) -> str:
    try:
        return str(ipaddress.ip_address(value.strip()))
    except ValueError:
        raise ValueError("an IP address") from None


def mac(value: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{2}([-:][0-9a-f]{2}){5}", address := value.strip().lower()):
        raise ValueError("a MAC address such as 02:00:5e:00:53:01")
    return address.replace("-", ":")


def one_of(*allowed: str) -> Convert:
    def convert(value: Any) -> str:
        for word in allowed:
            if word.lower() == str(value).lower():
                return word
        raise ValueError(f"one of {', '.join(allowed)}")

    return convert


def reference(value: Any) -> str | Record:
    """A name, an id or a record."""
    return value if isinstance(value, Record) else text(value)


def references(value: Any) -> tuple[str | Record, ...]:
    return tuple(map(reference, several(value)))


def positive(value: Any) -> int:
    if (number := integer(value)) < 1:
        raise ValueError("a number above zero")
    return number
