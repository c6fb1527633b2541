"""Which removals need a grant: those that an omission or a typo would bring about, and no ordinary change would."""

import os
from collections.abc import Mapping
from typing import Any

from moorage.engine.protocol import PlanContext, Target
from moorage.hosts.remote.marks import FILE_PREFIX
from moorage.tasks.jobs import Jobs, key_by_name
from moorage.tasks.observing import Observed
from moorage.tasks.remote.registry import driver_of_mark
from moorage.tasks.remote.task_item import LEAVE, Finding
from moorage.tasks.removal import Marks, fate_of, keeps_running
from moorage.tasks.rendering import Rendered, digest_of

EVERYTHING = "*"


class Grants:
    """The grants that one component's removals need. `entry` is its record in the ledger.

    Once a component or a service has started elsewhere, nothing shows that it has left all the hosts that it had. So
    `stranded` keeps, by host, the tasks whose removal was found to need a grant, until they are gone or wanted again.
    """

    def __init__(
        self, jobs: Jobs, context: PlanContext, observed: Observed, component: str, entry: Mapping[str, Any]
    ) -> None:
        self._jobs = jobs
        self._context = context
        self._observed = observed
        self._component = component
        self._holders: list[str] = entry.get("hosts", [])
        self._whole = Target(component, f"component {jobs.names[component]}")
        self._still_running: dict[tuple[str, str], bool] = {}
        self.stranded: dict[str, list[str]] = dict(entry.get("stranded", {}))
        if component in jobs.views.templates and not any(map(self._has_work, self._holders)):
            self.stranded |= {host: [EVERYTHING] for host in self._holders}

    def targets(self, host: str, gone: Marks) -> dict[str, Target]:
        """The grant that each of the marks needs before it may go from a host. One that needs none is left out."""
        before = self.stranded.pop(host, [])
        if not gone:
            return {}
        visible = {key: mark for key, mark in gone.items() if fate_of(mark)}
        target = self.of_the_host(host)
        if self._component not in self._jobs.views.templates:
            found = self._as_a_whole(gone, visible)
        elif target:
            found = dict.fromkeys(visible, target)
        elif self._context.presence.releasing(host):
            found = {}
        elif EVERYTHING in before and not self._has_work(host):
            found = self._as_a_whole(gone, visible)
            self.stranded[host] = before
        else:
            running = {key: mark for key, mark in visible.items() if keeps_running(mark)}
            lost = {key: mark for key, mark in running.items() if mark["task"] in before or self._ends(host, key, mark)}
            found = dict.fromkeys(lost, self._whole)
            if lost:
                self.stranded[host] = sorted({mark["task"] for mark in lost.values()})
            found |= self._of_tasks(visible)
        return found | self._elsewhere(host, visible)

    def for_abandoning(self, host: str) -> Target | None:
        """The grant for `on_remove: keep` on a host. It needs none, unless the component is leaving all its hosts."""
        return self._whole if EVERYTHING in self.stranded.get(host, ()) else None

    def of_the_host(self, host: str) -> Target | None:
        if host in self._jobs.views.hosts:
            return None
        leaving = self._context.presence.leaving.get(host)
        return leaving.target if leaving else Target(host, f"host {host}")

    def _of_tasks(self, visible: Marks) -> dict[str, Target]:
        """The grants for marks whose driver asks for one, as for a key or a mount."""
        found = {}
        for key, mark in visible.items():
            driver, fate = driver_of_mark(mark), fate_of(mark)
            if driver and driver.removal_needs_grant and fate and fate.action != LEAVE:
                found[key] = Target(f"{self._component}.{mark['task']}", f"task {mark['component']}.{mark['task']}")
        return found

    def _as_a_whole(self, gone: Marks, visible: Marks) -> dict[str, Target]:
        """The grants for a whole component. Forgetting that a command ran needs one too, since it would run again."""
        if visible or self._context.destroying:
            return dict.fromkeys(visible, self._whole)
        return {key: self._whole for key, mark in gone.items() if mark.get("digest")}

    def _tasks_on(self, host: str) -> list[Rendered]:
        if host not in self._jobs.members.get(self._component, ()):
            return []
        return [each for each in self._jobs.on(self._component, host) if each.items or each.pending or each.fault]

    def _has_work(self, host: str) -> bool:
        return bool(self._tasks_on(host))

    def _ends(self, host: str, key: str, mark: dict[str, Any]) -> bool:
        """Whether a service would then run on none of the hosts that it runs on now."""
        here = [each for each in self._tasks_on(host) if each.task.driver == mark["driver"]]
        same_task = any(each.task.name == mark["task"] for each in here)
        if key.startswith(key_by_name(mark["driver"], mark["component"], mark["task"])):
            renamed = any(item.digest == mark.get("digest") for each in here for item in each.items)
            if same_task or renamed:
                return False
        # A unit that its task no longer names is known by its own name.
        question = mark["task"], key if same_task else ""
        if question not in self._still_running:
            self._still_running[question] = any(self._keeps(other, *question) for other in self._holders)
        return not self._still_running[question]

    def _keeps(self, host: str, task: str, key: str) -> bool:
        rendered = next((each for each in self._tasks_on(host) if each.task.name == task), None)
        if not rendered or not rendered.task.declaration.keeps_running:
            return False
        if key:
            return key in self._jobs.wanted(host)
        marks, identity = self._observed.marks(host), self._jobs.names[self._component]
        if marks is None or rendered.task.once:
            return True
        return any((mark["component"], mark["task"]) == (identity, task) for mark in marks.values())

    def _elsewhere(self, host: str, visible: Marks) -> dict[str, Target]:
        """Files whose relative paths were taken from another directory, as when the site has been copied."""
        found = {}
        for key, mark in visible.items():
            fate, start = fate_of(mark), _start_of(key, mark["label"])
            if fate and fate.action != LEAVE and start and self._is_foreign(host, key, mark["label"]):
                found[key] = Target(f"files:{start}", f"files in {start}", data=True)
        return found

    def _is_foreign(self, host: str, key: str, label: str) -> bool:
        base, path = os.path.normpath(self._jobs.base), key.removeprefix(FILE_PREFIX)
        if path == os.path.normpath(os.path.join(base, label)):
            return False
        if not path.startswith(os.path.join(base, "")):
            return True
        files = (each for each in self._tasks_on(host) if each.task.declaration.writes_file)
        return any(item.label == label for each in files for item in each.items)


def destruction(jobs: Jobs, component: str, rendered: Rendered, findings: list[Finding | None]) -> Target | None:
    """The grant that a task needs for what it is about to do. It is bound to the items that need it."""
    # A dry run's grant is for the changes that it listed, which may hold a secret.
    labels = [
        f"{item.label} {digest_of(found.detail)[:16]}" if found.by_guard else item.label
        for item, found in zip(rendered.items, findings, strict=True)
        if found and found.needs_grant
    ]
    name = rendered.task.name
    return (
        Target(f"{component}.{name}", f"task {jobs.names[component]}.{name}: {', '.join(labels)}") if labels else None
    )


def _start_of(key: str, label: str) -> str:
    """The directory from which a file's relative path was taken, or nothing."""
    end = os.path.normpath(f"/{label}")
    if label.startswith(("/", "~/")) or not (key.startswith(FILE_PREFIX) and key.endswith(end)):
        return ""
    return key.removeprefix(FILE_PREFIX).removesuffix(end) or "/"
