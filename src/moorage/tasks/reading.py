"""Reading a component's tasks from a site file."""

import os
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from moorage.base.errors import Position, suggest
from moorage.base.fields import NAME, NAME_RULE, Fields
from moorage.base.folder import Folder
from moorage.base.scalars import as_typed, is_null
from moorage.base.site_state import is_in_state_folder
from moorage.base.values import Secret, holds_a_private_key, revealed
from moorage.base.yamldoc import Block
from moorage.tasks.attachments import read_attachments
from moorage.tasks.dialect.model import ANSIBLE, DIALECTS, Source
from moorage.tasks.model import Task, Work
from moorage.tasks.remote.declaration import TaskDriver
from moorage.tasks.remote.registry import DRIVERS, driver_named
from moorage.views.language.scope import LinkError
from moorage.views.schema import coerce
from moorage.views.site_filters.model import FilterCode

COMMON = ("name", "when", "each", "once", "barrier", "secret_in_arguments")
_CONTENTS = ("content", "template", "source", "input")


def read_work(component: str, at: Position, parts: dict[str, Fields], site: Folder, code: FilterCode | None) -> Work:
    """`parts` says where each of the component's keys was written. `code` is None if its filters have a fault."""
    dialect = parts["dialect"].choice("dialect", DIALECTS) if "dialect" in parts else ""
    tasks: dict[str, Task] = {}
    for data, place in parts["tasks"].items("tasks") if "tasks" in parts else ():
        fields = Fields(data, f"a task of {component}", place, parts["tasks"].faults)
        if task := _read_task(component, fields, site.beside(place.file), dialect == ANSIBLE, code):
            if task.name in tasks:
                message = f"{component} has a task '{task.name}' already, on line {tasks[task.name].at.line}"
                fields.fault("name", message, "rename one")
            tasks.setdefault(task.name, task)
    after = {name: parts["after"].place("after") for name in parts["after"].names("after")} if "after" in parts else {}
    keep = "on_remove" in parts and parts["on_remove"].choice("on_remove", ("remove", "keep")) == "keep"
    serial, percent = _read_serial(parts["serial"]) if "serial" in parts else (0, False)
    start_together = "start_together" in parts and parts["start_together"].boolean("start_together")
    return Work(at, tuple(tasks.values()), after, serial, percent, keep, start_together)


def _read_serial(fields: Fields) -> tuple[int, bool]:
    match = re.fullmatch(r"([1-9][0-9]{0,5}) ?(%?)", str(fields.data["serial"]))
    if not match or (match[2] and int(match[1]) > 100):
        fields.wrong("serial", "a number of hosts, or a percentage", '"25%"')
        return 0, False
    return int(match[1]), bool(match[2])


def _read_task(component: str, fields: Fields, folder: Folder, ansible: bool, code: FilterCode | None) -> Task | None:
    name = fields.text("name") if fields.require("name", "config") else ""
    if name and not NAME.fullmatch(name):
        fields.fault("name", f"a task cannot be named '{name}'", NAME_RULE)
    fields.what = f"task {component}.{name}" if name else fields.what
    fields.allow((*COMMON, *DRIVERS))
    kinds = [key for key in fields.data if key in DRIVERS]
    if len(kinds) != 1:
        if kinds or fields.data.keys() <= set(COMMON):
            fields.faults.add(fields.at, f"{fields.what} must be of exactly one kind", suggest("", DRIVERS))
        return None
    driver = driver_named(kinds[0])
    inner = fields.child(kinds[0], keys_of(driver), fields.what)
    if not _has_required_keys(inner, driver):
        return None
    args = {key: as_typed(value) for key, value in inner.data.items() if key in driver.keys and not is_null(value)}
    places = {key: inner.place(key) for key in inner.data} | {key: fields.place(key) for key in ("when", "each")}
    start = folder if _is_in_the_site(folder) else folder.beside("")
    if isinstance(path := args.get("path"), str) and "\0" not in path and not path.startswith(("/", "~")):
        # What a task writes beside the site's files is not one of them.
        folder.named.add(start.real(start.locate(path)))
    verbatim = _read_content(inner, folder, args, places, ansible)
    source = _read_source(inner, folder, args, places, "content" in verbatim, code) if ansible else None
    attachments = dict(read_attachments(inner, driver, folder))
    if driver.attached and driver.attached.with_files:
        args["main"] = posixpath.basename(inner.text(driver.attached.key))
    if driver.on_every_host and fields.boolean("once"):
        fields.fault("once", f"a '{kinds[0]}' task is for each of the component's hosts", "take 'once' out")
    each = _read_each(fields)
    watches = tuple(_watches(component, inner, driver))
    return Task(
        *(fields.at, name, kinds[0], args, places, start.name, _read_when(fields), each, fields.boolean("once")),
        watches=watches,
        input=inner.text("input") if driver.takes_input else "",
        attachments=attachments,
        verbatim=tuple(verbatim),
        secret_in_arguments=fields.boolean("secret_in_arguments"),
        dialect=ANSIBLE if ansible else "",
        source=source,
        barrier=fields.boolean("barrier"),
    )


