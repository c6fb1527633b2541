"""Real `ansible-playbook`, with the site's inventory and lookup."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.lab.stores.certificates import issue
from tests.readers.support import BIN, INTEGRATIONS, PASSWORD, SOURCES, TRICKY, committed, run, source, with_rivals
from tests.support import free_port

PROGRAMS = Path(os.environ.get("ANSIBLE_BIN", BIN))
"""Where another release of ansible-core is, to try that one."""


class Project:
    def __init__(self, folder):
        self.path = folder / "project"
        (self.path / "ansible_collections/moorage").mkdir(parents=True)
        (self.path / "ansible_collections/moorage/moorage").symlink_to(INTEGRATIONS / "ansible")

    def use(self, options, **more):
        (self.path / "moorage.yml").write_text(json.dumps({"plugin": "moorage.moorage.site", **options, **more}))
        lines = [f"{name} = {value}" for name, value in options.items()]
        (self.path / "ansible.cfg").write_text("\n".join(["[moorage]", *lines]))
        return self

    def run(self, program, *words, status=0):
        places = {"ANSIBLE_COLLECTIONS_PATH": str(self.path), "ANSIBLE_HOME": str(self.path / "home")}
        config = {"ANSIBLE_CONFIG": str(self.path / "ansible.cfg"), "ANSIBLE_PYTHON_INTERPRETER": sys.executable}
        return run([PROGRAMS / program, *words], status, self.path, **places, **config)

    def play(self, *tasks, inventory="moorage.yml", status=0):
        play = {"hosts": "web1", "gather_facts": False, "connection": "local", "tasks": list(tasks)}
        (self.path / "play.yml").write_text(json.dumps([play]))
        return " ".join(self.run("ansible-playbook", "-i", inventory, "play.yml", status=status).split())

    def read(self, values, **options):
        """Each passes through a fact first, which is where Ansible would template it again."""
        out = self.path / "out.json"
        write = {"copy": {"dest": str(out), "content": "{{ seen | to_json }}"}}
        self.play({"set_fact": {"seen": values}}, write, **options)
        return json.loads(out.read_text())


def get(term, more=""):
    return f"lookup('moorage.moorage.get', '{term}'{more})"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("kind", SOURCES)
def test_a_playbook_reads_a_value_and_then_its_change(box, tmp_path, project, kind):
    with source(kind, committed(box), tmp_path) as found:
        project.use(found.options, reveal=True)
        expressions = {
            "inventory": "[my_app.workers, my_app.mode, db.port, role_threads, my_app.password]",
            "lookup": f"[{get('my-app.workers')}, {get('db.port')}, {get('my-app.vars.role_threads')}]",
            "texts": f"[my_app.text, role_text, my_app.mixed.list[3], {get('my-app.text')}]",
            "mixed": get("my-app.mixed"),
        }
        values = {name: "{{ " + text + " }}" for name, text in expressions.items()}
        assert project.read(values) == {
            "inventory": [4, "0644", 5432, 8, PASSWORD],
            "lookup": [4, 5432, 8],
            "texts": [TRICKY] * 4,
            "mixed": {"list": [1.5, True, None, TRICKY], "pending": "x", "shown": "<secret>"},
        }
        found.change({"my-app.workers": 16})
        after = project.read(values)
        assert (after["inventory"][0], after["lookup"]) == (16, [16, 5432, 32])


def test_hosts_groups_and_connections(box, tmp_path, project):
    with source("export", committed(box), tmp_path):
        racks = [{"key": "moorage_host.location.rack | default('none')", "prefix": "rack"}]
        project.use({"export": "../export.json"}, prefix="m_", keyed_groups=racks, compose={"next": "m_db.port + 1"})
        printed = project.run("ansible-inventory", "-i", "moorage.yml", "--list", "--output", "list.json")
    found = json.loads((project.path / "list.json").read_text(), object_hook=lambda it: it.get("__ansible_unsafe", it))
    assert {name: sorted(group["hosts"]) for name, group in found.items() if "hosts" in group} == {
        "web": ["web1", "web2"],
        "eu_west": ["web1"],
        "component_my_app": ["web1", "web2"],
        "component_late": ["web1"],
        "rack_r1": ["web1"],
        "rack_none": ["idle", "web2"],
    }
    web1, web2 = (found["_meta"]["hostvars"][name] for name in ("web1", "web2"))
    assert [web2[f"ansible_{name}"] for name in ("host", "user", "port")] == ["192.0.2.12", "ops", 2222]
    assert (web1["ansible_connection"], int(web1["next"]), web2["m_my_app"]["workers"]) == ("local", 5433, 2)
    assert "s3cr" not in json.dumps(found)
    assert "db.password, late.id, my-app.hiera, my-app.password" in " ".join(printed.split())


def test_names_that_would_become_one_end_the_run(box, tmp_path, project):
    def refusal():
        with source("export", box, tmp_path) as found:
            return project.use(found.options).play({"debug": None}, status=1)

    with_rivals(box)
    assert "one.vars and two.vars disagree on the variable role_threads" in refusal()
    (box.path / "rival.yaml").unlink()
    box.write("hosts: {a: {labels: [eu-west]}, b: {labels: [eu_west]}}").commit()
    assert "'eu-west' and 'eu_west' would both be eu_west" in refusal()


def test_a_machine_without_a_server_is_left_out(box, tmp_path, project):
    box.write("hosts: {web1: {}}\nmachines: {db: {cloud: none, image: a, flavor: b}}").commit()
    with source("export", box, tmp_path) as found:
        printed = " ".join(
            project.use(found.options).run("ansible", "-i", "moorage.yml", "--list-hosts", "all").split()
        )
    assert "no server yet: db-1" in printed and printed.endswith("hosts (1): web1")


def test_a_lookup_gives_no_stand_in(box, tmp_path, project):
    cases = {
        get("late.id"): "late.id is pending",
        get("late"): "late.id is pending",
        get("my-app.password"): "read without `reveal`",
        get("my-app.wrokers"): "my-app has no 'wrokers'",
        get("my-app.workers", ", host='web9'"): "there is no host 'web9'",
        get("my-app.workers", ", hots='web2'"): "there is no option 'hots'",
    }
    tasks = [{"debug": {"msg": "{{ " + text + " | default(0) }}"}, "ignore_errors": True} for text in cases]
    with source("export", committed(box), tmp_path) as found:
        printed = project.use(found.options).play(*tasks, inventory="web1,").split("TASK [")[1:]
    assert [words in text for words, text in zip(cases.values(), printed, strict=True)] == [True] * len(cases)


def test_a_host_is_read_once_and_with_its_own_token(box, tmp_path, project):
    with source("server", committed(box), tmp_path) as found:
        found.use_role("host:web1")
        project.use(found.options, reveal=True)
        assert project.read("{{ [groups.all, db is defined, my_app.password] }}") == [["web1"], False, PASSWORD]
        assert found.requests() == 1
        tasks = [{"assert": {"that": f"{get(f'my-app.{name}')} is defined"}} for name in ("workers", "mode", "text")]
        project.play(*tasks, inventory="web1,")
        assert found.requests() == 2


def test_a_large_site_comes_in_pages_over_tls(box, tmp_path, project):
    box.write("hosts:\n" + "".join(f"  n{number}: {{}}\n" for number in range(2001))).commit()
    issued = issue(tmp_path / "issued")
    tls = ("--tls-cert", str(issued / "server.crt"), "--tls-key", str(issued / "server.key"))
    with source("server", box, tmp_path, *tls) as found:
        words = ("ansible", "-i", "moorage.yml", "--list-hosts", "all")
        assert "CERTIFICATE_VERIFY_FAILED" in project.use(found.options).run(*words, status=1)
        assert "hosts (2001)" in project.use(found.options, ca_file="../issued/ca.crt").run(*words)
        assert found.requests() == 2


def test_a_source_that_is_down_ends_the_run(box, tmp_path, project):
    (tmp_path / "token").write_text("token")
    (tmp_path / "cut.json").write_text('{"format": 1, "hosts": {')
    down = {"server": f"http://127.0.0.1:{free_port()}", "token_file": str(tmp_path / "token")}
    for options, words in [
        (down, "does not answer"),
        (down | {"timeout": -1}, "timeout must be at least 1"),
        ({"export": str(tmp_path / "cut.json")}, "gives no whole inventory"),
        ({"site": str(box.write("hosts: {}").path), "command": str(BIN / "moorage")}, "nothing has been committed"),
    ]:
        printed = project.use(options).play({"debug": None}, status=1)
        assert (words in printed, "PLAY" in printed) == (True, False), printed
    task = {"debug": {"msg": "{{ " + get("db.port") + " | default(1) }}"}}
    assert "does not answer" in project.use(down).play(task, inventory="web1,", status=2)
