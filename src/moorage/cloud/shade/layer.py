"""What all of shade's methods stand on: reading a collection's results, and writing with the service's own keys."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from moorage.cloud import Cloud, marks
from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.amended import Amended
from moorage.cloud.core.readable import UUID
from moorage.cloud.core.records import Raw, Record
from moorage.cloud.errors import Ambiguous
from moorage.cloud.shade import choosing
from moorage.cloud.shade.results import Munch, munched, shown

# The library asks for these, to find a resource again. The services and shade do not.
OPTIONAL = ("name", "email")


def ref(thing: Any) -> Any:
    """What names a resource for the library, from a name, an id or a result."""
    thing = thing["id"] if isinstance(thing, Mapping) else thing
    return str(thing) if type(thing) is int else thing


def refs(things: Any) -> list[Any] | None:
    if not things:
        return None
    return [ref(each) for each in (things if isinstance(things, list | tuple) else [things])]


def given(**arguments: Any) -> Raw:
    return {name: value for name, value in arguments.items() if value is not None}


def only(arguments: Raw, allowed: str) -> Raw:
    """The keyword arguments that have a value. One that shade does not take is a TypeError there too."""
    for name in sorted(arguments.keys() - set(allowed.split())):
        raise TypeError(f"unexpected keyword argument '{name}'; choose from {', '.join(allowed.split())}")
    return given(**arguments)


def check_flags(**flags: Any) -> None:
    for name, value in flags.items():
        if value not in (True, False, None):
            raise TypeError(f"'{name}' must be True or False, not {value!r}")


class Layer:
    cloud: Cloud
    name: str
    region_name: str

    @cached_property
    def current_location(self) -> Munch:
        identity = self.cloud._transport.identity()
        project = {
            "id": identity.project_id,
            "name": identity.project_name or None,
            "domain_id": identity.domain_id or None,
            "domain_name": identity.domain_name or None,
        }
        return Munch(cloud=self.name, region_name=self.region_name, zone=None, project=Munch(project))

    # For what the library has no verb for.

    def _read(self, service: str, path: str, **options: Any) -> Any:
        return munched(self.cloud.request(service, "GET", path, warn=False, **options).json())

    def _write(self, service: str, method: str, path: str, **options: Any) -> Reply:
        return self.cloud.request(service, method, path, warn=False, **options)

    # Reading.

    def _result(self, record: Record, raw: Raw) -> Munch:
        return shown(record, raw, self.current_location)

    def _shown(self, collection: Any, record: Record) -> Munch:
        """A record has less than the service's JSON, so that is read again."""
        return self._result(record, collection._raw(record.id) or {})

    def _results(self, collection: Any, query: Raw | None = None, path: str = "", *, own: bool = False) -> list[Munch]:
        """All that the service lists. With `own`, an administrator gets no other project's private resources."""
        api = collection._api
        query = {**collection._query({}), **(query or {})}

        def fetch() -> list[tuple[Record, Raw]]:
            raws = collection._pages(query, path)
            return list(zip(collection._records(raws), raws, strict=True))

        with self.cloud._transport.bounded():
            pairs = collection._cache.get(("shade", path, repr(query)), collection._age(0), fetch)
            records = [record for record, _ in pairs if not api.is_gone(record)]
            wanted = {record.id for record in (collection._visible(records) if own else records)}
            # Nova wraps each key pair of a list.
            return [self._result(record, raw.get("keypair", raw)) for record, raw in pairs if record.id in wanted]

    def _find(self, collection: Any, name_or_id: Any) -> Munch | None:
        wanted = ref(name_or_id)
        with self.cloud._transport.bounded():
            if isinstance(wanted, str) and UUID.fullmatch(wanted) and (raw := collection._raw(wanted)):
                (record,) = collection._records([raw])
                return None if collection._api.is_gone(record) else self._result(record, raw)
            record = collection.find(wanted)
            return None if record is None else self._shown(collection, record)

    def _single(self, collection: Any, found: Any, name_or_id: Any) -> Any:
        if found and len(found) > 1:
            error = Ambiguous(f"cloud {self.name} has more than one {collection._api.noun} like '{name_or_id}'")
            error.ids = tuple(sorted(str(each.id) for each in found if isinstance(each, Munch)))
            raise error
        return found[0] if found else None

    def _in_domain(self, collection: Any, name_or_id: Any, domain_id: Any) -> Any:
        """A user, group, project or role by its exact name or id, or None."""
        if domain_id is None:
            return self._find(collection, name_or_id)
        found = self._results(collection, {"domain_id": ref(domain_id)})
        return self._single(collection, [each for each in found if ref(name_or_id) in (each.id, each.name)], name_or_id)

    def range_search(self, data: list[Any], filters: Mapping[str, Any]) -> list[Any]:
        return choosing.range_search(data, filters)

    # Writing.

    def _create(self, collection: Any, inside: Raw, beside: Raw | None = None, /, **fields: Any) -> Munch:
        """`fields` are the library's, and must hold what it finds the resource by if the reply is lost."""
        amended = Amended(collection, inside, beside, optional=OPTIONAL)
        return self._shown(collection, amended.collection.create(**fields))

    def _update(self, collection: Any, name_or_id: Any, changes: Raw) -> Munch:
        """`changes` have the service's own keys."""
        api = collection._api
        with self.cloud._transport.bounded():
            record = collection._owned(ref(name_or_id))
            if "description" in changes and api.marked_in == "description":
                changes = changes | {"description": marks.into_description(changes["description"], record.mark)}
            if changes:
                collection._send(api.update, collection._item(record), json=api.wrap(changes), repeatable=True)
            return self._shown(collection, collection.get(record))