def _is_in_the_site(folder: Folder) -> bool:
    """Other sites may share a file that lies outside this one, so nothing is written beside it.

    Nor is anything written into the site's copy of a module, which an update replaces.
    """
    if is_in_state_folder(folder.name):
        return False
    return not folder.name or os.path.join(folder.real(folder.name), "").startswith(os.path.join(folder.real(""), ""))


def keys_of(driver: TaskDriver) -> dict[str, str]:
    """All the keys that a driver's tasks may have, each with its meaning."""
    keys = {name: key.meaning for name, key in driver.keys.items()}
    keys |= {key: f"The tasks whose changes make it {action}" for key, action in driver.watches}
    if driver.attached:
        keys[driver.attached.key] = driver.attached.meaning
    if driver.attached and driver.attached.with_files:
        keys["files"] = "More files, directories or globs to take along"
    if "content" in driver.keys:
        keys["template"] = "A file that holds the content"
    if driver.attached or "content" in driver.keys:
        keys["secret"] = "Whether its files or content are secrets"
    if driver.takes_input:
        keys["input"] = "The translator whose result it gets"
    return keys


def _has_required_keys(fields: Fields, driver: TaskDriver) -> bool:
    choices: list[tuple[str, ...]] = [(name,) for name, key in driver.keys.items() if key.required]
    if driver.attached and driver.attached.with_files:
        choices.append((driver.attached.key,))
    if driver.either:
        choices.append(driver.either)
    unmet = [names for names in choices if sum(name in fields for name in names) != 1]
    for names in unmet:
        cure = "give exactly one" if len(names) > 1 else "add it"
        fields.faults.add(fields.at, f"{fields.what} needs {' or '.join(map(repr, names))}", cure)
    return not unmet


def _read_each(fields: Fields) -> Any:
    try:
        return coerce(fields.data.get("each"), {})
    except LinkError as error:
        fields.fault("each", f"'each' of {fields.what}: {error.message}", "quote it, or write true, false or a number")
        return []


def _read_when(fields: Fields) -> str:
    text = fields.text("when").strip()
    if not text and isinstance(fields.data.get("when"), str) and "when" in fields:
        fields.refuse_empty("when")
    return text if not text or text.startswith("{{") else f"{{{{ {text} }}}}"


def _read_content(
    fields: Fields, folder: Folder, args: dict[str, Any], places: dict[str, Position], ansible: bool
) -> list[str]:
    """Adds a template's text, and says which arguments are verbatim."""
    if len(given := [key for key in (*_CONTENTS, "stdin") if key in fields]) > 1:
        fields.fault(given[1], f"{fields.what} has both '{given[0]}' and '{given[1]}'", "give one")
    verbatim = [key for key in args if isinstance(fields.data[key], Block)]
    places |= {key: places[key]._replace(line=places[key].line + 1) for key in verbatim}
    if "template" in fields and (name := fields.text("template")):
        places["content"] = Position(folder.locate(name), 1)
        text = folder.text(name, fields.place("template")) or ""
        args["content"] = text if ansible else _template(fields, text, places["content"])
        verbatim.append("content")
    if isinstance(content := args.get("content"), str):
        if fields.boolean("secret", holds_a_private_key(content)):
            args["content"] = Secret(content)
    elif fields.boolean("secret") and "path" in args and "source" not in fields:
        cure = "give the task a 'source', 'template' or 'content', or remove 'secret'"
        fields.fault("secret", f"{fields.what} has nothing of its own to keep secret", cure)
    return verbatim


def _read_source(
    fields: Fields,
    folder: Folder,
    args: dict[str, Any],
    places: dict[str, Position],
    verbatim: bool,
    code: FilterCode | None,
) -> Source | None:
    from moorage.tasks.dialect.reading import SourceReader

    if not isinstance(text := revealed(args.get("content")), str):
        return None
    reader = SourceReader(fields.what, folder, code, secret=type(args["content"]) is Secret)
    return reader.read(fields.text("template"), text, places["content"], verbatim)


def _template(fields: Fields, text: str, at: Position) -> str:
    if not text.startswith("#jinja2:"):
        return text
    from moorage.tasks.jinja_header import in_usual_syntax

    try:
        return in_usual_syntax(text)
    except LinkError as error:
        fields.faults.add(at._replace(line=error.line), f"{fields.what}: {error.message}", error.cure)
        return ""


def _watches(component: str, fields: Fields, driver: TaskDriver) -> Iterator[tuple[str, str, str]]:
    for key, verb in driver.watches:
        for name in fields.names(key):
            other, _, task = name.rpartition(".")
            yield verb, component if other in ("", "self") else other, task
