import json
import shutil

import pytest

from tests.support import EXAMPLES, keys


def copy(box, name):
    shutil.copytree(EXAMPLES / name, box.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".moorage", "out"))
    return box


def providers(box):
    return {
        op["name"]: op["provider"]
        for op in json.loads(box.read("out/here-network.json"))["operations"]
        if "provider" in op
    }


def test_a_site_switches_the_bridge_provider_by_subclassing(box):
    override = '    translators: {scheme: "ovs.py:OvsScheme"}\n'
    copy(box, "bridges").converge()
    assert providers(box) == {"br-tenant": "ovs", "br-admin": "linux"}
    box.edit(override, "")
    assert box.converge() == ["network.scheme"]
    assert providers(box) == {"br-tenant": "linux", "br-admin": "linux"}


def test_an_installed_package_replaces_a_translator(box, tmp_path, monkeypatch):
    copy(box, "bridges").edit('    translators: {scheme: "ovs.py:OvsScheme"}\n', "")
    (info := tmp_path / "packages/vendor-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: vendor\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[moorage.translators]\nnetwork.scheme = vendor:Names\n")
    code = "class Names(Translator):\n  def translate(self, inputs): return [*inputs.own['bridges']]\n"
    (info.parent / "vendor.py").write_text(f"from moorage.translators import Translator\n{code}")
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    box.run("commit")
    assert box.get("network.scheme") == ["br-tenant", "br-admin"]


def test_a_new_disk_role_reaches_the_storage_task(box):
    copy(box, "volumes").converge()
    assert keys(box.set({"volumes.roles": {"journal": {"disks": ["/dev/nvme0n1"]}}})) == [("volumes.roles", "here")]
    assert box.converge() == ["storage.layout"]
    assert box.read("out/storage.ini").endswith("\n[journal]\ndevices = /dev/nvme0n1\nmount = /srv/journal\n")
    box.set({"volumes.roles": {"journal": {"disks": ["/dev/nvme0n1"], "note": "not translated"}}})
    assert box.converge() == []
    box.run("export", "storage.layout", "--to", box.path / "exported")
    assert "[journal]" in box.read("exported/here.yaml")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("site.yaml", 'volumes:\n    version: "1"', 'volumes:\n    version: "2"', "which is at version 2"),
        ("storage/layout.py", '["roles"]', '["roles"] + 1', "raised TypeError at storage/layout.py:11"),
        ("storage/layout.py", "class Layout(Ini):", "class Layout(Ini)", "SyntaxError at storage/layout.py:4"),
        ("storage/layout.py", '{"volumes": "1"}', "{}", "reads volumes without accepting"),
        ("site.yaml", ":Layout", ":Layuot", "did you mean 'Layout'"),
    ],
)
def test_a_translator_that_fails_refuses_the_commit(box, file, old, new, message):
    copy(box, "volumes").commit()
    box.edit(old, new, file)
    (fault,) = box.faults("commit")
    assert fault.startswith("site.yaml:24: ") and message in fault
    assert len(box.history()) == 1


def test_the_checker_stops_a_deployment_before_any_change(box):
    copy(box, "checker").edit("minimum: 256", "minimum: 100000000")
    assert box.check() == []
    assert "site.yaml:10: hardware.memory_mib: " in box.run("apply", "--yes", status=2).stderr
    assert not (box.path / "out").exists() and box.history() == []
    box.edit("minimum: 100000000", "minimum: 256")
    assert box.converge() == ["app.config"]
    assert box.read("out/app.conf") == f"workers={2 * box.get('hardware.processors')}\n"
