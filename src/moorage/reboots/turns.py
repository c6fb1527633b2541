"""What `moorage reboot` decides about the batch whose turn it is."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.protocol import PlanContext
from moorage.engine.reboot_terms import RebootTerms
from moorage.reboots.batches import first_veto
from moorage.reboots.model import AWAY, PREPARING, Choice, Rollout, Turn
from moorage.reboots.planning import THIS_MACHINE, Inspection, budgets_of, why_unfit
from moorage.reboots.settling import put_back, retried

SKIPPED = "--skip names it"
_A_DAY = 24 * 3600


def next_batch(rollout: Rollout, largest: int, now: float) -> dict[str, Turn]:
    waiting = rollout.at("waiting")
    number = min(turn.batch for turn in waiting.values())
    batch = [host for host, turn in waiting.items() if turn.batch == number][:largest]
    return {host: replace(waiting[host], stage="draining", began=now) for host in batch}


def why_not_yet(batch: Mapping[str, Turn], context: PlanContext, terms: Sequence[RebootTerms]) -> str:
    """Why these hosts cannot go down at this moment, or nothing."""
    for host in batch:
        if host not in context.hosts:
            return f"{host} has no server"
        if not context.disruptions[host].reboots:
            return f"{host} is out of service for {context.disruptions[host].purpose}"
        if cause := next((each.obstacles[host] for each in terms if host in each.obstacles), ""):
            return f"{host} cannot be rebooted: {cause}"
    vetoes = [veto for host in batch for veto in context.clearances[host].vetoes]
    guarded = [host for host, turn in batch.items() if not turn.downtime]
    if veto := first_veto(budgets_of(terms, ()), guarded) or next(iter(vetoes), None):
        return f"{veto.component} cannot spare {listing(batch)}: {veto.cause}"
    undrained = (context.clearances[host] for host in batch if context.clearances[host].draining)
    return next(("; ".join(it.awaited or it.draining) for it in undrained), "")


def checked(turn: Turn, seen: Inspection, controller: str, now: float, deadline: float) -> Turn:
    """A cleared host's turn after a last look at it. It stays at its stage if the host may be acted on."""
    if not seen.boot or why_unfit(seen):
        return failed(turn, why_unfit(seen), now)
    if seen.boot.id == controller:
        return Turn(stage="skipped", note=THIS_MACHINE)
    if turn.boot and turn.boot != seen.boot.id:
        # An earlier order, which seemed to be lost, has taken effect after all.
        return replace(turn, stage="returning", rebooted=True, deadline=deadline)
    return replace(turn, failed_units=seen.boot.failed_units) if turn.stage == "draining" else turn


def failed(turn: Turn, cause: str, now: float) -> Turn:
    return replace(turn, stage="failed", note=cause, ended=now)


def taken_over(rollout: Rollout, deadline: float) -> dict[str, Turn]:
    """The turns that a dead process had in hand, as another goes on with them."""
    turns = {host: put_back(turn) for host, turn in rollout.at(*PREPARING).items()}
    return turns | {host: replace(turn, deadline=deadline) for host, turn in rollout.at(*AWAY).items()}


def resumed(rollout: Rollout, skip: Collection[str], deadline: float) -> dict[str, Turn]:
    """The turns with which an unfinished reboot goes on. No host that was rebooted is queued again."""
    turns = taken_over(rollout, deadline)
    if not rollout.stopped:
        turns |= {host: retried(turn, deadline) for host, turn in rollout.at("failed").items()}
    for host in skip:
        if host in rollout.turns and rollout.turns[host].stage not in ("done", "skipped"):
            turns[host] = replace(rollout.turns[host], stage="skipped", note=SKIPPED, batch=0)
    return turns


def repeats_it(choice: Choice, rollout: Rollout, now: float) -> bool:
    """Whether a command is the repeat of one that was cut off, and whose last hosts have come back without it."""
    request = rollout.request
    if not request or not request.driver or request.choice != choice or not rollout.is_done:
        return False
    return now - max(turn.ended for turn in rollout.turns.values()) < _A_DAY
