"""The verbs that write: `create`, `update`, `delete` and `ensure`, with no duplicate and no leak."""

import builtins
import contextlib
import random
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from moorage.base.backoff import pauses
from moorage.base.errors import MoorageError, refusal
from moorage.cloud import deadline, marks
from moorage.cloud.connection.cache import KeyedLocks
from moorage.cloud.connection.throttle import QuotaPauses
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.records import Change, FrozenMap, R, Raw, Record, Result
from moorage.cloud.core.resource_api import Fields, a, merged, pointer, segment
from moorage.cloud.core.waiting import Waitable
from moorage.cloud.errors import Ambiguous, CloudError, Conflict, Forbidden, NotFound, Rejected, Unavailable
from moorage.cloud.registry import REGISTRY

T = TypeVar("T")
Diff = Mapping[str, Change]
_TRIES = 3
_TIDY_SECONDS = 120.0
_STALE_SECONDS = 30.0
_DELETE_FAILED = ("error_deleting", "delete_failed")
# A service may still be at work on a request whose reply was lost, so we look more than once.
_PAUSES_BEFORE_LOOKING = (0.0, 0.5, 1.5)
_MOST_RACES = 8
_RACE_PAUSE = 1.0
# The collection and the key for which an `ensure` is creating.
_ENSURING: ContextVar[tuple[object, Fields] | None] = ContextVar("ensuring", default=None)


class _RaceError(Exception):
    """Raised after we deleted our new resource because another process made one of that name at the same time."""


