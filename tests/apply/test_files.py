import os
import stat

import pytest

from tests.support import names

SECRET = "{pw: {secret: true, default: correct-horse}, n: {default: 1}}"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_file_is_made_left_alone_repaired_and_removed(box):
    box.tasks('- {name: f, file: {path: a/b/f, mode: 0640, content: "one\\n{{ app.n }}\\n"}}', "{n: {default: 2}}")
    assert box.converge() == ["app.f"]
    assert (box.read("a/b/f"), mode(box.path / "a/b/f")) == ("one\n2\n", 0o640)
    assert box.apply() | {"warnings": []} == box.json("apply") and box.apply()["changed"] == 0
    box.run("plan", "--exit-code")
    box.write("one\nthree\n", "a/b/f")
    assert "    -three\n    +2\n" in box.run("plan", "--exit-code", status=3).stdout
    assert box.status()["items"][0]["state"] == "drifted"
    assert box.converge() == ["app.f"] and box.read("a/b/f") == "one\n2\n"
    (box.path / "a/b/f").chmod(0o777)
    assert "mode 0777 -> 0640" in box.plan()["steps"][0]["summary"]
    assert box.converge() == ["app.f"] and mode(box.path / "a/b/f") == 0o640
    assert box.tasks("").converge(allow_destroy=["app"]) == ["app.f"]
    assert not (box.path / "a").exists()


def test_what_others_made_stays(box, own_home):
    box.write("theirs", "was").tasks("""
        - {name: dir, file: {path: d, state: directory, mode: "0750"}}
        - {name: mine, file: {path: d/mine, content: x}}
        - {name: link, file: {path: l, state: link, target: d/mine}}
        - {name: was, file: {path: was, content: y}}
    """)
    (box.path / "was").chmod(0o604)
    box.converge()
    assert (mode(box.path / "d"), box.read("l"), mode(box.path / "was")) == (0o750, "x", 0o604)
    box.write("data", "d/theirs").destroy()
    assert sorted(os.listdir(box.path)) == [".moorage", "d", "site.yaml", "was"]
    assert os.listdir(box.path / "d") == ["theirs"]
    assert os.listdir(own_home / "state") == []


def test_a_source_is_copied_as_it_is_and_a_revision_needs_no_checkout(box):
    data = b"{{ x }}\r\n\0\xff"
    (box.path / "blob").write_bytes(data)
    box.write("{{ host.name }}", "t.j2").tasks("""
        - {name: a, file: {path: a, source: blob}}
        - {name: b, file: {path: b, template: t.j2}}
    """).commit()
    assert box.commit()["revision"] == 1
    for name in ("blob", "t.j2", "site.yaml"):
        (box.path / name).unlink()
    box.converge(revision=1)
    assert ((box.path / "a").read_bytes(), box.read("b")) == (data, "here")


def test_a_refused_file_is_not_put_in_place_and_owes_no_restart(box):
    box.tasks(
        """
        - {name: f, file: {path: f, content: "{{ app.n }}", validate: [grep, -q, "1", "%s"]}}
        - {name: c, command: {run: [sh, -c, "echo >> ran"], rerun_on: [f]}}
        """,
        SECRET,
    ).converge()
    box.set({"app.n": 2})
    result = box.apply()
    assert [step["state"] for step in result["steps"]] == ["failed", "deferred"]
    assert box.read("f") == "1" and not list(box.path.glob(".*tmp"))
    box.unset("app.n")
    assert box.converge() == []


def test_diffs_show_no_secret_old_or_new(box):
    box.write("password=an-older-one\n", "f")
    (box.path / "f").chmod(0o640)
    box.tasks('- {name: f, file: {path: f, content: "n={{ app.n }}\\npassword={{ app.pw }}\\n"}}', SECRET)
    shown = [box.run("apply", "--yes").stderr]
    box.set({"app.pw": "another-secret", "app.n": 2})
    shown.append(box.run("plan").stdout)
    assert "-n=1\n    +n=2\n     password=<secret>" in shown[-1]
    box.write("n=1\npassword=correct-horse\nextra=pasted-by-hand\n", "f")
    box.tasks("- {name: f, file: {path: f, content: nothing}}", SECRET)
    shown.append(box.run("plan").stdout)
    for secret in ("an-older-one", "correct-horse", "another-secret", "pasted-by-hand"):
        assert secret not in "".join(shown)


