"""When a host's `drain` tasks run: before it goes out of service or leaves their component, and after it is back."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from moorage.engine.disruption import Disruption, Phase
from moorage.engine.protocol import ComponentPlan, PlanContext, Step, Target
from moorage.engine.reasons import Veto
from moorage.hosts.calls import host_call
from moorage.tasks.disruption import why_unhealthy
from moorage.tasks.jobs import Jobs
from moorage.tasks.observing import Observed
from moorage.tasks.remote import drains as remote

DRIVER = "drain"
DRAIN, RESUME = "drain", "resume"
"""The actions of its steps."""
_CALLS = {remote.DRAINED: remote.drain, remote.LEFT: remote.leave, "": remote.resume}
_SPARE_SECONDS = 60


class Due(NamedTuple):
    """A drain on a host that is not at the stage that is wanted."""

    component: str
    host: str
    key: str
    mark: dict[str, Any]
    stage: str

    def __str__(self) -> str:
        return f"{self.component}.{self.mark['task']} to {DRAIN if self.stage else RESUME} {self.host}"


def wanted_stage(now: str, disruption: Disruption | None, *, leaves: bool) -> str:
    if leaves:
        return remote.LEFT
    if not disruption or disruption.phase in (Phase.ASKED, Phase.RETURNING):
        return ""
    return now if disruption.forced or disruption.phase == Phase.OUT else remote.DRAINED


def is_for_a_disruption(step: Step) -> bool:
    return step.action == RESUME or (step.action == DRAIN and step.disrupts)


class Drains:
    def __init__(self, jobs: Jobs, context: PlanContext, observed: Observed) -> None:
        self._jobs, self._context, self._observed = jobs, context, observed
        # A component that has no host left has nowhere to move its work.
        self._components = [
            name
            for name, work in jobs.works.items()
            if jobs.members[name] and not work.keep and any(task.driver == DRIVER for task in work.tasks)
        ]
        self._due = list(self._all_due()) if self._components else []

    def _all_due(self) -> Iterator[Due]:
        context = self._context
        by_identity = {self._jobs.names[name]: name for name in self._components}
        for host in context.hosts:
            for key, mark in (self._observed.marks(host) or {}).items():
                if mark["driver"] == DRIVER and (component := by_identity.get(mark["component"])):
                    leaves = host not in self._jobs.members[component] or context.presence.releasing(host)
                    now = mark.get("stage", "")
                    if (stage := wanted_stage(now, context.disruptions.get(host), leaves=leaves)) != now:
                        yield Due(component, host, key, mark, stage)

    def undrained(self, host: str) -> str:
        """What the host waits for before it may go down, if anything."""
        if self._observed.marks(host) is None and not self._context.disruptions[host].forced:
            return next((f"{it} to be seen on {host}" for it in self._components if host in self._jobs.members[it]), "")
        return next((str(due) for due in self._due if due.host == host and due.stage), "")

    def unresumed(self, host: str) -> str:
        covers = self._context.selection.covers
        return next((str(due) for due in self._due if due.host == host and covers(due.component, host)), "")

    def veto(self, asked: Disruption) -> Veto | None:
        alone = (name for name in self._components if [*self._jobs.members[name]] == [asked.host])
        return next(
            (Veto(name, "it has no other host to move its work to") for name in alone if not asked.erases), None
        )

    def coordinate(self, component_plan: ComponentPlan, grant_for: Callable[[str], Target | None]) -> None:
        """Add the component's drains, and hold back whatever it would take off a host that has yet to be drained."""
        component = component_plan.component
        members = self._jobs.members.get(component, {})
        leaving = {due.host: str(due) for due in self._due if due.stage == remote.LEFT}
        held = {host: why for host, why in leaving.items() if host not in members or self._releasing(host)}
        own = [due for due in self._due if due.component == component and self._context.selection.covers(host=due.host)]
        if not held and not own:
            return
        others = [step for step in component_plan.steps if step.host not in held]
        waiting = [step.also_waiting_for(held[step.host]) for step in component_plan.steps if step.host in held]
        drains = [self._step(due, grant_for(due.host)) for due in own]
        component_plan.steps = others + drains + waiting
        # Or a drain that comes `after` this component would wait for it, and it for the drain.
        component_plan.usable = not component_plan.unknown and all(step.quiet for step in others + drains)

    def _releasing(self, host: str) -> bool:
        return self._context.presence.releasing(host)

    def _step(self, due: Due, grant: Target | None) -> Step:
        seconds = 2 * due.mark["commands"]["timeout"] + _SPARE_SECONDS
        disruption = self._context.disruptions.get(due.host)
        leaves = due.stage == remote.LEFT
        step = Step(
            component=due.component,
            host=due.host,
            # The task itself may have a step in the same round.
            name=f"{due.mark['task']}:{DRAIN if due.stage else RESUME}",
            action=DRAIN if due.stage else RESUME,
            summary="as it leaves" if leaves else f"for {disruption.purpose}" if due.stage and disruption else "",
            call=host_call(_CALLS[due.stage], seconds)(key=due.key),
            destroys=grant if leaves else None,
            disrupts=due.stage == remote.DRAINED,
        )
        if due.stage:
            return step
        return step.also_waiting_for(why_unhealthy(self._jobs, self._context, self._observed, due.host))
