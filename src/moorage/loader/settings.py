"""Reading one setting."""

from typing import Any

from msgspec import UNSET

from moorage.base.errors import Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.keys import Boolean, Child, Choice, Integer, Raw, Seconds, Section, Text, TextOrChild, Texts
from moorage.base.scalars import as_typed
from moorage.base.values import Secret
from moorage.loader.schemas import SchemaKeys, read_schema
from moorage.views.language.scope import BROKEN, LinkError, plain
from moorage.views.model import Generate, Output, Setting, Source
from moorage.views.schema import coerce, types_of
from moorage.views.validation import schema_problem

ORIGINS = ("default", "link", "generate", "from", "output")
"""The keys that say where a setting's value comes from. A setting has at most one."""
_SOURCES = ("env", "file", "command", "url")
_GENERATORS = ("password", "uuid")
_FORMATS = ("text", "json")


class GenerateKeys(Section):
    kind = Choice("What to make", _GENERATORS, "password")
    length = Integer("A password's length", 32, least=4, most=4096)
    scope = Choice("One value for the site, or one for each host", ("site", "host"))


class SourceKeys(Section):
    env = Text("The name of an environment variable")
    file = Text("A file on this machine")
    command = Raw("A program that prints the value, then its arguments")
    url = Text("A URL to fetch")
    parse = Choice("How to read what was fetched", _FORMATS)
    headers = Texts("HTTP headers, for a url")
    environment = Texts("Environment variables, for a command")
    timeout = Seconds("How long to wait for it", 30.0)


class OutputKeys(Section):
    task = Text("The command task that prints the value", required=True, example="NAME")
    parse = Choice("How to read what it prints", _FORMATS)
    refresh = Boolean("Whether to run the command again at every apply")


class SettingKeys(SchemaKeys):
    default = Raw("Its value where nothing else gives one")
    link = Raw("Computes it from others' settings, in Jinja's syntax")
    generate = TextOrChild("Makes it once, at random: password or uuid", GenerateKeys)
    from_ = Child("Fetches it from outside before each plan", SourceKeys)
    output = Child("Takes it from what one of the component's commands prints", OutputKeys)
    secret = Boolean("Encrypts it at rest and masks it, with all that is computed from it")
    merge = Choice("Whether mappings from several scopes are merged, or the most specific wins", ("deep", "replace"))


def read_setting(component: str, layers: list[SettingKeys], site: Folder) -> Setting:
    """`layers` are the setting in a file that `use` names and beside `use`, or just one. Of each key the last wins."""
    top = layers[-1]
    faults_before = len(top.faults)
    schema = _read_schema(layers)
    origin = _last_with(layers, *ORIGINS)
    secret = _is_secret(layers)
    default = _data(origin, "default", schema)
    setting = Setting(
        origin.place("link") if "link" in origin else origin.at,
        schema,
        secret,
        _last_with(layers, "merge").merge == "deep",
        Secret(default) if secret and default is not UNSET else default,
        link=_read_link(origin, schema),
        generate=_read_generate(origin) if "generate" in origin else None,
        source=_read_source(origin.from_, site.beside(origin.at.file)) if "from" in origin else None,
        output=_read_output(component, origin.output) if "output" in origin else None,
        not_secret=not secret and "secret" in _last_with(layers, "secret"),
    )
    return setting if len(top.faults) == faults_before else broken(top.at)


def _last_with(layers: list[SettingKeys], *keys: str) -> SettingKeys:
    return next((layer for layer in reversed(layers) if layer.data.keys() & keys), layers[-1])


def _read_schema(layers: list[SettingKeys]) -> dict[str, Any]:
    schema: dict[str, Any] = {}
    for layer in layers:
        schema |= read_schema(layer)
        if len(origins := [key for key in ORIGINS if key in layer.data]) > 1:
            layer.fault(origins[1], f"{layer.what} has both '{origins[0]}' and '{origins[1]}'", "give one")
    if problem := schema_problem(schema):
        top = layers[-1]
        top.faults.add(top.at, f"the schema of {top.what} is not valid: {problem}", "correct it")
        return {}
    return schema


def _is_secret(layers: list[SettingKeys]) -> bool:
    """A generated password is secret by default, and so is a value that replaces one."""
    generated = [_read_generate(layer) for layer in layers if "generate" in layer]
    if "secret" in (layer := _last_with(layers, "secret")):
        return layer.secret
    return any(each.kind == "password" for each in generated)


def broken(at: Position) -> Setting:
    """Stands in for a setting that has a fault, so that the links that read it report nothing more."""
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
    # The newline that ends a YAML block would turn a lone expression into text.
    return str(text) if "string" in types_of(schema) else text.strip()


def _read_generate(setting: SettingKeys) -> Generate:
    generate = setting.generate
    if isinstance(generate, str):
        return Generate(setting.choice("generate", _GENERATORS))
    return Generate(generate.kind, generate.length, generate.scope == "host")


def _read_source(source: SourceKeys, folder: Folder) -> Source | None:
    if len(kinds := [key for key in _SOURCES if key in source]) != 1:
        message = f"{source.what} needs exactly one of env, file, command and url"
        source.faults.add(source.at, message, "as in {env: TOKEN}")
        return None
    [kind] = kinds
    request: dict[str, Any] = {kind: _read_command(source) if kind == "command" else source.text(kind)}
    for key, needed in ((SourceKeys.headers, "url"), (SourceKeys.environment, "command")):
        if key.name in source:
            request[key.name] = key.read(source)
            if kind != needed:
                source.fault(key.name, f"'{key.name}' goes only with '{needed}'", "remove it")
    if kind == "file":
        folder.named.add(folder.real(folder.locate(source.file)))
    return Source(request, folder.name, source.parse == "json", source.timeout)


def _read_command(source: SourceKeys) -> Any:
    words = as_typed(source.command)
    if not (isinstance(words, list) and words and all(isinstance(word, str) for word in words)):
        source.wrong("command", "a list: the program, then its arguments", "[pass, show, db]")
    return words


def _read_output(component: str, output: OutputKeys) -> Output:
    return Output(f"{component}.{output.task}", output.task, output.parse == "json", output.refresh)
