"""The newest operations, as the ledger holds them and as the API shows them, where they are called requests."""

from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus

import msgspec

from moorage.base.errors import Absent
from moorage.engine.schedule import Entry
from moorage.orchestrator.conditions.daemons import Idle
from moorage.orchestrator.conditions.stored import packed, unpacked
from moorage.orchestrator.errors import OrchestratorError
from moorage.orchestrator.operation import Operation, hindered_by
from moorage.results.operations import Request, RequestProgress
from moorage.results.problems import Problem, encodable
from moorage.site.workspace import Json
from moorage.store.recent import RecentRecords
from moorage.store.sections import OPERATIONS
from moorage.store.store import Edits, Store

_KEPT = 200


class OperationLog:
    def __init__(self, store: Store) -> None:
        self._records: RecentRecords[Json] = RecentRecords(store, OPERATIONS, "request", _KEPT, _is_open)

    def get(self, identifier: str) -> Operation:
        return _loaded(self._records.get(identifier))

    def newest_first(self) -> list[Operation]:
        return list(map(_loaded, self._records.newest_first()))

    def open(self) -> list[Operation]:
        return list(map(_loaded, self._records.open()))

    def unsettled(self) -> list[Operation]:
        return [operation for operation in self.newest_first() if not operation.is_settled]

    def adding(self, operations: Iterable[Operation]) -> Edits:
        """The edits that store these, for the same write that stores what they ask for."""
        return self._records.adding(list(map(_stored, operations)))

    def update(self, operation: Operation) -> None:
        with suppress(Absent):
            self._records.update(self._records.get(operation.id), **_stored(operation))

    def advance(self, before: Operation, now: Operation) -> None:
        """Update an operation, unless another process has recorded its end or a failure since it was read."""
        with suppress(Absent):
            old = self._records.get(before.id)
            stored = _loaded(old)
            if (stored.effective, stored.error) == (before.effective, before.error):
                self._records.update_unless_changed(old, **_stored(now))

    def note_failure(self, failed: Entry) -> None:
        """Give a step's failure to the operations that need the step. No later look could tell that it failed."""
        for operation in self.unsettled():
            if hindered := hindered_by(operation, [failed]):
                self.update(hindered)


def as_request(operation: Operation) -> Request:
    return Request(
        id=operation.id,
        operation=operation.name,
        author=operation.author,
        time=operation.time,
        server=operation.server,
        result=operation.result,
        persistent=True,
        effective=operation.effective,
        progress=RequestProgress(fraction=operation.fraction, message=operation.message),
        error=_problem(operation.error) if operation.error else None,
    )


def _problem(error: str) -> Problem:
    status = HTTPStatus.CONFLICT
    kind = f"urn:moorage:{OrchestratorError.__name__}"
    return Problem(type=kind, title=status.phrase, status=status.value, detail=encodable(error), faults=[])


def _is_open(record: Json) -> bool:
    return not (record["effective"] or record["error"])


def _stored(operation: Operation) -> Json:
    plain: Json = msgspec.to_builtins(as_request(operation))
    return plain | {
        "conditions": packed(operation.conditions),
        "most_left": operation.most_left,
        "title": operation.title,
        "setback": operation.setback,
        "failed_steps": list(map(list, operation.failed_steps)),
    }


def _loaded(record: Json) -> Operation:
    """An operation from its record. One of format 1 may have no conditions, and ends once nothing is left to do."""
    return Operation(
        result=record["result"],
        conditions=unpacked(record["conditions"]) if "conditions" in record else (Idle(),),
        id=record["id"],
        name=record["operation"],
        title=record.get("title", ""),
        author=record["author"],
        time=record["time"],
        server=record["server"],
        effective=record["effective"],
        error=record["error"]["detail"] if record["error"] else "",
        setback=record.get("setback"),
        failed_steps=list(map(tuple, record.get("failed_steps", ()))),
        fraction=record["progress"]["fraction"],
        message=record["progress"]["message"],
        most_left=record.get("most_left", 1),
    )
