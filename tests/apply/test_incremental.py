"""Tasks that are checked, rendered and planned only where a change reaches are as if all were done from nothing."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moorage import InputError
from moorage.base.errors import Faults
from moorage.tasks import planning, rendering
from moorage.tasks.checking import check_declarations, check_host
from moorage.tasks.jobs import Jobs, works_of
from moorage.tasks.kind import Tasks
from moorage.tasks.renderings import Renderings
from moorage.views.language import statements
from tests.support import Sandbox

HOSTS = ("h1", "h2", "h3")
CONTENTS = (
    "{{ n }}",
    "{{ 6 // n }} {{ key }}",
    "{{ host.name }}{% for host in peers %} {{ host.name }}={{ 6 // self.m }}{% endfor %}",
    "{% for p in peers %}{{ p.name if p.name != host.name }}{% endfor %}",
    "{% set k = n %}{% for p in peers %}{{ k }}{{ loop.index }}{% endfor %}{{ key | length }}",
    "{% set ns = namespace(c=0) %}{% for p in peers %}{% set ns.c = ns.c + m %}{% endfor %}{{ 3 // ns.c }}",
    "{% macro twice() %}{{ n * 2 }}{% endmacro %}{% for i in range(2) %}{{ twice() }}{% endfor %}",
    "{% if m %}{{ self.get('n') | string }}{% else %}{{ host.labels[0] | upper }}{% endif %}",
    "{{ self | length }} {{ o | default(key) | upper }}",
    "{{ o | string }}",
)
PATHS = ("/own", "/{{ n }}", "/{{ m }}", "/{{ host.labels | length }}", "/{{ 2 // m }}")
EXTRAS = ({}, {}, {"when": "n > 0"}, {"once": True, "when": "m > 0"}, {"each": "{{ range(m) | list }}"})

number, component = st.integers(0, 2), st.sampled_from("ab")
task = st.tuples(st.sampled_from(PATHS), st.sampled_from(CONTENTS), st.sampled_from(EXTRAS))
scope = st.sampled_from([{}, *({"host": name} for name in HOSTS)])
change = st.one_of(
    st.tuples(st.just("set"), component, st.sampled_from("nmo"), number, scope),
    st.tuples(st.just("set"), component, st.sampled_from("nm"), number, scope),
    st.tuples(st.just("task"), component, task),
    st.tuples(st.just("host"), st.sampled_from(HOSTS), st.none() | st.lists(st.sampled_from("xy"), unique=True)),
    st.tuples(st.just("setting"), component, st.booleans()),
    st.tuples(st.just("dialect"), component),
    st.tuples(st.just("rotate"), component, st.sampled_from(HOSTS)),
    st.tuples(st.just("revert"), st.integers(1, 4)),
)


def declared(name, default):
    peers = {"link": f"{{{{ members('{name}') | map(attribute='host') | list }}}}"}
    key = {"generate": {"kind": "password", "scope": "host"}}
    own = {"n": {"default": default}, "m": {"default": default}, "o": {"optional": True}, "peers": peers, "key": key}
    return {"placement": {"host_pattern": "*"}, "settings": own, "tasks": []}


def make(box, files, kind, *args):
    if kind == "set":
        return box.set({f"{args[0]}.{args[1]}": args[2]}, **args[3])
    if kind == "rotate":
        return box.rotate(f"{args[0]}.key", host=args[1])
    if kind == "revert":
        return box.revert(args[0])
    if kind == "task":
        path, content, extra = args[1]
        path = path.replace("own", args[0]) + ("{{ item }}" if "each" in extra else "")
        files["components"][args[0]]["tasks"] = [{"name": "t", "file": {"path": path, "content": content}} | extra]
    elif kind == "host":
        files["hosts"].pop(args[0], None)
        files["hosts"] |= {} if args[1] is None else {args[0]: {"labels": args[1]}}
    elif kind == "setting":
        files["components"][args[0]]["settings"].pop("p", None)
        files["components"][args[0]]["settings"] |= {"p": {"default": 1}} if args[1] else {}
    elif kind == "dialect":
        files["components"][args[0]]["dialect"] = "ansible"
        files["components"][args[0]]["tasks"] = [{"name": "t", "file": {"path": "/{{ n }}", "content": "{{ 6 // m }}"}}]
    return box.write(json.dumps(files)).commit()


class EachAlone(Renderings):
    """Renders with nothing kept from another host or another revision."""

    def of(self, *arguments):
        return Renderings(self.base).of(*arguments[:-1], {})


def all_rendered(views, renderings, broken):
    jobs = Jobs(views, {}, renderings)
    placed = {name: members for name, members in jobs.members.items() if name not in broken}
    return {
        host: {name: jobs.on(name, host) for name, members in placed.items() if host in members}
        for host in sorted(views.hosts)
    }


@settings(max_examples=40)
@given(st.tuples(task, task), st.lists(change, min_size=5, max_size=12))
def test_a_change_is_refused_and_rendered_as_if_every_task_were_rendered_alone(first, changes):
    check, kept = Tasks.check, Renderings(Path("/"))

    def checked_both_ways(kind, views, reach, faults):
        if len(faults):
            return
        expected = Faults()
        broken = check_declarations(works_of(views), views.templates.whole(), expected)
        alone = all_rendered(views, EachAlone(Path("/")), broken)
        for host, rendered in alone.items():
            check_host(host, rendered, {}, views.templates.whole(), expected)
        check(kind, views, reach, faults)
        assert bool(len(faults)) == bool(len(expected)), (faults.errors, expected.errors)
        assert all_rendered(views, kept, broken) == alone

    with tempfile.TemporaryDirectory() as folder, patch.object(Tasks, "check", checked_both_ways):
        box = Sandbox(Path(folder))
        files = {"hosts": {"h1": {"labels": ["x"]}, "h2": {"labels": ["x"]}}}
        files["components"] = {"a": declared("a", 1), "b": declared("b", 2)}
        for each in [("start",), ("task", "a", first[0]), ("task", "b", first[1]), *changes]:
            attempt = json.loads(json.dumps(files))
            with suppress(InputError):
                make(box, attempt, *each)
                files = attempt
        assert box.history()


ROLLING = """
hosts: {h1: {connection: local}, h2: {connection: local}, h3: {connection: local}}
components:
  app:
    placement: {host_pattern: "*"}
    serial: 1
    settings:
      n: {default: 1}
      said: {type: string, output: {task: say}}
    tasks:
      - {name: conf, file: {path: "out/{{ host.name }}/conf", content: "{{ n }}"}}
      - {name: say, command: {run: [echo, "{{ host.name }}-{{ n }}"], rerun_on: [conf]}}
      - {name: copy, file: {path: "out/{{ host.name }}/said", content: "{{ said }}"}}
