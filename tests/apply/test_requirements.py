"""The `require` task."""

from tests.apply.support import HOSTS

SITE = """
components:
  app:
    placement: {host_pattern: "*"}
    settings: {lock: {type: string}}
    tasks:
      - {name: conf, file: {path: "{{ host.name }}.conf", content: x}}
      - name: free
        require:
          run: [sh, -c, 'test ! -e "$0" || { echo "the lock is taken"; exit 1; }', "FOLDER/{{ lock }}.{{ host.name }}"]
          about: lock
          cure: choose another
values:
  - set: {app.lock: first}
"""


def test_one_host_that_fails_it_refuses_the_run_at_the_value_before_any_change(box):
    text = HOSTS + SITE.replace("FOLDER", str(box.path))
    box.write(text).write("", "first.b")
    line = text.splitlines().index("  - set: {app.lock: first}") + 1
    for command in ("plan", "apply"):
        assert box.faults(command) == [f"site.yaml:{line}: app on b: the lock is taken; choose another"]
    assert not list(box.path.glob("*.conf"))

    (box.path / "first.b").unlink()
    box.converge()
    assert len(list(box.path.glob("*.conf"))) == 3
    assert box.converge() == []


def test_a_run_of_the_stored_revision_takes_no_step_either(box):
    box.write(HOSTS + SITE.replace("FOLDER", str(box.path))).write("", "first.b").commit()
    result = box.apply(revision=1)
    assert (result.changed, result.blocked) == (0, 1)
    assert "the lock is taken; choose another" in next(it.reason for it in result.steps if it.state == "blocked")


def test_it_is_about_a_setting_that_exists(box):
    box.tasks("- {name: t, require: {run: ['true'], about: flgg}}", "{flag: {default: 1}}")
    assert box.faults()[0].endswith("app has no setting 'flgg'; did you mean 'flag'?")


def test_one_that_cannot_be_judged_refuses_it_too(box):
    box.tasks("- {name: slow, require: {run: [sleep, '9'], timeout: 0.2}}\n- {name: none, require: {run: [no-such]}}")
    assert ["timed out" in fault or "no-such" in fault for fault in box.faults("plan")] == [True, True]


def test_a_secret_that_it_or_a_dry_run_prints_is_masked(box):
    file = "- {name: keep, file: {path: secret, content: '{{ password }}'}}\n"
    settings = "{password: {generate: password}}"
    box.tasks(file, settings).converge()
    box.tasks(file + "- {name: look, command: {run: ['true'], dry_run: [sed, 's/^/set /', secret]}}", settings)
    assert box.plan()["steps"][0]["summary"].endswith("(set <secret>)")
    box.tasks(file + f"- {{name: look, require: {{run: [sh, -c, 'cat {box.path}/secret; false']}}}}", settings)
    assert box.faults("plan")[0].endswith("on here: <secret>")
    assert box.read("secret") not in str(box.status())
