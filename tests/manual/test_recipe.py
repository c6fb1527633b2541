"""CONTRIBUTING.md's recipes, each followed in a copy of the package."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from itertools import pairwise

import pytest

from lab.cloudlab.fakes import FakeCloud, Response, after_effect
from moorage.engine.registry import Registered
from tests.manual.pages import ROOT, blocks


def insert(patch, root):
    """Each added line goes after the line that is shown above it."""
    for line in patch.splitlines():
        if line.startswith("--- "):
            file = root / line[4:]
            lines = file.read_text().splitlines()
        elif line.startswith(" "):
            place = lines.index(line[1:])
        else:
            lines.insert(place := place + 1, line[1:])
            file.write_text("\n".join([*lines, ""]))


def follow(name, root):
    """The recipe whose new module has this name: the module, and the patch after it."""
    shutil.copytree(ROOT / "src/moorage", root / "src/moorage")
    (root / "integrations").symlink_to(ROOT / "integrations")
    module, patch = next(it for it in pairwise(blocks(ROOT / "CONTRIBUTING.md")) if str(it[0].file).endswith(name))
    (root / module.file).write_text(module.text)
    insert(patch.text, root)


def test_the_kind_plans_applies_and_removes_under_a_grant(box, tmp_path, monkeypatch):
    follow("reports.py", tmp_path)
    box.write("reports: {daily: all is well}")
    assert "reports" in box.run("check", status=2).stderr

    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    assert [step["task"] for step in box.json("plan")["steps"]] == ["daily"]
    assert [box.json("apply", "--yes")["changed"] for _ in range(2)] == [1, 0]
    assert box.read("daily.report") == "all is well"
    assert [(item["name"], item["state"]) for item in box.json("status")["items"]] == [("daily", "ok")]
    box.write("site: {}")
    assert box.json("apply", "--yes", status=3)["blocked"] == 1
    box.run("apply", "--yes", "--allow-destroy", "report/daily")
    assert not (box.path / "daily.report").exists()


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda: Registered("tokens", "moorage.tasks.kind:Tasks"), "the ledger has a section 'tokens' of its own"),
        (
            lambda: Registered("task", "moorage.tasks.kind:Tasks").load(),
            "registered as 'task', and its name is 'tasks'",
        ),
        (lambda: Registered("flags", "moorage.flags:Flags", keys="flags"), "is a comma missing"),
    ],
)
def test_a_slip_in_a_kinds_registration_is_refused(slip, words):
    with pytest.raises((ValueError, TypeError), match=words):
        slip()


def test_code_for_hosts_imports_only_the_standard_library_and_its_like():
    strays = []
    for path in (ROOT / "src/moorage").glob("*/remote/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = [it.name for it in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            foreign = (name for name in names if name.partition(".")[0] not in sys.stdlib_module_names)
            strays += [f"{path.name}: {name}" for name in foreign if not re.match(r"moorage\.\w+\.remote\b", name)]
    assert strays == []


def test_the_task_driver_makes_its_pipe_once_and_removes_it(box, tmp_path, monkeypatch):
    follow("pipes.py", tmp_path)
    box.tasks("- {name: inbox, pipe: {path: inbox}}")
    assert "pipe" in box.run("check", status=2).stderr

    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    box.tasks("- {name: inbox, pipe: {path: inbox, mode: wide}}")
    assert "'mode' must be three or four octal digits" in box.run("check", status=2).stderr
    box.tasks("- {name: inbox, pipe: {path: inbox}}")
    assert [(step["action"], step["summary"]) for step in box.json("plan")["steps"]] == [("create", "inbox")]
    assert [box.json("apply", "--yes")["changed"] for _ in range(2)] == [1, 0]
    assert (box.path / "inbox").is_fifo()
    # No task names the driver any more, so the host asks for its module.
    box.tasks("- {name: other, file: {path: other}}")
    assert [step["action"] for step in box.json("apply", "--yes")["steps"]] == ["create", "remove"]
    assert not (box.path / "inbox").exists()


JANITOR = """
import pathlib, sys
from moorage.ceph.state import Deployed
from tests.ceph.support import RUNNING, World

