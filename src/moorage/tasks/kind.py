"""Users' components, as a kind."""

import time
from collections.abc import Collection, Iterator, Mapping
from operator import is_
from pathlib import Path

from moorage.base.editor_schema import Schema
from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.engine.disruption import Phase, Stance
from moorage.engine.kind import ComponentPart, EditorSchema, Kind, Reach, Section, SettingsReader
from moorage.engine.protocol import ComponentPlan, Observation, PlanContext, Probe, Step
from moorage.engine.reboot_terms import RebootTerms
from moorage.engine.recovery import Recovered, RecoveryContext
from moorage.engine.status import KindStatus, components_status
from moorage.results.health import HealthCheck
from moorage.store.table import REMOVED
from moorage.tasks import expiry, health, reboot_terms, site_keys
from moorage.tasks.checking import check_declarations, settings_used
from moorage.tasks.dialect.names import VARS
from moorage.tasks.disruption import veto, why_unhealthy
from moorage.tasks.drains import Drains, is_for_a_disruption
from moorage.tasks.host_checks import HostChecks
from moorage.tasks.jobs import Jobs, identities, works_of
from moorage.tasks.model import KIND
from moorage.tasks.observing import Observed, probes
from moorage.tasks.planning import Planner
from moorage.tasks.renderings import Renderings
from moorage.views.claims import check_claims
from moorage.views.out_of_reach import Reader, out_of_reach
from moorage.views.sockets import check_sockets
from moorage.views.stored import Views


