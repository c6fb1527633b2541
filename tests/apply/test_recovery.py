"""Recovering a lost store from what tasks have left on local hosts."""

import json
import os
import shutil
from pathlib import Path

import pytest

from moorage import InputError, MoorageError
from moorage.store.keys import key_path
from tests.apply.support import HOSTS, grants
from tests.support import Sandbox

APP = """
    - {name: conf, file: {path: conf, content: "user = app\\npassword = {{ password }}\\nid = {{ id }}\\n"}}
    - {name: ini, ini: {path: app.ini, section: db, option: password, value: "{{ other }}", create: true}}
    - {name: line, line: {path: lines, line: "token {{ token }}", create: true}}
    - {name: users, file: {path: users, content: "{% for n, p in users | dictsort %}{{ n }}:{{ p }}\\n{% endfor %}"}}
    - {name: serve, service: {run: [sleep, "600"], env: {KEY: "{{ key }}"}, restart_on: [conf]}}
    - {name: print, command: {run: [sh, -c, "echo ran >> runs; echo 7"], env: {P: "{{ password }}"}}}
    - {name: copy, file: {path: copy, content: "{{ printed }} {{ late }}"}}
"""
SETTINGS = {
    **{name: {"generate": "password"} for name in ("password", "other", "token", "key", "late")},
    "id": {"generate": "uuid"},
    "users": {"generate": {"each": ["ann", "bob"]}},
    "printed": {"type": "integer", "output": {"task": "print"}},
}
PIPED = "- {name: set, command: {run: [sh, -c, 'cat >> log'], stdin: '{{ password }}'}}"


def lose(box, *, key, spares=True):
    """Take the store away, and give where it is. Without `spares` the hosts have only what the first release left."""
    old = box.path.with_name(f"old-{len(os.listdir(box.path.parent))}")
    shutil.move(box.path / ".moorage", old)
    if key and key_path().exists():
        shutil.move(key_path(), old / "key")
    for spare in () if spares else Path(os.environ["MOORAGE_STATE_DIR"]).glob("*/*/spare"):
        spare.unlink()
    return old


def view(box, component="app", host="here"):
    return box.get(component, host=host, reveal=True)


def test_every_value_that_is_on_a_host_is_read_back_without_the_key(box):
    box.tasks(APP, json.dumps(SETTINGS)).converge()
    before = view(box)
    lose(box, key=True, spares=False)
    ran = box.run("recover", "--yes")
    assert "Revision 1: took over here." in ran.stdout
    assert before["password"] not in ran.stdout + ran.stderr
    assert before["password"].encode() not in box.stored_bytes()
    assert (view(box), box.plan()["steps"], box.converge(), box.read("runs")) == (before, [], [], "ran\n")


def test_a_value_is_read_from_its_line_when_the_template_has_changed_since(box):
    box.tasks(APP, json.dumps(SETTINGS)).converge()
    before = view(box)
    lose(box, key=True, spares=False)
    box.edit("user = app", "user = another")
    assert box.recover()["steps"] == 2
    assert view(box)["password"] == before["password"]
    assert [it["held"] for it in box.history()] == [True]


@pytest.mark.parametrize("now", ["a {{ x }}", "a {{ x }}\\na {{ y }}\\nb"], ids=["a shorter line", "two alike lines"])
def test_a_line_in_doubt_gives_no_value(box, now):
    settings = "{x: {generate: password}, y: {generate: password}}"
    then = "a {{ x }} b" if "y" not in now else "a {{ y }}\\na {{ x }}"
    box.tasks(f'- {{name: f, file: {{path: f, content: "{then}"}}}}', settings).converge()
    lose(box, key=True, spares=False)
    box.edit(then, now)
    assert [it["what"] for it in box.recover()["missing"]] == ["the value of app.x", "the value of app.y"]


def test_a_value_that_is_not_found_is_made_anew_only_under_a_grant(box):
    box.tasks(PIPED, "{password: {generate: password}}").converge()
    before = box.read("log")
    lose(box, key=True)
    ran = box.run("recover", "--yes", status=3)
    assert "Not found: the value of app.password; give it with `moorage set app.password --stdin`" in ran.stdout
    assert "could not find the key to the hosts' spare copy" in ran.stdout
    assert (grants(box.apply()), box.read("log")) == ({"secret/app.password"}, before)
    assert box.converge(allow_destroy=["secret/app.password"]) == ["recovery.app.password", "app.set"]
    assert box.read("log") == before + view(box)["password"] != 2 * before
    assert box.converge() == []


def test_a_lost_value_may_be_given_instead(box):
    box.tasks(PIPED, "{password: {generate: password}}").converge()
    lose(box, key=True)
    box.recover()
    box.set({"app.password": box.read("log")})
    assert box.converge() == []


def test_only_the_lost_names_of_a_mapping_are_made_anew(box):
    tasks = "- {name: f, file: {path: ann, content: '{{ users.ann }}'}}"
    box.tasks(tasks, "{users: {generate: {each: [ann, bob]}}}").converge()
    before = view(box)["users"]
    lose(box, key=True)
    assert [it["what"] for it in box.recover()["missing"]] == ["the value of app.users for bob"]
    assert box.converge(allow_destroy=True) == ["recovery.app.users"]
    assert (view(box)["users"]["ann"], view(box)["users"]["bob"] == before["bob"]) == (before["ann"], False)


