"""Mutated input for each parser of our own. It gives a result or the parser's own error, and soon.

The mutations are seeded, and a case that fails is shown. tests/slow runs many more.
"""

import json
import random
import re
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from moorage import InputError
from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields, as_seconds
from moorage.base.text import decode
from moorage.base.yamldoc import parse
from moorage.ceph.drives import sizes
from moorage.ceph.drives.inventory import read_inventory
from moorage.ceph.drives.offline import read_specs
from moorage.ceph.reading.placements import from_words, read_placement
from moorage.hosts.calls import Call, Claim, Request
from moorage.hosts.connection import Connection, Lost
from moorage.store.drivers.address import parse as parse_url
from moorage.views.language.filters import ENVIRONMENT
from moorage.views.language.links import compile_link
from moorage.views.language.scope import LinkError, Missing, Scope, lookup

ODD = [
    "",
    " ",
    "\n",
    "\t",
    "\0",
    "é",
    "²",
    "٣",
    "\ufeff",
    "\U0001f600",
    "-1",
    "0",
    "1e999",
    "9" * 30,
    "9" * 5000,
    "nan",
]
ODD += [*"[]{}()'\"\\:,;=*?#%&!|<>~.@/", "null", "[]", "{}", "true", "[" * 2000]
REQUEST = Request(Call("moorage.hosts.remote.context:release"), "asking")
DATA = {"a": {"n": 3, "t": "x y", "l": [2, 1], "m": {"k": "v"}, "r": [{"k": 1}, {"k": 2}], "e": [], "z": None}}
VALUES = [*(f"a.{key}" for key in DATA["a"]), "a", "0", "-1", "2.5", "1e308", "''", "'k'", "'%s'", "true", "'\\ud800'"]


def mutated(samples, chance):
    words = [word for sample in samples for word in re.findall(r"\w+|\W", sample)]
    parts = re.findall(r"\w+|\W", chance.choice(samples))
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(parts) + 1)
        parts[at : at + chance.choice([0, 1, 1, 3])] = chance.choices(
            chance.choice([words, ODD]), k=chance.randrange(3)
        )
    return "".join(parts)


def expression(chance, depth=3):
    """Mutation seldom gives valid Jinja, so this reaches the filters."""
    if not depth:
        return chance.choice(VALUES)
    left, right = (expression(chance, chance.randrange(depth)) for _ in range(2))
    names = [*VALUES, *map(repr, sorted({*ENVIRONMENT.filters, *ENVIRONMENT.tests}))]
    arguments = ", ".join(chance.choices(chance.choice([VALUES, names]), k=chance.randrange(3)))
    operator = chance.choice(["+", "-", "*", "/", "//", "%", "**", "~", "==", "<", "in", "and", "or"])
    forms = [f"({left} | {chance.choice(sorted(ENVIRONMENT.filters))}({arguments}))"] * 4
    forms += [f"({left} is {chance.choice([name for name in ENVIRONMENT.tests if name.isalpha()])}({arguments}))"]
    forms += [f"({left}).{chance.choice(['join', 'split', 'get', 'items', 'index', 'replace'])}({arguments})"]
    forms += [f"({left} {operator} {right})", f"({left})[{right}]", f"({left})[{right}:]", f"{{{left}: [{right}] }}"]
    return chance.choice(forms)


class Data(Scope):
    def read(self, name, attribute):
        if name not in DATA:
            raise Missing("there is no such component")
        return DATA[name] if attribute is None else lookup(DATA[name], attribute)


def link(text):
    json.dumps(compile_link(text).evaluate(Data()), allow_nan=False, ensure_ascii=False).encode()


def placement(text):
    fields = Fields({"placement": from_words(text)}, "it", Position("here"), faults := Faults())
    read_placement(fields, monitors=True, colocates=False)
    faults.raise_if_any()


def size(text):
    if (sizes.as_range(text), sizes.as_bytes(text), as_seconds(text)) == (None, None, None):
        raise InputError


def specs(text):
    read_specs(decode(text.encode(), "file"), "file", faults := Faults())
    faults.raise_if_any()


