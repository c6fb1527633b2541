"""Reading one setting."""

from typing import Any

from msgspec import UNSET

from moorage.base.errors import Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.scalars import as_typed
from moorage.base.values import Secret
from moorage.loader.schemas import read_schema
from moorage.views.language.scope import BROKEN, LinkError, plain
from moorage.views.model import Generate, Output, Setting, Source
from moorage.views.schema import coerce, types_of
from moorage.views.validation import schema_problem

ORIGINS = ("default", "link", "generate", "from", "output")
KEYS = (*ORIGINS, "secret", "merge")
_SOURCES = ("env", "file", "command", "url")
SOURCE_KEYS = (*_SOURCES, "parse", "headers", "environment", "timeout")
GENERATE_KEYS = ("kind", "length", "scope")
OUTPUT_KEYS = ("task", "parse", "refresh")
_GENERATORS = ("password", "uuid")


def read_setting(component: str, layers: list[Fields], site: Folder) -> Setting:
    """`layers` are the setting in the file that is used and beside `use`, or just one. Of each key the last wins."""
    top, before = layers[-1], len(layers[-1].faults)
    schema: dict[str, Any] = {}
    for fields in layers:
        schema |= read_schema(fields, KEYS)
        if len(origins := [key for key in ORIGINS if key in fields.data]) > 1:
            fields.fault(origins[1], f"{fields.what} has both '{origins[0]}' and '{origins[1]}'", "give one")
    if problem := schema_problem(schema):
        top.faults.add(top.at, f"the schema of {top.what} is not valid: {problem}", "correct it")
        schema = {}

    def last(*keys: str) -> Fields:
        return next((fields for fields in reversed(layers) if fields.data.keys() & keys), top)

    origin, deep = last(*ORIGINS), last("merge").choice("merge", ("deep", "replace")) == "deep"
    generate = _read_generate(origin) if "generate" in origin else None
    # What stands in for a generated password is as secret as that.
    generated = (_read_generate(fields) for fields in layers if "generate" in fields)
    secret = last("secret").boolean("secret", any(each.kind == "password" for each in generated))
    default = _data(origin, "default", schema)
    setting = Setting(
        origin.place("link") if "link" in origin else origin.at,
        *(schema, secret, deep, Secret(default) if secret and default is not UNSET else default),
        link=_read_link(origin, schema),
        generate=generate,
        source=_read_source(origin, site.beside(origin.at.file)) if "from" in origin else None,
        output=_read_output(component, origin) if "output" in origin else None,
        not_secret=not secret and "secret" in last("secret"),
    )
    # What links to a setting with a fault reports no more.
    return setting if len(top.faults) == before else broken(top.at)


def broken(at: Position) -> Setting:
    return Setting(at, output=Output(BROKEN.producer))


def _data(fields: Fields, key: str, schema: dict[str, Any]) -> Any:
    try:
        return plain(coerce(fields.data[key], schema)) if key in fields.data else UNSET
    except LinkError as error:
        fields.fault(key, f"'{key}' of {fields.what}: {error.message}", error.cure)
        return UNSET


def _read_link(fields: Fields, schema: dict[str, Any]) -> Any:
    if not isinstance(text := fields.data.get("link"), str):
        return _data(fields, "link", schema)
    if "{{" not in text and "{%" not in text:
        fields.fault(
            "link", f"the link of {fields.what} reads nothing", 'write "{{ COMPONENT.SETTING }}", or a default'
        )
    # The line end of a block would turn a lone expression into text.
    return str(text) if "string" in types_of(schema) else text.strip()


def _read_generate(fields: Fields) -> Generate:
    if not isinstance(fields.data["generate"], dict):
        return Generate(fields.choice("generate", _GENERATORS))
    inner = fields.child("generate", GENERATE_KEYS)
    per_host = inner.choice("scope", ("site", "host")) == "host"
    return Generate(inner.choice("kind", _GENERATORS, "password"), inner.integer("length", 32, 4, 4096), per_host)


def _read_source(fields: Fields, folder: Folder) -> Source | None:
    inner = fields.child("from", SOURCE_KEYS)
    if len(kinds := [key for key in _SOURCES if key in inner]) != 1:
        inner.faults.add(
            inner.at, f"{inner.what} needs exactly one of env, file, command and url", "as in {env: TOKEN}"
        )
        return None
    request: dict[str, Any] = {
        kinds[0]: as_typed(inner.data["command"]) if "command" in inner else inner.text(kinds[0])
    }
    words = request.get("command", ["any"])
    if not (isinstance(words, list) and words and all(isinstance(word, str) for word in words)):
        inner.wrong("command", "a list: the program, then its arguments", "[pass, show, db]")
    for key, kind in (("headers", "url"), ("environment", "command")):
        if key in inner and kind not in inner:
            inner.fault(key, f"'{key}' goes only with '{kind}'", "remove it")
        request |= {key: inner.texts(key)} if key in inner else {}
    if "file" in request:
        folder.named.add(folder.real(folder.locate(request["file"])))
    return Source(request, folder.name, _is_json(inner), inner.seconds("timeout", 30.0))


def _read_output(component: str, fields: Fields) -> Output:
    inner = fields.child("output", OUTPUT_KEYS)
    task = inner.text("task") if inner.require("task", "NAME") else ""
    return Output(f"{component}.{task}", task, _is_json(inner), inner.boolean("refresh"))


def _is_json(fields: Fields) -> bool:
    return fields.choice("parse", ("text", "json")) == "json"
