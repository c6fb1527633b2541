"""A component's tasks in a site's files, and their schema for editors."""

import re

from moorage.base.editor_schema import Schema, described, listed, mapping
from moorage.base.errors import Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.engine.facts import OF_ALL_HOSTS
from moorage.engine.kind import ComponentPart, EditorSchema
from moorage.tasks.dialect.model import DIALECTS
from moorage.tasks.inputs import references
from moorage.tasks.model import Work
from moorage.tasks.reading import COMMON, keys_of, read_work
from moorage.tasks.remote.declaration import TaskDriver
from moorage.tasks.remote.registry import DRIVERS, driver_named
from moorage.views.language.scope import Reference
from moorage.views.model import Setting
from moorage.views.site_filters.model import FILTERS, FilterCode


def read_component(name: str, at: Position, parts: dict[str, Fields], folder: Folder) -> ComponentPart:
    private: dict[str, Setting] = {}
    code: FilterCode | None = FilterCode()
    if "filters" in parts:
        from moorage.views.site_filters.reading import read_filters

        code = read_filters(parts["filters"], folder)
        private[FILTERS] = Setting(at, default=(code or FilterCode(broken=True)).as_data())
    work = read_work(name, at, parts, folder, code)
    # Facts are gathered only where a link reads them.
    for setting in sorted(_facts_needed(work)) if "placement" in parts else ():
        holder = "hosts[host.name]" if OF_ALL_HOSTS in setting else "host"
        private[setting] = Setting(at, link=f"{{{{ {holder}.facts is defined }}}}")
    return ComponentPart(work, private)


def _facts_needed(work: Work) -> set[str]:
    """The names of the private settings that read them."""
    needed: set[str] = set()
    for task in work.tasks:
        found = [each for key, each in references(task) if isinstance(each, Reference) and not task.in_dialect(key)]
        if any(each.name == "host" and each.attribute == "facts" for each in found):
            needed.add("_facts")
        if task.dialect:
            from moorage.tasks.dialect.reading import facts_needed

            links = str(
                [task.when, task.each, *(value for key, value in task.args.items() if not task.in_dialect(key))]
            )
            needed.update(facts_needed({each.name for each in found}, set(re.findall(r"\w+", links)), computed=False))
            needed.update(task.source.facts if task.source else ())
    return needed


def _schema_of(driver: TaskDriver) -> Schema:
    keys = {name: described(meaning) for name, meaning in keys_of(driver).items()}
    return mapping(keys, keys)


def editor_schema() -> EditorSchema:
    drivers = {name: _schema_of(driver_named(name)) for name in DRIVERS}
    common = {
        "once": described("Runs it on only one of the hosts"),
        "barrier": described("Waits until the tasks before it are done on all the hosts"),
        "each": described("A list; the task is repeated for each item"),
        "when": described("An expression; the task is left out where it is false"),
    }
    one_driver = [{"required": [name]} for name in drivers]
    task = mapping((*COMMON, *drivers), drivers | common, required=["name"], oneOf=one_driver)
    keys: dict[str, Schema] = {
        "tasks": listed(task),
        "after": described("The components whose tasks must be complete first"),
        "serial": described("How many hosts are changed at a time"),
        "start_together": described("With serial, hosts whose service is not running go first, all at once"),
        "dialect": described("With ansible, its templates render as ansible-core renders them", {"enum": [*DIALECTS]}),
        "filters": described("Python files, or directories of them, with filters and tests of its own"),
        "on_remove": {"enum": ["remove", "keep"]},
    }
    return EditorSchema(component_keys=keys)
