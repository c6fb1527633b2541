"""Whether users' components can spare a host, and whether they are at work on it again."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.engine.disruption import Disruption, Phase
from moorage.engine.protocol import PlanContext
from moorage.engine.reasons import Veto
from moorage.tasks.jobs import Jobs
from moorage.tasks.observing import Observed
from moorage.tasks.remote.task_item import Finding
from moorage.tasks.rendering import Rendered

DOWN = ("start", "await")
"""The actions that a service needs if it does not run, or is not ready."""


def serves(jobs: Jobs, component: str) -> bool:
    """Whether the component keeps something running."""
    return any(task.declaration.keeps_running for task in jobs.works[component].tasks)


def _serving_on(jobs: Jobs, host: str) -> Iterator[str]:
    """The components that keep something running on the host."""
    for component, members in sorted(jobs.members.items()):
        if host in members and serves(jobs, component):
            yield component


def _counts_against(other: Disruption, asked: Disruption) -> bool:
    """Machines that are replaced take turns already, so they do not count against each other."""
    if other.phase == Phase.ASKED or not other.returns:
        return False
    if other.erases:
        return not asked.erases
    return other.precedes(asked)


def veto(jobs: Jobs, context: PlanContext, asked: Disruption) -> Veto | None:
    """`serial` is the most hosts that a component can spare at a time. A release that has begun is not stopped."""
    # A reboot heeds the budgets in `reboot_terms.py` instead.
    if asked.reboots or not asked.returns or (asked.erases and asked.phase > Phase.ASKED):
        return None
    out = [host for host, other in context.disruptions.items() if _counts_against(other, asked)]
    for component in _serving_on(jobs, asked.host):
        serial = jobs.serial(component)
        missing = sorted(host for host in out if host in jobs.members[component])
        if serial and len(missing) >= serial:
            return Veto(component, f"its 'serial' is {serial}, and it is without {listing(missing)} already")
    return None


def why_unhealthy(jobs: Jobs, context: PlanContext, observed: Observed, host: str) -> str:
    """Which service on the host is not at work, if any. A component that the run leaves out is not waited for."""
    covered = (component for component in _serving_on(jobs, host) if context.selection.covers(component, host))
    return next(filter(None, (why_down(jobs, observed, component, host) for component in covered)), "")


def why_down(jobs: Jobs, observed: Observed, component: str, host: str) -> str:
    if not observed.sees(component, host):
        return f"{component} cannot be seen"
    for service, found in service_findings(jobs, observed, component, host):
        if found.action in DOWN:
            return f"{component}.{service.task.name}: {found.detail or 'it is not running'}"
    return ""


def service_findings(jobs: Jobs, observed: Observed, component: str, host: str) -> Iterator[tuple[Rendered, Finding]]:
    for service in (it for it in jobs.on(component, host) if it.items and it.task.declaration.keeps_running):
        yield from ((service, found) for found in observed.findings(component, host, service) if found)


def left_out(disruption: Disruption) -> str:
    host = disruption.host
    return f"{host} is out of service for {disruption.purpose}, so its tasks are left out; `--host {host}` runs them"
