"""A slip takes nothing away, and we delete only what we made, while it is as we left it."""

import os
import shutil
import signal

import pytest

from moorage.ceph.remote import host as ceph_host
from moorage.hosts.remote.context import Context
from tests.apply.support import HOSTS, grants, mode, sleepers, states
from tests.crashes.harness import plant
from tests.support import Sandbox, names, until

SERVE = "      - {name: serve, service: {run: [sleep, '600']}}\n"
CONF = '      - {name: conf, file: {path: "{{ host.name }}.conf", content: x}}\n'
SITE = f"{HOSTS}components:\n  app:\n    placement: {{label: web}}\n    tasks:\n{CONF}{SERVE}"


def files(box):
    return sorted(path.name for path in box.path.glob("*.conf"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("label: web", "label: wbe"),
        ("label: web", "label: db"),
        ("{label: web}", "{label: web, count: 0}"),
        ("labels: [web]", "labels: [wbe]"),
        (CONF + SERVE, ""),
        (f"    tasks:\n{CONF}{SERVE}", ""),
        ("- {name:", "- {when: 'false', name:"),
        ("- {name:", "- {each: [], name:"),
        (SERVE, ""),
        ("name: serve,", "name: serve, when: host.name == 'z',"),
    ],
    ids=["label", "other-label", "count", "labels", "emptied", "no-tasks", "when", "each", "service", "service-when"],
)
def test_what_would_leave_all_its_hosts_needs_a_grant(box, old, new):
    box.write(SITE).converge()
    running = sleepers(box.path)
    box.edit(old, new)
    for _ in range(2):
        assert grants(box.apply()) == {"app"}
    assert running.items() <= sleepers(box.path).items() and files(box)[:2] == ["a.conf", "b.conf"]
    box.converge(allow_destroy=["app"])
    assert running.keys().isdisjoint(sleepers(box.path))


def test_a_narrowed_run_does_not_make_a_move_look_ordinary(box):
    box.write(SITE).converge()
    box.edit("label: web", "label: db")
    box.converge(hosts=["c"])
    assert grants(box.apply()) == {"app"}


@pytest.mark.parametrize(
    ("old", "new", "running"),
    [
        ("b: {labels: [web]}", "b: {}", 1),
        (CONF, "", 2),
        ("name: serve,", "name: server,", 2),
        ("name: serve,", "name: serve, when: host.name == 'a',", 1),
        ("'600'", "'601'", 2),
    ],
)
def test_an_ordinary_change_needs_no_grant(box, old, new, running):
    box.write(SITE).converge()
    box.edit(old, new)
    assert box.converge() and len(sleepers(box.path)) == running


@pytest.mark.parametrize(
    ("old", "new", "needed"),
    [("label: web", "label: wbe", ["app"]), ("b: {labels: [web]}", "b: {}", []), ("b: {labels: [web]}, ", "", [])],
)
def test_keep_holds_when_a_host_leaves(box, old, new, needed):
    site = SITE.replace("    tasks:", "    on_remove: keep\n    tasks:")
    box.write(site).converge()
    running = sleepers(box.path)
    box.edit(old, new)
    assert grants(box.apply()) == set(needed)
    assert box.converge(allow_destroy=needed) == [] and box.plan()["steps"] == []
    assert box.write(site).converge() == []
    assert (sleepers(box.path), files(box)) == (running, ["a.conf", "b.conf"])


def test_a_command_is_not_forgotten_by_a_slip_and_so_run_again(box):
    box.tasks("- {name: init, command: {run: [sh, -c, 'echo >> log']}}").converge()
    box.edit("{hosts: [here]}", "{label: wbe}")
    assert grants(box.apply()) == {"app"}
    box.edit("{label: wbe}", "{hosts: [here]}")
    assert box.converge() == [] and box.read("log") == "\n"


OTHER = "- {name: other, command: {run: ['true']}}"


def with_file(box, keys):
    return box.tasks(f"{OTHER}\n- {{name: f, file: {{{keys}}}}}")


@pytest.mark.parametrize("content", ['""', "rows"])
def test_a_file_that_was_changed_stays(box, content):
    with_file(box, f"path: a.db, content: {content}").converge()
    box.write("more rows", "a.db").tasks(OTHER)
    [step] = box.plan()["steps"]
    assert (step["action"], step["summary"]) == ("leave", "a.db (it was changed on the host)")
    assert box.converge() == [] and box.read("a.db") == "more rows"
    assert box.plan()["steps"] == []


def test_a_file_that_is_changed_after_the_plan_stays(box):
    with_file(box, "path: a.db, content: ''").converge()
    box.tasks("- {name: fill, command: {run: [sh, -c, 'echo rows > a.db']}}").converge()
    assert box.read("a.db") == "rows\n"


