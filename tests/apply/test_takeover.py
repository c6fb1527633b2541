"""A site that the first release applied is taken over with nothing restarted or deleted."""

import shutil
import subprocess

import pytest

from moorage.hosts.remote.processes import identity_of
from tests.apply.released_site import KEY, lay_out
from tests.apply.support import mode, states


@pytest.fixture
def service(box, own_home):
    shutil.copy(KEY, own_home / "key")
    with subprocess.Popen(["sleep", "600"], cwd=box.path, start_new_session=True) as process:
        lay_out(box, own_home / "state", identity_of(process.pid))
        yield process
        process.kill()


def tree(box):
    paths = (box.path / "out").rglob("*")
    return {path.name: (path.lstat().st_ino, path.is_file() and path.read_text()) for path in paths}


def test_nothing_is_restarted_rewritten_or_run_again(box, service):
    before = tree(box)
    assert box.plan(revision=1)["steps"] == []
    assert states(box.plan()) == [("key", "protect", "ready")]
    assert box.converge() == ["app.key"] and mode(box.path / "out/key") == 0o600
    assert (tree(box), service.poll(), box.plan()["steps"]) == (before, None, [])


def test_what_it_left_on_the_hosts_is_enough_to_recover_from(box, service, own_home):
    before = tree(box)
    shutil.rmtree(box.path / ".moorage")
    (own_home / "key").unlink()
    assert box.recover()["missing"] == []
    assert box.converge() == ["app.key"]
    assert (tree(box), service.poll()) == (before, None)


def test_what_it_ran_once_stays_done_if_the_host_leaves_at_once(box, service):
    box.edit("[a, b]", "[b]")
    box.converge()
    assert (box.read("out/runs"), box.get("db.id", host="b")) == ("a\n", "a")


def test_what_it_made_can_be_removed_and_nothing_else(box, service):
    assert box.destroy()["failed"] == 0
    assert sorted(tree(box)) == ["equal", "overwritten", "runs"] and service.wait(10)
