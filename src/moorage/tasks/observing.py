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


def probes(jobs: Jobs, context: PlanContext) -> Iterator[Probe]:
    selection, hosts = context.selection, set[str]()
    for entry in context.owned.values():
        hosts.update(host for host in entry["hosts"] if selection.covers(host=host) and host in context.hosts)
    for component, members in jobs.members.items():
        for host in (host for host in members if selection.covers(component, host) and host in context.hosts):
            hosts.add(host)
            if not context.presence.releasing(host):
                if (component, host) not in jobs.looks:
                    jobs.looks[component, host] = list(_looks(jobs, component, host))
                yield from jobs.looks[component, host]
            for _, other, task in (watch for each in jobs.works[component].tasks for watch in each.watches):
                hosts.update(() if jobs.is_local(other, task, host) else jobs.members[other])
    for host in sorted(hosts & context.hosts.keys() - selection.spared):
        call = host_call(remote_jobs.marks)(wanted=_wanted(jobs, context, host))
        yield Probe(f"marks {host}", host, call, "reading its marks")


def _wanted(jobs: Jobs, context: PlanContext, host: str) -> list[str] | None:
    """The marks that are to stay on a host, or None if the run removes nothing there."""
    if not context.selection.covers(host=host):
        return None
    return [] if context.presence.releasing(host) else sorted(jobs.wanted(host))


def _looks(jobs: Jobs, component: str, host: str) -> Iterator[Probe]:
    """A component's probes of one host. Guards run only once the components in its `after` are complete."""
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

    def sees(self, component: str, host: str) -> bool:
        failed = any(f"{name} {component} {host}" in self._observation.errors for name in ("look", "guards"))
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
