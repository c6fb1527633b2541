"""Templates in Ansible's dialect give the bytes that ansible-core gives."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dialect.ansible_core import rendered_by_ansible
from tests.support import HERE, Sandbox

FOLDER = Path(__file__).parent
# A line is a template, with \n for its newlines. One that starts with ! must fail.
LINES = (FOLDER / "templates.txt").read_text().splitlines()
TEMPLATES = [line.encode().decode("unicode_escape") for line in LINES if not line.startswith("!")]
FAILING = [f"x{line[1:]}" for line in LINES if line.startswith("!")]
VARIABLES = {
    "tree": {"b": 1, "a": [1, None, True, "x"], "é": {"z": 1.5}},
    "numbers": [3, 1, 2, 1],
    "words": ["a b", "c"],
    "word": "w",
    "nothing": None,
}


def site_of(path, texts):
    box = Sandbox(path)
    shutil.copytree(FOLDER / "included", path / "templates")
    for index, text in enumerate(texts):
        (path / f"templates/{index}.j2").write_text(text)
    component = {
        "dialect": "ansible",
        "placement": {"hosts": ["here"]},
        "settings": {name: {"default": value} for name, value in VARIABLES.items()},
        "tasks": [
            {"name": f"t{index}", "file": {"path": f"{index}.out", "template": f"templates/{index}.j2"}}
            for index in range(len(texts))
        ],
    }
    return box.write(f"{HERE}components: {json.dumps({'app': component}, ensure_ascii=False)}")


@pytest.fixture(scope="module")
def ansibles():
    texts = TEMPLATES + FAILING
    variables = VARIABLES | {"ansible_search_path": [str(FOLDER / "included")]}
    return dict(zip(texts, rendered_by_ansible(texts, variables, FOLDER / "included"), strict=True))


@pytest.fixture(scope="module")
def applied(tmp_path_factory):
    box = site_of(tmp_path_factory.mktemp("dialect"), TEMPLATES)
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOORAGE_KEY_FILE", str(home / "key"))
        patch.setenv("MOORAGE_STATE_DIR", str(home / "state"))
        box.converge()
    return box


@pytest.mark.parametrize("index", range(len(TEMPLATES)))
def test_a_template_gives_ansibles_bytes(index, ansibles, applied):
    value = ansibles[TEMPLATES[index]]
    assert (applied.path / f"{index}.out").read_bytes().decode() == ("" if value is None else str(value))


def test_what_fails_in_ansible_is_refused_with_its_place(ansibles, tmp_path):
    assert [text for text in FAILING if "error" not in ansibles[text]] == []
    unreadable = [text for text in FAILING if "include" in text or "{% if %}" in text]
    for name, texts in (("read", unreadable), ("rendered", [text for text in FAILING if text not in unreadable])):
        places = {fault.partition(": ")[0] for fault in site_of(tmp_path / name, texts).faults()}
        assert places == {f"templates/{index}.j2:1" for index in range(len(texts))}


ABOUT_THE_SITE = """\
# {{ ansible_managed }}, from {{ template_path }}
{{ inventory_hostname }} {{ inventory_hostname_short }} {{ group_names }} {{ ansible_host }} {{ ansible_play_hosts }}
{% for name, members in groups | dictsort %}
{{ name }}: {{ members }}
{% endfor %}
{{ groups.db | map('extract', hostvars, 'ansible_host') | join(',') }} {{ hostvars['db9'].group_names }}
{{ hostvars['db9'].inventory_hostname }} {{ hostvars.nope is defined }} {{ 'zone' in hostvars['db10'] }} {{ zone }}
{% for host in groups.all %}{{ hostvars[host].zone | default('?') }} {% endfor %}
"""
FACTS = """\
{% for name in 'system kernel kernel_version machine architecture nodename hostname distribution os_family pkg_mgr
  distribution_version distribution_major_version distribution_release memtotal_mb swaptotal_mb processor_count
  processor_cores processor_vcpus processor_threads_per_core dns'.split() %}
{{ name }} {{ ansible_facts[name] }} {{ lookup('vars', 'ansible_' ~ name) }}
{% endfor %}
{{ ansible_lo.ipv4 }} {{ ansible_facts.lo.type }} {{ ansible_lo.mtu }} {{ ansible_lo.macaddress is defined }}
{{ 'lo' in ansible_interfaces }} {{ ansible_no_such_interface is defined }}
"""


def test_the_inventory_and_the_facts_are_those_of_a_playbook(box, tmp_path):
    box.write(ABOUT_THE_SITE + FACTS, "site.j2").write("{{ {'a': [true, none]} }}\n", "lone.j2")
    box.write("""
        hosts:
          spare: {address: 127.0.0.11, connection: local}
          web.example: {address: 127.0.0.1, connection: local, labels: [web]}
          db9: {address: 127.0.0.9, connection: local, labels: [db]}
          db10: {address: 127.0.0.10, connection: local, labels: [db]}
        labels: {db: {implies: [backend]}, cache: {}}
        components:
          vars:
            placement: {host_pattern: "*"}
            settings: {zone: {type: string, optional: true}}
          app:
            dialect: ansible
            placement: {label: web}
            tasks:
              - {name: site, file: {path: site.ours, template: site.j2}}
              - {name: lone, file: {path: lone.ours, template: lone.j2}}
        values: [{label: backend, set: {vars.zone: b}}, {label: web, set: {vars.zone: a}}]
    """)
    inventory = f"""
        [web]
        web.example ansible_host=127.0.0.1 ansible_connection=local ansible_python_interpreter={sys.executable} zone=a
        [db]
        db9 ansible_host=127.0.0.9
        db10 ansible_host=127.0.0.10
        [backend:children]
        db
        [backend:vars]
        zone=b
        [cache]
        [ungrouped]
        spare ansible_host=127.0.0.11
    """
    play = """
        - hosts: web
          gather_subset: ["!all", "!min", platform, distribution, pkg_mgr, hardware, network, dns]
          tasks: [{template: {src: "{{ item }}.j2", dest: "{{ item }}.theirs"}, loop: [site, lone]}]
    """
    box.write(inventory, "inventory.ini").write(play, "play.txt")
    box.converge()
    environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
    environment["ANSIBLE_REMOTE_TMP"] = str(tmp_path / "remote")
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", "inventory.ini", "play.txt"]
    ran = subprocess.run(command, cwd=box.path, env=environment, input="", capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert box.read("lone.ours") == box.read("lone.theirs")
    assert box.read("site.ours") == box.read("site.theirs")
