"""Judging a goal by a plan, and by what a round has done."""

from collections.abc import Iterable

from moorage.ceph.planning.steps import PREPARING
from moorage.ceph.scene import type_of
from moorage.engine.protocol import Step
from moorage.engine.schedule import BLOCKED, DEFERRED, FAILED, READY, Entry
from moorage.orchestrator.draft import Goal, World
from moorage.orchestrator.errors import OrchestratorError

_LAST_LINES = 12


def _bears_on(goal: Goal, step: Step) -> bool:
    preparing = not step.component or step.name == "host" or (step.lane == PREPARING and type_of(step.name) != "mon")
    return step.name == "cluster" or (preparing and step.host in goal.hosts) or goal.concerns(step)


def _told(entry: Entry) -> str:
    step = entry.step
    what = " ".join(filter(None, (step.action, step.name, f"on {step.host}" * bool(step.host))))
    return f"{what}: {entry.reason}" if entry.reason else what


def obstacles(goal: Goal, entries: Iterable[Entry]) -> list[str]:
    """The steps that the goal needs, and that have failed or are blocked."""
    return [
        "\n    | ".join([f"cannot {_told(entry)}", *entry.output.splitlines()[-_LAST_LINES:]])
        for entry in entries
        if entry.state in (FAILED, BLOCKED) and _bears_on(goal, entry.step)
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
    steps = [_told(it) for it in entries if it.state in (READY, DEFERRED) and _bears_on(goal, it.step)]
    return list(dict.fromkeys([*goal.left(world), *steps]))