world = World(pathlib.Path(sys.argv[1])).running()
world.declare(own="service_type: janitor\\nservice_id: a\\nplacement: {hosts: [h2]}\\nspec: {images_in: vms}")
assert world.steps()["h1", "janitor.a keys and options"].call.args["commands"][0]["entity"] == "client.janitor.a"
world.see(keys={"client.janitor.a": "key"})
world.see(caps={"client.janitor.a": {"mon": "profile rbd", "osd": "profile rbd pool=vms"}})
deploy = world.steps()["h2", "janitor.a.h2"].call.args
assert "trash purge vms" in deploy["parts"]["files"]["/etc/systemd/system/ceph-janitor.a.service"]
running = Deployed("janitor.a", "client.janitor.a", deploy["daemon"]["digest"], unit=RUNNING)
world.change("h2", services={"janitor.a.h2": running})
assert not world.steps()
world.declare(own="")
assert world.steps()["h2", "janitor.a.h2"].destroys.name == "janitor.a"
"""


def test_the_ceph_service_is_planned_kept_and_removed_under_a_grant(tmp_path):
    """Against the planner, with hosts and a cluster that the script makes up."""
    follow("janitor.py", tmp_path)
    (site := tmp_path / "site").mkdir()
    environment = os.environ | {"PYTHONPATH": f"{tmp_path / 'src'}:{ROOT}"}
    subprocess.run([sys.executable, "-c", JANITOR, site], env=environment, check=True, timeout=60)


def python(root, *words):
    """Run Python on the copy of the package, and give what it printed."""
    environment = os.environ | {"PYTHONPATH": f"{root / 'src'}:{ROOT}"}
    ran = subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True, timeout=110)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def test_a_site_on_the_new_store_is_planned_applied_and_destroyed(box, tmp_path, monkeypatch):
    follow("onefile.py", tmp_path)
    box.store = f"onefile://{box.path}/site.store"
    box.tasks("- {name: motd, file: {path: motd, content: hello}}")
    assert "no kind of store called 'onefile'" in box.run("plan", status=2).stderr

    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    assert [step["task"] for step in box.json("plan")["steps"]] == ["motd"]
    assert [box.json("apply", "--yes")["changed"] for _ in range(2)] == [1, 0]
    assert box.read("motd") == "hello"
    assert (box.path / "site.store").is_file()
    box.run("destroy", "--yes")
    assert not (box.path / "motd").exists()


CONTRACT = """
import pytest
from tests.store.support import connect, spawn, store
from tests.store.test_contract import *


@pytest.fixture
def store_url(tmp_path):
    return f"onefile://{tmp_path}/site.store"
"""


def test_the_new_store_keeps_the_drivers_contract(tmp_path):
    follow("onefile.py", tmp_path)
    (tests := tmp_path / "test_onefile.py").write_text(CONTRACT)
    python(tmp_path, "-m", "pytest", "-qx", f"--rootdir={tmp_path}", f"--basetemp={tmp_path / 'runs'}", tests)


class FakeFirewalls(FakeCloud):
    """A fake of neutron's firewall policies, with the paths and keys of its API reference."""

    def __init__(self):
        super().__init__()
        self.policies = {}

    def answer(self, request):
        _, is_ours, identifier = request.path.partition("/network/v2.0/fwaas/firewall_policies")
        if not is_ours:
            return super().answer(request)
        if request.method == "POST":
            made = {"id": str(uuid.uuid4()), "project_id": self.PROJECT, "shared": False, "firewall_rules": []}
            self.policies[made["id"]] = made | json.loads(request.body)["firewall_policy"]
            return Response(201, {"firewall_policy": self.policies[made["id"]]})
        if not identifier:
            return Response(200, {"firewall_policies": list(self.policies.values())})
        if (policy := self.policies.get(identifier[1:])) is None:
            return Response(404, {})
        if request.method == "DELETE":
            del self.policies[policy["id"]]
            return Response(204)
        if request.method == "PUT":
            policy.update(json.loads(request.body)["firewall_policy"])
        return Response(200, {"firewall_policy": policy})

    def writes(self):
        return [it.method for it in self.requests if "/fwaas/" in it.path and it.method != "GET"]


@pytest.fixture
def neutron(tmp_path, monkeypatch):
    """The recipe is followed, and the fake is the only cloud that can be found."""
    follow("firewalls.py", tmp_path)
    for variable in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(variable)
    with FakeFirewalls() as fake:
        (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"fake": {"auth": fake.auth}}}))
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
        monkeypatch.setenv("OS_CLOUD", "fake")
        yield fake


POLICIES = """
import moorage.cloud
from tests.compatibility.cloud_stub import stub

policies = moorage.cloud.connect().firewall_policies
assert policies.ensure("gold", rule_ids=["r"], dry_run=True).action == "created"
assert policies.list() == []
made = policies.ensure("gold", rule_ids=["r"])
assert made.action == "created"
assert isinstance(made.resource, moorage.cloud.FirewallPolicy)
assert policies.list(rule_ids=["r"]) == [made.resource]
assert policies.ensure("gold", rule_ids=["r"]).action == "unchanged"
assert policies.ensure("gold", shared=True).diff == {"shared": (False, True)}
assert policies.delete("gold").action == "deleted"

assert "from moorage.cloud.network.firewalls import FirewallPolicy as FirewallPolicy" in stub()
assert "    firewall_policies: _network_firewalls.FirewallPolicies" in stub()
"""


def test_the_cloud_resource_is_made_once_and_deleted_by_the_library(neutron, tmp_path):
    neutron.inject("POST", "/fwaas/firewall_policies", after_effect(None))
    python(tmp_path, "-c", POLICIES)
    assert neutron.writes() == ["POST", "PUT", "DELETE"]
    assert neutron.policies == {}


def test_the_cloud_resource_is_made_once_and_deleted_by_the_command(neutron, tmp_path):
    def run(*words):
        return python(tmp_path, "-m", "moorage", "cloud", "firewall-policies", *words).splitlines()[0]

    assert run("ensure", "gold", "--rule-ids=r", "--dry-run") == "firewall policy gold: would be created"
    assert neutron.writes() == []
    assert run("ensure", "gold", "--rule-ids=r") == "firewall policy gold: created"
    assert [policy["firewall_rules"] for policy in neutron.policies.values()] == [["r"]]
    assert run("ensure", "gold", "--rule-ids=r") == "firewall policy gold: unchanged"
    assert run("delete", "gold") == "firewall policy gold: deleted"
    assert neutron.writes() == ["POST", "DELETE"]
