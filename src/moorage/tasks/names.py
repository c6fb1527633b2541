"""What the names in a task's links mean, and which of them can mean nothing."""

from collections.abc import Collection
from typing import Any

from moorage.base.errors import suggest
from moorage.base.values import revealed
from moorage.tasks.dialect.names import VARS, is_ansibles, refused_variable
from moorage.tasks.model import Task
from moorage.views.language.scope import LinkError, Missing, Reference
from moorage.views.model import Template
from moorage.views.records import HOST_KEYS, no_such
from moorage.views.references import check_call, check_keys
from moorage.views.stored import FACTS

_OF_A_HOST = (*HOST_KEYS, FACTS)


def unseen(name: str, component: str, settings: Collection[str]) -> LinkError:
    if name == "item":
        return Missing("'item' exists only in a task that has 'each'", "add that")
    if is_ansibles(name) and name != VARS:
        return Missing(f"'{name}' is one of Ansible's variables", f"give {component} 'dialect: ansible'")
    cure = suggest(name, settings, otherwise=f"link to it from a setting of {component}")
    return Missing(f"a task sees only {component} and host, not '{name}'", cure)


def setting_read(reference: Reference, component: str, task: Task, template: Template) -> str | None:
    """The setting that a reference reads, or "" for all of them."""
    if task.dialect and reference.name in ("hostvars", VARS):
        return ""
    if task.source and task.source.name and reference.local and reference.name in template.public():
        return reference.name
    if reference.name in (component, "self"):
        return reference.attribute or ""
    taken = reference.name == "host" or (reference.name == "item" and task.each is not None)
    return reference.name if not taken and reference.name in template.public() else None


def written(task: Task, key: str) -> Any:
    return task.when if key == "when" else task.each if key == "each" else revealed(task.args[key])


def unresolvable(
    reference: Reference, component: str, task: Task, template: Template, inventory: Collection[str]
) -> LinkError | None:
    """A guard such as `default` is for a value that is sometimes missing, so it excuses no name that always is.

    `inventory` has the variables that the task's dialect takes from the component `vars`.
    """
    if reference.local:
        return None
    if reference.calls:
        return _unknown_call(reference, template)
    name, attribute, settings = reference.name, reference.attribute, template.public()
    if name in (component, "host") and name in settings and attribute is None:
        meaning = "the host" if name == "host" else "the whole component"
        cure = f"write self.{name} for the setting, or {'host.name' if name == 'host' else 'self'} for the other"
        return LinkError(f"'{name}' could mean {meaning}, or the setting {component}.{name}", cure)
    if (setting := setting_read(reference, component, task, template)) in settings:
        keys = (attribute, *reference.keys) if attribute and name not in (component, "self") else reference.keys
        try:
            check_keys(f"{component}.{setting}", template.settings[str(setting)].schema, keys)
        except LinkError as error:
            return error
    if name in (component, "self"):
        known = attribute is None or attribute in settings
        return None if known else no_such(component, str(attribute), settings)
    if name == "host":
        return None if attribute is None or attribute in _OF_A_HOST else no_such(name, attribute, _OF_A_HOST)
    if name in settings or (name == "item" and task.each is not None):
        return None
    if name in inventory:
        return None
    if task.dialect and is_ansibles(name):
        return refused_variable(name)
    return unseen(name, component, settings)


def _unknown_call(reference: Reference, template: Template) -> LinkError | None:
    try:
        check_call(reference, template)
    except LinkError as error:
        return error
    return None
