"""What runs once stays done when its host leaves: the ledger has that it was done, and the next host inherits it."""

from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any

from msgspec import Struct, convert, field

from moorage.engine.protocol import Target
from moorage.tasks.jobs import Jobs
from moorage.tasks.observing import Observed
from moorage.tasks.remote.registry import DRIVERS
from moorage.tasks.rendering import Rendered, digest_of


class Done(Struct, frozen=True, omit_defaults=True):
    host: str
    marked: bool = True
    """Whether it left a mark there, as it does not if its guard held from the start."""
    fingerprints: dict[str, str] = field(default_factory=dict, name="forms")
    """The task's fingerprint at that time, on that host and on the next in line, so that a later change shows."""


class Once:
    """Which of one component's `once` tasks are done. `entry` is its record in the ledger."""

    def __init__(self, jobs: Jobs, observed: Observed, component: str, entry: Mapping[str, Any]) -> None:
        self._jobs = jobs
        self._observed = observed
        self._component = component
        self._holders: list[str] = entry.get("hosts", [])
        self.done = convert(entry.get("once", {}), dict[str, Done])

    def target(self, rendered: Rendered) -> Target:
        name = rendered.task.name
        return Target(f"{self._component}.{name}", f"once {self._jobs.names[self._component]}.{name}")

    def is_handed_over(self, host: str, rendered: Rendered) -> bool:
        """Whether it has been done, and this host knows nothing of that yet."""
        task = rendered.task
        if not (task.once or task.name in self.done) or not self._stays_done(rendered) or self._marks(host, task.name):
            return False
        if task.name not in self.done and (former := self._marked_on(rendered, host)):
            self.done[task.name] = Done(former)
        done = self.done.get(task.name)
        return done is not None and (done.host != host or done.marked)

    def has_changed(self, host: str, rendered: Rendered) -> bool:
        return self.done[rendered.task.name].fingerprints.get(host) not in (None, _fingerprint(rendered))

    def note(self, host: str, rendered: Rendered) -> None:
        """Record that a task is complete on a host."""
        name = rendered.task.name
        if rendered.task.once and self._stays_done(rendered):
            first = islice(self._jobs.candidates(self._component, name), 2)
            fingerprints = {candidate: _fingerprint(there) for candidate, there in first if there.items}
            self.done[name] = Done(host, bool(self._marks(host, name)), fingerprints)

    def forget(self, tasks: Collection[str]) -> None:
        self.done = {name: done for name, done in self.done.items() if name not in tasks}

    def _stays_done(self, rendered: Rendered) -> bool:
        """Whether a task can stay done. A file or a service cannot, nor a command whose output is refreshed."""
        settings = self._jobs.views.templates[self._component].settings
        outputs = (settings[name].output for name in self._jobs.outputs(self._component, rendered.task.name))
        return rendered.task.declaration.one_off and not any(each and each.refresh for each in outputs)

    def _marked_on(self, rendered: Rendered, heir: str) -> str:
        """The host whose marks show that a task was done, though the ledger does not.

        The task or its component may have been renamed, or a run may have ended before the ledger was written.
        """
        digests = {item.digest for item in rendered.items}
        for host in self._jobs.members[self._component]:
            alike = (key for key, mark in (self._observed.marks(host) or {}).items() if mark.get("digest") in digests)
            if any(key not in self._jobs.wanted(host) for key in alike):
                return host
        for host in self._holders:
            if host != heir and any(mark.get("digest") for mark in self._marks(host, rendered.task.name)):
                return host
        return ""

    def _marks(self, host: str, task: str) -> list[dict[str, Any]]:
        owner, marks = (self._jobs.names[self._component], task), self._observed.marks(host) or {}
        ours = (mark for mark in marks.values() if (mark["component"], mark["task"]) == owner)
        return [mark for mark in ours if mark["driver"] in DRIVERS]


def _fingerprint(rendered: Rendered) -> str:
    attached = [each.sha256 for each in rendered.task.attachments.values()]
    return digest_of([[item.shown for item in rendered.items], attached])[:16]
