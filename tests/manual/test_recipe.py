"""CONTRIBUTING.md's recipes, each followed in a copy of the package."""

import os
import shutil
import subprocess
import sys
from itertools import pairwise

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
    box.write("site: {}")
    assert box.json("apply", "--yes", status=3)["blocked"] == 1
    box.run("apply", "--yes", "--allow-destroy", "report/daily")
    assert not (box.path / "daily.report").exists()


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
