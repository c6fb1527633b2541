"""One survey of all hosts, kept as the rows that pages are cut from."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from moorage.engine.status import SOUND, KindStatus
from moorage.results.runs import ShownStep
from moorage.results.status import ClusterSummary, SeenRemoval, SeenService, SeenUnit
from moorage.server.console.catalog import in_natural_order
from moorage.server.console.results import FailedStep
from moorage.server.console.stages import id_of
from moorage.site.changing import Changer
from moorage.site.options import RunOptions
from moorage.site.running import opening_run
from moorage.site.workspace import Workspace


@dataclass(frozen=True)
class LastSurvey:
    """What was last seen of the hosts. Until a first survey has ended, it is empty and has no time."""

    time: float = 0.0
    steps: list[ShownStep] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unreachable: dict[str, str] = field(default_factory=dict)
    silent_clouds: list[str] = field(default_factory=list)
    units: list[SeenUnit] = field(default_factory=list)
    """Those of all kinds, by host."""
    services: list[SeenService] = field(default_factory=list)
    kinds: list[KindStatus] = field(default_factory=list)
    rebooting: Collection[str] = ()
    failures: list[FailedStep] = field(default_factory=list)
    """The steps that are still due, and failed when they were last tried."""

    def is_requested(self, step: ShownStep) -> bool:
        return any(id_of(step) in kind.requested for kind in self.kinds)

    @property
    def cluster(self) -> ClusterSummary | None:
        return next((kind.cluster for kind in self.kinds if kind.cluster), None)

    @property
    def removals(self) -> list[SeenRemoval]:
        return [removal for kind in self.kinds for removal in kind.removals]


def survey_hosts(workspace: Workspace, options: RunOptions) -> LastSurvey:
    """Look at every host, and ask each kind for its status. Nothing is written."""
    head = workspace.store.revision()
    began = time.time()
    if not head.number:
        return LastSurvey(began)
    with opening_run(Changer(workspace), head, options) as run:
        survey = run.survey
        kinds = [kind.status(*run.surveyor.seen[kind.name], plans) for kind, plans in run.surveyor.planned]
    units = [unit for kind in kinds for unit in kind.units]
    services = [service for kind in kinds for service in kind.services]
    unreachable = {host: cause for kind in kinds for host, cause in kind.unreachable.items()}
    order = {name: index for index, name in enumerate(in_natural_order({unit.host for unit in units}))}
    return LastSurvey(
        time=began,
        steps=[entry.shown() for entry in (*survey.unseen, *survey.plan.shown)],
        waiting=survey.waiting,
        warnings=survey.warnings,
        unreachable=unreachable | {it.step.host: it.reason for it in survey.unseen if not it.step.cloud},
        silent_clouds=sorted({it.step.cloud for it in survey.unseen if it.step.cloud}),
        units=sorted(units, key=lambda unit: (order[unit.host], unit.kind)),
        services=sorted(services, key=lambda service: (service.kind, service.name)),
        kinds=kinds,
        rebooting={host for host, disruption in survey.context.disruptions.items() if disruption.reboots},
    )


def is_sound(unit: SeenUnit) -> bool:
    return unit.state in SOUND
