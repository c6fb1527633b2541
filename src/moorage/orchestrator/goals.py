"""The goal by which a write is known to be met, and judging it by a plan and by what a round has done."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from moorage.base.host import Host
from moorage.ceph.model import Spec
from moorage.ceph.orders import Orders
from moorage.ceph.planning.steps import PREPARING
from moorage.ceph.scene import Scene, type_of
from moorage.engine.protocol import Step
from moorage.engine.schedule import BLOCKED, DEFERRED, FAILED, READY, Entry
from moorage.orchestrator.errors import OrchestratorError

_LAST_LINES = 12


class World(NamedTuple):
    """How things stand after a round."""

    hosts: Mapping[str, Host]
    specs: Mapping[str, Spec]
    orders: Orders
    scene: Scene | None


class Goal(NamedTuple):
    result: Any
    left: Callable[[World], Iterable[str]] = lambda world: ()
    """What has yet to happen, beyond the steps that concern it."""
    concerns: Callable[[Step], bool] = lambda step: False
    stands: Callable[[World], bool] = lambda world: True
    """False once a later write has superseded it."""
    hosts: Collection[str] = ()
    """They must answer, and be prepared."""


def together(result: Any, goals: Collection[Goal]) -> Goal:
    return Goal(
        result,
        lambda world: [what for goal in goals for what in goal.left(world)],
        lambda step: any(goal.concerns(step) for goal in goals),
        lambda world: all(goal.stands(world) for goal in goals),
        {host for goal in goals for host in goal.hosts},
    )


def _bears_on(goal: Goal, step: Step) -> bool:
    preparing = not step.component or step.name == "host" or (step.lane == PREPARING and type_of(step.name) != "mon")
    return step.name == "cluster" or (preparing and step.host in goal.hosts) or goal.concerns(step)


def _told(entry: Entry) -> str:
    step = entry.step
    what = " ".join(filter(None, (step.action, step.name, step.host and f"on {step.host}")))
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
