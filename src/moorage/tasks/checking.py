"""What would keep tasks from running, found at commit."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from msgspec import UNSET

from moorage.base.errors import Fault, Faults, suggest
from moorage.base.values import MASK
from moorage.tasks.dialect.names import VARS, refused_variable
from moorage.tasks.inputs import link_of, references
from moorage.tasks.model import Task, Work
from moorage.tasks.names import setting_read, unresolvable
from moorage.tasks.overlaps import check_copies
from moorage.tasks.remote.declaration import Type
from moorage.tasks.rendering import Item, Rendered, fault_of
from moorage.tasks.shapes import checked, completed
from moorage.views.language.scope import LinkError, Reference, Scope
from moorage.views.model import Template, translator_setting
from moorage.views.places import in_the_site, site_place

Managed = dict[str, tuple[str, str, Task]]
"""For each path or unit, the host and task that manage it."""


def check_declarations(works: Mapping[str, Work], templates: Mapping[str, Template], faults: Faults) -> set[str]:
    """Report what is wrong on any host, and give the components that cannot be rendered."""
    broken = set()
    for name, work in works.items():
        if name not in templates:
            broken.add(name)
            continue
        found = [fault for task in work.tasks for fault in _task_faults(name, task, templates)]
        if work.tasks and not templates[name].placement:
            found.append(
                Fault(work.at, f"{name} has tasks, and no placement", "add one, as in placement: {label: web}")
            )
        if found or any(task.source and task.source.broken for task in work.tasks):
            broken.add(name)
        if any(task.dialect for task in work.tasks):
            _warn_of_hidden_variables(name, templates, faults)
        faults.extend([*found, *_order_faults(name, works, templates)])
    for name, template in templates.items():
        faults.extend(_output_faults(name, template, works.get(name)))
    _check_cycles({name: [*work.after] for name, work in works.items()}, "'after'", works, faults)
    watched = {
        f"{name}.{task.name}": [f"{component}.{other}" for _, component, other in task.watches]
        for name, work in works.items()
        for task in work.tasks
    }
    _check_cycles(watched, "watching", works, faults)
    return broken


def _warn_of_hidden_variables(component: str, templates: Mapping[str, Template], faults: Faults) -> None:
    """In Ansible the inventory wins over a role's default. Here the component's own setting does."""
    inventory = templates[VARS].public() if VARS in templates and component != VARS else []
    for name in inventory:
        if (setting := templates[component].settings.get(name)) and setting.default is not UNSET:
            message = f"the templates of {component} read its own '{name}', and not {VARS}.{name}"
            faults.warn(setting.at, message, f'remove it, or write default_link: "{{{{ {VARS}.{name} }}}}"')


def _task_faults(component: str, task: Task, templates: Mapping[str, Template]) -> Iterator[Fault]:
    template = templates[component]
    inventory = templates[VARS].public() if task.dialect and VARS in templates else []
    found = list(references(task))
    reported = set()
    for key, each in found:
        if isinstance(each, LinkError):
            yield fault_of(task, component, key, each)
        elif error := unresolvable(each, component, task, template, inventory):
            if not each.calls or each.attribute not in reported:
                yield fault_of(task, component, key, LinkError(error.message, error.cure, each.line))
            reported.add(each.attribute)
    for name, at in task.source.refused.items() if task.source else ():
        if name not in template.settings and name not in inventory and (error := refused_variable(name)):
            yield Fault(at, f"task {component}.{task.name}: {error.message}", error.cure)
    yield from _literal_faults(component, task, {key for key, _ in found} | set(filter(task.in_dialect, task.args)))
    about = task.args.get("about") if task.declaration.refuses_the_run else None
    if about and about not in template.public():
        error = LinkError(f"{component} has no setting '{about}'", suggest(str(about), template.public()))
        yield fault_of(task, component, "about", error)
    if task.input and translator_setting(task.input) not in template.settings:
        known = [name.partition(":")[2] for name, setting in template.settings.items() if setting.translator]
        error = LinkError(f"{component} has no translator '{task.input}'", suggest(task.input, known))
        yield fault_of(task, component, "input", error)


def _literal_faults(component: str, task: Task, linked: set[str]) -> Iterator[Fault]:
    """The faults of arguments without links. These are reported once, even if the task has no host."""
    driver = task.declaration
    args = {}
    for key in task.args.keys() & driver.keys.keys() - linked:
        try:
            args[key] = checked(driver.keys[key].shape, link_of(task, key).evaluate(Scope()))
        except LinkError as error:
            yield fault_of(task, component, key, error)
    try:
        if len(args) == len(task.args) and not driver.view_as_input:
            completed(driver, args)
    except LinkError as error:
        yield fault_of(task, component, "", error)


def _order_faults(name: str, works: Mapping[str, Work], templates: Mapping[str, Template]) -> Iterator[Fault]:
    known = [other for other, template in templates.items() if not template.internal]
    for other, at in works[name].after.items():
        if other not in known:
            yield Fault(at, f"{name} comes after '{other}', and there is no such component", suggest(other, known))
    for task in works[name].tasks:
        for verb, component, other in task.watches:
            names = [each.name for each in works[component].tasks] if component in works else []
            if other not in names:
                key = next(key for key, action in task.declaration.watches if action == verb)
                cure = suggest(other, names) if component in known else suggest(component, known)
                yield fault_of(task, name, key, LinkError(f"there is no task {component}.{other}", cure))


def _output_faults(name: str, template: Template, work: Work | None) -> Iterator[Fault]:
    commands = {task.name: task for task in (work.tasks if work else ()) if task.declaration.output}
    for key, setting in template.settings.items():
        if setting.output and (task := setting.output.task):
            if task not in commands:
                yield Fault(setting.at, f"{name}.{key}: {name} has no command '{task}'", suggest(task, commands))
            elif commands[task].each is not None:
                yield Fault(setting.at, f"{name}.{key}: the task '{task}' runs many commands", "remove its 'each'")


def _check_cycles(graph: dict[str, list[str]], what: str, works: Mapping[str, Work], faults: Faults) -> None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        component, _, name = cycle[0].partition(".")
        work = works[component]
        at = next(task.at for task in work.tasks if task.name == name) if name else work.after[cycle[1]]
        faults.add(at, f"{what} forms a cycle: {' -> '.join(cycle)}", "break it")


def check_host(
    host: str,
    rendered: Mapping[str, list[Rendered]],
    managed: Managed,
    templates: Mapping[str, Template],
    faults: Faults,
) -> None:
    """`rendered` holds every component's tasks on one host."""
    for component, results in rendered.items():
        for task, items, _, _, fault, _ in results:
            name = f"{component}.{task.name}"
            if fault:
                faults.record(in_the_site(fault, component, templates), host)
            for item in items:
                for key in () if task.secret_in_arguments else _exposed(task, item):
                    message = f"task {name}: a secret in '{key}' can be read by every user of the host"
                    cure = "pass it in 'env', 'stdin' or a file, or add 'secret_in_arguments: true' to the task"
                    faults.add(task.places[key], message, cure)
                identity = task.declaration.identity(item.args)
                there, other, first = managed.get(identity, ("", "", task))
                if there == host or (there and not task.declaration.is_directory(item.args)):
                    here = site_place(task.at, component, templates)
                    other_at = site_place(first.at, other.rpartition(".")[0], templates)
                    where = f"at {other_at}" if there == host else f"on {there}, which is the same machine"
                    message = f"task {name} manages {item.label}, as does {other} {where}"
                    cure = "keep one" if here == task.at else "keep one, or place the two on different hosts"
                    faults.add(here, message, cure, host=host)
                elif identity:
                    managed[identity] = host, name, task
    _check_edits(host, rendered, faults)
    check_copies(host, rendered, faults)


