"""Whether users' components can spare a host, and whether they are at work on it again."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.engine.disruption import Disruption, Phase
from moorage.engine.protocol import PlanContext
from moorage.engine.reasons import Veto
from moorage.tasks.jobs import Jobs
from moorage.tasks.observing import Observed


def _serving_on(jobs: Jobs, host: str) -> Iterator[str]:
    """The components that keep something running on the host."""
    for component, members in sorted(jobs.members.items()):
        if host in members and any(task.declaration.keeps_running for task in jobs.works[component].tasks):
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
    if not asked.returns or (asked.erases and asked.phase > Phase.ASKED):
        return None
    out = [host for host, other in context.disruptions.items() if _counts_against(other, asked)]
    for component in _serving_on(jobs, asked.host):
        serial = jobs.serial(component)
        missing = sorted(host for host in out if host in jobs.members[component])
        if serial and len(missing) >= serial:
            return Veto(component, f"its 'serial' is {serial}, and it is without {listing(missing)} already")
    return None


def is_healthy(jobs: Jobs, context: PlanContext, observed: Observed, host: str) -> bool:
    """A component that the run leaves out is not waited for."""
    for component in _serving_on(jobs, host):
        if not context.selection.covers(component, host):
            continue
        if not observed.sees(component, host):
            return False
        services = (it for it in jobs.on(component, host) if it.items and it.task.declaration.keeps_running)
        findings = (found for service in services for found in observed.findings(component, host, service))
        if any(found and found.action in ("start", "await") for found in findings):
            return False
    return True


def left_out(disruption: Disruption) -> str:
    host = disruption.host
    return f"{host} is out of service for {disruption.purpose}, so its tasks are left out; `--host {host}` runs them"
