"""A secret that a task is given reaches its file or its program, and nothing else."""

import base64
import hashlib
import json

import pytest

from moorage.reconcile.masking import WITHHELD
from tests.apply.support import mode

PASSWORD = "correct-horse"
SETTINGS = f"{{pw: {{secret: true, default: {PASSWORD}}}, pin: {{secret: true, default: '123'}}}}"
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nbm90IGEgcmVhbCBrZXkgYXQgYWxs\n-----END OPENSSH PRIVATE KEY-----\n"
LOGIN = base64.b64encode(f"root:{PASSWORD}".encode()).decode()


def failing(box, link, script):
    command = {"run": ["sh", "-xc", f"{script}; false"], "env": {"V": link}}
    return box.tasks(f"- {json.dumps({'name': 't', 'command': command})}", SETTINGS).apply()["steps"][0]


@pytest.mark.parametrize(
    ("link", "script", "leak"),
    [
        ("{{ ('root:' ~ self.pw) | b64encode }}", ": $V", LOGIN[8:]),
        ("{{ self.pw | upper }}", ": $V", PASSWORD.upper()),
        ("user:{{ self.pw | reverse }}@db", "echo $V | cut -c7-15", "sroh-tcer"),
        ("{{ self.pw }}", "printf root:$V | base64", LOGIN[8:]),
        ("it's {{ self.pw | replace('-', \"'\") }}", ': "$V"', "horse"),
    ],
)
def test_what_was_made_of_a_secret_is_masked(box, link, script, leak):
    output = failing(box, link, script)["output"]
    assert leak not in output and "<secret>" in output and "+ false" in output


def test_output_with_a_short_secret_is_withheld(box):
    assert failing(box, "{{ self.pin }}", ": $V")["output"] == WITHHELD
    assert failing(box, "{{ self.pin }}", ":")["output"] == "+ :\n+ false"


def test_what_an_earlier_task_was_given_is_masked_and_is_a_secret_as_an_output(box):
    tasks = """
        - {name: f, file: {path: f, content: "pw={{ self.pw | upper }}"}}
        - {name: read, command: {run: [cat, f]}}
        - {name: fail, command: {run: [cat, f, missing]}}
    """
    result = box.tasks(tasks, "{pw: {generate: password}, o: {output: {task: read}}}").apply()
    assert result["steps"][-1]["output"].startswith("pw=<secret>\n") and box.get("app.o") == "<secret>"


@pytest.mark.parametrize(
    "task",
    [
        "command: {run: ['false', '{{ self.pw }}']}",
        "command: {run: ['true'], unless: [test, '{{ self.pw }}']}",
        "service: {run: [sleep, '1'], ready: {command: [test, '{{ self.pw }}']}}",
        "container: {image: localhost/a, volumes: ['/{{ self.pw }}:/a']}",
    ],
)
def test_a_secret_in_arguments_is_refused_unless_the_task_accepts_it(box, task):
    [fault] = box.tasks(f"- {{name: t, {task}}}", SETTINGS).faults()
    assert "add 'secret_in_arguments: true' to the task" in fault
    assert box.tasks(f"- {{name: t, secret_in_arguments: true, {task}}}", SETTINGS).check() == []


def test_a_secret_in_a_url_is_in_no_argument(box):
    ready = "{http: 'http://localhost/{{ self.pw }}', command: ['true']}"
    assert box.tasks(f"- {{name: t, service: {{run: [sleep, '1'], ready: {ready}}}}}", SETTINGS).check() == []


def test_arguments_that_were_accepted_are_masked(box):
    run = ["false", "{{ ('root:' ~ self.pw) | b64encode }}", "{{ self.pin }}", "-p{{ self.pin }}"]
    task = {"name": "t", "secret_in_arguments": True, "command": {"run": run}}
    [step] = box.tasks(f"- {json.dumps(task)}", SETTINGS).apply()["steps"]
    assert step["reason"] == "`false <secret> <secret> <secret>` failed with status 1"


def test_a_secret_does_not_go_into_a_file_that_everyone_can_read(box):
    (box.write("pw=", "f").path / "f").chmod(0o644)
    [step] = box.tasks('- {name: f, file: {path: f, content: "pw={{ app.pw }}"}}', SETTINGS).apply()["steps"]
    assert step["state"] == "blocked" and 'add mode: "0600"' in step["reason"] and box.read("f") == "pw="
    box.edit("path: f,", "path: f, mode: '0640',")
    box.converge()
    assert (box.read("f"), mode(box.path / "f")) == (f"pw={PASSWORD}", 0o640)


def test_nor_into_one_that_appears_during_the_run(box):
    tasks = """
        - {name: install, command: {run: [install, -m, '644', /dev/null, f]}}
        - {name: f, file: {path: f, content: "pw={{ app.pw }}"}}
    """
    assert 'add mode: "0600"' in box.tasks(tasks, SETTINGS).apply()["steps"][1]["reason"] and box.read("f") == ""


@pytest.mark.parametrize(
    ("text", "source_mode", "keys"),
    [
        ("bm90IGEgcmVhbCBrZXkgYXQgYWxs", 0o600, "source: id_key"),
        (KEY, 0o644, "source: id_key"),
        (KEY, 0o644, "template: id_key"),
        ("bm90IGEgcmVhbCBrZXkgYXQgYWxs", 0o644, "source: id_key, secret: true"),
        ("bm90IGEgcmVhbCBrZXkgYXQgYWxs", 0o644, "template: id_key, secret: true"),
    ],
    ids=["mode", "key", "key in a template", "declared", "declared template"],
)
def test_a_private_file_is_a_secret(box, tmp_path, text, source_mode, keys):
    (box.write(text, "id_key").path / "id_key").chmod(source_mode)
    box.tasks(f"- {{name: f, file: {{path: f, {keys}}}}}\n- {{name: c, command: {{run: [cat, f, missing]}}}}")
    said = json.dumps([box.plan(), box.apply()])
    assert (box.read("f"), mode(box.path / "f")) == (text, 0o600)
    box.run("store", "backup", tmp_path / "backup")
    kept = said.encode() + box.stored_bytes() + (tmp_path / "backup").read_bytes()
    for form in (b"bm90IGEgcmVh", base64.b64encode(text.encode()), hashlib.sha256(text.encode()).hexdigest().encode()):
        assert form not in kept
    assert box.commit()["revision"] == 1
    (box.path / "f").unlink()
    box.apply(revision=1)
    assert box.read("f") == text


def test_a_source_can_be_declared_no_secret(box):
    (box.write("text", "page").path / "page").chmod(0o600)
    box.tasks("- {name: f, file: {path: f, source: page, secret: false}}").converge()
    assert mode(box.path / "f") == 0o644


@pytest.mark.parametrize(
    ("text", "found_mode"), [("bm90IGEgcmVhbCBrZXkgYXQgYWxs\n", 0o640), (KEY, 0o644)], ids=["mode", "key"]
)
def test_a_diff_does_not_show_the_private_file_that_it_replaces(box, text, found_mode):
    (box.write(text, "f").path / "f").chmod(found_mode)
    diff = box.tasks("- {name: f, file: {path: f, content: new}}").plan()["steps"][0]["diff"]
    assert "bm90IGEgcmVh" not in diff and "+new" in diff
