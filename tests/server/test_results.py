"""A result has typed attributes, and is still the plain data that `--json` prints."""

import copy
import json
import pickle
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Generic, TypeVar

import msgspec
import pytest

from moorage.base.results import Result, extended, from_json
from tests.server.support import Served

T = TypeVar("T")


class Span(Result):
    from_: int
    note: str = ""
    parts: Sequence["Span"] = ()


class NamedSpan(Span):
    name: str


class Listed(Result, Generic[T]):
    items_: list[T]
    first: T | None


def test_a_result_is_the_dictionary_that_its_json_gives():
    span = Span(from_=1, note="", parts=[Span(from_=2, note="inner")])
    plain = {"from": 1, "parts": [{"from": 2, "note": "inner"}]}
    assert span == plain
    assert json.dumps(span) == json.dumps(plain)
    assert msgspec.json.encode(span) == msgspec.json.encode(plain)
    assert (span.from_, span.note, span.parts[0].note) == (1, "", "inner")


def test_an_attribute_that_is_set_to_its_default_leaves_the_json():
    span = Span(from_=1, note="a")
    span.note = ""
    span.from_ = 2
    assert span == {"from": 2}


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_keeps_its_attributes(copied):
    assert copied(Span(from_=1, parts=[Span(from_=2)])).parts[0].from_ == 2


def test_json_becomes_results_at_every_depth_and_keeps_keys_from_a_later_release():
    data = {"items": [{"from": 1, "parts": [{"from": 2}], "later": True}], "first": {"from": 3}}
    listed = from_json(Listed[Span], data)
    assert listed == data
    assert listed.items_[0].parts[0].from_ == 2
    assert listed.first.from_ == 3


def test_msgspec_checks_data_against_a_result_and_its_subclass():
    msgspec.convert({"from": 1}, Span)
    with pytest.raises(msgspec.ValidationError, match="missing required field `name`"):
        msgspec.convert({"from": 1}, NamedSpan)
    schema = msgspec.json.schema(NamedSpan)["$defs"]["NamedSpan"]
    assert schema["required"] == ["from", "name"]
    assert schema["properties"].keys() == {"from", "name", "note", "parts"}


def test_a_result_is_extended_to_a_subclass():
    named = extended(NamedSpan, Span(from_=1), name="a")
    assert (named, named.name) == ({"from": 1, "name": "a"}, "a")


def test_a_field_may_not_hide_a_method_of_dict():
    with pytest.raises(TypeError, match="call the field items_"):

        class Wrong(Result):
            items: list[str]


@pytest.mark.parametrize("remote", [False, True])
def test_a_site_gives_typed_results_that_json_can_write(box, remote):
    box.tasks("- {name: motd, file: {path: motd, content: '{{ app.text }}'}}", "{text: {type: string, default: a}}")
    box.commit()
    with ExitStack() as stack:
        site = (
            stack.enter_context(Served(box, "--no-reconcile")).client() if remote else stack.enter_context(box.open())
        )
        report = site.set({"app.text": "b"})
        explanation = site.explain("app.text")
        inventory = site.inventory()
        history = site.history()
        applied = site.apply()
        status = site.status()
    assert report.changes[0].new == "b"
    assert explanation.hidden[0].layer == "default"
    assert inventory.hosts["here"].host.ssh.port == 0
    assert history[0].revision == report.revision
    assert applied.steps[0].state == "changed"
    assert status.items_[0].name == "motd"
    results = [report, explanation, inventory, history, applied, status]
    assert json.loads(json.dumps(results)) == results
