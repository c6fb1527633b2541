"""Checkouts, with the real git and a repository in a temporary directory."""

import shutil
import subprocess

import pytest

from tests.apply.support import states
from tests.crashes.support import failure


class Repository:
    def __init__(self, path):
        self.path = path

    def git(self, *words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        return subprocess.check_output(["git", "-C", self.path, *identity, *words], text=True).strip()

    def commit(self, text):
        (self.path / "f").write_text(text)
        self.git("add", "f")
        self.git("commit", "--quiet", "--message", text)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def origin(tmp_path):
    (tmp_path / "origin").mkdir()
    origin = Repository(tmp_path / "origin")
    origin.git("init", "--quiet", "--initial-branch=main")
    origin.first = origin.commit("one")
    origin.git("tag", "--annotate", "--message=1", "v1")
    return origin


def checkout(box, origin, keys=""):
    return box.tasks(f"- {{name: t, git: {{repo: {origin.path}, path: out/app, {keys}}}}}")


def test_a_branch_is_followed_and_a_clean_checkout_is_removed(box, origin):
    assert (checkout(box, origin, "version: main").converge(), box.converge()) == (["app.t"], [])
    second = origin.commit("two")
    assert box.plan()["steps"][0]["summary"] == f"out/app ({origin.first[:12]} -> {second[:12]})"
    box.converge()
    assert box.read("out/app/f") == "two"
    checkout(box, origin, f"version: '{origin.first}'").converge()
    assert box.read("out/app/f") == "one"
    box.destroy()
    assert not (box.path / "out").exists()


def test_a_moved_tag_changes_nothing_until_it_is_accepted(box, origin):
    checkout(box, origin, "version: v1").converge()
    second = origin.commit("two")
    origin.git("tag", "--force", "v1")
    assert f"is now the commit {second}, and {origin.first} was expected" in box.apply()["steps"][0]["reason"]
    assert box.read("out/app/f") == "one"
    checkout(box, origin, f"version: v1, commit: '{second}'").converge()
    assert box.read("out/app/f") == "two"
    shutil.rmtree(origin.path)
    assert box.converge() == []


def test_a_wrong_commit_or_version_makes_no_directory(box, origin):
    assert states(checkout(box, origin, f"version: v1, commit: {'a' * 40}").apply())[0][2] == "blocked"
    assert "no branch or tag 'v9'" in failure(checkout(box, origin, "version: v9").apply())
    assert not (box.path / "out").exists()


@pytest.mark.parametrize("committed", [False, True])
def test_changes_on_the_host_are_discarded_only_by_force(box, origin, committed):
    checkout(box, origin).converge()
    Repository(box.path / "out/app").commit("mine") if committed else box.write("mine", "out/app/f")
    assert "add 'force: true'" in box.apply()["steps"][0]["reason"]
    assert "discarding" in checkout(box, origin, "force: true").apply()["steps"][0]["summary"]
    assert box.read("out/app/f") == "one"


def test_a_checkout_with_data_in_it_stays(box, origin):
    checkout(box, origin).converge()
    box.write("rows", "out/app/data").destroy()
    assert (box.read("out/app/data"), box.read("out/app/f")) == ("rows", "one")


def test_a_checkout_that_others_made_is_used_and_never_removed(box, origin):
    origin.git("clone", "--quiet", origin.path, box.path / "out/app")
    origin.commit("two")
    checkout(box, origin).converge()
    box.destroy()
    assert box.read("out/app/f") == "two"


def test_a_directory_of_others_is_not_cloned_into(box, origin):
    assert "is no git checkout" in failure(checkout(box.write("", "out/app/theirs"), origin).apply())


WORK = {
    "refs/tags/fix": "commit -qm fix --allow-empty; tag fix; checkout -q HEAD~",
    "refs/tags/v1": "tag -f -am mine v1",
    "refs/notes/commits": "notes add -m note",
    "refs/mine/x": "update-ref refs/mine/x HEAD",
    "the commit": "commit -qm fix --allow-empty; checkout -q HEAD~",
    "a new branch": "checkout -q --orphan new",
    "a linked worktree": "worktree add -q --detach ../../linked",
    "host: f": "update-index --assume-unchanged f",
    "host: sub": "init -q sub",
    "host: x.log": "config --file x.log a.b c",
    "the hook mine": "config --file .git/hooks/mine a.b c",
}


def test_any_work_that_only_the_host_has_keeps_a_checkout(box, origin):
    (origin.path / ".gitignore").write_text("*.log")
    origin.git("add", ".gitignore")
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{origin.first},sub")
    task = f"git: {{repo: {origin.path}, version: '{origin.commit('two')}', path: out/"
    box.tasks("".join(f"- {{name: t{n}, {task}{n}}}}}\n" for n in range(len(WORK) + 1))).converge()
    for number, commands in enumerate(WORK.values()):
        for command in commands.split(";"):
            Repository(box.path / f"out/{number}").git(*command.split())
    steps = {step["task"]: step for step in box.tasks("- {name: keeper, file: {path: keeper}}").plan()["steps"]}
    for number, named in enumerate(WORK):
        assert steps[f"t{number}"]["action"] == "leave" and named in steps[f"t{number}"]["summary"]
    box.converge()
    assert {int(path.parent.name) for path in box.path.glob("out/*/.git")} == set(range(len(WORK)))


@pytest.mark.parametrize("by_commit", [False, True])
def test_an_update_keeps_a_tag_of_the_host_that_the_repository_has_too(box, origin, by_commit):
    checkout(box, origin, "version: v1").converge()
    clone = Repository(box.path / "out/app")
    mine = clone.commit("mine")
    clone.git("tag", "v2")
    second = origin.commit("two")
    origin.git("tag", "v2")
    checkout(box, origin, f"version: '{second if by_commit else 'v2'}'").converge()
    assert (box.read("out/app/f"), clone.git("rev-parse", "v2", "v1^{}").split()) == ("two", [mine, origin.first])


def test_an_update_overwrites_no_ignored_file(box, origin):
    (origin.path / ".gitignore").write_text("data")
    origin.git("add", ".gitignore")
    origin.commit("two")
    checkout(box, origin).converge()
    box.write("rows", "out/app/data/rows")
    (origin.path / "data").write_text("theirs")
    origin.git("add", "--force", "data")
    origin.commit("three")
    assert failure(box.apply()) and box.read("out/app/data/rows") == "rows"


def test_history_that_the_repository_rewrote_is_not_the_hosts_work(box, origin):
    checkout(box, origin, "version: v1").converge()
    origin.git("commit", "--quiet", "--amend", "--message=again")
    origin.git("tag", "--force", "v1")
    checkout(box, origin, f"version: v1, commit: '{origin.git('rev-parse', 'HEAD')}'").converge()
    box.destroy()
    assert not (box.path / "out").exists()
