"""A section of the ledger that holds the newest few of some records, so that any server can answer for any of them."""

import secrets
import time
from collections.abc import Callable
from copy import copy
from typing import Any, Generic, TypeVar

from moorage.base.errors import Absent, Fault
from moorage.store.blobs import Ref, load_all
from moorage.store.store import Edits, Snapshot, Store
from moorage.store.table import REMOVED, Table

R = TypeVar("R", bound=dict[str, Any])


def new_id() -> str:
    """An id for a record. Ids sort by time."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(2)}"


class RecentRecords(Generic[R]):
    """The newest records of one sort. `typed` makes one from what is stored.

    Each record has a blob of its own, since a run reads all of the ledger's entries in every round.
    """

    def __init__(
        self,
        store: Store,
        section: str,
        noun: str,
        keep: int,
        is_open: Callable[[R], bool],
        typed: Callable[[Any], R] = copy,
    ) -> None:
        self._store = store
        self._noun = noun
        self._keep = keep
        self._is_open = is_open
        self._typed = typed
        self._section = section

    def get(self, identifier: str) -> R:
        record = self._store.consistently(lambda it: (ref := self._table(it).get(identifier)) and ref.load())
        if not record:
            cure = f"only the newest {self._keep} of a kind are kept"
            raise Absent(Fault(None, f"there is no {self._noun} with that id", cure))
        return self._typed(record)

    def newest_first(self) -> list[R]:
        def read(snapshot: Snapshot) -> list[R]:
            refs = self._table(snapshot).whole()
            load_all(refs.values())
            return [self._typed(refs[name].load()) for name in sorted(refs, reverse=True)]

        return self._store.consistently(read)

    def open(self) -> list[R]:
        return list(filter(self._is_open, self.newest_first()))

    def add(self, record: R) -> None:
        self._store.record(self.adding([record]))

    def adding(self, records: list[R]) -> Edits:
        """The edits that store records of one `kind`, and drop its oldest. So `status` cannot crowd out an apply."""
        alike = [each for each in self.newest_first() if each.get("kind") == records[0].get("kind")]
        old = [each["id"] for each in alike[max(self._keep - len(records), 0) :] if not self._is_open(each)]
        return {self._section: dict.fromkeys(old, REMOVED) | {record["id"]: Ref(record) for record in records}}

    def update(self, old: R, **changes: Any) -> None:
        if any(old.get(key) != value for key, value in changes.items()):
            self._store.record({self._section: {old["id"]: Ref(old | changes)}})

    def update_unless_changed(self, old: R, **changes: Any) -> None:
        """Update a record that several servers write, unless another has written it since `old` was read."""
        if any(old.get(key) != value for key, value in changes.items()):
            edits, basis = ({self._section: {old["id"]: Ref(each)}} for each in (old | changes, old))
            self._store.record(edits, basis)

    def _table(self, snapshot: Snapshot) -> Table[Any]:
        return snapshot.root.ledger.get(self._section, Table())