"""
OTHERS = """
components:
  beside:
    placement: {hosts: [h1, h2]}
    tasks:
      - {name: note, command: {run: [sh, -c, "echo x >> {{ host.name }}.notes"], rerun_on: [app.conf]}}
  summary:
    placement: {host_pattern: "*"}
    after: [app]
    settings:
      all: {link: "{{ members('app') | map(attribute='said') | join(' ') }}"}
    tasks:
      - {name: list, file: {path: out/all, content: "{{ all }}"}, once: true}
      - {name: far, command: {run: ["true"], rerun_on: [beside.note], unless: ["false"]}}
"""


@pytest.fixture
def planned_both_ways(monkeypatch):
    plan, rounds = Tasks.plan, []

    def both(kind, context, observation):
        found = plan(kind, context, observation)
        assert kind.observe(context, observation) == Tasks(kind.site).observe(context, observation)
        assert found == plan(Tasks(kind.site), context, observation)
        rounds.append(found)
        return found

    monkeypatch.setattr(Tasks, "plan", both)
    return rounds


def test_each_round_plans_what_a_new_run_would(box, planned_both_ways):
    box.write(ROLLING).write(OTHERS, "others.yaml").converge()
    notes = box.read("h2.notes")
    box.set({"app.n": 2})
    box.converge()
    assert box.read("out/all") == "h1-2 h2-2 h3-2"
    assert box.read("h2.notes") == notes + "x\n"
    box.set({"app.n": 3}, host="h2")
    box.edit("      - {name: copy", "      # ")
    assert sorted(set(box.converge())) == [
        *("app.conf", "app.copy", "app.say", "beside.note", "summary.far", "summary.list")
    ]
    assert len(planned_both_ways) > 15


def counting(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: (calls.append(arguments), function(*arguments))[1])
    return calls


def test_a_rolling_change_plans_each_host_again_only_after_its_turn_and_makes_one_revision(box, monkeypatch):
    box.write(ROLLING).converge()
    before = box.set({"app.n": 2})["revision"]
    planned = counting(monkeypatch, planning.Planner, "_on_host")
    assert box.apply()["revision"] == before + 1
    assert [box.get("app.said", host=host) for host in HOSTS] == ["h1-2", "h2-2", "h3-2"]
    hosts = [arguments[2] for arguments in planned]
    assert hosts.count("h1") == hosts.count("h3")


AGREEING = """
hosts: {h1: {connection: local}, h2: {connection: local}}
components:
  app:
    placement: {host_pattern: "*"}
    serial: 1
    settings:
      version: {default: 1}
      said: {type: integer, output: {task: say}}
    checks: [{that: "members('self') | map(attribute='said') | unique | list | length == 1", message: they differ}]
    tasks: [{name: say, command: {run: [echo, "{{ version }}"]}}]
