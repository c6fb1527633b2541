"""CONTRIBUTING.md's task driver, added to a copy of the package."""

import shutil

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


def test_the_task_driver_makes_its_pipe_once_and_removes_it(box, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "src/moorage", tmp_path / "src/moorage")
    module, patch = blocks(ROOT / "CONTRIBUTING.md")
    (tmp_path / module.file).write_text(module.text)
    insert(patch.text, tmp_path)
    box.tasks("- {name: inbox, pipe: {path: inbox}}")
    assert "pipe" in box.run("check", status=2).stderr

    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    assert [box.json("apply", "--yes")["changed"] for _ in range(2)] == [1, 0]
    assert (box.path / "inbox").is_fifo()
    box.run("destroy", "--yes")
    assert not (box.path / "inbox").exists()
