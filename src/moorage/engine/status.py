"""What a kind shows on the console's status page."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from moorage.engine.protocol import ComponentPlan
from moorage.results.status import ClusterSummary, SeenRemoval, SeenService, SeenUnit
from moorage.views.stored import Views

SOUND = ("running", "ok")
"""The states of a unit that is as declared."""
_COMPONENTS = "tasks"
"""The heading under which the console lists components."""


class KindStatus(NamedTuple):
    units: Sequence[SeenUnit] = ()
    services: Sequence[SeenService] = ()
    cluster: ClusterSummary | None = None
    cluster_hosts: Collection[str] = ()
    removals: Sequence[SeenRemoval] = ()
    snapshot: object = None
    """What it observed, for the console's pages that are about this kind alone."""


def components_status(views: Views, plans: Iterable[ComponentPlan], declared: Collection[str] = ()) -> KindStatus:
    """A unit for each line of `moorage status`, and a service for each component that has a line or is `declared`."""
    units = []
    for item in (item for plan in plans for item in plan.items):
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
    by_component: dict[str, list[SeenUnit]] = {name: [] for name in declared}
    for unit in units:
        by_component.setdefault(unit.service, []).append(unit)
    return KindStatus(units, [_service(views, name, own) for name, own in by_component.items()])


def _service(views: Views, name: str, units: list[SeenUnit]) -> SeenService:
    """A component as a service. It runs on a host once all its units there are sound."""
    members = set(views.members(name))
    seen = {unit.host for unit in units}
    behind = {unit.host for unit in units if unit.state not in SOUND}
    return SeenService(
        kind=_COMPONENTS,
        name=name,
        wanted=len(members),
        running=len(members & (seen - behind)),
        hosts=len(members | seen),
        versions={views.templates[name].version: len(members)} if name in views.templates else {},
        unmanaged=False,
        drive_group=False,
    )
