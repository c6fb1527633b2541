"""Reading one setting."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from moorage.base.errors import Position, listing, suggest
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.keys import Boolean, Child, Choice, Integer, Raw, Seconds, Section, Text, TextOrChild, Texts
from moorage.base.scalars import as_typed
from moorage.base.values import Pending, Secret, holds_a_private_key, revealed
from moorage.loader.schemas import SchemaKeys, read_schema
from moorage.views.language.scope import BROKEN, LinkError, plain
from moorage.views.linked_values import has_markup, read_link
from moorage.views.linklike import TWO_MEANINGS, holds_jinja
from moorage.views.model import Generate, Output, Setting, Source
from moorage.views.schema import coerce
from moorage.views.validation import schema_problem

ORIGINS = ("default", "link", "default_link", "generate", "from", "output")
"""The keys that say where a setting's value comes from. A setting has at most one."""
_SOURCES = ("env", "file", "encrypted", "command", "url")
_GENERATORS = ("password", "uuid", "authority")
_MERGES = ("replace", "deep", "append", "prepend", "unique")
_KEY_TYPES = ("boolean", "float")
_FORMATS = ("text", "json")


class GenerateKeys(Section):
    kind = Choice("What to make", _GENERATORS, "password")
    length = Integer("A password's length", 32, least=4, most=4096)
    scope = Choice("One value for the site, or one for each host", ("site", "host"))
    each = Raw("A link that gives names. The setting is then a mapping, with a value for each name")


class SourceKeys(Section):
    env = Text("The name of an environment variable")
    file = Text("A file on this machine")
    encrypted = Text("A file that is encrypted with age")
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
    default_link = Raw("Computes its value where nothing else gives one, in Jinja's syntax")
    generate = TextOrChild("Makes it once, at random: password, uuid or authority", GenerateKeys)
    from_ = Child("Fetches it from outside before each plan", SourceKeys)
    output = Child("Takes it from what one of the component's commands prints", OutputKeys)
    secret = Boolean("Encrypts it at rest and masks it, with all that is computed from it")
    optional = Boolean("Whether it may have no value")
    literal = Boolean("Whether {{ … }} in its values is meant as text")
    integer_keys = Boolean("Whether templates in Ansible's dialect read its keys in digits as numbers")
    typed_keys = Raw(
        "Which of its other keys those templates read as booleans or floats",
        {"type": ["array", "null"], "items": {"enum": list(_KEY_TYPES)}},
    )
    merge = Raw(
        "How the values of several scopes are combined. By default the strongest replaces the others",
        {"anyOf": [{"enum": [*_MERGES, None]}, {"type": "array", "items": {"enum": list(_MERGES)}}]},
    )


def read_setting(component: str, layers: list[SettingKeys], site: Folder, in_dialect: bool = False) -> Setting:
    """`layers` are the setting in a file that `use` names and beside `use`, or just one. Of each key the last wins."""
    top = layers[-1]
    faults_before = len(top.faults)
    schema = _read_schema(layers)
    origin = _last_with(layers, *ORIGINS)
    secret = _is_secret(layers, origin)
    is_withheld = type(origin.default) is Pending
    default = UNSET if is_withheld else _data(origin, "default", schema)
    merge = _read_merge(_last_with(layers, "merge"))
    setting = Setting(
        next((origin.place(key) for key in ("link", "default_link") if key in origin), origin.at),
        schema,
        secret,
        "deep" in merge,
        Secret(default) if secret and default is not UNSET else default,
        link=_read_link(origin, "link", schema),
        generate=_read_generate(origin) if "generate" in origin else None,
        source=_read_source(origin.from_, site.beside(origin.at.file)) if "from" in origin else None,
        output=_read_output(component, origin.output) if "output" in origin else None,
        not_secret=not secret and "secret" in _last_with(layers, "secret"),
        default_link=_read_link(origin, "default_link", schema),
        optional=_is_optional(layers),
        lists="append" if "append" in merge else "prepend" if "prepend" in merge else "",
        unique="unique" in merge,
        typed_keys=_read_key_types(_last_with(layers, "typed_keys")),
    )
    if "integer_keys" in (layer := _last_with(layers, "integer_keys")):
        setting = replace(setting, integer_keys=layer.integer_keys)
    if _last_with(layers, "literal").literal:
        setting = replace(setting, markup="literal")
    elif in_dialect:
        setting = replace(setting, markup="refused")
        if holds_jinja(setting.default):
            cure = "to compute it, write 'default_link', with self.NAME for a setting; to keep it, add 'literal: true'"
            origin.fault("default", f"the default of {origin.what} {TWO_MEANINGS}", cure)
    if is_withheld:
        setting = replace(setting, output=Output(origin.default.producer))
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


def _is_encrypted(origin: SettingKeys) -> bool:
    """An encrypted default has by now been decrypted, or withheld."""
    return type(origin.default) in (Secret, Pending) or ("from" in origin and "encrypted" in origin.from_)