def test_the_authority_is_not_replaced_without_a_grant(box):
    task = "- {name: c, certificate: {authority: '{{ ca }}', path: crt, privatekey_path: key, common_name: app}}"
    box.tasks(task, "{ca: {generate: authority}}").converge()
    before = box.read("crt")
    lose(box, key=True)
    box.recover()
    assert (grants(box.apply()), box.read("crt")) == ({"secret/app.ca"}, before)


def test_the_old_key_opens_the_spare_copy(box):
    box.tasks(PIPED, "{password: {generate: password}, n: {default: 1}, s: {default: a, secret: true}}").converge()
    box.set({"app.n": 2, "app.s": "a-secret-override"})
    box.converge()
    before = view(box)
    (spare,) = Path(os.environ["MOORAGE_STATE_DIR"]).glob("*/*/spare")
    assert not any(text in spare.read_text() for text in (before["password"], before["s"]))
    lose(box, key=False)
    report = box.recover()
    assert (report["missing"], report["steps"], view(box)) == ([], 0, before)
    assert box.prune(1)
    assert (view(box), box.converge()) == (before, [])


def test_the_old_key_still_helps_after_a_recovery_without_it(box):
    box.tasks(PIPED, "{password: {generate: password}, x: {generate: password}}").converge()
    before = view(box)
    first = lose(box, key=True)
    box.recover()
    box.apply()
    lose(box, key=True)
    shutil.move(first / "key", key_path())
    assert (box.recover()["missing"], view(box)) == ([], before)


def test_an_altered_spare_copy_is_not_believed(box):
    box.tasks(PIPED, "{password: {generate: password}}").converge()
    (spare,) = Path(os.environ["MOORAGE_STATE_DIR"]).glob("*/*/spare")
    kept = json.loads(spare.read_text())
    spare.write_text(json.dumps(kept | {"sealed": kept["sealed"][:20] + kept["sealed"][20:].swapcase()}))
    lose(box, key=False)
    report = box.recover()
    assert [it["what"] for it in report["missing"]] == ["the value of app.password"]
    assert "has been altered" in "".join(report["warnings"])


def test_a_new_store_names_the_cure_and_its_own_values_are_not_believed(box):
    box.tasks(PIPED, "{password: {generate: password}}").converge()
    lose(box, key=True)
    assert "`moorage recover`" in box.run("apply", "--yes", status=1).stderr
    assert box.history() == []
    box.commit()
    assert [it["what"] for it in box.recover()["missing"]] == ["the value of app.password"]


def test_the_lost_store_is_fenced_out_until_it_is_recovered_into(box):
    box.tasks("- {name: f, file: {path: f, content: '{{ n }}'}}", "{n: {default: 1}}").converge()
    old = Sandbox(box.path, str(lose(box, key=False) / "store.db"))
    box.recover()
    old.set({"app.n": 2})
    for run in (old.apply, old.destroy):
        with pytest.raises(MoorageError, match="here: this store was given up for lost"):
            run(accept_store=True)
    assert box.read("f") == "1"
    old.recover()
    assert old.converge() == ["app.f"]
    with pytest.raises(MoorageError, match="given up for lost"):
        box.apply()
    box.recover()


def test_a_store_from_an_old_backup_gets_the_values_that_are_in_use(box):
    box.tasks("- {name: f, file: {path: f, content: '{{ password }}'}}", "{password: {generate: password}}").converge()
    box.backup(backup := box.path.with_name("backup"))
    box.rotate("app.password")
    box.converge()
    lose(box, key=False)
    box.restore(backup)
    box.recover()
    assert (view(box)["password"], box.converge()) == (box.read("f"), [])


GIVEN = """
    - {name: f, file: {path: f, content: "n={{ n }}\\ntoken={{ token }}\\n"}}
    - {name: c, command: {run: [sh, -c, "cat > told"], stdin: "{{ token }}"}}
"""


@pytest.fixture
def given(box):
    """A site whose secret has a default, and was given another value."""
    box.tasks(GIVEN, "{token: {type: string, secret: true, default: changeme}, n: {default: 1}}").commit()
    box.set({"app.token": "the real one"})
    box.converge()
    return box


def test_a_plan_says_that_a_secret_changes_beside_another_line(given):
    given.set({"app.n": 2})
    assert "@@ a <secret>" not in given.plan()["steps"][0]["diff"]
    given.set({"app.token": "the next one"})
    assert given.plan()["steps"][0]["diff"].endswith(" token=<secret>\n@@ a <secret> in it changes too @@\n")


