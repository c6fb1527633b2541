"""Keeping the text of those who are no admin out of the places where it would decide what runs."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec import UNSET

from moorage.base.host import Host
from moorage.base.values import revealed, same
from moorage.ceph.model import COMPONENT as CEPH
from moorage.machines.model import COMPONENT as MACHINES
from moorage.server import inputs
from moorage.server.problems import forbidden
from moorage.server.sinks import sinks, takes_code
from moorage.store.intent import FILES
from moorage.tasks.jobs import works_of
from moorage.views.draft import Key
from moorage.views.model import Setting, Template
from moorage.views.precedence import is_link, value_kind
from moorage.views.schema import types_of
from moorage.views.stored import Views

LOADS_CODE = re.compile(r".*(_hook|_dir|_directory|_path|_plugins?)")
"""Ceph's options that can name a program or a library."""
_PLAIN_WORD = re.compile(r"\w[\w.:-]*", re.ASCII)
_NO_TEXT = frozenset(("integer", "number", "boolean", "null"))
_HOST_TEXTS = ("addresses", "location")

Changed = Mapping[tuple[str, str], Collection[str]]
"""By layer and kind, the names of the declarations that differ."""


def check(before: Views, after: Views, changed: Changed, hosts: Collection[str]) -> None:
    for place, starts in _places(after):
        for key in inputs.reach(after, starts, lambda key: _is_restrained(after, key)):
            if key[0] == inputs.HOST:
                _check_hosts(before, after, hosts, key[1], place)
            elif _is_redeclared(before, after, key) or _has_new_text(before, after, key, changed):
                where = filed.at if (filed := _filed(after, key)) else "the site's files"
                cure = f"ask an admin to set it, or to give it an enum or a pattern ^…$ in {where}"
                raise forbidden(f"{'.'.join(key)} goes into {place}, so only an admin may give it text", cure)


def _places(views: Views) -> Iterator[tuple[str, list[Key]]]:
    """Each place as a message calls it, with the settings that it names."""
    for component, work in works_of(views).items():
        for task in work.tasks if component in views.templates else ():
            title = f"the task {component}.{task.name}"
            for key, written in sinks(task, work.tasks):
                yield f"'{key}' of {title}", list(inputs.of_task(views, component, task, written))
            if task.input and takes_code(task, work.tasks):
                yield f"the input of {title}", list(inputs.of_input(views, component, task))
    for component, template in views.templates.items():
        if component.startswith(f"{MACHINES}."):
            yield f"the user data of {component}", [(component, name) for name in template.settings]
        elif component == CEPH:
            options = [name for name in template.settings if LOADS_CODE.fullmatch(name)]
            yield "an option of Ceph that can name code", [(CEPH, name) for name in options]


def _filed(views: Views, key: Key) -> Setting | None:
    filed = views.revision.intent.declared(FILES, "template", Template).get(key[0])
    return filed.settings.get(key[1]) if filed else None


def _is_restrained(views: Views, key: Key) -> bool:
    if key[0] == inputs.HOST:
        return False
    template = views.templates[key[0]]
    setting = template.settings[key[1]]
    filed = _filed(views, key)
    by_an_admin = template.secrets is None or (filed is not None and filed.schema == setting.schema)
    return restrains(setting.schema, by_an_admin)


def restrains(schema: Any, by_an_admin: bool) -> bool:
    """Whether every text that fits was chosen by an admin. Another's schema counts only if no text fits."""
    if not isinstance(schema, dict):
        return schema is False
    if by_an_admin and ("enum" in schema or "const" in schema):
        return True
    if any(restrains(each, by_an_admin) for each in schema.get("allOf", ())):
        return True
    if any(all(restrains(each, by_an_admin) for each in schema[key]) for key in ("anyOf", "oneOf") if key in schema):
        return True
    types = types_of({"type": schema["type"]}) if "type" in schema else set()
    return bool(types) and all(_restrains_type(schema, name, by_an_admin) for name in types)


def _restrains_type(schema: dict[str, Any], name: str, by_an_admin: bool) -> bool:
    if name in _NO_TEXT:
        return True
    if name == "string":
        # A pattern that is not anchored matches any text that has a matching part.
        return by_an_admin and bool(re.fullmatch(r"\^.*\$", schema.get("pattern", "")))
    if name == "array":
        return all(restrains(each, by_an_admin) for each in (*schema.get("prefixItems", ()), schema.get("items")))
    values = [*schema.get("properties", {}).values(), *schema.get("patternProperties", {}).values()]
    others = schema.get("additionalProperties")
    closed = others is False and "patternProperties" not in schema
    names = schema.get("propertyNames")
    named = closed or (isinstance(names, dict) and restrains({"type": "string"} | names, by_an_admin))
    return by_an_admin and named and all(restrains(each, by_an_admin) for each in (*values, others))


def _is_redeclared(before: Views, after: Views, key: Key) -> bool:
    """Whether a registration gives it a link, or text for a default, that no admin wrote."""
    now = after.templates[key[0]].settings[key[1]]
    old = before.templates.get(key[0])
    known = [old and old.settings.get(key[1]), _filed(after, key)]
    if any(was and same([was.default, was.own_link], [now.default, now.own_link]) for was in known):
        return False
    return now.own_link is not UNSET or any(_texts(now.default))


def _has_new_text(before: Views, after: Views, key: Key, changed: Changed) -> bool:
    kind = value_kind(".".join(key))
    old = before.revision.intent
    new = after.revision.intent
    written = [(layer, name) for (layer, each), names in changed.items() if each == kind for name in names]
    if not written:
        return False
    filed = [value for name, value in old.declared(FILES, kind).items() if not is_link(name)]
    admins = [after.templates[key[0]].settings[key[1]].default, *filed]
    for layer, name in written:
        known = {text for value in (*admins, old.declared(layer, kind).get(name)) for text in _texts(value)}
        if not known.issuperset(_texts(new.declared(layer, kind).get(name))):
            return True
    return False


def _texts(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Each text in a value, keys included, after the keys that lead to it. A list counts as one text."""
    value = revealed(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield (*path, key)
            yield from _texts(item, (*path, key))
    elif isinstance(value, str) or (isinstance(value, list) and any(any(_texts(item)) for item in value)):
        yield (*path, repr(value))


def _check_hosts(before: Views, after: Views, hosts: Collection[str], field: str, place: str) -> None:
    """Refuse new text other than plain words in hosts' addresses and locations. No other field can hold any."""
    for name in sorted(hosts):
        was = before.hosts.get(name) or Host("")
        now = after.hosts.get(name)
        for each in (it for it in _HOST_TEXTS if now and field in ("", it)):
            added = getattr(now, each).items() - getattr(was, each).items()
            if not all(_PLAIN_WORD.fullmatch(word) for pair in added for word in pair):
                message = f"the {each} of {name} can go into {place}, so only an admin may give it such text"
                raise forbidden(message, "use only letters, digits and _.:-")
