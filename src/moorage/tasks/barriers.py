"""How the hosts of one component wait for each other: `barrier` and `start_together`."""

from collections.abc import Collection

from moorage.base.errors import listing
from moorage.engine.protocol import ComponentPlan, Step
from moorage.tasks.disruption import DOWN
from moorage.tasks.model import Work


def coordinate(component_plan: ComponentPlan, work: Work, members: Collection[str]) -> None:
    """Make the steps at a barrier wait, and say which hosts go first and which take no turn."""
    if work.start_together:
        services = {task.name for task in work.tasks if task.declaration.keeps_running}
        down = (step.host for step in component_plan.steps if step.name in services and step.action in DOWN)
        component_plan.first = frozenset(down)
    if any(task.barrier for task in work.tasks):
        _hold_at_barriers(component_plan, work, members)


def _hold_at_barriers(component_plan: ComponentPlan, work: Work, members: Collection[str]) -> None:
    """A barrier holds back its own task and those after it, even on a host where it has nothing to do itself."""
    order = {task.name: index for index, task in enumerate(work.tasks)}
    next_steps: dict[str, Step] = {}
    for step in component_plan.steps:
        if step.host in members and not step.quiet:
            next_steps.setdefault(step.host, step)
    # A removal is no task of the component any more, and comes before them all.
    progress = {host: order.get(step.name, -1) for host, step in next_steps.items()}
    behind = {
        index: [host for host, reached in progress.items() if reached < index][:4]
        for index, task in enumerate(work.tasks)
        if task.barrier
    }

    def awaited(step: Step) -> str:
        passed = [index for index in behind if index <= order.get(step.name, -1)]
        if not passed or step.host not in members:
            return ""
        if component_plan.unknown:
            return "the hosts that do not answer"
        others = [host for host in behind[passed[-1]] if host != step.host]
        return listing([f"{next_steps[host].name} on {host}" for host in others[:3]]) if others else ""

    component_plan.parked = frozenset(host for host, step in next_steps.items() if awaited(step))
    component_plan.steps = [step.also_waiting_for(awaited(step)) for step in component_plan.steps]
