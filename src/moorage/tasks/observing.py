"""The probes that tasks send to hosts, and their answers."""

import hashlib
from collections.abc import Iterator
from typing import Any

from moorage.engine.protocol import Observation, PlanContext, Probe
from moorage.hosts.calls import host_call
from moorage.tasks.jobs import Jobs, with_drivers
from moorage.tasks.model import Task
from moorage.tasks.remote import jobs as remote_jobs
from moorage.tasks.remote.declaration import Type
from moorage.tasks.remote.task_item import Finding
from moorage.tasks.rendering import Rendered


def probes(jobs: Jobs, context: PlanContext) -> list[Probe]:
    selection, presence = context.selection, context.presence
    covered = {host for host in context.hosts if selection.covers(host=host)}
    hosts = covered.intersection(host for entry in context.owned.values() for host in entry["hosts"])
    found: list[Probe] = []
    for component in filter(selection.covers, jobs.members):
        distant = () if component in jobs.self_contained else jobs.watches[component]
        for host in filter(covered.__contains__, jobs.members[component]):
            hosts.add(host)
            if not presence.releasing(host):
                if component not in (known := jobs.hosts[host].probes):
                    known[component] = list(_looks(jobs, component, host))
                found += known[component]
            for other, task in distant:
                hosts.update(() if jobs.is_local(other, task, host) else jobs.members[other])
    for host in sorted(hosts & context.hosts.keys() - selection.spared):
        circumstances = host in covered, presence.releasing(host)
        if circumstances not in (known := jobs.hosts[host].probes):
            known[circumstances] = [_of_marks(jobs, host, *circumstances)]
        found += known[circumstances]
    return found


def _of_marks(jobs: Jobs, host: str, covered: bool, releasing: bool) -> Probe:
    """It names the marks that are to stay on the host, unless the run removes nothing there."""
    wanted = [] if releasing or not covered else sorted(jobs.wanted(host))
    call = host_call(remote_jobs.marks)(wanted=wanted if covered else None)
    return Probe(f"marks {host}", host, call, "reading its marks")


def _looks(jobs: Jobs, component: str, host: str) -> Iterator[Probe]:
    """A component's probes of one host. Guards run only once the components in its `after` can be used."""
    after = tuple(jobs.works[component].after)
    results = [rendered for rendered in jobs.on(component, host) if rendered.items]
    for name, late in (("look", False), ("guards", True)):
        if chosen := [rendered for rendered in results if late == bool(after and _runs_a_guard(rendered.task))]:
            timeouts = (each.task.declaration.look_timeout(item.args) for each in chosen for item in each.items)
            looked_at = [jobs.job(component, host, each, None) for each in chosen]
            call = host_call(remote_jobs.look, 120 + sum(timeouts))(jobs=looked_at)
            call = with_drivers(call, chosen)
            yield Probe(f"{name} {component} {host}", host, call, f"looking at {component}", after if late else ())


def _runs_a_guard(task: Task) -> bool:
    return any(key in task.keys_of_type(Type.COMMAND) for key in task.guards)


class Observed:
    """The answers to the probes."""

    def __init__(self, jobs: Jobs, observation: Observation) -> None:
        self._jobs, self._observation = jobs, observation
        self._stamps: dict[tuple[str, str], str] = {}

    def marks(self, host: str) -> dict[str, dict[str, Any]] | None:
        return self._observation.values.get(f"marks {host}")

    def answers(self, component: str, host: str) -> list[Any]:
        """All that was seen of a component on a host. Each stays the same object until it is asked for again."""
        values = self._observation.values
        return [values.get(key) for key in (f"marks {host}", f"look {component} {host}", f"guards {component} {host}")]

    def sees(self, component: str, host: str) -> bool:
        errors = self._observation.errors
        failed = errors and any(f"{name} {component} {host}" in errors for name in ("look", "guards"))
        return not failed and self.marks(host) is not None

    def findings(self, component: str, host: str, rendered: Rendered) -> list[Finding | None]:
        if not (seen := self._seen(component, host, rendered)):
            return [Finding("run", "unless its guard holds by then")] * len(rendered.items)
        return [found and Finding(*found) for found in seen["findings"]]

    def output(self, component: str, host: str, rendered: Rendered) -> str | None:
        return self._seen(component, host, rendered).get("output")

    def stamps(self, host: str, rendered: Rendered) -> dict[str, str]:
        """The stamps of the tasks that one watches on other hosts, as far as they are known."""
        jobs = self._jobs
        distant = [watch[1:] for watch in rendered.task.watches if not jobs.is_local(*watch[1:], host)]
        return {f"{jobs.names[other]}.{task}": stamp for other, task in distant if (stamp := self._stamp(other, task))}

    def _stamp(self, component: str, task: str) -> str:
        if (component, task) not in self._stamps:
            key = self._jobs.stamp_key(component, task)
            marks = [self.marks(host) for host in self._jobs.members[component]]
            stamps = sorted(each[key]["stamp"] for each in marks if each and key in each)
            known = stamps and None not in marks
            self._stamps[component, task] = hashlib.sha256("".join(stamps).encode()).hexdigest()[:16] if known else ""
        return self._stamps[component, task]

    def _seen(self, component: str, host: str, rendered: Rendered) -> dict[str, Any]:
        for name in ("look", "guards"):
            if seen := self._observation.values.get(f"{name} {component} {host}", {}).get(rendered.task.name):
                return dict(seen)
        return {}
