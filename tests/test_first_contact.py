"""What a newcomer meets first: the installed package, help, completion, the schema and `doctor`."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import jsonschema_rs
import pytest
import yaml

from moorage.cli.group import moorage
from moorage.loader.editor import site_schema
from tests.support import parse_command

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = sorted(path.parent.name for path in ROOT.glob("examples/*/site.yaml"))


def run(*words, status=0, **options):
    done = subprocess.run(
        [sys.executable, "-m", "moorage", *map(str, words)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def commands(command=moorage, path=()):
    yield path, command
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), (*path, name))


def examples_of(command):
    text = f"{command.help}\n{command.epilog}".partition("Example")[2]
    return [line.strip() for line in text.splitlines() if "moorage " in line]


def test_every_help_has_an_example_that_the_command_line_takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wrong = []
    for path, command in commands():
        assert examples_of(command) or command.hidden, path
        for line in (it for it in examples_of(command) if it.startswith("moorage ") and not set(it) & set("&|<>$")):
            words = shlex.split(line, comments=True)[1:]
            for word in (word for word in words if word.endswith((".yaml", ".json", ".backup"))):
                Path(word.rpartition("=")[2]).touch()
            try:
                assert parse_command(words).name == command.name or isinstance(command, click.Group), line
            except click.UsageError as error:
                wrong.append(f"{line}: {error.format_message()}")
    assert not wrong


def test_the_list_of_commands_is_whole_and_a_slip_gets_a_hint(box):
    assert "..." not in run("--help", env=os.environ | {"COLUMNS": "80"}).partition("Commands:")[2]
    assert "did you mean 'apply'?" in box.run("aply", status=2).stderr


def test_tab_completes_in_an_interactive_bash(tmp_path):
    completed = {
        "app\t--allow\t": "apply --allow-destroy",
        "-C pro\t orch host main\ten\t": "-C production/ orch host maintenance enter",
        "init --example he\t": "init --example hello",
        "store restore si\t": "store restore site.backup",
        "orch ls --format \t\tjson": "orch ls --format json",
    }
    (tmp_path / "production").mkdir()
    (tmp_path / "site.backup").touch()
    # Ctrl-T notes the line as it stands and clears it, so that nothing is run.
    (tmp_path / "rc").write_text(
        'eval "$(moorage completion bash)"\nbind -x \'"\\C-t": echo $READLINE_LINE >> lines; READLINE_LINE=\'\n'
    )
    keys = "".join(f"moorage {typed}\x14" for typed in completed) + "exit\n"
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment |= {"HISTFILE": os.devnull, "INPUTRC": os.devnull, "TERM": "xterm"}
    bash = ["bash", "--noprofile", "--rcfile", "rc", "-i"]
    options = {"cwd": tmp_path, "env": environment, "start_new_session": True, "timeout": 100}
    ran = subprocess.run(bash, input=keys, capture_output=True, text=True, **options)
    assert (tmp_path / "lines").read_text().splitlines() == [f"moorage {it}" for it in completed.values()]
    assert "Error" not in ran.stderr


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_can_be_started_from_and_fits_the_schema(tmp_path, name):
    run("-C", tmp_path, "init", "--example", name)
    validator = jsonschema_rs.validator_for(site_schema())
    for document in (it for path in tmp_path.glob("*.yaml") for it in yaml.safe_load_all(path.read_text())):
        validator.validate(document)
    # Its hosts are the lab's, or yours to write.
    if name != "ceph":
        run("-C", tmp_path, "check")


@pytest.mark.parametrize(
    "text",
    [
        "host: {}",
        "hosts: {a: {adress: b}}",
        "components: {a: {settings: {b: {defualt: 1}}}}",
        "components: {a: {tasks: [{name: b, file: {path: c, contents: d}}]}}",
        "components: {a: {tasks: [{name: b}]}}",
        "machines: {a: {image: b}}",
        "ceph: {pools: {a: {sise: 3}}}",
        "service_type: osds",
    ],
)
def test_the_schema_marks_a_wrong_key(text):
    assert not jsonschema_rs.is_valid(site_schema(), yaml.safe_load(text))


def doctor(site, status):
    checks = json.loads(run("-C", site, "doctor", "--json", status=status))["checks"]
    return {(it["check"], it["subject"].rpartition("/")[2]): (it["state"], it["detail"]) for it in checks}


def test_doctor_names_what_is_wrong_and_goes_on(tmp_path, own_home):
    # A Python whose clock is an hour behind.
    (tmp_path / "slow").write_text(
        f"#!{sys.executable}\nimport sys, time\nnow = time.time\ntime.time = lambda: now() - 3600\nexec(sys.argv[-1])\n"
    )
    (tmp_path / "slow").chmod(0o755)
    hosts = {"fine": {}, "slow": {"python": str(tmp_path / "slow")}, "bare": {"python": "no-such-python"}}
    secret = {"a": {"settings": {"b": {"type": "string", "generate": "password"}}}}
    site = {"host_defaults": {"connection": "local"}, "hosts": hosts, "components": secret}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    found = doctor(tmp_path, 1)
    assert not (tmp_path / ".moorage").exists() and not (own_home / "key").exists()
    assert {key: state for key, (state, _) in found.items() if state != "ok"} == {
        ("python", "bare"): "failed",
        ("clock", "slow"): "warning",
    }
    assert "s behind" in found["clock", "slow"][1] and found["clock", "fine"][0] == "ok"

    run("-C", tmp_path, "commit")
    shutil.move(own_home / "key", own_home / "elsewhere")
    assert "restore it from your backup" in doctor(tmp_path, 1)["key", "key"][1]


def test_doctor_tells_a_failure_of_ssh_from_one_of_sudo(tmp_path, monkeypatch):
    (tmp_path / "ssh_config").write_text("ProxyCommand false\n")
    (tmp_path / "sudo").write_text("#!/bin/sh\necho 'sudo: a password is required' >&2; exit 1\n")
    (tmp_path / "sudo").chmod(0o755)
    # The command runs on this machine, as it would on one that had been logged in to.
    (tmp_path / "ssh").write_text(
        f'#!/bin/sh\ncase "$*" in *ssh_config*) exec {shutil.which("ssh")} "$@";; esac\n'
        'for last; do :; done; exec sh -c "$last"\n'
    )
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    hosts = {"shut": {"ssh": {"config": "ssh_config"}}, "asking": {"sudo": True}, "fine": {}}
    (tmp_path / "site.yaml").write_text(json.dumps({"hosts": hosts}))
    found = doctor(tmp_path, 1)
    assert {key for key, (state, _) in found.items() if state != "ok"} == {("ssh", "shut"), ("sudo", "asking")}
    assert {check for check, subject in found if subject == "fine"} == {"ssh", "sudo", "python", "clock"}


def test_doctor_names_a_cloud_that_is_not_known(tmp_path):
    (tmp_path / "clouds.yaml").write_text("clouds: {}")
    (tmp_path / "site.yaml").write_text("machines: {a: {cloud: nowhere, image: b, flavor: c}}")
    assert "there is no cloud 'nowhere'" in doctor(tmp_path, 1)["cloud", "nowhere"][1]
