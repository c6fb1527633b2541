import json
import os

import pytest
from msgspec.structs import replace

from moorage.tasks.kind import Tasks
from tests.support import HERE, names


def test_without_a_guard_it_runs_once_and_when_its_form_changes(box):
    box.tasks('- {name: c, command: {run: [sh, -c, "echo $N >> log"], env: {N: "{{ app.n }}"}}}', "{n: {default: 1}}")
    assert (box.converge(), box.converge()) == (["app.c"], [])
    box.set({"app.n": 2})
    box.converge()
    assert box.read("log") == "1\n2\n"


def test_guards(box):
    box.tasks("""
        - {name: a, command: {run: [touch, a], creates: a}}
        - {name: b, command: {run: [touch, b], unless: [test, -e, b]}}
        - {name: never, command: {run: [sh, -c, "echo >> log"], creates: nothing}}
    """)
    result = box.apply()
    assert names(result) == ["app.a", "app.b", "app.never"] and box.read("log") == "\n"
    assert result["warnings"] == ["app.never ran on here, and its guard still does not hold"]
    (box.path / "b").unlink()
    assert box.write("", "nothing").converge() == ["app.b"]


def test_a_guard_is_heeded_after_a_component_that_is_incomplete_but_can_be_used(box, monkeypatch):
    """`storage` is made to say what Ceph says of a cluster that serves while one of its hosts is down."""
    plan = Tasks.plan

    def degraded(*args):
        return [replace(it, unknown=True, usable=True) if it.component == "storage" else it for it in plan(*args)]

    monkeypatch.setattr(Tasks, "plan", degraded)
    tasks = [{"name": name, "command": {"run": ["touch", name], "unless": [name]}} for name in ("true", "false")]
    here = {"placement": {"hosts": ["here"]}}
    storage = here | {"tasks": [{"name": "there", "command": {"run": ["true"], "unless": ["true"]}}]}
    app = here | {"after": ["storage"], "tasks": tasks}
    box.write(f"{HERE}components: {json.dumps({'storage': storage, 'app': app})}")
    assert [(step["task"], step["state"]) for step in box.plan()["steps"]] == [("false", "ready")]


def test_text_stays_text(box):
    text = "$(touch owned); `id` 'a' \"b\" {{ 1 }} %s\n* é"
    box.write(
        "import json, os, sys; json.dump([sys.argv[1:], os.environ['T'], sys.stdin.read()], open('o', 'w'))", "p.py"
    )
    box.tasks(
        '- {name: c, command: {run: [python3, p.py, "{{ app.t }}"], env: {T: "{{ app.t }}"}, stdin: "{{ app.t }}"}}',
        json.dumps({"t": {"default": text}}),
    ).converge()
    assert json.loads(box.read("o")) == [[text], text, text]


def test_a_failure_is_reported_without_secrets_and_stops_what_follows(box):
    box.tasks(
        """
        - {name: bad, command: {run: [sh, -c, "echo denied for $P; exit 3"], env: {P: "{{ app.pw }}"}}}
        - {name: next, file: {path: f, content: x}}
        """,
        "{pw: {secret: true, default: correct-horse}}",
    )
    said = box.run("apply", "--yes", status=1).stderr
    assert "Failed: app.bad on here: " in said and "status 3\n    | denied for <secret>\n" in said
    assert "Not run: app.next on here: bad failed" in said and "apply --failed" in said
    assert "correct-horse" not in said and not (box.path / "f").exists()


def test_retries_and_timeout(box):
    box.tasks("""
        - {name: flaky, command: {run: [sh, -c, "test -e once || { touch once; exit 1; }"], retries: 1}}
        - {name: slow, command: {run: [sleep, "60"], timeout: 0.2}}
    """)
    flaky, slow = box.apply()["steps"]
    assert flaky["state"] == "changed" and "`sleep 60` timed out after 0.2 s" in slow["reason"]


OUTPUT = (
    HERE
    + """
components:
  maker:
    placement: {hosts: [here]}
    settings: {made: {type: object, output: {task: make, parse: json}}}
    tasks: [{name: make, command: {run: [cat, input]}}]
  user:
    placement: {hosts: [here]}
    settings: {id: {type: integer, link: "{{ maker.made.id }}"}}
    tasks: [{name: use, file: {path: f, content: "{{ user.id }}"}}]
"""
)


def test_an_output_is_pending_and_a_later_stage_uses_it(box):
    box.write(OUTPUT).write('{"id": 7}', "input")
    assert box.render()["hosts"]["here"]["user"]["id"] == {"pending": "maker.make"}
    assert box.plan()["steps"][1]["reason"] == "waits for maker.make"
    assert box.converge() == ["maker.make", "user.use"]
    assert (box.read("f"), box.get("user.id")) == ("7", 7)
    assert box.write('{"id": 8}', "input").converge() == []


def test_an_output_that_is_refreshed(box):
    box.write(OUTPUT.replace("parse: json", "parse: json, refresh: true")).write('{"id": 7}', "input").converge()
    revision = box.apply()["revision"]
    assert "pass --yes" in box.run("apply", status=2).stderr
    assert box.converge() == [] and box.apply()["revision"] == revision
    assert box.write('{"id": 8}', "input").converge() == ["maker.make", "user.use"]
    assert box.read("f") == "8"


