"""The public surface: for each subject, the words that users may have written.

`make surface` adds what is new to surface.txt. It removes nothing.
"""

import importlib
import inspect
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import click
import msgspec

from moorage.base import yamldoc
from moorage.base.fields import Fields
from moorage.cli.group import moorage
from moorage.cloud import shade
from moorage.cloud.cloud import COLLECTIONS
from moorage.loader.loading import load
from moorage.server.app import routes
from moorage.server.web.openapi import document
from moorage.site.options import RunOptions
from moorage.tasks.shapes import READY_KEYS
from moorage.views.language.filters import ENVIRONMENT, FUNCTIONS
from tests.compatibility.printed import shapes_of

HERE = Path(__file__).parent
SNAPSHOT = HERE / "surface.txt"
MODULES = ("", ".site", ".client", ".translators", ".orchestrator", ".cloud")
NOT_IN_THE_MANUAL = {"exit_status", "least_disk"}


def _parameters(function):
    """Each with its position if it has one, and its default. Making one required changes a word too."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    for index, each in enumerate(parameters):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield "*" if each.kind == each.VAR_POSITIONAL else "**"
            continue
        default = repr(each.default) if isinstance(each.default, str | int | float | tuple | None) else "…"
        place = "" if each.kind == each.KEYWORD_ONLY else f"{index}:"
        yield place + each.name + ("" if each.default is each.empty else f"={default}".replace(" ", ""))
    needed = (each.name for each in parameters if each.default is each.empty and "VAR" not in each.kind.name)
    yield f"needs({','.join(needed)})"


def _class(name, kind, *, constructed=True):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("moorage")]
    members = {
        key for base in ours for key in (*vars(base), *inspect.get_annotations(base)) if key[0] != "_"
    } - NOT_IN_THE_MANUAL
    yield name, members | {f"is({base.__name__})" for base in ours[1:] if issubclass(base, Exception)}
    for key in (*members, "__init__") if constructed else members:
        if inspect.isfunction(function := getattr(kind, key, None)) or inspect.ismethod(function):
            yield f"{name}.{key}()", _parameters(function)


def python():
    for module in (importlib.import_module(f"moorage{name}") for name in MODULES):
        yield module.__name__, module.__all__
        for name in module.__all__:
            if inspect.isclass(found := getattr(module, name)):
                yield from _class(f"{module.__name__}.{name}", found)
            elif inspect.isfunction(found):
                yield f"{module.__name__}.{name}()", _parameters(found)
    yield shade.__name__, shade.__all__
    yield from _class("moorage.cloud.shade.OpenStackCloud", shade.OpenStackCloud)
    for name, collection in COLLECTIONS.items():
        yield from _class(f"cloud.{name}", collection, constructed=False)
        yield f"cloud.{name} fields", collection._declared.settable
    yield "options of a run", RunOptions._fields


def commands(command=moorage, name="$ moorage"):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = [each for each in command.params if each not in arguments]
    words = [flag + "=" * (not each.is_flag) for each in options for flag in (*each.opts, *each.secondary_opts)]
    words += [f"argument{index}" + "…" * (each.nargs < 0) for index, each in enumerate(arguments)]
    yield name, [*words, f"needs({sum(each.required for each in command.params)})"]
    context = click.Context(command)
    for word in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, word), f"{name} {word}")


def _sections(node, path):
    if isinstance(node, dict):
        yield id(node), path
    for key, child in node.items() if isinstance(node, dict) else (("[]", item) for item in node):
        if not isinstance(child, str):
            yield from _sections(child, f"{path}.{key}")


def file_keys():
    """The loader is watched while it reads one of every section."""
    paths, documents, found = {}, [], []
    parse, allow = yamldoc.parse, Fields.allow

    def parsing(*arguments):
        documents.extend(parsed := parse(*arguments))
        for data, _ in parsed:
            paths.update(_sections(data, f"file {data.get('service_type', 'site')}"))
        return parsed

    def allowing(fields, known):
        found.extend([(paths[id(fields.data)], list(known))] if id(fields.data) in paths else [])
        allow(fields, known)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "site.yaml").write_text((HERE / "every_section.yaml").read_text())
        with patch.object(yamldoc, "parse", parsing), patch.object(Fields, "allow", allowing):
            load(Path(folder))
    yield from found
    yield "file ready", READY_KEYS
    yield from {"link filters": ENVIRONMENT.filters, "link tests": ENVIRONMENT.tests, "link calls": FUNCTIONS}.items()


def http():
    for route in routes():
        words = [str(route.status), *(f"role({role})" for role in route.roles)]
        for sign, shape in (("?", route.query), (".", route.body)):
            words += [sign + name for name in getattr(shape, "__struct_encode_fields__", ())]
        yield f"{route.method} {route.path}", words


def _fields(schema, named, path="", within=()):
    """Each key of a result, by its path, with the JSON types that it can have."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        yield from () if name in within else _fields(named[name], named, path, (*within, name))
        return
    if "type" in schema and path:
        yield f"{path}:{schema['type']}"
    inner = [(f"{path}.{key}", each) for key, each in schema.get("properties", {}).items()]
    inner += [(path, each) for each in schema.get("anyOf", ())]
    inner += [(path + sign, schema.get(key)) for sign, key in (("[]", "items"), (".*", "additionalProperties"))]
    for place, each in inner:
        yield from _fields(each, named, place, within) if isinstance(each, dict) else ()


def results():
    """The results of the API, to which tests/server/test_openapi.py holds its real answers."""
    api = document(routes(), "")
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            answers = (each for status, each in operation["responses"].items() if status != "default")
            schemas = (media["schema"] for each in answers for media in each.get("content", {}).values())
            words = [word for schema in schemas for word in _fields(schema, api["components"]["schemas"])]
            yield f"result of {method.upper()} {path}", words


def printing_commands():
    """The options of each command that takes `--json`. What `cloud` prints is the library's records, named above."""
    found = {name.removeprefix("$ moorage "): words for name, words in commands() if "--json" in words}
    return {name: words for name, words in found.items() if not name.startswith("cloud")}


def printed():
    """The results of `--json`. The orchestrator's writes all print the same, and so share a line."""
    for name, options in printing_commands().items():
        schemas, named = msgspec.json.schema_components(shapes_of(name, options))
        subject = "orch WRITE" if name.startswith("orch ") and "--no-wait" in options else name
        yield f"result of $ moorage {subject} --json", [word for schema in schemas for word in _fields(schema, named)]


def current():
    surface = defaultdict(set)
    for subject, words in (*python(), *commands(), *file_keys(), *http(), *results(), *printed()):
        surface[subject].update(words)
    return surface


def promised():
    lines = (line.partition(" | ") for line in SNAPSHOT.read_text().splitlines())
    return {subject: set(words.split()) for subject, _, words in lines}


def missing(these, those):
    """What `these` have, and `those` lack."""
    lacking = {subject: words - those.get(subject, set()) for subject, words in these.items()}
    return [f"{subject} | {' '.join(sorted(words))}" for subject, words in sorted(lacking.items()) if words]


if __name__ == "__main__":
    both = current()
    for subject, words in promised().items():
        both[subject] |= words
    SNAPSHOT.write_text("".join(f"{line}\n" for line in missing(both, {})))
