"""CONTRIBUTING.md's recipes, each followed in a copy of the package."""

import shutil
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
    assert [box.json("apply", "--yes")["changed"] for _ in range(2)] == [1, 0]
    assert (box.path / "inbox").is_fifo()
    box.run("destroy", "--yes")
    assert not (box.path / "inbox").exists()
