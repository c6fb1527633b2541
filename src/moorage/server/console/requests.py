"""The orchestrator's operations, as the console lists them."""

import time
from collections.abc import Collection

from moorage.base.moments import moment
from moorage.orchestrator.operation import Operation
from moorage.server.console.catalog import in_natural_order
from moorage.server.console.results import FailedStep, RequestState, SeenRequest
from moorage.server.console.stages import id_of

_MOST_HOSTS = 3
_REMEMBERED = 86400
"""For how long a failure that is final asks for attention."""


def state_of(operation: Operation) -> RequestState:
    if operation.error:
        return operation.setback or "failed"
    return "done" if operation.effective else "under way"


def hosts_of(operation: Operation) -> set[str]:
    """The hosts that it is about, and those on which it has failed."""
    hosts = {host for condition in operation.conditions for host in condition.topic().hosts}
    return hosts | {place for _, place, _ in operation.failed_steps if place}


def is_about(operation: Operation, names: Collection[str]) -> bool:
    return any(condition.topic().name in names for condition in operation.conditions)


def troubled(operations: list[Operation]) -> list[Operation]:
    """Of operations that are the newest first, those that are failing, or failed lately and were not ordered again."""
    since = moment(time.time() - _REMEMBERED)
    newest = {operation.title or operation.id: operation.id for operation in reversed(operations)}
    return [
        it
        for it in operations
        if newest[it.title or it.id] == it.id
        and (state_of(it) == "failing" or (state_of(it) == "failed" and it.time >= since))
    ]


def unclaimed(failures: list[FailedStep], operations: list[Operation]) -> list[FailedStep]:
    """The failed steps that none of these operations tells of."""
    claimed = {step for operation in operations for step in operation.failed_steps}
    return [step for step in failures if id_of(step) not in claimed]


def shown_request(operation: Operation) -> SeenRequest:
    hosts = in_natural_order(hosts_of(operation))
    return SeenRequest(
        id=operation.id,
        title=operation.title or operation.name.replace("_", " "),
        author=operation.author,
        time=operation.time,
        state=state_of(operation),
        message=operation.message,
        fraction=operation.fraction,
        hosts=hosts[:_MOST_HOSTS],
        total_hosts=len(hosts),
    )