def test_a_link_that_was_pointed_elsewhere_stays(box):
    with_file(box, "path: current, state: link, target: one").converge()
    (box.path / "current").unlink()
    (box.path / "current").symlink_to("two")
    box.tasks(OTHER).converge()
    assert os.readlink(box.path / "current") == "two"


def test_a_file_that_was_filled_does_not_give_way_to_a_directory(box):
    with_file(box, "path: a.db").converge()
    box.write("rows", "a.db")
    assert with_file(box, "path: a.db, state: directory").apply()["failed"] == 1
    assert box.read("a.db") == "rows"


def test_a_file_that_another_site_manages_stays(box, tmp_path):
    other = Sandbox(tmp_path / "other")
    for site in (box, other):
        with_file(site, f"path: {tmp_path}/shared, content: x").converge()
    assert "the site other manages it" in box.tasks(OTHER).plan()["steps"][0]["summary"]
    box.converge()
    assert (tmp_path / "shared").read_text() == "x"


def test_a_file_that_ceph_writes_too_stays_when_either_gives_it_up(box, own_home, monkeypatch):
    path = box.path / "ceph.conf"
    with_file(box, f"path: {path}, content: x").converge()
    (marks,) = own_home.glob("state/*/*/marks")
    context = Context(marks.parent.parent.name, marks.parent.name)
    context.marks.refresh()
    monkeypatch.setattr(ceph_host, "guard", lambda *_: None)
    ceph_host.configure(context, "fsid", {str(path): ("x", 0o644)})
    ceph_host.configure(context, "fsid", {})
    assert path.read_text() == "x"
    ceph_host.configure(context, "fsid", {str(path): ("x", 0o644)})
    box.tasks(OTHER).converge()
    assert path.read_text() == "x"


def test_a_file_that_is_wanted_under_another_name_stays(box):
    with_file(box, "path: real/f, content: x").converge()
    (box.path / "alias").symlink_to("real")
    assert with_file(box, "path: alias/f, content: x").converge() == []
    assert box.read("real/f") == "x"


def test_the_original_comes_back(box, own_home):
    box.write("theirs", "f")
    (box.path / "f").chmod(0o604)
    with_file(box, "path: f, content: one, mode: '0640'").converge()
    with_file(box, "path: f, content: two, mode: '0640'").converge()
    assert states(box.tasks(OTHER).apply()) == [("f", "restore", "changed")]
    assert (box.read("f"), mode(box.path / "f")) == ("theirs", 0o604)
    box.destroy()
    assert os.listdir(own_home / "state") == []


@pytest.mark.parametrize("keys", ["content: ours", "state: link, target: elsewhere"])
def test_so_does_a_link(box, keys):
    (box.write("theirs", "target").path / "f").symlink_to("target")
    with_file(box, f"path: f, {keys}").converge()
    box.destroy()
    assert os.readlink(box.path / "f") == "target"


def test_so_does_what_others_put_into_a_file_that_only_had_to_exist(box):
    with_file(box, "path: f").converge()
    with_file(box.write("rows", "f"), "path: f, content: ours").converge()
    box.destroy()
    assert box.read("f") == "rows"


def test_an_original_that_cannot_come_back_outlives_the_site(box):
    with_file(box.write("theirs", "f"), "path: f, content: ours").converge()
    [step] = box.write("edited", "f").tasks(OTHER).plan()["steps"]
    box.destroy()
    assert (box.read("f"), box.read(step["summary"].rpartition("kept as ")[2].rstrip(")"))) == ("edited", "theirs")


def test_a_copied_site_needs_a_grant_for_the_originals_files(box, tmp_path):
    with_file(box, "path: out/f, content: x").write("site: {name: one}", "name.yaml").converge()
    copy = Sandbox(tmp_path / "copy")
    shutil.copytree(box.path, copy.path, dirs_exist_ok=True)
    result = copy.apply()
    assert [step["summary"] for step in result["steps"]] == [f"{box.path}/out/f"]
    assert grants(result) == grants(copy.destroy()) == {f"files:{box.path}"}
    assert box.read("out/f") == "x"
    copy.converge(allow_destroy=[f"files:{box.path}"])
    assert not (box.path / "out").exists() and copy.read("out/f") == "x"
    assert "old copy or backup" in box.run("destroy", "--yes", status=1).stderr
    box.destroy(accept_store=True)


def test_a_site_that_was_moved_needs_none(box, tmp_path):
    with_file(box, "path: out/f, content: x").write("site: {name: one}", "name.yaml").converge()
    assert Sandbox(box.path.rename(tmp_path / "moved")).converge() == []


def test_whatever_a_driver_can_remove_is_in_the_plan(box, monkeypatch):
    plant(
        monkeypatch,
        "moorage.tasks.remote.commands",
        "act=_act,",
        "act=_act, remove=lambda it: not os.remove(it.mark['made']),",
    )
    plant(
        monkeypatch,
        "moorage.tasks.remote.commands",
        "task_item.settle()",
        "task_item.note(made=task_item.args['run'][1])",
    )
    box.tasks(f"- {{name: t, command: {{run: [touch, {box.path}/made], creates: made}}}}").converge()
    box.write("hosts: {here: {connection: local}}")
    assert states(box.apply()) == [("t", "remove", "blocked")] and (box.path / "made").exists()


