"""A plan's steps, sorted into the stages in which a person reviews them."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal, get_args

from moorage.server.console.catalog import in_natural_order
from moorage.site.workspace import Json

Stage = Literal["destructive", "ready", "deferred", "blocked", "running", "changed", "failed"]
_MOST_STEPS, _MOST_REMARKS = 5, 10
_BEGUN = ("running", "changed", "failed")


def stage_of(step: Json) -> str:
    """A step that destroys stands apart for as long as it has not run."""
    return "destructive" if "destroys" in step and step["state"] not in _BEGUN else str(step["state"])


def counts(steps: Iterable[Json]) -> Json:
    return dict.fromkeys(get_args(Stage), 0) | Counter(map(stage_of, steps))


def by_host(steps: Iterable[Json], stages: Collection[str]) -> list[Json]:
    """Each host's keep the order in which they run."""
    own: dict[str, list[Json]] = {}
    for step in (step for step in steps if stage_of(step) in stages):
        own.setdefault(step["host"], []).append(step)
    return [step for host in in_natural_order(own) for step in own[host]]


def so_far(planned: Iterable[Json], events: Iterable[Json], *, live: bool) -> Json:
    """The steps of a plan, each as the last event left it, with those that came later; and what is waited for."""
    steps, waiting = {_identity(step): step for step in planned}, list[str]()
    for event in events:
        if event["event"] == "waiting":
            waiting = event["reasons"]
        elif event["event"] == "began":
            steps[_identity(event["step"])], waiting = event["step"] | {"state": "running" if live else "ready"}, []
        elif event["event"] == "ended" and event["step"]["state"] == "unchanged":
            steps.pop(_identity(event["step"]), None)
        elif event["event"] == "ended":
            steps[_identity(event["step"])] = event["step"]
    return {"steps": list(steps.values()), "waiting": waiting if live else []}


def _identity(step: Json) -> tuple[str, str, str]:
    return step["component"], step["host"], step["task"]


def remarks(waiting: list[str], warnings: list[str]) -> Json:
    """The first few of each."""
    return {
        name: texts[:_MOST_REMARKS] + [f"and {len(texts) - _MOST_REMARKS:,} more"] * (len(texts) > _MOST_REMARKS)
        for name, texts in (("waiting", waiting), ("warnings", warnings))
    }


def targets(steps: Iterable[Json]) -> list[Json]:
    """What would be destroyed, each with how many steps and hosts that takes."""
    own: dict[str, list[Json]] = {}
    for step in by_host(steps, ["destructive"]):
        own.setdefault(step["destroys"], []).append(step)
    return [
        {"name": name, "hosts": len({step["host"] for step in its}), "total": len(its), "steps": its[:_MOST_STEPS]}
        for name, its in sorted(own.items())
    ]
