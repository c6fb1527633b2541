"""A secret passes through random filters and links, across hosts, into a step that prints all it got, and fails."""

import json
import os
import random

import pytest

from moorage.reconcile.masking import WITHHELD
from moorage.tasks.kind import Tasks

SEED, CHAINS = int(os.environ.get("MOORAGE_TEST_SEED", "1")), 12
FILTERS = (
    *("{} | upper", "{} | reverse", "{} | b64encode", "{} | sha256", "{} | urlencode", "{} | tojson", "{} | quote"),
    *("('root:' ~ {}) | b64encode", "{} | replace('Q', '\\n')", "{}[2:]", "{} | list | join('+')", "({} ~ {}) | lower"),
)
TEXTS = ("{{{{ {} }}}}", "user:{{{{ {} }}}}@db", "{{% for n in [1] %}}key = {{{{ {} }}}};{{% endfor %}}")
# What it was given is also left in a file, from which the test learns what to search for.
PRINT = 'given="$1 $V $(cat) $(cat $0.in)"; printf %s "$given" > $0.given; echo "$V"; echo "$given" >&2; exit 1'


def link(chance, source):
    for _ in range(chance.randrange(3)):
        source = "(" + chance.choice(FILTERS).replace("{}", source) + ")"
    return chance.choice(TEXTS).format(source)


def chain(chance, name):
    """Three components, each on a host of its own."""
    alphabet, length = "BCDFGHJKQVWXZ'/ 79", chance.choice((3, 9, 24))
    secret = "Z" + "".join(chance.choices(alphabet, k=length - 2)) + "X"
    command = {"run": ["sh", "-xc", PRINT, name, link(chance, "v")], "env": {"V": link(chance, "self.v")}}
    tasks = [
        {"name": "file", "file": {"path": f"{name}.in", "content": link(chance, "v")}},
        {"name": "print", "secret_in_arguments": True, "command": command | {"stdin": link(chance, "v")}},
    ]
    settings = {
        f"{name}a": {"secret": True, "default": secret},
        f"{name}b": {"link": link(chance, f"members('{name}a')[0].v")},
        f"{name}c": {"link": link(chance, f"members('{name}b')[0].v")},
    }
    components = {
        component: {"placement": {"hosts": [component]}, "settings": {"v": setting}}
        for component, setting in settings.items()
    }
    components[f"{name}c"]["tasks"] = tasks
    return components


def leaks(box, tmp_path):
    chance, components = random.Random(SEED), {}
    for number in range(CHAINS):
        components |= chain(chance, f"n{number}")
    hosts = {name: {"connection": "local"} for name in components}
    box.write(json.dumps({"hosts": hosts, "components": components}))
    ran = box.run("plan")
    result = box.apply()
    failures = [step for step in result["steps"] if step["state"] == "failed"]
    assert len(failures) == CHAINS and sum(step["output"] != WITHHELD for step in failures) > CHAINS // 2
    box.run("store", "backup", tmp_path / "backup")
    said = "\n".join([ran.stdout, ran.stderr, *(str(value) for step in result["steps"] for value in step.values())])
    said += json.dumps([box.status(), box.history(), box.plan()])
    kept = said.encode() + box.stored_bytes() + (tmp_path / "backup").read_bytes()
    # The site file holds the secrets' defaults, and all else in it is public.
    public = json.dumps([TEXTS, PRINT, FILTERS]).lower() + " user:user: @db@db key = key = ;@db;@db"
    found = set()
    for number in range(CHAINS):
        given = box.read(f"n{number}.given")
        pieces = (given[start : start + 8] for start in range(len(given) - 7))
        found |= {it for it in pieces if len(it.split()) == 1 and is_private(it, public) and it.encode() in kept}
    return found


def is_private(piece, public):
    return piece == piece.strip() and not any(piece[at : at + 3].lower() in public for at in range(6))


def test_no_output_run_record_or_backup_holds_it(box, tmp_path):
    assert leaks(box, tmp_path) == set()


@pytest.mark.parametrize("fault", ["only settings are masked", "no mask"])
def test_the_checker_finds(box, tmp_path, monkeypatch, fault):
    if fault == "no mask":
        monkeypatch.setattr("moorage.base.redaction._masked", lambda text, spans: text)
    else:
        monkeypatch.setattr(Tasks, "confided", lambda *_: ())
    assert leaks(box, tmp_path)
