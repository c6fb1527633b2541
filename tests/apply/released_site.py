"""A site as the first release applied it: its store, its files and its hosts' folders, kept in `released/`.

To make them anew, run `python -m tests.apply.released_site` with that release's `src` in PYTHONPATH.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from tests.support import Sandbox

KEPT = Path(__file__).with_name("released")
KEY = Path(__file__).parents[1] / "compatibility/test.key"
_SITE, _PROCESS = "@SITE@", '"@PROCESS@"'


def _copy_files(box):
    shutil.copytree(KEPT / "site", box.path, dirs_exist_ok=True)
    (box.path / "script").chmod(0o755)
    (box.path / "key").chmod(0o600)


def lay_out(box, state, process):
    """`process` is the identity of the one that stands in for its service."""
    _copy_files(box)
    (box.path / ".moorage").mkdir()
    shutil.copy(KEPT / "store.db", box.path / ".moorage")
    kept = json.loads((KEPT / "hosts.json").read_text())
    for top, entries in ((box.path, kept["site"]), (state, kept["state"])):
        for name, (kind, mode, text) in entries.items():
            path = top / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if kind == "link":
                path.symlink_to(text)
                continue
            if kind == "directory":
                path.mkdir()
            else:
                path.write_text(text.replace(_SITE, str(box.path)).replace(_PROCESS, json.dumps(process)))
            path.chmod(int(mode, 8))


def _entries(top, paths, site):
    def entry(path):
        mode = f"{path.lstat().st_mode & 0o777:o}"
        if path.is_symlink():
            return "link", mode, os.readlink(path)
        if path.is_dir():
            return "directory", mode, ""
        text = path.read_text().replace(str(site), _SITE)
        for _, mark in map(json.loads, text.splitlines()) if path.name == "marks" else ():
            if isinstance(mark, dict) and "process" in mark:
                text = text.replace(json.dumps(mark["process"]), _PROCESS)
        return "file", mode, text

    return {str(path.relative_to(top)): entry(path) for path in sorted(paths) if path.name != "running"}


def _keep(folder):
    state, box = folder / "state", Sandbox(folder / "site")
    os.environ.update(MOORAGE_KEY_FILE=shutil.copy(KEY, folder), MOORAGE_STATE_DIR=str(state), SUDO_USER="ops")
    os.uname = lambda: os.uname_result(("Linux", "workstation", "", "", ""))
    _copy_files(box)
    box.write("theirs", "out/overwritten").write("theirs", "out/equal").converge()
    site = _entries(box.path, (box.path / "out").rglob("*"), box.path)
    kept = {"site": site, "state": _entries(state, state.rglob("*"), box.path)}
    (KEPT / "hosts.json").write_text(json.dumps(kept, indent=1) + "\n")
    shutil.copy(box.path / ".moorage/store.db", KEPT)
    box.destroy()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        _keep(Path(temporary))