def _is_secret(layers: list[SettingKeys], origin: SettingKeys) -> bool:
    """A generated password or authority, or a private key, is secret by default. So is a value that replaces one."""
    generated = [_read_generate(layer) for layer in layers if "generate" in layer]
    layer = _last_with(layers, "secret")
    if _is_encrypted(origin):
        if "secret" in layer and not layer.secret:
            layer.fault("secret", f"{layer.what} is encrypted, so it is secret", "remove 'secret'")
        return True
    if "secret" in layer:
        return layer.secret
    return any(each.kind in ("password", "authority") for each in generated) or holds_a_private_key(origin.default)


def _is_optional(layers: list[SettingKeys]) -> bool:
    """A site may give a value to a setting that the file it uses calls optional."""
    layer = _last_with(layers, "optional")
    for key in ("default", "generate", "from", "output"):
        if key in layer.data and layer.optional:
            layer.fault("optional", f"{layer.what} is optional, but '{key}' always gives it a value", "remove one")
    return layer.optional


def _read_merge(setting: SettingKeys) -> set[str]:
    words = set(setting.names("merge"))
    joins = words & {"append", "prepend"}
    if unknown := sorted(words.difference(_MERGES)):
        setting.fault("merge", f"'merge' in {setting.what} cannot be '{unknown[0]}'", suggest(unknown[0], _MERGES))
    elif len(joins) > 1 or ("replace" in words and len(words) > 1):
        setting.fault("merge", f"'merge' in {setting.what} cannot be all of {listing(sorted(words))}", "remove one")
    elif "unique" in words and not joins:
        cure = "write [append, unique] to put the stronger items last, or [prepend, unique] to put them first"
        setting.fault("merge", f"'merge' in {setting.what} does not say how lists are joined", cure)
    return words


def _read_key_types(setting: SettingKeys) -> tuple[str, ...]:
    words = sorted(setting.names("typed_keys"))
    for word in (word for word in words if word not in _KEY_TYPES):
        setting.fault("typed_keys", f"'typed_keys' in {setting.what} cannot be '{word}'", suggest(word, _KEY_TYPES))
    return tuple(words)


def broken(at: Position) -> Setting:
    """Stands in for a setting that has a fault, so that the links that read it report nothing more."""
    return Setting(at, output=Output(BROKEN.producer))


def _data(fields: Fields, key: str, schema: dict[str, Any]) -> Any:
    try:
        return plain(coerce(revealed(fields.data[key]), schema)) if key in fields.data else UNSET
    except LinkError as error:
        fields.fault(key, f"'{key}' of {fields.what}: {error.message}", error.cure)
        return UNSET


def _read_link(fields: Fields, key: str, schema: dict[str, Any]) -> Any:
    if not isinstance(text := fields.data.get(key), str):
        return _data(fields, key, schema)
    if not has_markup(text):
        fields.fault(key, f"the link of {fields.what} reads nothing", 'write "{{ COMPONENT.SETTING }}", or a default')
    return read_link(text, schema)


def _read_generate(setting: SettingKeys) -> Generate:
    generate = setting.generate
    if isinstance(generate, str):
        return Generate(setting.choice("generate", _GENERATORS))
    each = as_typed(generate.each) if "each" in generate else None
    if isinstance(each, str):
        each = each.strip()
    is_link = isinstance(each, str) and has_markup(each)
    is_list = isinstance(each, list) and all(isinstance(name, str) for name in each)
    if each is not None and not (is_link or is_list):
        generate.wrong("each", "a list of names, or a link that gives one", '"{{ self.users }}"')
    return Generate(generate.kind, generate.length, generate.scope == "host", each)


def _read_source(source: SourceKeys, folder: Folder) -> Source | None:
    if len(kinds := [key for key in _SOURCES if key in source]) != 1:
        message = f"{source.what} needs exactly one of env, file, encrypted, command and url"
        source.faults.add(source.at, message, "as in {env: TOKEN}")
        return None
    [kind] = kinds
    request: dict[str, Any] = {kind: _read_command(source) if kind == "command" else source.text(kind)}
    for key, needed in ((SourceKeys.headers, "url"), (SourceKeys.environment, "command")):
        if key.name in source:
            request[key.name] = key.read(source)
            if kind != needed:
                source.fault(key.name, f"'{key.name}' goes only with '{needed}'", "remove it")
    if kind in ("file", "encrypted"):
        folder.named.add(folder.real(folder.locate(request[kind])))
    return Source(request, folder.name, source.parse == "json", source.timeout)


def _read_command(source: SourceKeys) -> Any:
    words = as_typed(source.command)
    if not (isinstance(words, list) and words and all(isinstance(word, str) for word in words)):
        source.wrong("command", "a list: the program, then its arguments", "[pass, show, db]")
    return words


def _read_output(component: str, output: OutputKeys) -> Output:
    return Output(f"{component}.{output.task}", output.task, output.parse == "json", output.refresh)
