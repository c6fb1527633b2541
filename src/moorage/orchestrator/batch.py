"""Making one draft of many writes. One that is refused takes no other with it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from moorage.base.errors import MoorageError
from moorage.ceph import templates
from moorage.ceph.model import MON
from moorage.ceph.orders import ServiceRemoval
from moorage.hosts.calls import host_call
from moorage.hosts.remote.facts import gather
from moorage.orchestrator.access import Round, SiteAccess
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.errors import REFUSALS, OrchestratorError, OrchestratorValidationError, as_ours
from moorage.orchestrator.goals import Goal, obstacles
from moorage.views.stored import Views

FACTS = host_call(gather)()

Change = Callable[[Draft], Goal]
"""What a write does: it edits a draft, and gives its goal."""


class Batch(NamedTuple):
    draft: Draft
    outcomes: list[Goal | OrchestratorError]
    """One for each change."""
    rehearsal: Round | None


def drafted(access: SiteAccess, changes: Sequence[Change]) -> Batch:
    refused: dict[int, OrchestratorError] = {}
    while True:
        draft, goals = _granted(access, changes, refused)
        before, rehearsal = len(refused), None
        try:
            rehearsal = access.rehearse(draft) if goals else None
        except MoorageError as error:
            refused |= dict.fromkeys(goals, as_ours(error))
        else:
            causes = _causes(access, draft, goals, rehearsal) if rehearsal else {}
            refused |= {
                index: OrchestratorValidationError("\n".join(found)) for index, found in causes.items() if found
            }
        if len(refused) == before:
            return Batch(draft, [refused.get(index) or goals[index] for index in range(len(changes))], rehearsal)


def _granted(
    access: SiteAccess, changes: Sequence[Change], refused: dict[int, OrchestratorError]
) -> tuple[Draft, dict[int, Goal]]:
    draft, goals = access.draft(), {}
    for index, change in enumerate(changes):
        if index not in refused:
            try:
                goal = change(attempt := draft.copy())
                _dismiss_monitors(access, draft, attempt)
            except REFUSALS as error:
                refused[index] = as_ours(error)
            else:
                draft, goals[index] = attempt, goal
    return draft, goals


def _dismiss_monitors(access: SiteAccess, before: Draft, after: Draft) -> None:
    """A request that leaves fewer monitors is its own grant. Raises every fault in the draft."""
    placed = Views.of(access.checked(after)).members(templates.placed(MON))
    if after.formed and len(placed) < len(before.members.get(MON, ())):
        after.order(ServiceRemoval(MON))


def _causes(access: SiteAccess, draft: Draft, goals: dict[int, Goal], rehearsal: Round) -> dict[int, list[str]]:
    """Why each goal cannot be met. Hosts that are no part of the cluster have not been looked at yet."""
    seen = {
        *(rehearsal.world.snapshot.hosts if rehearsal.world.snapshot else ()),
        *(it.step.host for it in rehearsal.entries),
    }
    others = {name for goal in goals.values() for name in goal.hosts} & draft.hosts.keys() - seen
    replies = access.ask(
        {name: draft.hosts[name] for name in others - rehearsal.world.orders.away}, FACTS, "greeting it"
    )
    silent = {name: f"cannot reach {name}: {reply.error}" for name, reply in replies.items() if reply.state != "done"}
    return {
        index: obstacles(goal, rehearsal.entries) + [silent[name] for name in silent.keys() & set(goal.hosts)]
        for index, goal in goals.items()
        if goal.stands(rehearsal.world)
    }