@pytest.mark.parametrize(("text", "cause"), [('{"id": "x"}', 'user.id: "x" is not of type'), ("{", "not valid JSON")])
def test_an_output_that_does_not_fit_blocks_its_users_and_is_tried_again(box, text, cause):
    assert cause in box.write(OUTPUT).write(text, "input").run("apply", "--yes", status=3).stderr
    assert not (box.path / "f").exists() and box.status()["drifted"] == 2
    assert box.write('{"id": 1}', "input").converge() == ["maker.make", "user.use"]


def test_facts_reach_tasks(box):
    box.tasks('- {name: f, file: {path: f, content: "{{ host.facts.processors.count }}"}}')
    assert box.converge() == ["app.f"] and int(box.read("f")) >= 1
    assert box.apply()["revision"] == 1


def test_a_secret_output_is_not_shown_when_its_command_fails(box):
    task = "- {name: t, command: {run: [sh, -c, 'echo to$$ken; echo trouble >&2; exit 3']}}"
    (step,) = box.tasks(task, "{o: {secret: true, output: {task: t}}}").apply()["steps"]
    assert step["output"] == "trouble"


def test_an_output_that_holds_a_secret_is_one(box):
    tasks = '- {name: f, file: {path: f, content: "pw={{ app.pw }}"}}\n- {name: t, command: {run: [cat, f]}}'
    box.tasks(tasks, "{pw: {generate: password}, o: {output: {task: t}}}").converge()
    assert box.get("app.o") == "<secret>" and box.converge() == []


def test_equal_items_each_run(box):
    box.tasks("- {name: t, each: [a, a, b], command: {run: [sh, -c, 'echo {{ item }} >> log']}}").converge()
    assert box.read("log") == "a\na\nb\n"


def test_a_user_may_be_a_number(box):
    box.tasks(f"- {{name: c, command: {{run: [touch, {box.path}/f], user: {os.getuid()}}}}}")
    assert box.converge() == ["app.c"]


def test_a_user_who_has_another_number_is_left_alone(box):
    box.tasks("- {name: u, user: {name: root, uid: 0}}")
    assert box.converge() == []
    box.edit("uid: 0", "uid: 990")
    assert "has the number 0, not 990" in box.apply()["steps"][0]["reason"]


def test_a_program_gets_all_its_input_and_a_missing_one_is_named(box):
    box.tasks('- {name: c, command: {run: [tee, copy], stdin: "\\nfirst\\nlast"}}').converge()
    assert box.read("copy") == "\nfirst\nlast"
    for program, cause in (("nowhere", "No such file or directory"), ("./copy", "Permission denied")):
        box.tasks(f"- {{name: c, command: {{run: [{program}]}}}}")
        assert box.apply()["steps"][0]["reason"] == f"cannot run {program}: {cause}"


def test_a_program_gets_variables_that_a_shell_would_keep_for_itself(box):
    box.tasks("- {name: c, command: {run: [cp, /proc/self/environ, seen], env: {IFS: x, OPTIND: abc, PWD: y}}}")
    box.converge()
    assert {"IFS=x", "OPTIND=abc", "PWD=y"} <= set(box.read("seen").split("\0"))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (b"#!/bin/sh\r\ntrue\r\n", "it has Windows line ends; save it with Unix ones"),
        (b"#! /no/such -e\n", "its first line names /no/such, which does not exist"),
    ],
)
def test_a_script_that_cannot_start_says_why(box, script, cause):
    box.tasks("- {name: c, command: {run: [./script]}}")
    (box.path / "script").write_bytes(script)
    (box.path / "script").chmod(0o755)
    assert box.apply()["steps"][0]["reason"] == f"cannot run ./script: {cause}"


def dry_run_site(box):
    box.tasks(
        """
        - name: c
          command:
            run: [sh, -c, "cat > have"]
            dry_run: [sh, -c, "diff -N have - | sed -n 's/^</-/p; s/^>/+/p'; [ ! -e broken ]"]
            stdin: "{{ app.names | join('\\\\n') }}\\n"
        """,
        "{names: {default: [ann, bob]}, key: {generate: password}}",
    )


def test_a_dry_run_is_the_plan_and_the_guard(box):
    dry_run_site(box)
    assert box.plan()["steps"][0]["summary"].endswith("(+ ann, + bob)")
    assert (box.converge(), box.converge()) == (["app.c"], [])
    box.write("ann\n", "have")
    assert box.plan()["steps"][0]["summary"].endswith("(+ bob)")


def test_what_a_dry_run_takes_away_needs_a_grant(box):
    dry_run_site(box)
    box.converge()
    box.set({"app.names": ["ann", "cy"]})
    [step] = box.apply()["steps"]
    assert (step["state"], step["destroys"]) == ("blocked", "app.c")
    assert box.read("have") == "ann\nbob\n"
    box.converge(allow_destroy=["app.c"])
    assert box.read("have") == "ann\ncy\n"


def test_a_command_whose_dry_run_fails_is_not_run(box):
    dry_run_site(box)
    [step] = box.write("", "broken").apply()["steps"]
    assert step["state"] == "failed"
    assert not (box.path / "have").exists()


def test_a_dry_run_shows_no_secret(box):
    dry_run_site(box)
    box.edit("app.names |", "[app.key] |")
    assert box.plan()["steps"][0]["summary"].endswith("(+ <secret>)")