@pytest.mark.parametrize(
    "line",
    [
        *("placement: {hosts: [a]}", "serial: 1", "on_remove: keep", "secret: true", "once: true", "when: 'true'"),
        *("unless: ['true']", "creates: /", "user: nobody", "content: x", "mode: '0600'"),
    ],
)
def test_an_emptied_key_is_refused(box, line):
    site = """
components:
  app:
    placement: {hosts: [a]}
    serial: 1
    on_remove: keep
    settings:
      pw:
        default: x
        secret: true
    tasks:
      - name: c
        once: true
        when: 'true'
        command:
          run: ['true']
          unless: ['true']
          creates: /
          user: nobody
      - name: f
        file:
          path: f
          content: x
          mode: '0600'
"""
    key, number = line.partition(":")[0], (HOSTS + site).partition(line)[0].count("\n") + 1
    assert box.write(HOSTS + site).check() == []
    box.edit(line, f"{key}:")
    assert any(fault.startswith(f"site.yaml:{number}: '{key}' in ") and "is empty" in fault for fault in box.faults())


ONCE = f"""{HOSTS}components:
  db:
    placement: {{hosts: [a, b]}}
    settings: {{id: {{type: string, output: {{task: init}}}}, n: {{default: 1}}}}
    tasks:
      - name: init
        once: true
        command: {{run: [sh, -c, "echo {{{{ host.name }}}}{{{{ db.n }}}} | tee -a log"]}}
      - {{name: conf, file: {{path: "{{{{ host.name }}}}.conf", content: "{{{{ db.id }}}}"}}}}
"""


@pytest.mark.parametrize("guard", ["", 'creates: "{{ host.name }}.conf", '])
def test_what_was_done_once_stays_done_with_its_output(box, guard):
    box.write(ONCE.replace("{run:", f"{{{guard}run:")).converge()
    for old, new in (("[a, b]", "[b]"), ("[b]", "[b, c]"), ("[b, c]", "[c]")):
        box.edit(old, new)
        assert "db.init" not in box.converge()
    assert (box.read("log"), box.read("c.conf"), box.plan()["steps"]) == ("a1\n", "a1", [])


def test_it_stays_done_when_its_host_is_gone_for_good(box):
    box.write(ONCE).converge()
    box.edit("[a, b]", "[b]")
    box.edit("a: {labels: [web]}, ", "")
    assert box.converge(forget=["a"]) == [] and box.read("log") == "a1\n"


@pytest.mark.parametrize("together", [False, True])
def test_running_it_anew_needs_a_grant(box, together):
    box.write(ONCE).converge()
    box.edit("[a, b]", "[b]")
    if not together:
        box.converge()
    box.set({"db.n": 2})
    assert grants(box.apply()) == {"db.init"} and box.read("log") == "a1\n"
    box.converge(allow_destroy=["db.init"])
    box.set({"db.n": 3})
    box.converge()
    assert (box.read("log"), box.read("b.conf")) == ("a1\nb2\nb3\n", "b3")


def test_it_stays_done_when_it_is_renamed_or_left_out_for_a_while(box):
    task = "- {name: init, once: true, command: {run: [sh, -c, 'echo >> log']}}"
    for tasks in (task, task.replace("init", "inti"), task, "", task):
        box.tasks(f"{OTHER}\n{tasks}").converge()
    assert box.read("log") == "\n"


def test_running_it_everywhere_needs_a_grant(box):
    box.write(ONCE).converge()
    box.edit("        once: true\n", "")
    assert grants(box.apply()) == grants(box.apply()) == {"db.init"} and box.read("log") == "a1\n"
    assert "db.init" in names(box.apply(allow_destroy=["db.init"])) and box.plan()["steps"] == []


@pytest.mark.parametrize("worker", ["sleep 300", "env -i sleep 300", "setsid sleep 300 >/dev/null"])
def test_the_workers_of_a_service_that_died_go_with_it(box, worker):
    box.tasks(f"- {{name: s, service: {{run: [sh, -c, 'echo $$ > pid; {worker} & wait']}}}}").converge()
    try:
        [first] = until(lambda: sleepers(box.path))
        os.kill(int(box.read("pid")), signal.SIGKILL)
        until(lambda: box.plan()["steps"])
        box.converge()
        assert first not in sleepers(box.path) and len(until(lambda: sleepers(box.path))) == 1
        os.kill(int(box.read("pid")), signal.SIGKILL)
        box.destroy()
        assert sleepers(box.path) == {}
    finally:
        for pid in sleepers(box.path):
            os.kill(pid, signal.SIGKILL)
