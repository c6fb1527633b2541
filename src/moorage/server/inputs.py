"""What a value can be made from, however indirectly."""

from collections.abc import Callable, Iterable, Iterator

from moorage.tasks.dialect.names import VARS, is_ansibles
from moorage.tasks.inputs import references_in
from moorage.tasks.jobs import works_of
from moorage.tasks.model import Task
from moorage.views.draft import Key
from moorage.views.language.scope import LinkError, Reference
from moorage.views.link_scope import Read
from moorage.views.linked_values import all_references
from moorage.views.model import translator_setting
from moorage.views.stored import Views

HOST = "host"
"""In place of a component: a field of hosts, or with no name, any field."""


def reach(views: Views, keys: Iterable[Key], ends: Callable[[Key], bool] = lambda key: False) -> list[Key]:
    """These settings and all that goes into them, but for those at which the search `ends`."""
    found: list[Key] = []
    seen = set[Key]()
    waiting = list(keys)
    for key in waiting:
        if key not in seen and not ends(key):
            found.append(key)
            waiting += of_setting(views, key)
        seen.add(key)
    return found


def of_setting(views: Views, key: Key) -> Iterator[Key]:
    component, name = key
    if component == HOST:
        return
    setting = views.templates[component].settings[name]
    try:
        named = all_references(views.revision.intent, f"{component}.{name}", setting)
        written = [(it.name, it.attribute) for it in named]
    except LinkError:
        # The change is about to be refused for this.
        written = []
    # A computed name, as in members(self.which), shows only in what was read.
    read = [it[1:] for it in views.revision.reads.of(list[Read]).get(f"{component}.{name}", ()) if it[2]]
    for target, attribute in (*written, *read):
        yield from _named(views, component, target, attribute)
    if setting.translator:
        yield HOST, ""
    if setting.output and (work := works_of(views).get(component)):
        for task in (it for it in work.tasks if it.name == setting.output.task):
            yield from of_task(views, component, task, [it for key in task.args for it in references(task, key)])
            yield from of_input(views, component, task)


def references(task: Task, key: str) -> tuple[Reference, ...]:
    return references_in(task, key)


def of_task(views: Views, component: str, task: Task, written: Iterable[Reference]) -> Iterator[Key]:
    """What some of a task's links name."""
    settings = views.templates[component].settings
    for reference in written:
        if reference.name == "item":
            each = references(task, "each") if task.each is not None else ()
            yield from of_task(views, component, task, [it for it in each if it.name != "item"])
            if not task.dialect:
                continue
        if task.dialect:
            yield from _of_ansible(views, component, reference.name)
        if reference.name in settings:
            yield component, reference.name
        if reference.name in (component, "self", HOST):
            yield from _named(views, component, reference.name, reference.attribute)


def _of_ansible(views: Views, component: str, name: str) -> Iterator[Key]:
    """What a variable can mean in Ansible's dialect, besides a setting of the component by that name."""
    if name == "ansible_facts":
        for holder in (holder for holder in (component, VARS) if holder in views.templates):
            yield from ((holder, each) for each in views.templates[holder].public() if is_ansibles(each))
    if name in ("hostvars", VARS):
        yield from _named(views, component, component, None)
        yield from _named(views, component, VARS, None)
    else:
        yield from _named(views, component, VARS, name)
    if is_ansibles(name):
        yield HOST, "address"


def of_input(views: Views, component: str, task: Task) -> Iterator[Key]:
    """The translator whose result a task takes."""
    if task.input and (name := translator_setting(task.input)) in views.templates[component].settings:
        yield component, name


def _named(views: Views, component: str, target: str, attribute: str | None) -> Iterator[Key]:
    if target == HOST:
        yield HOST, attribute or ""
    elif target in ("hosts", "members"):
        yield HOST, ""
    if target == "members":
        target = attribute or ""
        attribute = None
    if target == "self":
        target = component
    if template := views.templates.get(target):
        names = template.settings if attribute else template.public()
        yield from ((target, name) for name in names if attribute in (None, name))
