"""The loader and the editor's schema agree on every key."""

import json
from pathlib import Path

import jsonschema_rs
import yaml

from moorage.base import yamldoc
from moorage.base.errors import InputError
from moorage.base.fields import Fields
from moorage.base.keys import Section, Text
from moorage.loader.editor import site_schema
from moorage.loader.hosts import SshKeys
from moorage.loader.loading import load

EVERY_SECTION = (Path(__file__).parents[1] / "compatibility" / "every_section.yaml").read_text()
ANY_VALUE = {"description"}


def mappings(node, path=()):
    if isinstance(node, dict):
        yield path, node
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(child, dict | list):
            yield from mappings(child, (*path, key))


def keys_of_the_loader(site, monkeypatch):
    """By document and path, the keys that the loader takes in each mapping that it checks."""
    documents, taken = [], {}
    parse, allow = yamldoc.parse, Fields.allow

    def parsing(*arguments):
        parsed = parse(*arguments)
        documents.extend(data for data, _ in parsed)
        return parsed

    def allowing(fields, known):
        taken[id(fields.data)] = fields.data, set(known)
        allow(fields, known)

    (site / "site.yaml").write_text(EVERY_SECTION)
    monkeypatch.setattr(yamldoc, "parse", parsing)
    monkeypatch.setattr(Fields, "allow", allowing)
    load(site)
    return {path: taken[id(node)][1] for path, node in mappings(documents) if id(node) in taken}


def applying(schema, node, root):
    """A schema, and those of its parts that apply to a node as well."""
    yield schema
    inner = list(schema.get("allOf", ()))
    if "$ref" in schema:
        inner.append(root["definitions"][schema["$ref"].rpartition("/")[2]])
    if "if" in schema:
        inner.append(schema.get("then" if jsonschema_rs.is_valid(schema["if"], node) else "else", {}))
    for each in inner:
        yield from applying(each, node, root)


def closed(schema, node, path, root):
    """The mappings in a node that a schema limits to certain keys, each with that part of the schema."""
    for part in applying(schema, node, root):
        others = part.get("additionalProperties")
        if isinstance(node, dict) and others is False:
            yield path, part
        if isinstance(node, dict):
            inner = [(key, part.get("properties", {}).get(key, others)) for key in node]
        else:
            inner = [(index, part.get("items")) for index in range(len(node))]
        for key, each in inner:
            if isinstance(each, dict) and isinstance(node[key], dict | list):
                yield from closed(each, node[key], (*path, key), root)


def closed_in_the_sample():
    root = site_schema()
    return list(closed({"items": root}, list(yaml.safe_load_all(EVERY_SECTION)), (), root))


def disagreements(site, monkeypatch):
    loader = keys_of_the_loader(site, monkeypatch)
    editor = {path: set(part["properties"]) for path, part in closed_in_the_sample()}
    both = loader.keys() | editor.keys()
    return {
        path: loader.get(path, set()) ^ editor.get(path, set()) for path in both if loader.get(path) != editor.get(path)
    }


def test_the_schema_has_the_keys_that_the_loader_takes_and_no_others(tmp_path, monkeypatch):
    assert disagreements(tmp_path, monkeypatch) == {}


def test_a_key_that_only_the_loader_takes_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(SshKeys, "known", SshKeys.known | {"jump"})
    assert disagreements(tmp_path, monkeypatch)[0, "hosts", "NAME", "ssh"] == {"jump"}


def test_a_key_that_only_the_schema_has_is_found(tmp_path, monkeypatch):
    monkeypatch.setitem(SshKeys.declared, "jump", Text("A jump host"))
    assert disagreements(tmp_path, monkeypatch)[0, "hosts", "NAME", "ssh"] == {"jump"}


def sections(base=Section):
    for each in base.__subclasses__():
        yield each
        yield from sections(each)


def test_the_sample_has_every_section(tmp_path, monkeypatch):
    site_schema()
    taken = keys_of_the_loader(tmp_path, monkeypatch).values()
    assert [each.__name__ for each in sections() if not any(each.known <= keys for keys in taken)] == []


def test_every_declared_key_is_checked(tmp_path):
    """A value that fits nowhere is refused under each key, so none is accepted and then ignored."""

    def faults(documents):
        (tmp_path / "site.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
        try:
            return set(load(tmp_path).edit.faults)
        except InputError as error:
            return set(error.faults)

    documents = list(yaml.safe_load_all(EVERY_SECTION))
    nodes = dict(mappings(documents))
    usual = faults(documents)
    described = {}
    for path, part in closed_in_the_sample():
        for key, schema in part["properties"].items():
            # A task's keys may hold links, so they are checked only when it is rendered.
            if "description" in schema and "tasks" not in path:
                described.setdefault((key, schema["description"]), nodes[path])
    ignored = set()
    for (key, _), node in described.items():
        before = dict(node)
        node[key] = [[{"nonsense": []}]]
        if faults(documents) == usual:
            ignored.add(key)
        node.clear()
        node.update(before)
    assert ignored <= ANY_VALUE
