"""Comparing wishes with a cloud. Each collection is listed once, however many wishes there are."""

import contextlib
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict, replace

from moorage.base.errors import InputError, refusal
from moorage.base.redaction import Redactor
from moorage.base.values import Secret
from moorage.cloud import marks
from moorage.cloud.cloud import Cloud
from moorage.cloud.core.collection import Collection, Diff, without
from moorage.cloud.core.records import Record, plain
from moorage.cloud.core.resource_api import Fields, Unchangeable, a
from moorage.cloud.core.transfer import Digests
from moorage.cloud.declared import diffs
from moorage.cloud.declared.data import Finding, Found, Unwanted, Verdict, Wish
from moorage.cloud.declared.listings import Listings
from moorage.cloud.declared.shapes import Shape, shape_of
from moorage.cloud.errors import Ambiguous, Conflict, Failed, Forbidden, NotFound, NotOffered

_REFUSALS = (InputError, NotFound, Ambiguous, NotOffered, Forbidden, Conflict, Failed)


class _UnknownTarget(Exception):
    """Raised for a wish that names another which may or may not exist."""


class Comparison:
    """`wishes` are by label, each after those that it needs. `digests` remembers the files that have been read."""

    def __init__(self, cloud: Cloud, wishes: Mapping[str, Wish], digests: dict[str, Digests]) -> None:
        self._cloud = cloud if isinstance(cloud, Listings) else Listings(cloud)
        self._wishes = wishes
        self._digests = digests
        self._meant: dict[str, Record | None] = {}
        """By label, the record that others mean by it. It is None where that cannot be told."""
        self._foreseen: set[str] = set()

    def findings(self) -> dict[str, Finding]:
        found = {}
        for label, wish in self._wishes.items():
            try:
                with self._cloud._transport.bounded():
                    found[label] = self._finding(label, wish)
            except _REFUSALS as error:
                self._meant[label] = None
                found[label] = _refused(wish, error)
        return found

    def remains(self, unwanted: Unwanted) -> list[Found]:
        """What there is of a resource that is to go."""
        collection = self._collection(unwanted.collection)
        with self._cloud._transport.bounded():
            if unwanted.id:
                records = [collection._by_id(unwanted.id)]
            elif collection._api.found_by_name:
                records = [collection._existing(unwanted.key)]
            else:
                records = [it for it in collection._matching(unwanted.key) if collection._is_own(it)]
            return [self._found(collection, record, going=True) for record in records if record]

    def _collection(self, name: str) -> Collection[Any]:
        collection: Collection[Any] = getattr(self._cloud, name)
        # A service that is missing from the catalog must not pass for an empty one.
        self._cloud._transport.endpoint(collection._api.service)
        return collection

    def _finding(self, label: str, wish: Wish) -> Finding:
        if shape_of(wish.collection).is_setting:
            return self._setting(label, wish)
        collection = self._collection(wish.collection)
        try:
            fields = self._resolved(label, wish, wish.fields)
        except _UnknownTarget:
            return self._undecided(label, wish, {})
        if wish.partial:
            return self._undecided(label, wish, fields)
        with self._opened(collection, wanted_of(collection, fields)) as wanted:
            key = collection._key(wanted)
            record, twins = self._locate(collection, wish, wanted, key)
            self._meant[label] = record
            finding = (
                self._absent(label, wish, wanted) if record is None else self._present(label, wish, wanted, record)
            )
        return replace(finding, key=plain(key), twins=tuple(self._found(collection, it, going=True) for it in twins))

    def _setting(self, label: str, wish: Wish) -> Finding:
        shape = shape_of(wish.collection)
        if wish.partial or self._is_early(wish) or None in self._targets(wish):
            return Finding(Verdict.UNDECIDED, diff=diffs.of_new(wish.fields, wish.secret))
        shape.api.check_complete(wish.fields, shape.api.required)
        fields = self._resolved(label, wish, wish.fields)
        result = getattr(self._cloud, wish.collection).ensure(**fields, dry_run=True)
        return Finding(
            Verdict.DIFFERS if result.diff else Verdict.SAME,
            Found(result.resource.id, result.resource.name),
            without(shape.linkable(result.resource), *wish.secret),
            diff=self._text(wish, result.diff),
        )

    def _targets(self, wish: Wish) -> list[Record | None]:
        return [self._meant.get(label) for labels in wish.targets.values() for label in labels.values()]

    def _is_early(self, wish: Wish) -> bool:
        """Whether it names something that is yet to be made."""
        return any(record and record.id in self._foreseen for record in self._targets(wish))

    def _resolved(self, label: str, wish: Wish, fields: Mapping[str, Any]) -> Fields:
        def target(field: str, collection: str, name: str) -> Any:
            if (other := wish.targets.get(collection, {}).get(name)) is None:
                return name
            if other == label:
                return wish.fields["name"]
            if other not in self._meant:
                self._look_ahead(other)
            if (record := self._meant[other]) is None:
                raise _UnknownTarget
            return record

        return shape_of(wish.collection).resolved(fields, target)

    def _look_ahead(self, label: str) -> None:
        """Find a later wish's resource. Two can name each other in fields that are set after their creates."""
        wish = self._wishes[label]
        collection = self._collection(wish.collection)
        self._meant[label] = None
        with contextlib.suppress(_UnknownTarget, *_REFUSALS):
            fields = self._resolved(label, wish, without(wish.fields, *shape_of(wish.collection).later))
            wanted = wanted_of(collection, fields)
            record, _ = self._locate(collection, wish, wanted, collection._key(wanted))
            self._meant[label] = record or self._foresee(label, wish, wanted)

    @contextlib.contextmanager
    def _opened(self, collection: Collection[Any], wanted: Fields) -> Iterator[Fields]:
        """An image may take minutes to read, and is compared after each round of changes."""
        with collection._with_open_files(wanted) as opened:
            source = opened.get("_source")
            if source and source.path:
                source._digests = self._digests.get(source.name)
            yield opened
            if source and source.path and source._digests:
                self._digests[source.name] = source._digests

    def _locate(
        self, collection: Collection[Any], wish: Wish, wanted: Fields, key: Fields
    ) -> tuple[Record | None, list[Record]]:
        """The resource that a wish means, and its twins."""
        pinned = collection._by_id(wish.id) if wish.id else None
        if collection._api.found_by_name:
            return pinned or collection._existing(key), []
        ours = [it for it in collection._matching(key) if self._is_marked(collection, it)]
        if pinned:
            # Under a new key, the wish could match what another wish has made.
            is_as_it_was = any(it.id == pinned.id for it in ours)
            if is_as_it_was and len(collection._matching(key)) == 1:
                # An image whose upload was cut off does not count.
                return collection._existing(key), []
            # A copy, such as a volume's clone, has the very same mark.
            return pinned, [it for it in ours if is_as_it_was and it.mark != pinned.mark]
        if len(ours) > 1:
            first, *twins = sorted(ours, key=lambda it: (not collection._is_idle(it), str(it.created_at), it.id))
            return first, [it for it in twins if it.mark != first.mark]
        record = collection._existing(key)
        if record is None and key.keys() == {"name"} and not _can_be_made(collection, wanted):
            # Such as a provider's image, which is declared so that others can link to it.
            record = collection._only([*filter(collection._shared, collection._matching(key))], "like that", own=False)
        return record, []

    def _is_marked(self, collection: Collection[Any], record: Record) -> bool:
        return marks.belongs_to(getattr(record, "mark", ""), self._cloud.owner) and collection._is_own(record)

    def _undecided(self, label: str, wish: Wish, known: Fields) -> Finding:
        """What can be told without some fields: that the others name what exists, and whether it is surely absent."""
        collection = self._collection(wish.collection)
        shape = shape_of(wish.collection)
        wanted = collection._typed(without(known, *shape.files), collection._api.settable)
        record = self._meant[label] = collection._by_id(wish.id) if wish.id else None
        if record:
            return Finding(Verdict.UNDECIDED, self._found(collection, record))
        finding = Finding(Verdict.UNDECIDED, diff=diffs.of_new(wish.fields, wish.secret))
        if shape.key <= {"name", "project"} and "name" in wanted and not collection._existing(collection._key(wanted)):
            self._meant[label] = self._foresee(label, wish, wanted)
            return replace(finding, needs=self._uses(collection, wanted))
        return finding

    def _absent(self, label: str, wish: Wish, wanted: Fields) -> Finding:
        needs = self._check_create(wish, wanted, replacing=False)
        self._meant[label] = self._foresee(label, wish, wanted)
        return Finding(Verdict.ABSENT, diff=diffs.of_new(wish.fields, wish.secret), needs=needs)

    def _check_create(self, wish: Wish, wanted: Fields, *, replacing: bool) -> dict[str, int]:
        """Refuse what a create would, and say what it takes of the quotas."""
        collection = self._collection(wish.collection)
        api = shape_of(wish.collection).api
        if api.secret_without and api.secret_without not in wanted:
            raise refusal(f"{a(api.noun)} with no {api.secret_without} has a secret that would be lost", "give one")
        is_early = replacing or self._is_early(wish)
        # Until what it names is there, or what it replaces has gone, the cloud's state says little.
        with contextlib.suppress(*((Conflict, Failed, NotOffered) if is_early else ())):
            wanted = collection._complete(wanted)
        return self._uses(collection, wanted)

    def _foresee(self, label: str, wish: Wish, wanted: Fields) -> Record:
        api = shape_of(wish.collection).api
        known = {name: it for name, it in wanted.items() if name in api.record.__struct_fields__}
        known = without(known, *api.inputs)
        if api.ready:
            known["status"] = api.ready.split()[0]
        record: Record = api.record(**known, id=str(uuid.uuid5(uuid.NAMESPACE_OID, label)))
        self._cloud.foresee(wish.collection, record)
        self._foreseen.add(record.id)
        return record

    def _present(self, label: str, wish: Wish, wanted: Fields, record: Record) -> Finding:
        collection = self._collection(wish.collection)
        shape = shape_of(wish.collection)
        try:
            diff = difference(collection, record, wanted)
        except Unchangeable as error:
            if error.id != record.id:
                raise
            finding = self._replaced(label, wish, wanted, record, f"its {shape.spelt(error.field)} cannot be changed")
            return replace(finding, field=shape.spelt(error.field), diff=self._text(wish, error.diff))
        status = getattr(record, "status", "")
        if wish.id == record.id and not diff and status in shape.api.failed.split():
            return self._replaced(label, wish, wanted, record, f"it is in state {status}")
        found = self._found(collection, record)
        if not diff:
            return Finding(Verdict.SAME, found, without(shape.linkable(record), *wish.secret))
        after = self._uses(collection, asdict(record) | {name: it.new for name, it in diff.items() if name == "size"})
        return Finding(
            Verdict.RENEWS if "id" in diff else Verdict.DIFFERS,
            found,
            without(shape.linkable(record), *wish.secret),
            diff=self._text(wish, diff),
            field=shape.spelt(next(iter(diff))),
            cause="its data differs" if "id" in diff else "",
            shuts_out=shuts_out(shape, diff),
            unreadable=all(_is_hidden(change.old, change.new) for change in diff.values()),
            needs={quota: size - found.uses[quota] for quota, size in after.items() if size > found.uses[quota]},
        )

    def _replaced(self, label: str, wish: Wish, wanted: Fields, record: Record, cause: str) -> Finding:
        found = self._found(self._collection(wish.collection), record, going=True)
        needs = self._check_create(wish, wanted, replacing=True)
        self._meant[label] = self._foresee(label, wish, wanted)
        more = {quota: extra for quota, size in needs.items() if (extra := size - found.uses.get(quota, 0)) > 0}
        return Finding(Verdict.NEEDS_NEW, found, cause=cause, needs=more)

    def _text(self, wish: Wish, diff: Diff) -> str:
        return diffs.of_change(shape_of(wish.collection), diff, wish.secret, self._cloud.names)

    def _found(self, collection: Collection[Any], record: Record, *, going: bool = False) -> Found:
        along: Diff = {}
        if going:
            # The delete itself will say what is in its way.
            with contextlib.suppress(InputError, Conflict):
                along = collection._deleted_with(record)
        return Found(
            record.id,
            record.name,
            self._is_marked(collection, record),
            "" if collection._is_idle(record) else str(getattr(record, "task", "") or getattr(record, "status", "")),
            self._uses(collection, asdict(record)),
            {part: tuple(change.old) for part, change in along.items()},
            marks.owner_of(getattr(record, "mark", "")),
        )

    def _uses(self, collection: Collection[Any], fields: Fields) -> dict[str, int]:
        if fields.get("project_id") not in (None, "", self._cloud.project_id):
            return {}
        amounts = collection._amounts(fields)
        sizes = {quota: amounts.get(field, 0) if field else 1 for quota, field in collection._declared.quotas.items()}
        return {quota: size if isinstance(size, int) else len(size) for quota, size in sizes.items()}