def test_a_new_file_with_a_secret_is_private(box):
    box.tasks('- {name: f, file: {path: f, content: "{{ app.pw | b64encode }}"}}', SECRET).converge()
    assert mode(box.path / "f") == 0o600


def test_when_and_each(box):
    box.tasks(
        '- {name: f, each: "{{ app.all }}", when: item != "b", file: {path: "o/{{ item }}", content: "{{ item }}"}}',
        "{all: {default: [a, b, c]}}",
    )
    assert box.apply()["changed"] == 1
    assert sorted(os.listdir(box.path / "o")) == ["a", "c"]
    box.set({"app.all": ["c", "d"]})
    assert box.apply()["changed"] == 1
    assert sorted(os.listdir(box.path / "o")) == ["c", "d"]


def test_a_file_that_moves_to_another_task_is_not_removed(box):
    box.tasks("- {name: old, file: {path: f, content: x}}").converge()
    box.edit("  app:", "  app: {}\n  other:")
    assert box.converge() == [] and box.read("f") == "x"
    assert names(box.destroy()) == ["other.old"]


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("{path: d, content: x}", "is a directory"),
        ("{path: d, state: absent}", "is not empty"),
        ("{path: d/f, state: link, target: x}", "which a link would destroy"),
        ("{path: d/f/g, content: x}", "is not a directory"),
        ("{path: g, content: x, owner: no-such-user}", "does not exist"),
    ],
)
def test_what_is_in_the_way_is_never_destroyed(box, task, cause):
    (step,) = box.write("data", "d/f").tasks(f"- {{name: f, file: {task}}}").apply()["steps"]
    assert step["state"] == "failed" and cause in step["reason"]
    assert box.read("d/f") == "data"


def test_absent(box):
    assert box.write("x", "f").tasks("- {name: f, file: {path: f, state: absent}}").converge() == ["app.f"]
    assert not (box.path / "f").exists() and box.converge() == []


def test_our_own_file_gives_way_to_a_directory_and_back(box):
    for task in ("f, content: x", "f/g, content: x", "f, content: y", "f, state: directory", "f, content: z"):
        box.tasks(f"- {{name: t, file: {{path: {task}}}}}").converge()
    assert box.read("f") == "z"


def test_a_link_is_not_emptied_for_the_sake_of_a_mode(box):
    box.write("precious", "target").tasks('- {name: t, file: {path: l, mode: "0640"}}')
    (box.path / "l").symlink_to("target")
    assert "is a link" in box.apply()["steps"][0]["reason"]
    assert box.read("l") == "precious"


def test_local_hosts_cannot_share_a_file(box):
    box.tasks("- {name: t, file: {path: f}}").edit("[here]", "[here, too]")
    assert "the same machine" in box.write("hosts: {too: {connection: local}}", "too.yaml").faults()[0]


def test_a_yaml_file_that_a_task_writes_into_the_site_is_no_site_file(box):
    box.tasks("- {name: t, file: {path: made.yaml, content: 'listen: 80'}}").converge()
    assert box.converge() == []


@pytest.mark.parametrize("task", ['content: x, validate: ["false", "%s"]', "state: link, target: x", "state: file"])
def test_a_file_that_someone_else_wrote_is_not_removed(box, task):
    box.tasks(f"- {{name: t, file: {{path: f, {task}}}}}").apply()
    (box.path / "f").unlink(missing_ok=True)
    box.write("theirs", "f").destroy()
    assert box.read("f") == "theirs"
