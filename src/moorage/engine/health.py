"""What the kinds' health checks are built with, and how they add up."""

from collections.abc import Iterable, Iterator
from typing import get_args

from moorage.engine.protocol import ComponentPlan, PlanContext
from moorage.results.health import HealthCheck, HealthLevel

_LEVELS: tuple[HealthLevel, ...] = get_args(HealthLevel)
"""From the best to the worst. What cannot be seen may be worse than any warning."""


def check(component: str, code: str, level: HealthLevel, message: str, hosts: Iterable[str] = ()) -> HealthCheck:
    return HealthCheck(component=component, code=code, level=level, message=message, hosts=sorted(set(hosts)))


def worst_first(checks: Iterable[HealthCheck]) -> list[HealthCheck]:
    return sorted(checks, key=lambda it: -_LEVELS.index(it.level))


def overall(checks: Iterable[HealthCheck]) -> HealthLevel:
    return max((it.level for it in checks), key=_LEVELS.index, default="ok")


def unseen_components(context: PlanContext, plans: Iterable[ComponentPlan]) -> Iterator[HealthCheck]:
    for plan in plans:
        if plan.unknown and plan.component not in context.selection.watched:
            yield check(plan.component, "UNSEEN", "unknown", "not all of it can be seen")
