"""Checking tasks on their hosts at a commit, but only those that the change reaches.

A file's content is most of a task's cost, and can clash with nothing. So it is checked alone, for its own faults, and
the rest of the task, its **outline**, is checked together with the other tasks of its host.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cached_property

from msgspec.structs import replace

from moorage.base.errors import Faults
from moorage.base.values import identity_of, revealed, same
from moorage.engine.kind import Reach
from moorage.tasks.checking import Managed, check_host
from moorage.tasks.deferred import Room
from moorage.tasks.inputs import Reads, reads_of, tells_of_others
from moorage.tasks.jobs import Jobs, works_of
from moorage.tasks.model import Task, Work
from moorage.tasks.rendering import Renderer, Workings
from moorage.tasks.renderings import Renderings
from moorage.views.model import SITE
from moorage.views.places import in_the_site
from moorage.views.stored import Comparer, Views

_OF_THE_CONTENT = ("content", "when", "each")
_NO_VIEW = (0, None)


class HostChecks:
    """The checks of one revision. What is rendered in Ansible's dialect stays in `renderings`, for a plan."""

    def __init__(self, views: Views, reach: Reach, broken: Collection[str], renderings: Renderings) -> None:
        self._views = views
        self._before = reach.before
        self._rows = reach.rows
        self._works = {name: work for name, work in works_of(views).items() if work.tasks and name not in broken}
        self._in_dialect = {name for name, work in self._works.items() if any(task.dialect for task in work.tasks)}
        self._outlines = {name: _outlined(work) for name, work in self._works.items() if name not in self._in_dialect}
        self._whole = Jobs(views, {}, renderings)
        self._outlined = Jobs(views, {}, Renderings(renderings.base), self._whole.works | self._outlines)
        self._reads: dict[str, Reads] = {}
        self._equal = Comparer()

    def check(self, faults: Faults) -> None:
        concerned = list(filter(self._is_concerned, self._works))
        once = {host for name in self._works for host in self._chosen(name)}
        moved = {host for name in concerned for host in self._chosen(name)}
        reached = moved.union(*map(self._reached_outlines, concerned))
        self._check_outlines(self._with_the_same_machine(reached), once, faults)
        for name in filter(self._outlines.__contains__, concerned):
            for task in filter(_has_content, self._works[name].tasks):
                self._check_content(name, task, faults)

    def _is_concerned(self, component: str) -> bool:
        """False if neither the component nor anything that it can see has changed."""
        before, after = self._before, self._views
        if before is None or component in self._in_dialect or after.templates is not before.templates:
            return True
        if self._earlier_tasks(component) is not self._works[component].tasks:
            return True
        return component in self._changed_on or not self._redeclared_hosts.isdisjoint(self._whole.members[component])

    def _outline_reads(self, component: str) -> Reads:
        if component not in self._reads:
            self._reads[component] = reads_of(
                component, self._outlines[component].tasks, self._views.templates[component]
            )
        return self._reads[component]

    def _check_outlines(self, hosts: Collection[str], apart: Collection[str], faults: Faults) -> None:
        """Hosts whose outlines are made from the same pass together, unless they are `apart`."""
        views, members = self._views, self._whole.members
        views.rows(hosts)
        here: Managed = {}
        passed: set[Hashable] = set()
        for host in sorted(hosts):
            components = [name for name in self._works if host in members[name]]
            local = views.hosts[host].local
            likeness = None if local or host in apart else self._likeness(host, components)
            if likeness in passed:
                continue
            reported = faults.reported
            rendered = {name: self._jobs(name).on(name, host) for name in components}
            # Local hosts are all one machine.
            check_host(host, rendered, here if local else {}, views.templates.whole(), faults)
            if likeness is not None and faults.reported == reported:
                passed.add(likeness)

    def _likeness(self, host: str, components: list[str]) -> Hashable | None:
        """What another host must equal to have the same outlines, if any can."""
        key: list[Hashable] = [*components]
        for name in components:
            if name in self._in_dialect or (reads := self._outline_reads(name)).host:
                return None
            key += map(identity_of, reads.inputs(self._views, host, self._views.view(name, host) or {}))
        return tuple(key)

    def _check_content(self, component: str, task: Task, faults: Faults) -> None:
        views = self._views
        reads = reads_of(component, [task], views.templates[component], _OF_THE_CONTENT)
        earlier = [each for each in self._earlier_tasks(component) if each.name == task.name]
        hosts = self._reached(component, reads, edited=not _alike(earlier, [task]))
        views.rows(hosts)
        workings = Workings(views, component)
        for host in sorted(hosts):
            if failed := Renderer(workings, host, self._whole.base, Room()).check_content(task):
                assert failed.fault
                faults.record(in_the_site(failed.fault, component, views.templates.whole()), host)
                if failed.overran:
                    return

    def _jobs(self, component: str) -> Jobs:
        return self._whole if component in self._in_dialect else self._outlined

    def _chosen(self, component: str) -> Iterable[str]:
        """Where its tasks run once. A change on any other host can move one there."""
        indexes = [index for index, task in enumerate(self._works[component].tasks) if task.once]
        return filter(None, (self._jobs(component).chosen(component, index) for index in indexes))

    def _with_the_same_machine(self, hosts: set[str]) -> set[str]:
        declared = self._views.hosts
        if not any(each.local for each in declared.some(hosts).values()):
            return hosts
        return hosts.union(name for name, each in declared.items() if each.local)

    def _reached_outlines(self, component: str) -> Collection[str]:
        tasks, earlier = self._works[component].tasks, self._earlier_tasks(component)
        if component not in self._in_dialect:
            edited = not _alike(map(_outline, earlier), self._outlines[component].tasks)
            return self._reached(component, self._outline_reads(component), edited)
        members = self._whole.members[component]
        if not _alike(earlier, tasks) or self._changes_the_inventory(tells_of_others(tasks)):
            return members
        return self._touched & members.keys()

    def _changes_the_inventory(self, of_other_hosts: bool) -> bool:
        """Whether templates in Ansible's dialect may see other variables on a host that is untouched."""
        before, after = self._before, self._views
        if before is None or SITE in self._rows or after.templates is not before.templates:
            return True
        if not of_other_hosts:
            return False
        reordered = before.revision.intent is not after.revision.intent and (
            before.host_order != after.host_order or not same(before.groups, after.groups)
        )
        return reordered or bool(self._touched)

    def _reached(self, component: str, reads: Reads, edited: bool) -> Collection[str]:
        """The component's hosts on which something that is read has changed."""
        before, after, members = self._before, self._views, self._whole.members[component]
        if before is None or edited or _names(before, component) != _names(after, component):
            return members
        reached = []
        for host in self._redeclared_hosts.union(self._changed_on.get(component, ())) & members.keys():
            was, now = before.view(component, host), after.view(component, host) or {}
            if was is None or not self._equal.each(reads.inputs(before, host, was), reads.inputs(after, host, now)):
                reached.append(host)
        return reached

    def _earlier_tasks(self, component: str) -> tuple[Task, ...]:
        work = self._earlier_works.get(component)
        return work.tasks if work else ()

    @cached_property
    def _earlier_works(self) -> Mapping[str, Work]:
        return works_of(self._before) if self._before else {}

    @cached_property
    def _redeclared_hosts(self) -> set[str]:
        assert self._before
        return self._before.hosts_seen_otherwise(self._views)

    @cached_property
    def _changed_on(self) -> dict[str, list[str]]:
        """By component, the hosts on which its view is another."""
        assert self._before
        before, after = self._before.rows(self._touched), self._views.rows(self._touched)
        found: dict[str, list[str]] = {}
        for host in self._touched:
            was, now = before[host], after[host]
            for component in was.keys() | now.keys():
                if was.get(component, _NO_VIEW)[1] is not now.get(component, _NO_VIEW)[1]:
                    found.setdefault(component, []).append(host)
        return found

    @cached_property
    def _touched(self) -> set[str]:
        return self._redeclared_hosts.union(self._rows) - {SITE}


def _has_content(task: Task) -> bool:
    """One that runs once is checked whole, since its content matters on only one host."""
    return task.declaration.writes_file and isinstance(revealed(task.args.get("content")), str) and not task.once


def _outline(task: Task) -> Task:
    return replace(task, args=task.args | {"content": ""}) if _has_content(task) else task


def _outlined(work: Work) -> Work:
    return replace(work, tasks=tuple(map(_outline, work.tasks)))


def _alike(earlier: Iterable[Task], tasks: Iterable[Task]) -> bool:
    """Whether they differ at most in where they stand in the files."""
    return same(_placeless(earlier), _placeless(tasks))


def _placeless(tasks: Iterable[Task]) -> list[Task]:
    return [replace(task, at=None, places={}) for task in tasks]


def _names(views: Views, component: str) -> list[str]:
    return list(views.templates[component].settings) if component in views.templates else []
