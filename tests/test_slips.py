"""The slips that a newcomer makes, each of which must be met with its true cause and cure."""

import base64
import json
import os

import pytest

from tests.support import HERE

TWO_HOSTS = "host_defaults: {connection: local, labels: [web]}\nhosts: {a: {}, b: {}}\n"
PASSWORD = "password: {type: string, generate: password}"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("check -C prod", "-C goes before the command; write `moorage -C SITE check`"),
        ("orch ps --store x.db", "write `moorage --store URL orch ps`"),
        ("apply --dry-run", "`moorage plan` shows what `apply` would do"),
        ("revert HEAD", "'HEAD' is not a whole number"),
        ("rollback 1", "there is no command 'rollback'; `moorage --help` lists them"),
    ],
)
def test_on_the_command_line(box, words, said):
    assert said in box.run(*words.split(), status=2).stderr


def test_a_warning_is_shown_with_the_fault_that_it_explains(box):
    box.write(f"""
        {HERE.strip()}
        include: [shared/*.yaml]
        components:
          db: {{placement: {{label: bd}}, settings: {{port: {{default: 1}}}}}}
          app: {{settings: {{port: {{link: "{{{{ members('db')[0].port }}}}"}}}}}}
    """)
    ran = box.run("check", "--json", status=2)
    glob, label, fault = ran.stderr.splitlines()
    assert glob.startswith("Warning: site.yaml:2:") and "none has the label 'bd'" in label
    assert fault.endswith("find why it is empty, or use | default(…)")
    assert [f"Warning: {each}" for each in json.loads(ran.stdout)["warnings"]] == [glob, label]


def test_the_key_in_place_of_its_path_is_not_printed(box, monkeypatch):
    box.write(f"components: {{db: {{settings: {{{PASSWORD}}}}}}}").commit()
    key = base64.b64encode(os.urandom(64)).decode()
    monkeypatch.setenv("MOORAGE_KEY_FILE", f"{key}\n")
    for command in ("get db.password --reveal", "doctor"):
        ran = box.run(*command.split(), status=1)
        said = ran.stdout + ran.stderr
        assert "MOORAGE_KEY_FILE holds the key itself" in said and key[40:60] not in said


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("{{ prot }}", "did you mean 'port'?"),
        ("{{ app.password }} {{ app.limits.sfot }}", "there is no key 'sfot'"),
        ("{% for db in app.dbs %}{{ db.host.address }}{% endfor %}", "a setting keeps it without 'host'"),
        ("{% for db in app.dbs %}{{ db[db.password] }}{% endfor %}", "this fails on a secret value"),
    ],
)
def test_in_a_template(box, content, said):
    dbs = "{link: \"{{ members('db') }}\"}"
    settings = f"{{port: {{default: 1}}, limits: {{default: {{soft: 1}}}}, dbs: {dbs}, {PASSWORD}}}"
    box.tasks(f"- {{name: t, file: {{path: out, content: '{content}'}}}}", settings)
    box.write(f"components: {{db: {{placement: {{hosts: [here]}}, settings: {{{PASSWORD}}}}}}}", "db.yaml")
    [fault] = box.faults()
    assert said in fault and "soft" not in fault


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("site: prod", "with keys from name, store"),
        ("values: {a.b: 1}", "values: [{set: {COMPONENT.SETTING: VALUE}}]"),
        ("components: {a: {}, b: {settings: {c: {link: '{{ members(a) }}'}}}}", "quote it, as in members('web')"),
        ("ceph: {}\nservice_type: crash", "site.yaml:2: a Ceph spec shares its document with 'ceph'; put a line '---'"),
    ],
)
def test_in_a_file(box, text, said):
    [fault] = box.write(text).faults()
    assert said in fault


def test_a_link_written_as_a_default(box):
    box.write("""
        components:
          db: {settings: {port: {default: 1}, alert: {default: "{{ labels.instance }} is down"}}}
          app: {settings: {port: {default: "{{ db.port }}"}}}
    """)
    [warning] = box.check()
    assert warning.startswith("site.yaml:3: the default of app.port looks like a link")


def test_the_advice_after_a_failure_finishes_the_work(box):
    app = "{placement: {label: web}, serial: 1, tasks: [{name: t, command: {run: ['false']}}]}"
    box.write(f"{TWO_HOSTS}components: {{app: {app}}}")
    assert "run `moorage apply` again" in box.run("apply", "--yes", status=1).stderr
    said = box.run("apply", "--yes", "--revision", 1, "--host", "a", status=1).stderr
    assert "run `moorage apply --revision 1 --failed`" in said