"""


def test_outputs_that_fit_only_together_are_stored_together(box):
    box.write(AGREEING).converge()
    box.set({"app.version": 2})
    assert box.apply(hosts=["h1"])["blocked"] == 1
    retried = box.apply(hosts=["h1"])
    assert (retried["changed"], retried["blocked"]) == (1, 1)
    applied = box.apply()
    assert [box.get("app.said", host=host) for host in ("h1", "h2")] == [2, 2]
    assert (applied["revision"], applied["warnings"]) == (box.history()[0]["revision"], [])


def test_a_watch_of_a_misspelt_host_is_not_told_that_nothing_changed(box):
    box.write(AGREEING).commit()
    assert "there is no host 'h11'" in box.run("watch", "app", "--since", "1", "--host", "h11", status=2).stderr


def test_an_output_that_another_host_reads_is_stored_before_it_is_used(box):
    reader = """
        components:
          reader:
            placement: {hosts: [h3]}
            settings: {first: {link: "{{ members('app')[0].said }}"}}
            tasks: [{name: ask, command: {run: [sh, -c, "ASK > out/seen # {{ first }}"]}}]
    """
    ask = " ".join(box.command("get", "app.said", "--host", "h1"))
    box.write(ROLLING).write(reader.replace("ASK", ask), "reader.yaml").converge()
    assert box.read("out/seen") == "h1-1\n"


MANY = """
components:
  base:
    placement: {host_pattern: "*"}
    settings:
      rack: {default: one}
      key: {generate: {kind: password, scope: host}}
      peers: {link: "{{ members('base') | map(attribute='host') | list }}"}
    tasks:
      - {name: conf, file: {path: /conf, content: "{{ rack }} {{ key }}"}}
      - {name: list, file: {path: /list, content: "{{ host.name }}{% for p in peers %} {{ p.name }}{% endfor %}"}}
"""


def test_a_commit_renders_only_what_it_reaches_and_loops_once_for_all_hosts(box, monkeypatch):
    def write_hosts(count):
        box.write(json.dumps({"hosts": {f"h{number}": {} for number in range(count)}}), "hosts.yaml")

    def rendered():
        found = sorted(arguments[1].name for arguments in contents)
        contents.clear()
        return found

    contents = counting(monkeypatch, rendering.Renderer, "check_content")
    turns = counting(monkeypatch, statements, "_bind")
    write_hosts(40)
    box.write(MANY).commit()
    assert (rendered(), len(turns)) == (["conf"] * 40 + ["list"] * 40, 40)
    box.rotate("base.key", host="h7")
    assert rendered() == ["conf"]
    box.revert(box.set({"base.rack": "two"}, host="h7")["revision"] - 1)
    assert rendered() == ["conf", "conf"]
    box.edit("{{ rack }}", "rack {{ rack }}")
    box.commit()
    assert rendered() == ["conf"] * 40
    write_hosts(41)
    box.commit()
    assert (rendered(), len(turns)) == (["conf"] + ["list"] * 41, 40 + 41)