class Collection(Waitable[R]):
    """The resources of one type that can be created, changed and deleted."""

    def __init__(self, cloud: BaseCloud) -> None:
        super().__init__(cloud)
        self._locks = KeyedLocks()
        self._quota = QuotaPauses()

    def create(self, name: str | None = None, *, wait: bool = True, timeout: float | None = None, **fields: Any) -> R:
        """Make a new one, even if the name is in use. If that fails, nothing of it is left."""
        with self._transport.bounded(timeout), self._with_open_files(self._wanted(name, fields)) as wanted:
            return self._create(self._complete(wanted), wait)

    def update(self, ref: str | R, /, *, wait: bool = True, timeout: float | None = None, **fields: Any) -> R:
        """Change the fields given. A mapping's other keys stay, and None as a value removes its key."""
        with self._transport.bounded(timeout), self._with_open_files(self._wanted(None, fields)) as wanted:
            if late := [name for name in fields if name in self._api.inputs.keys() - self._api.editable.split()]:
                raise refusal(f"'{late[0]}' can be given only when {a(self._api.noun)} is created", "leave it out")
            return self._converge(self._owned(ref), wanted, wait, dry_run=False)[0]

    def delete(
        self, ref: str | R, /, *, wait: bool = True, timeout: float | None = None, dry_run: bool = False
    ) -> Result[R]:
        """Remove it, with what we made for it. One that is already absent is no error."""
        with self._transport.bounded(timeout):
            if (record := self._find(ref, own=True)) is None:
                return Result("unchanged", None)
            if dry_run:
                return Result("deleted", record, FrozenMap(self._deleted_with(record)))
            self._remove(record, wait)
            return Result("deleted", record)

    def ensure(
        self,
        name: str | None = None,
        *,
        wait: bool = True,
        timeout: float | None = None,
        dry_run: bool = False,
        **fields: Any,
    ) -> Result[R]:
        """Create it, update it or do nothing, so that it has the fields given."""
        with self._transport.bounded(timeout), self._with_open_files(self._wanted(name, fields)) as wanted:
            key = self._key(wanted)
            with self._locks.take(tuple(key.items()), f"another thread's work on the same {self._api.noun}"):
                record = self._existing(key)
                races = 0
                while record is None:
                    whole = self._complete(wanted)
                    try:
                        made = None if dry_run else self._create_unique(key, whole, wait)
                        return Result("created", made, FrozenMap(self._api.diff(None, whole)))
                    except _RaceError:
                        record = self._after_race(key, races := races + 1)
                if record.name != wanted.get("name") == record.id:
                    del wanted["name"]
                if wait and not dry_run:
                    record = self._changeable(record, wanted)
                return outcome(*self._converge(record, wanted, wait, dry_run))

    def match(self, name: str | None = None, **fields: Any) -> R | None:
        """The one that `ensure` would take these arguments to mean, or None."""
        with self._transport.bounded():
            return self._existing(self._key(self._wanted(name, fields)))

    def wait(self, ref: str | R, /, *, timeout: float | None = None) -> R:
        """Wait until the cloud has finished its work on it. Raises Failed if that ended badly."""
        with self._transport.bounded(timeout):
            return self._settled(self.get(ref))

    # Deciding.

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        wanted = self._typed(fields if name is None else {"name": name, **fields}, self._api.settable)
        if isinstance(marked := wanted.get(self._api.marked_in), Mapping):
            for key in filter(self._is_reserved, marked):
                raise refusal(f"'{key}' cannot be a key of {a(self._api.noun)}'s {self._api.marked_in}", "rename it")
        return wanted

    def _is_reserved(self, key: str) -> bool:
        return key.replace("-", "_").startswith(marks.PRIVATE_PREFIX)

    def _with_open_files(self, wanted: Fields) -> contextlib.AbstractContextManager[Fields]:
        """Hold open any file that the fields name."""
        return contextlib.nullcontext(wanted)

    def _complete(self, wanted: Fields) -> Fields:
        """Check everything that a create needs, before anything is made."""
        self._api.check_complete(wanted, self._api.required)
        return {name: merged({}, value) if isinstance(value, FrozenMap) else value for name, value in wanted.items()}

    def _key(self, wanted: Fields) -> Fields:
        names = self._api.key.split()
        self._api.check_complete(wanted, " ".join(set(names) & {"name", *self._api.required.split()}))
        return {name: wanted[name] for name in (*names, "project_id") if name in wanted}

    def _existing(self, key: Fields) -> R | None:
        if key.keys() == {"name"}:
            return self._find(key["name"], own=True)
        return self._only(self._matching(key), "like that", own="project_id" not in key)

    def _owned(self, ref: str | R) -> R:
        """The project's own resource of that name, so that a write never reaches another project's."""
        if (record := self._find(ref, own=True)) is None:
            raise self._missing(ref)
        return record

    def _diff(self, record: R, wanted: Fields) -> Diff:
        diff = self._api.diff(record, wanted)
        self._api.check_editable(record, diff)
        return diff

    # Creating.

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> R:
        mark = mark or marks.new(self._cloud.owner)
        record = self._post(wanted, mark, lambda: self._submit(wanted, mark))
        with self._undoing(record):
            record = self._after_create(record, wanted)
            return self._settled(record) if wait else record

    def _create_unique(self, key: Fields, wanted: Fields, wait: bool) -> R:
        token = _ENSURING.set((self, key) if self._api.marked_in and "name" in key else None)
        try:
            return self._create_missing(wanted, wait)
        finally:
            _ENSURING.reset(token)

    def _withdraw_if_duplicate(self, record: R) -> None:
        """Delete our new resource if another of its name has appeared, and raise `_RaceError`.

        Every process that sees a duplicate withdraws. A tie-break would not do, since the other may have checked
        already and seen none.
        """
        if (ensuring := _ENSURING.get()) and ensuring[0] is self:
            try:
                self._existing(ensuring[1])
            except Ambiguous:
                self._remove(record, True)
                raise _RaceError from None
            except CloudError:
                # Ours exists, so keep it even though the check for duplicates failed.
                return

    def _after_race(self, key: Fields, races: int) -> R | None:
        """The resource that is left after a race, if any. Pauses of random length let one process go first."""
        if races > _MOST_RACES:
            raise Conflict(
                f"cloud {self._cloud.name}: other processes keep creating {self._api.noun} '{key['name']}'; try again"
            )
        seen = ""
        looks = 0
        while True:
            deadline.pause(_RACE_PAUSE * random.uniform(0.5, 1 + races), f"another process's {self._api.noun}")
            try:
                record = self._existing(key)
            except Ambiguous:
                if (looks := looks + 1) > _MOST_RACES:
                    raise
                continue
            # One that is seen only once may be about to be withdrawn.
            if record is None or (record.id == seen and getattr(record, "task", "") != "deleting"):
                return record
            seen = record.id

    def _create_missing(self, wanted: Fields, wait: bool) -> R:
        return self._create(wanted, wait)

    def _submit(self, wanted: Fields, mark: str) -> R:
        api = self._api
        raw = self._unwrap(self._send("POST", api.path, json=api.wrap(self._body(wanted, mark))))
        return self._read([raw], api.read)[0]

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return self._api.write(without(wanted, *self._api.later.split()), mark)

    def _after_create(self, record: R, wanted: Fields) -> R:
        """Set the fields that the API does not take in the request that creates."""
        if not (later := {name: wanted[name] for name in self._api.later.split() if name in wanted}):
            return record
        return self._converge(self._settled(record), later, False, dry_run=False)[0]

    def _size(self, wanted: Fields) -> Hashable:
        return wanted.get("size")

    def _amounts(self, wanted: Fields) -> Fields:
        """The fields of a create, with those that the declared `quotas` name."""
        return wanted

    def _candidates(self, wanted: Fields, mark: str) -> builtins.list[R]:
        """The resources that a create with these fields and this mark may have made."""
        api = self._api
        found = self._matching({name: wanted[name] for name in (*api.key.split(), "project_id") if name in wanted})
        return [record for record in found if not api.marked_in or getattr(record, "mark", "") == mark]

    def _post(self, wanted: Fields, mark: str, submit: Callable[[], R]) -> R:
        """Create exactly one resource, even if replies are lost. If we are interrupted, leave none."""

        def withdraw() -> None:
            for record in self._made(wanted, mark, set(), _PAUSES_BEFORE_LOOKING):
                self._remove(record, True)

        try:
            record = self._post_once(wanted, mark, submit)
            self._withdraw_if_duplicate(record)
            return record
        except (KeyboardInterrupt, SystemExit):
            # Without a mark nothing is removed, since what we would find might be someone else's.
            with undoing(f"the new {self._api.noun}", withdraw) if self._api.marked_in else contextlib.nullcontext():
                raise

    def _made(self, wanted: Fields, mark: str, before: set[str], delays: tuple[float, ...]) -> builtins.list[R]:
        with deadline.within(_TIDY_SECONDS, afresh=True):
            for delay in delays:
                time.sleep(delay)
                if found := [record for record in self._candidates(wanted, mark) if record.id not in before]:
                    return found
        return []

    def _post_once(self, wanted: Fields, mark: str, submit: Callable[[], R]) -> R:
        self._quota.check(self._size(wanted))
        # A resource that cannot carry a mark counts as ours if it did not exist before the request.
        before = set() if self._api.marked_in else {record.id for record in self._candidates(wanted, mark)}
        made = partial(self._made, wanted, mark, before)
        tries = 0
        while True:
            tries += 1
            try:
                with self._quota.guard(self._size(wanted)):
                    record = submit()
            except CloudError as error:
                lost = isinstance(error, Unavailable) and (error.uncertain or error.status is None)
                delays = _PAUSES_BEFORE_LOOKING if lost else (0.0,)
                try:
                    # An earlier try may have made it, even if this one was refused.
                    found = made(delays) if lost or tries > 1 else []
                except CloudError as trouble:
                    if isinstance(error, Unavailable) and error.uncertain:
                        error.message += f"; the {self._api.noun} may have been made, and checking failed: {trouble}"
                    raise error from None
                if not found and lost and tries < _TRIES:
                    continue
                if not found:
                    if isinstance(error, NotFound | Rejected):
                        # Perhaps a name that we looked up a while ago now stands for something else.
                        self._cloud.forget()
                    raise
                record = found[0]
            if tries > 1 and self._api.marked_in:
                for duplicate in made((0.0,)):
                    if duplicate.id != record.id:
                        self._remove_duplicate(duplicate)
            return record

    def _remove_duplicate(self, duplicate: R) -> None:
        self._remove(duplicate, True)

    def _undoing(self, record: R) -> contextlib.AbstractContextManager[None]:
        return undoing(f"{self._api.called(record)} ({record.id})", lambda: self._remove(record, True))

    # Changing.

    def _changeable(self, record: R, wanted: Fields) -> R:
        """Wait until `ensure` can change the resource."""
        return self._settled(record)

    def _converge(self, record: R, wanted: Fields, wait: bool, dry_run: bool) -> tuple[R, Diff]:
        diff = self._diff(record, wanted)
        if diff and not dry_run:
            self._apply(record, diff)
            record = self.get(record)
            record = self._settled(record) if wait else record
        return record, diff

    def _apply(self, record: R, diff: Diff) -> None:
        api = self._api
        for name in api.maps.keys() & diff.keys():
            self._apply_map(record, name, diff[name])
        for name in diff.keys() & set(api.lists.split()):
            self._send("PUT", f"{self._item(record)}/{name}", json={name: sorted(set(diff[name].new))})
        if not (diff := without(diff, *api.maps, *api.lists.split())):
            return
        raw = api.write({name: change.new for name, change in diff.items()}, self._mark_to_keep(record, diff))
        if api.update == "json-patch":
            patch = [{"op": "replace", "path": pointer(name), "value": value} for name, value in raw.items()]
            self._send("PATCH", self._item(record), json=patch, repeatable=True)
        else:
            self._send(api.update, self._item(record), json=api.wrap(raw), repeatable=True)

    def _apply_map(self, record: R, name: str, change: Change) -> None:
        path = f"{self._item(record)}/{self._api.maps[name]}"
        if added := {key: value for key, value in change.new.items() if change.old.get(key) != value}:
            self._send("POST", path, json={name: added}, repeatable=True)
        removed = change.old.keys() - change.new.keys()
        # No path leads to a key with a slash, and cinder takes `.json` for a format, so it would remove another key.
        if name == "metadata" and any("/" in key or key.endswith(".json") for key in removed):
            with self._parsing():
                kept = without(self._send("GET", path).json()[name], *removed)
            self._send("PUT", path, json={name: kept})
            return
        for key in removed:
            with contextlib.suppress(NotFound):
                self._send("DELETE", f"{path}/{segment(key)}")

    def _action(self, record: R, name: str, arguments: Any, began: Callable[[R], bool]) -> None:
        self._act(record, lambda: self._send("POST", f"{self._item(record)}/action", json={name: arguments}), began)

    def _mark_to_keep(self, record: R, diff: Diff) -> str:
        return getattr(record, "mark", "") if self._api.marked_in in diff else ""

    def _item(self, record: R) -> str:
        return self._api.item(record.id)

    def _act(self, record: R, send: Callable[[], object], began: Callable[[R], bool]) -> None:
        """Send a request that must not take effect twice. If its reply is lost, `began` tells whether it arrived."""
        for tries in range(1, _TRIES + 1):
            try:
                send()
                return
            except Unavailable as error:
                if not error.uncertain:
                    raise
                for pause in _PAUSES_BEFORE_LOOKING:
                    deadline.pause(pause, self._api.called(record))
                    if began(self.get(record)):
                        return
                if tries == _TRIES:
                    raise

    # Deleting.

    def _deleted_with(self, record: R) -> Diff:
        """The parts that a delete would take with it."""
        return {}

    def _remove(self, record: R, wait: bool) -> None:
        try:
            self._request_removal(record)
        except (Conflict, Rejected, Forbidden):
            # Most services refuse while they are still at work on it.
            if self._is_idle(record) and (now := self._by_id(record.id)) and self._is_idle(now):
                raise
            if now := self._watch(record, lambda now: now is None or self._is_idle(now), "to be idle"):
                self._request_removal(now)
        if wait and self._api.ready:
            self._await_removal(record)
        self._quota.clear()

    def _request_removal(self, record: R) -> None:
        with contextlib.suppress(NotFound):
            self._send("DELETE", self._item(record))

    def _await_removal(self, record: R) -> None:
        """Wait until the resource is gone.

        A cloud may accept a delete and do nothing, so the delete is repeated until it begins.
        """
        intervals = pauses(1, 30)
        ask_again_at = time.monotonic() + next(intervals)
        # Magnum replies before it begins, so for a while it still shows how an earlier delete ended.
        failed_before = getattr(record, "status", "").lower() in _DELETE_FAILED
        stale_until = time.monotonic() + _STALE_SECONDS if failed_before else 0.0

        def gone(now: R | None) -> bool:
            nonlocal ask_again_at, stale_until
            status = getattr(now, "status", "").lower()
            if now is None or self._api.is_gone(now):
                return True
            if status not in _DELETE_FAILED:
                stale_until = 0.0
            elif time.monotonic() >= stale_until:
                raise self._failure(now)
            being_deleted = "delet" in status + str(getattr(now, "task", ""))
            if not being_deleted and time.monotonic() > ask_again_at:
                with contextlib.suppress(Conflict, Rejected):
                    self._request_removal(now)
                ask_again_at = time.monotonic() + next(intervals)
            return False

        self._watch(record, gone, "to go")


