"""Wherever a host's helper is killed, the next run ends as an undisturbed one does, and removal leaves nothing."""

import itertools
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.apply.test_downloads import tar
from tests.crashes.harness import HELPER, at_each_point
from tests.support import Sandbox

MOST = int(os.environ.get("MOORAGE_TEST_CRASHES", "1"))
"""How many points are tried for each task. With more than one, its making and its removal are cut off too."""
TASKS = {
    "line": "line: {path: out/theirs, regexp: ^a, line: a VERSION}",
    "ini": "ini: {path: out/new/f, section: s, option: o, value: VERSION, create: true}",
    "unarchive": "unarchive: {path: out/new, source: VERSION}",
    "git": "git: {path: out/new, repo: ORIGIN, version: VERSION}",
    "certificate": "certificate: {authority: '{{ ca }}', path: out/theirs, privatekey_path: out/k, "
    "common_name: VERSION}",
}
THEIRS = "a 0\nb"


def contents(folder):
    """A key or a certificate differs from run to run."""
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {str(it.relative_to(folder)): it.is_file() and it.read_text()[:20] for it in paths}


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    script = "git init -q; for v in v1 v2; do echo $v > f; git add f; git commit -qm $v; git tag $v; done"
    identity = {f"GIT_{who}_{what}": "t" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    subprocess.run(
        ["sh", "-ec", script], cwd=(path := tmp_path_factory.mktemp("origin")), env=os.environ | identity, check=True
    )
    return path


@pytest.mark.parametrize("act", ["change"] if MOST == 1 else ["make", "change", "destroy"])
@pytest.mark.parametrize("driver", TASKS)
def test_a_run_that_is_cut_off_is_finished_by_the_next(tmp_path, own_home, origin, driver, act):
    folders = itertools.count()

    def declare(box, version):
        (box.path / version).write_bytes(tar((f"d/{version}", b"own"), ("both", version.encode())))
        task = TASKS[driver].replace("VERSION", version).replace("ORIGIN", str(origin))
        return box.tasks(f"- {{name: t, {task}}}", "{ca: {generate: authority}}")

    @contextmanager
    def anew():
        box = (
            Sandbox(tmp_path / f"site-{next(folders)}")
            .write(THEIRS, "out/theirs")
            .write("site: {name: one}", "name.yaml")
        )
        declare(box, "v1")
        if act != "make":
            box.converge()
            declare(box, "v2")

        def state(outcome):
            reached = contents(box.path / "out"), act == "destroy" or box.plan()["steps"]
            box.destroy()
            assert contents(box.path / "out") == {"theirs": THEIRS}, outcome.struck
            return reached, os.listdir(own_home / "state")

        yield box.destroy if act == "destroy" else box.apply, state
        shutil.rmtree(own_home / "state")

    at_each_point(anew, lambda point: (point.victim, point.step) == (HELPER, "app.t"), most=MOST)