def test_a_lost_override_of_a_secret_is_replaced_only_under_a_grant_and_comes_back_with_the_key(given):
    old = lose(given, key=True)
    assert len(given.recover()["missing"]) == 2
    assert given.apply()["changed"] == 0
    assert ("the real one" in given.read("f"), given.read("told")) == (True, "the real one")
    given.apply(allow_destroy=["secret/app.f", "secret/app.c"])
    assert given.read("told") == "changeme"
    lose(given, key=True)
    shutil.move(old / "key", key_path())
    given.recover()
    assert view(given)["token"] == "the real one"


def test_setting_a_lost_secret_again_ends_the_doubt(given):
    lose(given, key=True)
    given.recover()
    given.set({"app.token": "the real one"})
    assert given.converge() == []
    given.set({"app.token": "the next one"})
    assert sorted(given.converge()) == ["app.c", "app.f"]


def test_an_old_backup_gets_the_overrides_that_were_made_since(given):
    given.set({"app.n": 2})
    given.backup(backup := given.path.with_name("backup"))
    given.unset("app.n")
    given.set({"app.token": "the next one"})
    given.converge()
    lose(given, key=False)
    given.restore(backup)
    given.recover()
    assert (view(given)["token"], view(given)["n"], given.converge()) == ("the next one", 1, [])


def test_the_spare_copy_is_believed_before_a_file_that_was_changed_by_hand(box):
    box.tasks("- {name: f, file: {path: f, content: '{{ password }}'}}", "{password: {generate: password}}").converge()
    true = box.read("f")
    (box.path / "f").write_text("X" * len(true))
    lose(box, key=False)
    box.recover()
    assert (view(box)["password"], box.converge()) == (true, ["app.f"])


def test_an_old_backup_undoes_a_rotation_only_on_request(box):
    box.tasks("- {name: f, file: {path: f, content: '{{ password }}'}}", "{password: {generate: password}}").converge()
    box.backup(backup := box.path.with_name("backup"))
    leaked = box.read("f")
    box.rotate("app.password")
    box.converge()
    rotated = box.read("f")
    lose(box, key=False)
    box.restore(backup)
    assert "old copy or backup" in box.plan()["warnings"][0]
    for run in (box.apply, box.destroy, box.apply):
        with pytest.raises(MoorageError, match=r"lacks the last run on here; .* `moorage recover`"):
            run()
    assert box.read("f") == rotated != leaked
    box.run("apply", "--yes", "--accept-store")
    assert (box.read("f"), box.plan()["warnings"], box.converge()) == (leaked, [], [])


def test_a_backup_from_after_the_last_run_needs_nothing(box):
    box.tasks("- {name: f, file: {path: f, content: '{{ password }}'}}", "{password: {generate: password}}").converge()
    box.backup(backup := box.path.with_name("backup"))
    lose(box, key=False)
    box.restore(backup)
    assert (box.plan()["warnings"], box.converge()) == ([], [])


def test_a_sound_store_and_an_unknown_site_are_left_alone(box):
    box.tasks(PIPED, "{password: {generate: password}}").converge()
    assert (box.recover()["hosts"], len(box.history())) == ([], 1)
    other = Sandbox(box.path.with_name("copy")).write(box.read("site.yaml"))
    with pytest.raises(InputError, match="no host has a record of the site 'copy'; they know site; if this is one"):
        other.recover()


def test_nothing_is_stored_without_a_yes(box):
    box.tasks(PIPED, "{password: {generate: password}}").converge()
    old = Sandbox(box.path, str(lose(box, key=False) / "store.db"))
    assert "pass --yes" in box.run("recover", status=2).stderr
    assert (box.history(), old.converge()) == ([], [])


SPREAD = """
components:
  {name}:
    placement: {placement}
    {more}
    tasks:
      - {{name: f, file: {{path: "on-{{{{ host.name }}}}", content: x}}}}
      - {{name: init, once: true, command: {{run: [sh, -c, "echo {{{{ host.name }}}} >> runs"]}}}}
"""


def spread(box, placement, name="app", more=""):
    return box.write(HOSTS + SPREAD.format(name=name, placement=placement, more=more))


def test_components_keep_their_hosts_their_first_name_and_what_ran_once(box):
    spread(box, "{hosts: [c]}").converge()
    spread(box, "{hosts: [b, c]}", "shop", "renamed_from: app").converge()
    spread(box, "{host_pattern: '*', count: 2}", "shop").converge()
    lose(box, key=True, spares=False)
    assert box.recover()["missing"] == []
    assert (box.converge(), box.read("runs")) == ([], "c\n")
    assert (box.destroy()["failed"], list(box.path.glob("on-*"))) == (0, [])


def test_what_the_files_no_longer_place_goes_only_under_a_grant(box):
    spread(box, "{hosts: [a, b]}").converge()
    lose(box, key=True)
    spread(box, "{hosts: [a]}").recover()
    assert (grants(box.apply()), (box.path / "on-b").exists()) == ({"app"}, True)


def test_a_component_that_the_files_lack_is_listed_and_left(box):
    spread(box, "{hosts: [a]}").converge()
    lose(box, key=True)
    report = box.write(HOSTS).recover()
    assert [it["what"] for it in report["missing"]] == ["a component for what 'app' has on a"]
    assert (box.converge(allow_destroy=True), box.read("on-a")) == ([], "x")