def wanted_of(collection: Collection[Any], fields: Mapping[str, Any]) -> Fields:
    return collection._wanted(fields.get("name"), without(fields, "name"))


def difference(collection: Collection[Any], record: Record, wanted: Fields) -> Diff:
    """As in `ensure`, an id may stand in place of the name."""
    by_id = record.name != wanted.get("name") == record.id
    return collection._diff(record, without(wanted, "name") if by_id else wanted)


def shuts_out(shape: Shape, diff: Diff) -> bool:
    for field in shape.api.guarded.keys() & diff.keys():
        old, new = diff[field]
        if any(item not in new for item in old) and (shape.api.guarded[field] == "any" or not new):
            return True
    return False


def _can_be_made(collection: Collection[Any], wanted: Fields) -> bool:
    return all(name in wanted for name in collection._api.required.split())


def _is_hidden(old: Any, new: Any) -> bool:
    if isinstance(new, Mapping) and isinstance(old, Mapping):
        return all(type(value) is Secret for key, value in new.items() if old.get(key) != value)
    return type(new) is Secret


def _refused(wish: Wish, error: Exception) -> Finding:
    fault = error.faults[0] if isinstance(error, InputError) else None
    cause = fault.message if fault else str(error)
    named = shape_of(wish.collection).references(wish.fields)
    suspects = [field for field, _, name in named if f"'{name}'" in cause.partition(";")[0]]
    suspects += [field for field in wish.fields if f"'{field}'" in cause]
    masked = Redactor(wish.fields[name] for name in wish.secret)
    cure = masked(fault.cure) if fault else ""
    return Finding(Verdict.REFUSED, field=next(iter(suspects), ""), cause=masked(cause), cure=cure)
