"""The goal by which a write is known to be met, and judging it by a plan and by what a round has done."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from moorage.ceph.planning.steps import PREPARING
from moorage.ceph.planning.subjects import OfCluster, OfSetup, OfUpgrade
from moorage.engine.protocol import Step
from moorage.engine.schedule import BLOCKED, DEFERRED, FAILED, READY, Entry
from moorage.orchestrator.conditions.base import Condition, World
from moorage.orchestrator.errors import OrchestratorError

_LAST_LINES = 12


class Goal(NamedTuple):
    """What a write returns, and the conditions on which it is effective."""

    result: Any
    conditions: Sequence[Condition] = ()

    def left(self, world: World) -> list[str]:
        return [what for condition in self.conditions for what in condition.left(world)]

    def concerns(self, step: Step) -> bool:
        return any(condition.concerns(step) for condition in self.conditions)

    def stands(self, world: World) -> bool:
        return all(condition.stands(world) for condition in self.conditions)

    @property
    def hosts(self) -> set[str]:
        return {host for condition in self.conditions for host in condition.needed_hosts()}


def together(result: Any, goals: Iterable[Goal]) -> Goal:
    return Goal(result, [condition for goal in goals for condition in goal.conditions])


def _bearing_on(goal: Goal, entries: Iterable[Entry], *states: str) -> Iterator[Entry]:
    hosts = goal.hosts
    for entry in (entry for entry in entries if entry.state in states):
        step = entry.step
        unseen = not step.component
        preparing = (
            unseen or isinstance(step.subject, OfSetup) or (step.lane == PREPARING and step.subject == OfUpgrade())
        )
        if isinstance(step.subject, OfCluster) or (preparing and step.host in hosts) or goal.concerns(step):
            yield entry


def _told(entry: Entry) -> str:
    step = entry.step
    what = " ".join(filter(None, (step.action, step.name, step.host and f"on {step.host}")))
    return f"{what}: {entry.reason}" if entry.reason else what


def obstacles(goal: Goal, entries: Iterable[Entry]) -> list[str]:
    """The steps that the goal needs, and that have failed or are blocked."""
    return [
        "\n    | ".join([f"cannot {_told(entry)}", *entry.output.splitlines()[-_LAST_LINES:]])
        for entry in _bearing_on(goal, entries, FAILED, BLOCKED)
    ]


def remaining(goal: Goal, world: World, entries: list[Entry]) -> list[str]:
    """What is left before the goal is met. Raises if it will not be."""
    if not goal.stands(world):
        raise OrchestratorError("a later write has superseded this one")
    if found := obstacles(goal, entries):
        raise OrchestratorError(
            "\n".join(
                [*found, "Mend that, then ask again. Until then, `apply` and `orch resume` go on with what was stored."]
            )
        )
    steps = map(_told, _bearing_on(goal, entries, READY, DEFERRED))
    return list(dict.fromkeys([*goal.left(world), *steps]))
