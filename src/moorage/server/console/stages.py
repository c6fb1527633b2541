"""A plan's steps, sorted into the stages in which a person reviews them."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import cast, get_args

from moorage.base.results import replaced
from moorage.results.runs import RunEvent, ShownStep
from moorage.server.console.catalog import in_natural_order
from moorage.server.console.results import ShownTarget, Stage

_MOST_STEPS = 5
_MOST_REMARKS = 10
_BEGUN = ("running", "changed", "failed")


def stage_of(step: ShownStep) -> Stage:
    """A step's state, unless it destroys something and has not run."""
    return "destructive" if step.destroys and step.state not in _BEGUN else cast(Stage, step.state)


def counts(steps: Iterable[ShownStep]) -> dict[Stage, int]:
    return dict.fromkeys(get_args(Stage), 0) | Counter(map(stage_of, steps))


def by_host(steps: Iterable[ShownStep], stages: Collection[str]) -> list[ShownStep]:
    """The steps of some stages, sorted by host. Those of one host keep the order in which they run."""
    own: dict[str, list[ShownStep]] = {}
    for step in steps:
        if stage_of(step) in stages:
            own.setdefault(step.host, []).append(step)
    return [step for host in in_natural_order(own) for step in own[host]]


def steps_so_far(planned: Iterable[ShownStep], events: Iterable[RunEvent], *, live: bool) -> list[ShownStep]:
    """The steps of a plan, each as the last event left it, with those that came later."""
    steps = {id_of(step): step for step in planned}
    for event in events:
        if not isinstance(step := event.step, ShownStep):
            continue
        if event.event == "began":
            steps[id_of(step)] = replaced(step, state="running" if live else "ready")
        elif step.state == "unchanged":
            steps.pop(id_of(step), None)
        else:
            steps[id_of(step)] = step
    return list(steps.values())


def awaited(events: Iterable[RunEvent]) -> list[str]:
    """What a run waits for, unless it has begun a step since it said so."""
    reasons: list[str] = []
    for event in events:
        if event.event in ("waiting", "began"):
            reasons = list(event.reasons)
    return reasons


def id_of(step: ShownStep) -> tuple[str, str, str]:
    return step.component, step.host, step.task


def first_few(remarks: list[str]) -> list[str]:
    if len(remarks) <= _MOST_REMARKS:
        return remarks
    return [*remarks[:_MOST_REMARKS], f"and {len(remarks) - _MOST_REMARKS:,} more"]


def targets(steps: Iterable[ShownStep]) -> list[ShownTarget]:
    """What would be destroyed, each with how many steps and hosts that takes."""
    own: dict[str, list[ShownStep]] = {}
    for step in by_host(steps, ["destructive"]):
        own.setdefault(step.destroys, []).append(step)
    return [
        ShownTarget(name=name, hosts=len({step.host for step in its}), total=len(its), steps=its[:_MOST_STEPS])
        for name, its in sorted(own.items())
    ]
