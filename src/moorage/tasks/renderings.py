"""Rendering a task only once: for all the hosts, and all the revisions, in which it is made from the same."""

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from moorage.base.values import identity_of, same
from moorage.tasks.deferred import Room
from moorage.tasks.inputs import reads_of, tells_of_others
from moorage.tasks.model import Task
from moorage.tasks.rendering import Rendered, Renderer, Workings
from moorage.views.records import facts_of
from moorage.views.stored import Comparer, Views

if TYPE_CHECKING:
    from moorage.tasks.dialect.scope import Dialect


class _Kept(NamedTuple):
    """A component's tasks on one host."""

    rendered: list[Rendered]
    inputs: list[Any]
    """For each task, or in Ansible's dialect for all together."""


class _Batch:
    """One component's tasks in one revision, on whichever hosts are asked for."""

    def __init__(self, views: Views, component: str, tasks: tuple[Task, ...], base: Path, room: Room) -> None:
        self.views = views
        self.tasks = tasks
        self._component = component
        self._base = base
        self._room = room
        self._reads = [reads_of(component, [task], views.templates[component]) for task in tasks]
        self._workings = Workings(views, component)
        self._alike: dict[Hashable, Rendered] = {}
        self._equal = Comparer()

    def on(self, host: str, before: _Kept, overruns: dict[str, Rendered]) -> _Kept:
        view = self.views.view(self._component, host) or {}
        inputs = [reads.inputs(self.views, host, view) for reads in self._reads]
        earlier = {each.task.name: (each, its) for each, its in zip(*before, strict=True) if not each.fault}
        rendered = []
        for task, reads, its in zip(self.tasks, self._reads, inputs, strict=True):
            if task.name in earlier and self._still_holds(*earlier[task.name], task, its):
                rendered.append(earlier[task.name][0])
            elif task.name in overruns or reads.host:
                rendered.append(overruns.get(task.name) or self._render(task, host))
            else:
                key = (task.name, *map(identity_of, its))
                if key not in self._alike:
                    self._alike[key] = self._render(task, host)
                rendered.append(self._alike[key])
        return _Kept(rendered, inputs)

    def _still_holds(self, rendered: Rendered, made_from: list[Any], task: Task, inputs: list[Any]) -> bool:
        return self._equal(rendered.task, task) and self._equal.each(made_from, inputs)

    def _render(self, task: Task, host: str) -> Rendered:
        return Renderer(self._workings, host, self._base, self._room).render(task)


class Renderings:
    """Keeps each host's tasks while all that they are made from is the same, in whichever revision.

    One `apply` plans its revision as a preview, as committed, and again with each output that it learns.
    """

    def __init__(self, base: Path) -> None:
        self.base = base
        self._room = Room()
        self.confided: dict[str, set[str]] = {}
        """By host, the texts that came from secrets, in all that has been rendered."""
        self._kept: dict[tuple[str, str, bool], _Kept] = {}
        self._batches: dict[str, _Batch] = {}
        self._dialects: dict[str, tuple[Workings, Dialect, bool]] = {}
        """By component, for the views that it was last asked about. The last is whether its tasks read other hosts."""

    def of(
        self, views: Views, component: str, host: str, tasks: tuple[Task, ...], overruns: dict[str, Rendered]
    ) -> list[Rendered]:
        """`overruns` are the tasks that passed a limit on another host, and are not tried again."""
        in_dialect = any(task.dialect for task in tasks)
        before = self._kept.get((component, host, in_dialect), _Kept([], []))
        if in_dialect:
            kept = self._in_dialect(views, component, host, tasks, before, overruns)
        else:
            kept = self._batch(views, component, tasks).on(host, before, overruns)
        self._kept[component, host, in_dialect] = kept
        if texts := [text for each in kept.rendered for item in each.items for text in item.confided]:
            self.confided.setdefault(host, set()).update(texts)
        overruns |= {each.task.name: each for each in kept.rendered if each.overran}
        return kept.rendered

    def _batch(self, views: Views, component: str, tasks: tuple[Task, ...]) -> _Batch:
        batch = self._batches.get(component)
        if not batch or batch.views is not views or batch.tasks is not tasks:
            batch = self._batches[component] = _Batch(views, component, tasks, self.base, self._room)
        return batch

    def _in_dialect(
        self,
        views: Views,
        component: str,
        host: str,
        tasks: tuple[Task, ...],
        before: _Kept,
        overruns: dict[str, Rendered],
    ) -> _Kept:
        workings, dialect, reads_others = self._dialect(views, component, tasks)
        inputs = [list(tasks), views.view(component, host), views.hosts[host], facts_of(views.revision, host)]
        inputs.append(dialect if reads_others else dialect.inventory.views_on(host))
        if same(before.inputs, inputs) and not any(each.fault for each in before.rendered):
            return before
        renderer = Renderer(workings, host, self.base, self._room, dialect)
        return _Kept([overruns.get(task.name) or renderer.render(task) for task in tasks], inputs)

    def _dialect(self, views: Views, component: str, tasks: tuple[Task, ...]) -> "tuple[Workings, Dialect, bool]":
        from moorage.tasks.dialect.scope import Dialect

        last = self._dialects.get(component)
        if not last or last[0].views is not views:
            dialect = Dialect(views, component)
            reads_others = tells_of_others(tasks)
            if last and reads_others and dialect.inventory.is_like(last[1].inventory):
                dialect = last[1]
            last = self._dialects[component] = Workings(views, component), dialect, reads_others
        return last
