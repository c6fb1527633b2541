"""What users' components ask of a rolling reboot."""

from collections.abc import Iterator

from moorage.engine.disruption import Phase
from moorage.engine.protocol import ComponentPlan, PlanContext, Step
from moorage.engine.reboot_terms import Budget, KeptPackages, RebootTerms, each_alone
from moorage.tasks.disruption import DOWN, serves, service_findings, why_down
from moorage.tasks.jobs import Jobs
from moorage.tasks.observing import Observed
from moorage.tasks.remote.task_item import ADOPT


def terms(jobs: Jobs, context: PlanContext, observed: Observed) -> RebootTerms:
    budgets = []
    warnings: dict[str, list[str]] = {}
    for component, members in sorted(jobs.members.items()):
        hosts = [host for host in members if host in context.hosts]
        if hosts and (serves(jobs, component) or jobs.serial(component)):
            budgets.append(_budget(jobs, context, observed, component, hosts))
        if len(hosts) == 1 and serves(jobs, component):
            warnings.setdefault(hosts[0], []).append(f"{component} runs only on {hosts[0]}, and is down meanwhile")
    asked = [host for host, it in context.disruptions.items() if it.reboots and host in context.hosts]
    obstacles = {host: cause for host in asked if (cause := next(_unapplied(jobs, observed, host), ""))}
    kept = {host: KeptPackages(names=list(_pinned(jobs, host))) for host in asked}
    return RebootTerms(budgets, obstacles, warnings, kept)


def _budget(jobs: Jobs, context: PlanContext, observed: Observed, component: str, hosts: list[str]) -> Budget:
    """Without `serial`, `apply` works on all hosts at once. A reboot then takes one, so that the service stays up."""
    serial = jobs.serial(component)
    spared = context.selection.spared
    return Budget(
        component=component,
        groups=each_alone(hosts),
        most=serial or 1,
        down=frozenset(host for host in hosts if host in spared or why_down(jobs, observed, component, host)),
        limit=f"its 'serial' is {serial}" if serial else "it has no 'serial', so it spares one host at a time",
    )


def _placed_on(jobs: Jobs, host: str) -> list[str]:
    return sorted(component for component, members in jobs.members.items() if host in members)


def _unapplied(jobs: Jobs, observed: Observed, host: str) -> Iterator[str]:
    """The services that are not as declared. A reboot would roll their change out, or would not bring them back."""
    for component in (name for name in _placed_on(jobs, host) if serves(jobs, name)):
        if not observed.sees(component, host):
            yield f"{component} cannot be seen; run `moorage status` for the cause"
            continue
        marks = observed.marks(host) or {}
        for service, found in service_findings(jobs, observed, component, host):
            new = not any(jobs.key(component, service, item) in marks for item in service.items)
            if found.action not in (*DOWN, ADOPT) or (found.action == "start" and new):
                yield f"{component}.{service.task.name} is not as declared; run `moorage apply` first"


def _pinned(jobs: Jobs, host: str) -> Iterator[str]:
    """The packages that tasks ask for at a version."""
    for component in _placed_on(jobs, host):
        items = (item for each in jobs.on(component, host) if each.task.driver == "package" for item in each.items)
        wanted = (item.args for item in items if item.args.get("state") != "absent")
        yield from (name.partition("=")[0] for args in wanted for name in args["names"] if "=" in name)


def starts(jobs: Jobs, context: PlanContext, plans: list[ComponentPlan]) -> Iterator[Step]:
    """The steps that start services with `enabled: false` on hosts that are back. Others must start by themselves."""
    back = {host for host, it in context.disruptions.items() if it.reboots and it.phase == Phase.RETURNING}
    for step in (step for plan in plans for step in plan.steps if step.host in back and step.action == "start"):
        task = next(each for each in jobs.on(step.component, step.host) if each.task.name == step.name)
        if any(item.args.get("enabled") is False for item in task.items):
            yield step
