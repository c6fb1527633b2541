"""What a task is made from on a host. While that stays the same, so does the task."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from moorage.tasks.dialect.names import SHARED, VARS, setting_for
from moorage.tasks.model import Task
from moorage.tasks.names import setting_read, written
from moorage.tasks.remote.declaration import Type
from moorage.views.language.links import Link, compile_link, compile_text
from moorage.views.language.scope import LinkError, Reference
from moorage.views.model import Template
from moorage.views.records import facts_of
from moorage.views.site_filters.model import FILTERS
from moorage.views.stored import ABSENT, FACTS, View, Views


class Reads(NamedTuple):
    """What some links in Moorage's own dialect may read, whichever branches they take."""

    settings: tuple[str, ...] | None
    """None stands for the whole view."""
    host: bool
    facts: bool

    def inputs(self, views: Views, host: str, view: View) -> list[Any]:
        values = [view] if self.settings is None else [view.get(name, ABSENT) for name in self.settings]
        declared = views.hosts[host]
        # Relative paths mean something only on a local host.
        values += (host, declared) if self.host else (declared.local,)
        if self.facts:
            values.append(facts_of(views.revision, host))
        return values


def reads_of(component: str, tasks: Collection[Task], template: Template, keys: Collection[str] = ()) -> Reads:
    """Of some tasks together: in all their keys, or only in these."""
    found = [
        (task, reference)
        for task in tasks
        for key, reference in references(task)
        if isinstance(reference, Reference) and (not keys or key in keys)
    ]
    names = {setting_read(reference, component, task, template) for task, reference in found}
    whole = "" in names or (not keys and any(task.input or task.declaration.view_as_input for task in tasks))
    settings = [*sorted(filter(None, names)), *([FILTERS] if FILTERS in template.settings else [])]
    of_the_host = {reference.attribute for _, reference in found if reference.name == "host"}
    return Reads(None if whole else tuple(settings), bool(of_the_host), not of_the_host.isdisjoint((None, FACTS)))


def references(task: Task) -> Iterator[tuple[str, Reference | LinkError]]:
    for key in _linked_keys(task):
        try:
            yield from ((key, reference) for reference in references_in(task, key))
        except LinkError as error:
            yield key, error


def _linked_keys(task: Task) -> list[str]:
    return [*(key for key in task.args if key in task.declaration.keys), "when", "each"]


def references_in(task: Task, key: str) -> tuple[Reference, ...]:
    """A template in the dialect may well name what is nowhere declared, and so each of its names counts as local."""
    if task.source and task.in_dialect(key):
        return tuple(Reference(setting_for(name), None, guarded=True, local=True) for name in task.source.variables)
    return link_of(task, key).references


def tells_of_others(tasks: Iterable[Task]) -> bool:
    """Whether a component's tasks may read other hosts than their own."""
    found = (each for task in tasks if task.dialect for key in _linked_keys(task) for each in references_in(task, key))
    return any(each.name in SHARED or each.name == VARS for each in found)


def link_of(task: Task, key: str) -> Link:
    text = written(task, key)
    is_content = isinstance(text, str) and key in task.keys_of_type(Type.CONTENT)
    return compile_text(text) if is_content else compile_link(text)