def collection_of(cloud: BaseCloud, record: type[R]) -> Collection[R]:
    """The collection of such records, for a module that cannot import its class because that class imports it."""
    name = next(name for name, each in REGISTRY.items() if each.exports.split()[0] == record.__name__)
    collection: Collection[R] = getattr(cloud, name)
    return collection


@contextlib.contextmanager
def undoing(what: str, undo: Callable[[], object]) -> Iterator[None]:
    """Remove something if the block fails or is interrupted, and say so if it had to be left."""
    try:
        yield
    except BaseException as error:
        try:
            with deadline.within(_TIDY_SECONDS, afresh=True):
                undo()
        except MoorageError as trouble:
            note = f"{what} could not be removed: {trouble}"
            if isinstance(error, CloudError):
                error.message += f"; and {note}"
            else:
                error.add_note(note)
        raise


def without(fields: Mapping[str, T], *names: str) -> dict[str, T]:
    return {name: value for name, value in fields.items() if name not in names}


def parts_diff(**parts: Iterable[Record]) -> Diff:
    """The parts that a delete takes along, as the diff of a dry run."""
    names = {part: tuple(sorted(each.name or each.id for each in records)) for part, records in parts.items()}
    return {part: Change(listed, ()) for part, listed in names.items() if listed}


def outcome(record: R, diff: Diff) -> Result[R]:
    return Result("updated" if diff else "unchanged", record, FrozenMap(diff))