class Tasks(Kind):
    name = KIND

    def __init__(self, site: Path) -> None:
        super().__init__(site)
        self._renderings = Renderings(site)
        self._last: Jobs | None = None
        self._sound: tuple[object, object] = None, None
        """The tasks and templates that were last checked, if they had no fault. Learning an output changes neither."""

    @classmethod
    def read_component(cls, name: str, at: Position, parts: dict[str, Fields], folder: Folder) -> ComponentPart:
        return site_keys.read_component(name, at, parts, folder)

    @classmethod
    def editor_schema(cls, host_keys: Mapping[str, Schema]) -> EditorSchema:
        return site_keys.editor_schema()

    @classmethod
    def prerequisites(cls, views: Views) -> Mapping[str, Collection[str]]:
        return {name: work.after for name, work in works_of(views).items()}

    @classmethod
    def held_hosts(cls, section: Section) -> Iterator[str]:
        return (host for entry in section.values() for host in entry["hosts"])

    @classmethod
    def owned_components(cls, section: Section) -> Collection[str]:
        return section.keys()

    @classmethod
    def settings_readers(cls, views: Views) -> Iterator[SettingsReader]:
        for component, work in sorted(works_of(views).items()):
            own = views.templates[component].settings if work.tasks else {}
            for task in work.tasks:
                keys = [f"{component}.{name}" for name in settings_used(component, task, views.templates[component])]
                if task.dialect and component != VARS and VARS in views.templates:
                    keys += [
                        f"{VARS}.{name}" for name in settings_used(VARS, task, views.templates[VARS]) if name not in own
                    ]
                yield SettingsReader(f"{component}.{task.name}", keys, task.at)

    def check(self, views: Views, reach: Reach, faults: Faults) -> None:
        declared = works_of(views), views.templates.whole()
        reported = faults.reported
        broken = set() if all(map(is_, declared, self._sound)) else check_declarations(*declared, faults)
        self._sound = declared if not broken and faults.reported == reported else (None, None)
        HostChecks(views, reach, broken, self._renderings).check(faults)
        # A kind that implies components has better words for a clash between them.
        if not faults.reported:
            check_claims(views, faults)
            self._check_listening(views, reach, faults)

    def _check_listening(self, views: Views, reach: Reach, faults: Faults) -> None:
        changed = set(reach.rows) if reach.before else None
        check_sockets(views, changed, faults)
        tasks = (
            Reader(component, task.name, task.at, [task.args, task.each], is_task=True)
            for component, work in works_of(views).items()
            for task in work.tasks
        )
        for warning in out_of_reach(views, tasks, changed):
            faults.warn(*warning)

    def status(self, context: PlanContext, observation: Observation, plans: list[ComponentPlan]) -> KindStatus:
        declared = [name for name, work in works_of(context.views).items() if work.tasks]
        jobs = self._jobs(context)
        observed = Observed(jobs, observation)
        unseen = {host for name in declared for host in jobs.members[name] if not observed.sees(name, host)}
        status = components_status(context, plans, declared, unseen)
        return status._replace(pages=expiry.pages(jobs, observed, time.time()))

    def health(self, context: PlanContext, observation: Observation, plans: list[ComponentPlan]) -> list[HealthCheck]:
        jobs = self._jobs(context)
        return [
            *super().health(context, observation, plans),
            *health.checks(jobs, context, Observed(jobs, observation)),
        ]

    def confided(self, host: str) -> Collection[str]:
        return self._renderings.confided.get(host, ())

    def stances(self, context: PlanContext, observation: Observation) -> dict[str, Stance]:
        jobs = self._jobs(context)
        observed = Observed(jobs, observation)
        drains = Drains(jobs, context, observed)
        stances = {}
        for host, disruption in context.disruptions.items():
            undrained = drains.undrained(host) if disruption.phase == Phase.DRAINING else ""
            unhealthy = ""
            if disruption.phase == Phase.RETURNING:
                unhealthy = why_unhealthy(jobs, context, observed, host) or drains.unresumed(host)
            stances[host] = Stance(
                veto(jobs, context, disruption) or drains.veto(disruption),
                drained=KIND not in context.held.get(host, ()) if disruption.erases else not undrained,
                healthy=not unhealthy,
                awaited=unhealthy or undrained,
            )
        return stances

    def reboot_terms(self, context: PlanContext, observation: Observation) -> RebootTerms:
        jobs = self._jobs(context)
        return reboot_terms.terms(jobs, context, Observed(jobs, observation))

    def reboot_steps(self, context: PlanContext, plans: list[ComponentPlan]) -> Iterator[Step]:
        yield from reboot_terms.starts(self._jobs(context), context, plans)
        yield from filter(is_for_a_disruption, (step for plan in plans for step in plan.steps))

    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        return probes(self._jobs(context), context)

    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        declared = [name for name in self._jobs(context).names if name in context.views.templates]
        return self._component_plans(declared, context, observation)

    def release(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        templates, owned = context.views.templates, context.owned
        gone = [name for name in self._jobs(context).names if name not in templates]
        kept = [name for name in gone if owned[name]["keep"] and not context.destroying]
        component_plans = self._component_plans([name for name in gone if name not in kept], context, observation)
        for component_plan in component_plans:
            component_plan.before = tuple(
                name for name in owned[component_plan.component]["after"] if name not in templates
            )
        return component_plans + [ComponentPlan(component=name, owns={name: REMOVED}) for name in kept]

    def traces(self, context: RecoveryContext, observation: Observation) -> list[Probe]:
        from moorage.tasks.recovery.recovering import Traces

        return list(Traces(context, observation, self.site).probes())

    def recover(self, context: RecoveryContext, observation: Observation) -> Recovered:
        from moorage.tasks.recovery.recovering import Traces

        steps = [step for each in self.plan(*context.seen) for step in each.steps] if context.seen else []
        return Traces(context, observation, self.site).recovered(steps)

    def _component_plans(
        self, components: list[str], context: PlanContext, observation: Observation
    ) -> list[ComponentPlan]:
        jobs = self._jobs(context)
        chosen = sorted(name for name in components if context.selection.covers(name))
        return Planner(jobs, context, Observed(jobs, observation)).component_plans(chosen)

    def _jobs(self, context: PlanContext) -> Jobs:
        last, names = self._last, identities(context)
        if last and last.views is context.views and last.names == names:
            return last
        self._last = Jobs(context.views, names, self._renderings)
        if last:
            self._last.carry_over(last)
        return self._last