def _check_edits(host: str, rendered: Mapping[str, list[Rendered]], faults: Faults) -> None:
    """A task that edits a file, and one that gives it its whole content, would undo each other for ever."""
    tasks = [(f"{component}.{each.task.name}", each) for component, results in rendered.items() for each in results]
    edited = {
        path: (name, each.task)
        for name, each in tasks
        for item in each.items
        if (path := each.task.declaration.edits_file(item.args))
    }
    for name, each in tasks if edited else ():
        for item in each.items if each.task.declaration.writes_file else ():
            if item.args["path"] in edited and item.args["sha256"]:
                editor, task = edited[item.args["path"]]
                message = f"task {editor} edits {item.label}, whose whole content {name} writes at {each.task.at}"
                faults.add(task.at, message, "put the change into that content", host=host)


def _exposed(task: Task, item: Item) -> list[str]:
    """The keys that put a secret on a program's command line."""
    keys = {name for name, key in task.declaration.keys.items() if key.in_arguments or key.shape.type is Type.COMMAND}
    for name in task.keys_of_type(Type.READINESS):
        shown = item.shown[name]
        if "command" in item.args[name] and (not isinstance(shown, dict) or MASK in str(shown["command"])):
            keys.add(name)
    return sorted(keys & item.secret)


def settings_used(component: str, task: Task, template: Template) -> set[str]:
    """The settings that a task reads, the one that holds its translator's result included."""
    found = (each for _, each in references(task) if isinstance(each, Reference))
    names = {name for each in found if (name := setting_read(each, component, task, template)) is not None}
    if task.input:
        names.add(translator_setting(task.input))
    reads_all = "" in names or (not task.input and task.declaration.view_as_input)
    return names | set(template.public()) if reads_all else names
