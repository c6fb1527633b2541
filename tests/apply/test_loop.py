"""Several hosts, all of them this machine."""

import os
import random
import signal
import subprocess
import time
from contextlib import closing

import pytest

from moorage.reconcile.ledger import Ledger
from moorage.store.drivers.urls import open_driver
from moorage.store.sections import JOURNAL
from moorage.store.store import Store
from tests.support import Sandbox, names

HOSTS = "hosts: {a: {connection: local, labels: [x]}, b: {connection: local}, c: {connection: local}}\n"


def site(box, components):
    return box.write(HOSTS, "hosts.yaml").write(f"components:\n{components}")


def note(what, then=""):
    return f'command: {{run: [sh, -c, "echo {what}-{{{{ host.name }}}} >> log; {then}"]}}'


def log(box):
    return box.read("log").split()


def test_after_and_once(box):
    site(
        box,
        f"""
  app:
    placement: {{host_pattern: "*"}}
    after: [between]
    tasks: [{{name: schema, once: true, {note("schema")}}}, {{name: go, {note("app")}}}]
  between: {{after: [db]}}
  db: {{placement: {{hosts: [c]}}, tasks: [{{name: up, {note("db")}}}]}}
""",
    ).converge()
    assert log(box)[:2] == ["db-c", "schema-a"] and sorted(log(box)[2:]) == ["app-a", "app-b", "app-c"]


def test_serial_stops_at_the_first_failure_and_failed_retries_there(box):
    task = note("t", "test {{ host.name }} != b -o -e mended")
    site(box, f'  app: {{placement: {{host_pattern: "*"}}, serial: "34%", tasks: [{{name: t, {task}}}]}}')
    assert [step["state"] for step in box.apply()["steps"]] == ["changed", "failed", "deferred"]
    assert log(box) == ["t-a", "t-b"]
    assert [step["host"] for step in box.write("", "mended").apply(failed=True)["steps"]] == ["b"]
    assert [step["host"] for step in box.apply()["steps"]] == ["c"]


def test_a_failure_is_forgotten_once_its_host_has_left_the_site(box):
    def journalled():
        with closing(Store(open_driver(".moorage/store.db", box.path))) as store:
            return list(Ledger(store)[JOURNAL])

    site(box, '  app: {placement: {host_pattern: "*"}, tasks: [{name: t, file: {path: "{{ host.name }}"}}]}')
    box.edit("c: {connection: local}", "c: {connection: local, python: /bin/false}", "hosts.yaml")
    assert (box.apply()["failed"], journalled()) == (1, ["c"])
    box.edit(", c: {connection: local, python: /bin/false}", "", "hosts.yaml")
    assert (box.apply(hosts=["a"])["failed"], journalled()) == (0, ["c"])
    assert (box.apply()["failed"], journalled()) == (0, [])


def test_watching_a_task_on_another_host(box):
    site(
        box,
        """
  db:
    placement: {hosts: [a]}
    settings: {n: {default: 1}}
    tasks: [{name: conf, file: {path: conf, content: "{{ db.n }}"}}]
  app:
    placement: {hosts: [b]}
    tasks: [{name: t, command: {run: [sh, -c, "cat conf >> log"], rerun_on: [db.conf]}}]
""",
    ).converge()
    box.set({"db.n": 2})
    assert names(box.plan()) == ["db.conf", "app.t"]
    assert box.converge(components=["db"]) == ["db.conf"]
    assert box.converge(hosts=["b"]) == ["app.t"]
    assert box.converge() == [] and box.read("log") == "12"


FILES = """
  app:
    placement: {host_pattern: "*"}
    settings: {n: {default: 1}, pw: {generate: password}}
    tasks: [{name: f, file: {path: "out/{{ host.name }}", content: "{{ app.n }} {{ app.pw }}"}}]
"""


def test_narrowing_and_leaving(box):
    site(box, FILES).run("apply", "--yes", "--label", "x")
    assert os.listdir(box.path / "out") == ["a"]
    box.converge()
    box.edit('"*"', '"[ab]"')
    assert box.converge() == ["app.f"] and sorted(os.listdir(box.path / "out")) == ["a", "b"]
    box.edit("b: {connection: local},", "", "hosts.yaml")
    assert [(step["state"], step["destroys"]) for step in box.apply()["steps"]] == [("blocked", "b")]
    assert box.converge(allow_destroy=["b"]) == ["app.f"] and os.listdir(box.path / "out") == ["a"]


def test_expect(box):
    first = site(box, FILES).json("plan")["hash"]
    assert box.plan()["hash"] == first and not (box.path / ".moorage").exists()
    box.edit("default: 1", "default: 2")
    assert "the plan is now" in box.run("apply", "--yes", "--expect", first, status=2).stderr
    assert box.json("apply", "--yes", "--expect", box.plan()["hash"])["changed"] == 3


