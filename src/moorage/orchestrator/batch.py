"""Making one draft of many writes, and storing it with their operations. A refused write takes no other with it."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from moorage.base.errors import MoorageError, listing
from moorage.base.moments import moment
from moorage.base.results import extended
from moorage.ceph import templates
from moorage.ceph.model import MON
from moorage.ceph.orders import ServiceRemoval
from moorage.hosts.calls import host_call
from moorage.hosts.remote.facts import gather
from moorage.orchestrator.access import Round, SiteAccess
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.errors import REFUSALS, OrchestratorError, OrchestratorValidationError, as_ours
from moorage.orchestrator.operation import Operation, first_causes, obstacles
from moorage.orchestrator.operation_log import OperationLog
from moorage.results.operations import Rehearsal
from moorage.store.recent import new_id
from moorage.views.stored import Views

FACTS = host_call(gather)()
_TRIES = 5

Change = Callable[[Draft], Operation]
"""A write's function, which edits a draft and returns its operation."""
Outcome = Operation | OrchestratorError


class Write(NamedTuple):
    name: str
    """The name of the interface's method."""
    title: str
    """The words for the revision's message, and for an operation that has no title of its own."""
    change: Change


class _Batch(NamedTuple):
    draft: Draft
    outcomes: list[Outcome]
    """The outcome of each change."""
    rehearsal: Round | None


def submit(open_access: Callable[[], SiteAccess], writes: Sequence[Write]) -> list[Outcome]:
    """Store the writes that can be carried out, all at once. Gives each one's operation, or why it was refused."""
    for _ in range(_TRIES):
        access = open_access()
        draft, outcomes, _ = _drafted(access, [write.change for write in writes])
        accepted = {
            index: _signed(outcome, writes[index], access)
            for index, outcome in enumerate(outcomes)
            if isinstance(outcome, Operation)
        }
        if not accepted:
            return outcomes
        message = f"orch: {listing(dict.fromkeys(writes[index].title for index in accepted))}"
        if access.store(draft, message, OperationLog(access.workspace.store).adding(accepted.values())):
            return [accepted.get(index, outcome) for index, outcome in enumerate(outcomes)]
    raise OrchestratorError("others keep changing the site; try again")


def _signed(operation: Operation, write: Write, access: SiteAccess) -> Operation:
    author = access.workspace.author
    server = access.workspace.server
    title = operation.title or write.title
    now = moment(time.time())
    return replace(operation, id=new_id(), name=write.name, title=title, author=author, time=now, server=server)


def rehearsed(access: SiteAccess, changes: list[Change]) -> Rehearsal:
    """The plan that these changes would give. Raises if one is refused."""
    draft, outcomes, rehearsal = _drafted(access, changes)
    for outcome in outcomes:
        if isinstance(outcome, OrchestratorError):
            raise outcome
    plan = (rehearsal or access.rehearse(draft)).plan
    before = access.draft()
    tables = (("host", before.hosts, draft.hosts), ("service", before.specs, draft.specs))
    differences = [
        f"{_verb(name in old, name in new)} the {kind} {name}"
        for kind, old, new in tables
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    ]
    return extended(Rehearsal, plan, changes=differences, warnings=[*map(str, draft.warnings), *plan.warnings])


def _verb(was_there: bool, is_there: bool) -> str:
    if not is_there:
        return "remove"
    return "change" if was_there else "add"


def _drafted(access: SiteAccess, changes: Sequence[Change]) -> _Batch:
    """Draft the changes. That is repeated without each one that is refused, until the rest can all be carried out."""
    refused: dict[int, OrchestratorError] = {}
    while True:
        draft, operations = _applied(access, changes, refused)
        before = len(refused)
        rehearsal = None
        try:
            rehearsal = access.rehearse(draft) if operations else None
        except MoorageError as error:
            refused |= dict.fromkeys(operations, as_ours(error))
        else:
            causes = _causes(access, draft, operations, rehearsal) if rehearsal else {}
            refused |= {index: OrchestratorValidationError(first_causes(it)) for index, it in causes.items() if it}
        if len(refused) == before:
            outcomes = [refused.get(index) or operations[index] for index in range(len(changes))]
            return _Batch(draft, outcomes, rehearsal)


def _applied(
    access: SiteAccess, changes: Sequence[Change], refused: dict[int, OrchestratorError]
) -> tuple[Draft, dict[int, Operation]]:
    draft = access.draft()
    operations = {}
    for index, change in enumerate(changes):
        if index not in refused:
            try:
                operation = change(attempt := draft.copy())
                _grant_fewer_monitors(access, draft, attempt)
            except REFUSALS as error:
                refused[index] = as_ours(error)
            else:
                draft = attempt
                operations[index] = operation
    return draft, operations


def _grant_fewer_monitors(access: SiteAccess, before: Draft, after: Draft) -> None:
    """Grant the removal of monitors if a write leaves fewer of them. This also raises every fault in the draft."""
    placed = Views.of(access.checked(after)).members(templates.placed(MON))
    if after.formed and len(placed) < len(before.members.get(MON, ())):
        after.order(ServiceRemoval(MON))


def _causes(
    access: SiteAccess, draft: Draft, operations: dict[int, Operation], rehearsal: Round
) -> dict[int, list[str]]:
    """Why each operation cannot be carried out. Hosts outside the cluster are contacted here for the first time."""
    world = rehearsal.world
    seen = {*(world.snapshot.hosts if world.snapshot else ()), *(it.step.host for it in rehearsal.entries)}
    needed = {name for operation in operations.values() for name in operation.hosts}
    unseen = (needed & draft.hosts.keys()) - seen - world.orders.away
    replies = access.ask({name: draft.hosts[name] for name in unseen}, FACTS, "checking that it answers")
    silent = {name: f"cannot reach {name}: {reply.error}" for name, reply in replies.items() if reply.state != "done"}
    return {
        index: obstacles(operation, rehearsal.entries) + [silent[name] for name in silent.keys() & operation.hosts]
        for index, operation in operations.items()
        if operation.stands(world)
    }
