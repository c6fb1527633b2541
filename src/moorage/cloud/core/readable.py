"""The verbs that read: `list`, `get` and `find`."""

import builtins
import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic

from moorage.base.errors import listing, refusal, suggest
from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.records import R, Raw, Record, converters, several
from moorage.cloud.core.resource_api import Fields, ResourceApi, a, id_field, next_page, plural
from moorage.cloud.errors import Ambiguous, CloudError, CloudWarning, NotFound, Rejected, Unavailable

UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.I)
_LOOKUP_AGE = 60.0
_MOST_SETBACKS = 10


class Readable(Generic[R]):
    """The resources of one type, for reading. Wherever one is named, its name, its id or its record will do."""

    _declared: ResourceApi[R]

    def __init__(self, cloud: BaseCloud) -> None:
        self._cloud = cloud
        self._transport = cloud._transport
        self._cache = cloud._new_cache(f"a list from cloud {cloud.name}")

    @property
    def _api(self) -> ResourceApi[R]:
        """The API by which this cloud offers the resource. Floating IPs, for one, come from neutron or from nova."""
        return self._declared

    def list(self, *, all_projects: bool = False, **filters: Any) -> builtins.list[R]:
        """The project's own and those shared with it, whose fields equal the filters."""
        with self._transport.bounded():
            wanted = self._typed(filters, converters(self._api.record), filters=True)
            key = ("list", all_projects, repr(sorted(wanted.items())))
            return [*self._cache.get(key, self._age(0), lambda: self._matching(wanted, all_projects))]

    def find(self, ref: str | R) -> R | None:
        """The one with that name or id, or None. The project's own comes before a shared one of the same name."""
        with self._transport.bounded():
            return self._find(ref)

    def get(self, ref: str | R) -> R:
        """As `find`, but raises NotFound, with the near names."""
        with self._transport.bounded():
            if (record := self._find(ref)) is None:
                raise self._missing(ref)
            return record

    def _find(self, ref: str | R, *, own: bool = False) -> R | None:
        if isinstance(ref, self._api.record):
            return self._by_id(ref.id)
        if not isinstance(ref, str) or not ref:
            raise refusal(f"{ref!r} does not name {a(self._api.noun)}", "give its name, its id or its record")
        if self._api.found_by_name:
            return self._by_id(ref)
        like_id = UUID.fullmatch(ref)
        if like_id and (record := self._by_id(ref)):
            return record
        record = self._only(self._matching(self._typed({"name": ref}, ["name"])), f"named '{ref}'", own=own)
        return record or (self._by_id(ref) if self._api.free_ids and not like_id else None)

    def _only(self, found: Sequence[R], such: str, *, own: bool) -> R | None:
        found = [record for record in found if self._is_own(record)] or ([] if own else found)
        if len(found) > 1:
            ids = tuple(sorted(record.id for record in found))
            message = f"cloud {self._cloud.name} has more than one {self._api.noun} {such}: {listing(ids)}; use an id"
            error = Ambiguous(message)
            error.ids = ids
            raise error
        return found[0] if found else None

    def _missing(self, ref: str | R) -> NotFound:
        message = f"cloud {self._cloud.name} has no {self._api.noun} '{ref if isinstance(ref, str) else ref.id}'"
        try:
            names = self._names() if isinstance(ref, str) and not UUID.fullmatch(ref) else set()
        except CloudError:
            names = set()
        return NotFound(f"{message}; {suggest(str(ref), names)}" if names else message)

    def _about(self, record: R) -> str:
        return f"cloud {self._cloud.name}: {self._api.called(record)}"

    def _names(self) -> set[str]:
        return {record.name for record in self._matching({}) if record.name}

    def _lookup(self, ref: Any) -> R:
        """The resource that another refers to. The answer is cached, since many creates name the same few."""
        if isinstance(ref, self._api.record):
            return ref
        return self._cache.get(("lookup", repr(ref)), self._age(_LOOKUP_AGE), lambda: self.get(ref))

    def _all(self) -> builtins.list[R]:
        return self._cache.get("all", self._age(_LOOKUP_AGE), lambda: self._matching({}))

    def _age(self, default: float) -> float:
        config = self._transport.config
        api = self._declared
        noun = api.noun.lower().replace(" ", "_")
        for name in (noun, f"{noun}s", f"{api.service}.{noun}s".replace("-", "_")):
            if (age := config.number("cache", "expiration", name, least=-1)) is not None:
                return math.inf if age < 0 else age
        age = config.number("cache", "expiration_time", least=-1) or default
        return math.inf if age < 0 else age

    def _typed(self, given: Mapping[str, Any], allowed: Any, *, filters: bool = False) -> Fields:
        api = self._api
        fields = dict(given)
        refs = {ref: fields.pop(ref) for ref in api.refs if ref in fields and id_field(ref) in allowed}
        # Plain mistakes are found before any request is spent on names.
        typed = (api.readable if filters else api).typed(fields, allowed)
        for ref, value in refs.items():
            if value is not None:
                project = typed.get("project_id")
                ids = tuple((self._within(project, ref, each) or self._refer(ref, each)).id for each in several(value))
                typed[id_field(ref)] = ids if ref.endswith("s") else next(iter(ids), None)
        return typed

    def _within(self, project_id: str | None, ref: str, value: Any) -> Record | None:
        """The network or group of that name in another project, for a resource that is made in that project."""
        other: Readable[Record] = getattr(self._cloud, self._api.refs[ref])
        if not (project_id and value and isinstance(value, str) and other._api.service == "network"):
            return None
        return other._only(other._matching({"name": value, "project_id": project_id}), f"named '{value}'", own=False)

    def _refer(self, ref: str, value: Any) -> Record:
        other: Readable[Record] = getattr(self._cloud, self._api.refs[ref])
        # A member may not read users or projects, and needs no look-up to use an id.
        if other._api.service == "identity" and isinstance(value, str) and UUID.fullmatch(value):
            return Record(id=value)
        return other._lookup(value)

    def _is_own(self, record: R) -> bool:
        project = getattr(record, "project_id", None)
        return project is None or self._transport.identity().project_id in (project, "")

    def _visible(self, records: builtins.list[R]) -> builtins.list[R]:
        """The records without other projects' private ones, which some services show an administrator unasked."""
        identity = self._transport.identity()
        if "admin" not in identity.roles or not identity.project_id or not hasattr(self._api.record, "project_id"):
            return records
        return [r for r in records if getattr(r, "project_id", None) in (identity.project_id, None) or self._shared(r)]

    def _shared(self, record: R) -> bool:
        return bool(getattr(record, "shared", False) or getattr(record, "external", False))

    def _matching(self, wanted: Fields, all_projects: bool = False) -> builtins.list[R]:
        """The records whose fields equal the filters.

        Filters that the service takes are applied here too, since many match loosely.
        """
        api = self._api
        query = {**self._query(wanted), **(api.everyone if all_projects else {})}
        records = self._records(self._pages(query))
        if gone := api.gone.split():
            records = [record for record in records if getattr(record, "status", "") not in gone]
        if not all_projects and "project_id" not in wanted:
            records = self._visible(records)
        return [record for record in records if not api.readable.diff(record, wanted)] if wanted else records

    def _query(self, wanted: Fields) -> Raw:
        api = self._api
        return {api.wire.get(name, name): wanted[name] for name in api.queries.split() if wanted.get(name)}

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        """The items of every page of a list.

        A page begins after the last item of the one before. If that item was deleted meanwhile, the earlier page is
        read again.
        """
        api = self._api
        cloud = self._cloud.name
        pages: builtins.list[builtins.list[Raw]] = []
        asked = [query]
        setbacks = 0
        while True:
            try:
                page = self._send("GET", path or api.listing or api.path, query=asked[-1]).json()
            except (NotFound, Rejected) as error:
                if not pages:
                    if isinstance(error, NotFound) and not path:
                        raise self._transport.not_offered(plural(api.noun)) from None
                    raise
                if (setbacks := setbacks + 1) > _MOST_SETBACKS:
                    raise Unavailable(f"the {api.noun} list cannot be read to its end: {error}") from None
                del asked[-1], pages[-1]
                continue
            with self._parsing():
                pages.append(items := [*page[many or api.many]])
                count = sum(map(len, pages))
                following: Any = {"offset": count} if api.paged_by_offset else next_page(page)
            if not following and page.get("truncated"):
                warnings.warn(f"cloud {cloud} lists only the first {count} {api.noun}s; use a filter", CloudWarning, 2)
            if not following or not items:
                return [raw for each in pages for raw in each]
            if (following_query := {**query, **following}) in asked or (len(pages) > 1 and pages[0][0] == items[0]):
                raise Unavailable(f"cloud {cloud} gives the same page of its {api.noun} list again")
            asked.append(following_query)

    def _by_id(self, identifier: str) -> R | None:
        raw = self._raw(identifier)
        record = None if raw is None else self._records([raw])[0]
        return None if record and self._api.is_gone(record) else record

    def _raw(self, identifier: str) -> Raw | None:
        try:
            return self._unwrap(self._send("GET", self._api.item(identifier)))
        except NotFound:
            return None

    def _unwrap(self, reply: Reply) -> Raw:
        with self._parsing():
            raw: Raw = reply.json()[self._api.one] if self._api.one else reply.json()
            return raw

    def _records(self, raws: Sequence[Raw]) -> builtins.list[R]:
        return self._read(raws, self._api.read)

    def _read(self, raws: Sequence[Raw], read: Callable[[Raw], R]) -> builtins.list[R]:
        with self._parsing():
            return self._keep_json([read(raw) for raw in raws], raws)

    def _keep_json(self, records: builtins.list[R], raws: Sequence[Raw]) -> builtins.list[R]:
        if (kept := self._cloud._kept_json) is not None:
            kept.update({(type(record), record.id): raw for record, raw in zip(records, raws, strict=True)})
        return records

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        """Turn a failure to read a reply into an `Unavailable` that names the cloud."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            what = f"{a(self._api.noun)} in a form that we do not know ({type(error).__name__}: {error})"
            raise Unavailable(f"cloud {self._cloud.name} sent {what}") from None

    def _send(self, method: str, path: str, **options: Any) -> Reply:
        api = self._api
        options.setdefault("version", api.version)
        try:
            return self._transport.request(api.service, method, path, **options)
        finally:
            if method not in ("GET", "HEAD"):
                self._forget()

    def _forget(self) -> None:
        self._cache.clear()
        for name in self._api.affects.split():
            getattr(self._cloud, name)._cache.clear()