def test_a_plan_lists_the_overrides_that_hide_a_files_value(box):
    site(box, FILES).write("values: [{label: x, set: {app.n: 2}}]", "values.yaml").commit()
    box.run("set", "app.n=3", "--yes")
    assert "Override: app.n = 3 (overrides, site) hides 2 (files, label:x, values.yaml:1)" in box.run("plan").stdout


def test_another_store_is_refused_until_it_is_accepted(box, tmp_path):
    site(box, FILES).converge()
    other = Sandbox(box.path, str(tmp_path / "other.db"))
    assert "from another store" in other.run("apply", "--yes", status=1).stderr
    assert other.apply(accept_store=True)["failed"] == 0
    assert other.destroy()["changed"] == 3


def test_a_site_that_runs_cannot_be_renamed(box):
    site(box, FILES).converge()
    assert "write site: {name: site}" in box.write("site: {name: new}", "name.yaml").faults("apply")[0]


def test_a_host_that_hangs_is_named_and_the_others_finish(box):
    # The helper on b is stopped by the command that it runs, as a frozen host would be.
    task = note("t", "test {{ host.name }} != b || { echo $PPID > helper; kill -STOP $PPID; }")
    site(box, f'  app: {{placement: {{host_pattern: "*"}}, tasks: [{{name: t, {task}}}]}}')
    try:
        result = box.apply(patience=3)
    finally:
        os.kill(int(box.read("helper")), signal.SIGCONT)
    (failure,) = (step for step in result["steps"] if step["state"] == "failed")
    assert (result["changed"], failure["host"]) == (2, "b")
    assert "timed out" in failure["reason"] and "app.t (run sh -c" in failure["reason"]


def test_a_host_that_cannot_be_reached_is_unknown_not_empty(box):
    site(box, FILES + "  late: {placement: {hosts: [a]}, after: [app], tasks: [{name: t, file: {path: late}}]}")
    box.edit("c: {connection: local}", "c: {connection: local, python: /no/python}", "hosts.yaml")
    result = box.json("apply", "--yes", status=1)
    assert (result["changed"], result["failed"], result["deferred"]) == (2, 1, 1)
    assert list(box.json("status", status=1)["unreachable"]) == ["c"]


CRASHY = """
  app:
    placement: {host_pattern: "*"}
    settings: {n: {default: 0}, pw: {generate: password}}
    tasks:
      - name: f
        each: "{{ range(12) }}"
        file: {path: "out/{{ host.name }}{{ item }}", content: "{{ app.n }} {{ app.pw }}"}
      - name: s
        service:
          run: [sh, -c, 'cut -d" " -f1 out/$0[0] > seen-$0; echo $$ >> pids; exec sleep 600', "{{ host.name }}"]
          ready: {command: [sh, -c, 'grep -qx $1 seen-$0', "{{ host.name }}", "{{ app.n }}"]}
          restart_on: [f]
"""


def children(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as own:
        found = own.read().split()
    for task in os.listdir(f"/proc/{pid}/task"):
        try:
            with open(f"/proc/{pid}/task/{task}/children") as file:
                found += file.read().split()
        except OSError:
            continue
    return set(map(int, found))


@pytest.mark.parametrize("helpers_too", [False, True])
def test_killed_at_any_moment_it_converges(box, helpers_too):
    site(box, CRASHY)
    began = time.monotonic()
    box.run("apply", "--yes")
    whole, chance = time.monotonic() - began, random.Random(1)
    for n in range(1, 9):
        box.set({"app.n": n})
        with subprocess.Popen(
            box.command("apply", "--yes"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            time.sleep(whole * chance.uniform(0.4, 1.0))
            run.send_signal(signal.SIGSTOP)
            for pid in children(run.pid) if helpers_too and run.poll() is None else ():
                os.kill(pid, signal.SIGKILL)
            run.kill()
        box.converge()
        assert [box.read(f"seen-{host}") for host in "abc"] == [f"{n}\n"] * 3
        assert len(os.listdir(box.path / "out")) == 36
        assert sum(map(sleeping, box.read("pids").split())) == 3
        assert box.plan()["steps"] == []


def sleeping(pid):
    try:
        with open(f"/proc/{pid}/cmdline") as file:
            return "sleep" in file.read()
    except OSError:
        return False


def test_after_holds_in_a_run_that_is_narrowed_to_a_component(box):
    site(box, FILES + "  late: {placement: {hosts: [a]}, after: [app], tasks: [{name: t, file: {path: late}}]}")
    result = box.apply(components=["late"])
    assert (result["changed"], result["deferred"]) == (0, 1) and "app is not complete" in result["warnings"][0]
    box.converge(components=["app"])
    assert box.converge(components=["late"]) == ["late.t"]


def test_the_hash_covers_what_a_plan_does_not_show(box):
    tasks = '- {name: c, command: {run: [cat], stdin: one}}\n- {name: f, file: {path: f, content: "{{ app.id }} two"}}'
    hashes = {box.tasks(tasks, "{id: {generate: uuid}}").plan()["hash"]}
    for word in ("one", "two"):
        box.edit(f" {word}", " other")
        hashes.add(box.plan()["hash"])
    assert len(hashes) == 3
