"""A component's tasks in a site's files, and their schema for editors."""

from moorage.base.editor_schema import Schema, described, listed, mapping
from moorage.base.errors import Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.engine.kind import ComponentPart, EditorSchema
from moorage.tasks.checking import references
from moorage.tasks.model import Work
from moorage.tasks.reading import COMMON, keys_of, read_work
from moorage.tasks.remote.declaration import TaskDriver
from moorage.tasks.remote.registry import DRIVERS, driver_named
from moorage.views.language.scope import Reference
from moorage.views.model import Setting


def read_component(name: str, at: Position, parts: dict[str, Fields], folder: Folder) -> ComponentPart:
    work = read_work(name, at, parts, folder)
    if "placement" in parts and _needs_facts(work):
        # Facts are gathered only where a link reads them.
        return ComponentPart(work, {"_facts": Setting(at, link="{{ host.facts is defined }}")})
    return ComponentPart(work)


def _needs_facts(work: Work) -> bool:
    found = (each for task in work.tasks for _, each in references(task) if isinstance(each, Reference))
    return any(each.name == "host" and each.attribute == "facts" for each in found)


def _schema_of(driver: TaskDriver) -> Schema:
    keys = {name: described(meaning) for name, meaning in keys_of(driver).items()}
    return mapping(keys, keys)


def editor_schema() -> EditorSchema:
    drivers = {name: _schema_of(driver_named(name)) for name in DRIVERS}
    common = {
        "once": described("Runs it on only one of the hosts"),
        "each": described("A list; the task is repeated for each item"),
        "when": described("An expression; the task is left out where it is false"),
    }
    one_driver = [{"required": [name]} for name in drivers]
    task = mapping((*COMMON, *drivers), drivers | common, required=["name"], oneOf=one_driver)
    keys: dict[str, Schema] = {
        "tasks": listed(task),
        "after": described("The components whose tasks must be complete first"),
        "serial": described("How many hosts are changed at a time"),
        "on_remove": {"enum": ["remove", "keep"]},
    }
    return EditorSchema(component_keys=keys)
