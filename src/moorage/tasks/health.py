"""The health of users' services."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.engine.health import check
from moorage.engine.protocol import PlanContext
from moorage.results.health import HealthCheck, HealthLevel
from moorage.tasks.disruption import DOWN, serves, service_findings
from moorage.tasks.jobs import Jobs
from moorage.tasks.observing import Observed

_RESTARTS = ("restart", "reload")


def checks(jobs: Jobs, context: PlanContext, observed: Observed) -> Iterator[HealthCheck]:
    for component in sorted(jobs.members):
        if serves(jobs, component) and component not in context.selection.watched:
            yield from _of_component(jobs, context, observed, component)


def _of_component(jobs: Jobs, context: PlanContext, observed: Observed, component: str) -> Iterator[HealthCheck]:
    members = jobs.members[component]
    covered = (host for host in members if context.selection.covers(component, host) and host in context.hosts)
    down: dict[str, dict[str, str]] = {}
    outdated: dict[str, list[str]] = {}
    pending: dict[str, list[str]] = {}
    for host in sorted(host for host in covered if observed.sees(component, host)):
        for service, found in service_findings(jobs, observed, component, host):
            if found.action in DOWN:
                down.setdefault(service.task.name, {})[host] = found.detail or "it is not running"
            elif found.action in _RESTARTS:
                outdated.setdefault(service.task.name, []).append(host)
        for service in (it for it in jobs.on(component, host) if it.task.declaration.keeps_running):
            if service.pending or service.fault:
                pending.setdefault(service.task.name, []).append(host)
    for task, causes in down.items():
        level: HealthLevel = "critical" if len(causes) == len(members) else "warning"
        message = f"{task} is down on {listing(causes)}: {next(iter(causes.values()))}"
        yield check(component, "SERVICE_DOWN", level, message, causes)
    for task, hosts in outdated.items():
        yield check(component, "NEEDS_RESTART", "warning", f"{task} needs a restart on {listing(hosts)}", hosts)
    for task, hosts in pending.items():
        message = f"{task} cannot be looked at on {listing(hosts)}, as a value that it needs is not known"
        yield check(component, "UNSEEN", "unknown", message, hosts)
