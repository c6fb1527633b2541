"""Real Puppet, ansible-core and podman, on this machine, all fed by one translator."""

import json
import shutil
import subprocess
import tarfile

import pytest

from tests.lab.apt import install, run
from tests.support import until

TRICKY = "%{facts.os} %%{}{x} {{ 1 + 1 }} {% raw $HOME 'a' \"b\" \\n é🚢"
SETTINGS = {
    "text": {"default": TRICKY},
    "mode": {"type": "string", "default": "0644"},
    "port": {"default": 80},
    "nested": {"default": {"list": ["{{ x }}", 1.5, True], "lines": "a\nb"}},
    "pw": {"secret": True, "default": "correct-horse"},
    "unused": {"default": 1},
}
EXPECTED = {name: setting["default"] for name, setting in SETTINGS.items() if name != "unused"}
TRANSLATOR = """
from moorage.translators import Variables

class Inputs(Variables):
    prefix = "my_"

    def settings(self, inputs):
        return {name: inputs.own[name] for name in inputs.own if name != "unused"}
"""


@pytest.fixture(scope="module", autouse=True)
def programs():
    install("puppet-agent", "ansible-core", "podman", "runc", "busybox-static")


@pytest.fixture(autouse=True)
def puppet_without_a_network(programs, tmp_path, monkeypatch):
    """On a virtual machine, Facter would ask the metadata address."""
    (shim := tmp_path / "bin/puppet").parent.mkdir()
    shim.write_text('#!/bin/sh\nexec unshare --net /usr/bin/puppet "$@"\n')
    shim.chmod(0o755)
    monkeypatch.setenv("PATH", str(shim.parent), prepend=":")


def site(box, task):
    settings = json.dumps(SETTINGS | {"out": {"default": str(box.path)}}, ensure_ascii=False)
    return box.write(TRANSLATOR, "inputs.py").tasks(f"- {task}", settings, "translators: {vars: 'inputs.py:Inputs'}")


def received(text):
    return {name: value for name, value in json.loads(text).items() if name in EXPECTED}


def test_puppet(box, own_home):
    box.write("include app", "puppet/site.pp").write(
        """
        class app (String $my_out, String $my_text, String $my_mode, Integer $my_port, Hash $my_nested, String $my_pw) {
          $all = {text => $my_text, mode => $my_mode, port => $my_port, nested => $my_nested, pw => $my_pw}
          file { "${my_out}/config": content => inline_template('<%= require "json"; JSON.dump(@all) %>') }
          ~> service { 'app':
            ensure   => running,
            provider => base,
            start    => "/bin/echo start >> ${my_out}/events",
            restart  => "/bin/echo restart >> ${my_out}/events",
            status   => "/usr/bin/test -e ${my_out}/events",
          }
        }
        """,
        "puppet/modules/app/manifests/init.pp",
    )
    site(box, "{name: t, puppet: {manifest: puppet/site.pp, files: [puppet/modules], input: vars}}").converge()
    assert received(box.read("config")) == EXPECTED and box.read("events") == "start\n"
    box.set({"app.unused": 2})
    assert box.converge() == []
    box.set({"app.port": 81})
    assert box.converge() == ["app.t"] and box.read("events") == "start\nrestart\n"
    box.write("fail(\"refused ${lookup('my_pw')}\")", "puppet/site.pp")
    assert "refused <secret>" in box.apply()["steps"][0]["output"]
    assert not list(own_home.glob("state/**/input.json"))


def test_ansible(box):
    box.write(
        """
        - hosts: all
          gather_facts: false
          tasks:
            - ansible.builtin.template: {src: all.j2, dest: "{{ my_out }}/config"}
        """,
        "play.yml",
    )
    pairs = ", ".join(f"'{name}': my_{name}" for name in EXPECTED)
    box.write(f"{{{{ {{{pairs}}} | to_json }}}}\n", "templates/all.j2")
    site(box, "{name: t, ansible: {playbook: play.yml, files: [templates], input: vars}}").converge()
    assert received(box.read("config")) == EXPECTED
    box.set({"app.unused": 2})
    assert box.converge() == []
    box.set({"app.port": 81})
    assert box.converge() == ["app.t"] and received(box.read("config"))["port"] == 81
    box.edit("hosts: all", "hosts: web", "play.yml")
    assert "no play is for this host" in box.apply()["steps"][0]["reason"]


def test_exported_files_are_not_interpolated_by_hiera_or_ansible(box):
    site(box, "{name: t, file: {path: f}}").commit()
    for tool in ("hiera", "ansible"):
        box.run("export", "app.vars", "--to", box.path / tool, "--for", tool, "--reveal")
    box.write("{version: 5, hierarchy: [{name: n, data_hash: yaml_data, datadir: ., path: here.yaml}]}", "hiera/c.yml")
    looked_up = run("puppet", "lookup", f"--hiera_config={box.path}/hiera/c.yml", "--render-as=json", "app::my_text")
    assert json.loads(looked_up) == TRICKY
    copy = f"content={{{{ my_text }}}} dest={box.path}/text"
    run(
        "env",
        "LC_ALL=C.UTF-8",
        "ansible",
        "localhost",
        "-e",
        f"@{box.path}/ansible/here.yaml",
        "-m",
        "copy",
        "-a",
        copy,
    )
    assert box.read("text") == TRICKY


@pytest.fixture
def image(tmp_path_factory, monkeypatch):
    """An image of busybox alone, in a storage of the test's own."""
    folder = tmp_path_factory.mktemp("podman")
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver="vfs"\ngraphroot="{folder}/graph"\nrunroot="{folder}/run"\n'
    )
    engine = '[engine]\nruntime="runc"\ncgroup_manager="cgroupfs"\nevents_logger="none"\n'
    (folder / "containers.conf").write_text(f'[containers]\ndefault_ulimits=[]\nlog_driver="k8s-file"\n{engine}')
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
    monkeypatch.setenv("CONTAINERS_CONF", str(folder / "containers.conf"))
    with tarfile.open(folder / "root.tar", "w", dereference=True) as archive:
        for name in ("sh", "sleep", "cat", "mv"):
            archive.add(shutil.which("busybox"), f"bin/{name}")
    run("podman", "import", folder / "root.tar", "localhost/probe:1")
    return "localhost/probe:1"


def test_container(image, box):
    script = "cat /proc/1/environ > /out/e; mv /out/e /out/environ; trap exit TERM; sleep 600 & wait"
    task = {"image": image, "input": "vars", "run": ["/bin/sh", "-c", script], "env": {"LINES": "a\nb"}}
    task |= {"volumes": [f"{box.path}:/out"], "options": ["--network=none"]}
    site(box, json.dumps({"name": "t", "container": task})).converge()

    def environment():
        until((box.path / "environ").exists)
        found = dict(pair.partition("=")[::2] for pair in box.read("environ").split("\0"))
        (box.path / "environ").unlink()
        return found

    found = environment()
    assert (found["my_text"], found["my_pw"], found["LINES"]) == (TRICKY, "correct-horse", "a\nb")
    assert json.loads(found["my_nested"]) == EXPECTED["nested"]
    assert "correct-horse" not in subprocess.run(["ps", "-ewwo", "args"], capture_output=True, text=True).stdout
    box.set({"app.unused": 2})
    assert box.converge() == []
    box.set({"app.port": 81})
    assert box.converge() == ["app.t"] and environment()["my_port"] == "81"
    box.destroy()
    assert run("podman", "ps", "--all", "--quiet") == ""
    box.edit("/bin/sh", "/bin/missing")
    assert "/bin/missing" in box.apply()["steps"][0]["output"]
