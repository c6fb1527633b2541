"""A secret is planted, and searched for while a run is halted at each of its side effects, and afterwards."""

import base64
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.crashes.harness import disturbed, plant
from tests.text.support import on_a_terminal

TASKS = """
- {name: conf, file: {path: out/conf, content: "pw={{ app.pw }}", validate: [grep, -q, pw, "%s"]}}
- {name: use, command: {run: [sh, -c, 'cat; echo $P'], stdin: "{{ app.pw }}", env: {P: "{{ app.pw }}"}}}
- name: serve
  service:
    run: [sh, -c, 'echo $P; : > up; exec sleep 600']
    env: {P: "{{ app.pw }}"}
    ready: {command: [test, -e, up]}
- {name: fail, command: {run: [sh, -c, 'cat out/conf; printf $P | base64 >&2; exit 1'], env: {P: "{{ app.pw }}"}}}
"""
SETTINGS = "{pw: {type: string, secret: true, default: unset}, echo: {output: {task: use}}}"


@pytest.fixture
def planted(box, tmp_path, monkeypatch):
    """The secret is made here, so that no other test's process has it."""
    secret = f"planted-{tmp_path.stat().st_ino}-{tmp_path.stat().st_mtime_ns}"
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    box.tasks(TASKS, SETTINGS).commit()
    box.set({"app.pw": secret})
    return [secret.encode(), base64.b64encode(secret.encode()).rstrip(b"="), secret.encode().hex().encode()]


def holders(forms, paths):
    found = []
    for path in paths:
        with suppress(OSError):
            content = path.read_bytes()
            found += [path] * any(form in content for form in forms)
    return found


def exposed(forms, box, home):
    """It may be in the declared file and in the host's own folder, as long as only their owner can read them."""
    files = [*box.path.parent.rglob("*"), *home.rglob("*")]
    private = [path for path in files if box.path / "out" in path.parents or home / "state" in path.parents]
    leaks = holders(forms, [*(it / "cmdline" for it in Path("/proc").glob("[0-9]*")), *set(files) - set(private)])
    return leaks + [path for path in holders(forms, private) if path.stat().st_mode & 0o077]


def first_exposure(forms, box, home):
    outcome = disturbed(box.apply, lambda point: point.when == "after" and exposed(forms, box, home))
    assert not any(form in json.dumps(outcome.result).encode() for form in forms)
    return outcome.struck


def test_it_is_in_no_output_store_backup_temporary_file_or_process_list(box, planted, own_home):
    assert first_exposure(planted, box, own_home) is None
    assert holders(planted, [box.path / "out/conf"]), "it never arrived"
    (box.path / "out/conf").write_bytes(b"edited " + planted[0])
    lines = ("plan", "apply --yes", "status", "render", "get app --host here", "explain app.pw --host here")
    lines += ("diff 1 2", "history", "export", f"store backup {box.path / 'backup'}", "destroy --yes")
    for line in lines:
        written = on_a_terminal(box, *line.split()).encode()
        assert written and not any(form in written for form in planted), line
        assert exposed(planted, box, own_home) == [], line
    assert (box.path / "backup").exists()
    assert holders(planted, [*box.path.parent.rglob("*"), *own_home.rglob("*")]) == []


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("files", "file.flush()", "file.flush(); os.fchmod(file.fileno(), 0o644)"),
        ("programs", "words, env=environment", "[*words, *(env or {}).values()], env=environment"),
    ],
    ids=["a draft that others can read", "an argument"],
)
def test_the_checker_finds(box, planted, own_home, monkeypatch, module, old, new):
    plant(monkeypatch, f"moorage.hosts.remote.{module}", old, new)
    box.edit("'cat; echo $P'", "'cat; sleep 0.2; echo $P'")
    assert first_exposure(planted, box, own_home)
