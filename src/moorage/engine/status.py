"""What a kind shows on the console's status page."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from moorage.engine.pages import FilledPage
from moorage.engine.protocol import ComponentPlan, PlanContext, StepId
from moorage.results.status import ClusterSummary, SeenRemoval, SeenService, SeenUnit
from moorage.views.stored import Views

SOUND = ("running", "ok")
"""The states of a unit that is as declared."""
UNSEEN, AWAY = "unknown", "out of service"
STOPPED, STOPPING, RESTARTING = "stopped on request", "stopping", "restarting"
REMOVING, REPLACING, VACANT = "being removed", "being replaced", "waits for a disk"
EXPLAINED = (UNSEEN, AWAY, STOPPED, STOPPING, RESTARTING, REMOVING, REPLACING, VACANT)
"""The states of a unit that is not as declared, and has not drifted either."""
_COMPONENTS = "tasks"
"""The heading under which the console lists components."""


class KindStatus(NamedTuple):
    units: Sequence[SeenUnit] = ()
    services: Sequence[SeenService] = ()
    cluster: ClusterSummary | None = None
    cluster_hosts: Collection[str] = ()
    unreachable: Mapping[str, str] = {}
    """Why each host did not answer, also if a run can do without it and so reports no failure."""
    removals: Sequence[SeenRemoval] = ()
    requested: Collection[StepId] = ()
    """The steps that carry out an operator's request, and so are no drift."""
    pages: Sequence[FilledPage] = ()
    snapshot: object = None
    """What it observed, for the console's pages that are about this kind alone."""


def components_status(
    context: PlanContext, plans: Iterable[ComponentPlan], declared: Collection[str] = (), unseen: Collection[str] = ()
) -> KindStatus:
    """A unit for each line of `moorage status`, and a service for each component that has a line or is `declared`.

    A declared component also gets a unit on each of its hosts that is `unseen`, absent or out of service.
    """
    views = context.views
    units = []
    up: dict[tuple[str, str], bool] = {}
    for item in (item for plan in plans for item in plan.items):
        if item.is_up is not None:
            up[item.component, item.host] = item.is_up and up.get((item.component, item.host), True)
        template = views.templates.get(item.component)
        unit = SeenUnit(
            kind=_COMPONENTS,
            service=item.component,
            host=item.host,
            name=item.name,
            state=item.state,
            detail=item.detail,
            version=template.version if template else None,
        )
        units.append(unit)
    units += _hidden_units(context, declared, unseen, {(unit.service, unit.host) for unit in units})
    by_component: dict[str, list[SeenUnit]] = {name: [] for name in declared}
    for unit in units:
        by_component.setdefault(unit.service, []).append(unit)
    return KindStatus(units, [_service(views, name, own, up) for name, own in by_component.items()])


def _hidden_units(
    context: PlanContext, declared: Collection[str], unseen: Collection[str], shown: set[tuple[str, str]]
) -> Iterator[SeenUnit]:
    causes = dict.fromkeys(unseen, (UNSEEN, "its host cannot be seen"))
    causes |= dict.fromkeys(context.presence.absent, (UNSEEN, "its host has no server to reach"))
    causes |= {host: (AWAY, f"for {context.disruptions[host].purpose}") for host in context.selection.spared}
    for name in declared if causes else ():
        for host in (it for it in context.views.members(name) if it in causes and (name, it) not in shown):
            state, detail = causes[host]
            yield SeenUnit(
                kind=_COMPONENTS, service=name, host=host, name="all tasks", state=state, detail=detail, version=None
            )


def _service(views: Views, name: str, units: list[SeenUnit], up: Mapping[tuple[str, str], bool]) -> SeenService:
    """A component runs on a host where its services are `up`, or, if it has none, where all its units are sound."""
    members = set(views.members(name))
    seen = {unit.host for unit in units}
    behind = {unit.host for unit in units if unit.state not in SOUND}
    return SeenService(
        kind=_COMPONENTS,
        name=name,
        wanted=len(members),
        running=sum(up.get((name, host), host not in behind) for host in members & seen),
        hosts=len(members | seen),
        versions={views.templates[name].version: len(members)} if name in views.templates else {},
        unmanaged=False,
        drive_group=False,
        unseen=len({unit.host for unit in units if unit.state == UNSEEN}),
    )