def answers(text):
    """A stand-in for the helper, at the wire."""
    words = ["sh", "-c", 'echo moorage helper ready; printf %b "$0"', "".join(f"\\0{byte:o}" for byte in text.encode())]
    connection = Connection(words, ("site", "host"), 60, threading.Event())
    try:
        for reply in connection.send([REQUEST] * 2, Claim()):
            assert (type(reply.error), type(reply.output)) == (str, str)
    finally:
        connection.close()
        connection.reap(60)


SPECS = """
service_type: osd
service_id: all
placement: &p {hosts: [a, b], count: 2}
spec:
  data_devices: {size: '1TB:4T', rotational: 1, limit: 3}
  db_devices:
    paths: [/dev/sdb]
  block_db_size: 4G
---
service_type: host
hostname: a
labels: [osd]
---
service_type: osd
service_id: b
placement: {host_pattern: {pattern: 'a.*', pattern_type: regex}}
data_devices: {<<: {all: true}}
"""
DISK = {"path": "/dev/sda", "available": True, "rejected_reasons": ["x"], "lvs": [{"osd_id": "1", "type": "db"}]}
DISK["sys_api"] = {"size": 1e12, "human_readable_size": "1 TB", "rotational": "1", "partitions": {"sda1": {}}}
LINKS = [
    "{{ a.n }}:{{ a.m.k }}",
    "{% for k, v in a.m | dictsort if v %}{{ loop.index ~ k }}{% else %}-{% endfor %}",
    "{% set ns = namespace(x=1) %}{% macro f(p, q=2) %}{{ p + q }}{% endmacro %}{% set ns.x = f(1) %}{{ ns.x }}",
    "{% with y = a.l[0] %}{% filter upper %}{{ a.t if y > 1 else a.no | d('') }}{% endfilter %}{% endwith %}",
    "{% raw %}{{{% endraw %}{# note #}{{ a.r | map(attribute='k') | select('odd') | list | tojson }}",
]
TARGETS = {
    "links": (link, LinkError, LINKS),
    "expressions": (link, LinkError, None),
    "placements": (
        placement,
        InputError,
        ["3 label:mon", "a;b:[v2:1.2.3.4:3300,v1:1.2.3.4:6789]=b", "regex:n[1-3] count:2"],
    ),
    "sizes": (size, InputError, ["10G:2.5 TB", ":512MiB", "4096", "90s", "1.5 h"]),
    "yaml": (lambda text: parse(text, "file", Faults()), InputError, [SPECS, "a: !!str |\n  b\n? [c]\n: &x d\ne: *x"]),
    "specs": (specs, InputError, [SPECS]),
    "inventories": (lambda text: read_inventory(text, "file"), InputError, [json.dumps([DISK, DISK | {"path": "b"}])]),
    "store URLs": (
        lambda text: parse_url(text, Path()).servers(1),
        InputError,
        ["etcd://u:p%40@a:1,[::1]:2/n?timeout=3"],
    ),
    "the helper's answers": (
        answers,
        Lost,
        [
            '\n{"value": [1], "contended": false}\n{"error": "no", "output": ""}\n',
            '{"skipped": true}\n\n{"value": 1}\n',
        ],
    ),
}


def fuzz(name, cases, seed=1):
    """How many cases were accepted."""
    (read, error, samples), chance, accepted = TARGETS[name], random.Random(seed), 0
    for _ in range(cases // 10 if read is answers else cases):
        text, started = mutated(samples, chance) if samples else f"{{{{ {expression(chance)} }}}}", time.process_time()
        try:
            with suppress(error):
                read(text)
                accepted += 1
        except Exception as crash:
            raise AssertionError(f"{text[:2000]!r} raised {crash!r}") from crash
        assert time.process_time() - started < 30, text
    return accepted


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_gives_a_result_or_its_own_error(name):
    assert fuzz(name, 1000) > 5


def test_an_answer_without_end():
    connection = Connection(["sh", "-c", "echo moorage helper ready; cat /dev/zero"], ("a", "b"), 60, threading.Event())
    with pytest.raises(Lost, match="more than 256 MiB"), closing(connection):
        next(connection.send([REQUEST], Claim()))
    connection.reap(60)


def test_a_planted_fault_is_found(monkeypatch):
    monkeypatch.setattr(sizes, "_SIZE", re.compile(r"([^KMGTPB]+)(?:([KMGTP])B?|(B))?"))
    with pytest.raises(AssertionError, match="raised ValueError"):
        fuzz("sizes", 1000)
