"""`use: git+URL@REF#PATH`, with repositories in temporary directories and on loopback."""

import functools
import http.server
import os
import shutil
import socket
import subprocess
import threading

import msgspec
import pytest

from moorage import InputError
from moorage.client.files import packed
from moorage.loader.modules import git
from moorage.loader.modules.addresses import read_address
from moorage.loader.modules.copies import unpacked
from moorage.loader.modules.lock import read_lock
from moorage.loader.modules.updating import update_pins
from tests.server.support import Served
from tests.support import HERE, Sandbox

QUEUE = """
settings: {edition: {default: EDITION}}
tasks:
  - {name: conf, file: {path: queue.conf, template: ../templates/queue.j2}}
"""


class Upstream:
    def __init__(self, path):
        self.files = Sandbox(path).write("edition {{ self.edition }}", "templates/queue.j2")
        self.url = f"file://{path}"
        self.git("init", "-q", "-b", "main")

    def git(self, *words):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        done = subprocess.run(["git", "-C", self.files.path, *who, *words], check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def publish(self, edition, tag="v1"):
        self.files.write(QUEUE.replace("EDITION", str(edition)), "parts/queue.yaml")
        self.git("add", "-A")
        self.git("commit", "-qm", f"Edition {edition}")
        self.git("tag", "-f", "-am", "A release", tag)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("no_proxy", "*")
    upstream = Upstream(tmp_path / "modules")
    upstream.first = upstream.publish(1)
    return upstream


def using(box, url, ref="v1", path="parts/queue.yaml"):
    return box.write(f"{HERE}components:\n  queue: {{placement: {{count: 1}}, use: 'git+{url}@{ref}#{path}'}}")


def edition(box):
    return box.render()["hosts"]["here"]["queue"]["edition"]


def as_a_fresh_clone(box):
    shutil.rmtree(box.path / ".moorage/modules")


def test_it_is_pinned_at_first_use_and_then_needs_neither_the_repository_nor_git(box, upstream, monkeypatch):
    [warning] = using(box, upstream.url).check()
    assert f"site.yaml:3: git+{upstream.url}@v1 is now pinned to the commit {upstream.first[:12]}" in str(warning)
    assert [pin.commit for pin in read_lock(box.path).values()] == [upstream.first]
    shutil.rmtree(upstream.files.path)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert box.check() == []
    assert box.converge() == ["queue.conf"] and box.read("queue.conf") == "edition 1"


def test_a_moved_tag_changes_nothing_until_it_is_updated(box, upstream):
    using(box, upstream.url).converge()
    lock = box.read("moorage.lock")
    second = upstream.publish(2)
    assert box.converge() == []
    as_a_fresh_clone(box)
    [fault] = box.faults("apply")
    assert f"has moved to {second}, and moorage.lock expects {upstream.first}" in fault
    assert (box.read("moorage.lock"), box.read("queue.conf")) == (lock, "edition 1")

    change = {"source": f"git+{upstream.url}@v1", "old": upstream.first, "new": second}
    assert box.json("module", "update", "modules") == [change]
    assert box.converge() == ["queue.conf"] and box.read("queue.conf") == "edition 2"
    assert update_pins(box.path, []) == []


@pytest.mark.parametrize("ref", ["main", "COMMIT"])
def test_a_fresh_clone_gets_the_pinned_commit_of_a_branch_that_has_moved_on(box, upstream, ref):
    using(box, upstream.url, ref.replace("COMMIT", upstream.first)).check()
    upstream.publish(2, "v2")
    as_a_fresh_clone(box)
    assert edition(box) == 1


def test_an_update_touches_only_what_is_named_and_drops_unused_pins(box, upstream, tmp_path):
    other = Upstream(tmp_path / "other")
    other.publish(1)
    using(box, upstream.url, "main").check()
    using(box, upstream.url).write(
        f"components: {{o: {{use: 'git+{other.url}@v1#parts/queue.yaml'}}}}", "o.yaml"
    ).faults()
    second = upstream.publish(2)
    other.publish(2)
    changes = [(it.source.rpartition("/")[2], it.new) for it in update_pins(box.path, [upstream.url])]
    assert changes == [("modules@main", None), ("modules@v1", second)]
    with pytest.raises(InputError, match="pins no repository 'othr'; did you mean 'other'"):
        update_pins(box.path, ["othr"])


def test_files_with_another_digest_are_refused(box, upstream):
    using(box, upstream.url).check()
    [copy] = (box.path / ".moorage/modules").glob("*/templates/queue.j2")
    copy.write_text("edited")
    assert "does not match moorage.lock; delete it" in box.faults()[0]
    [pin] = read_lock(box.path).values()
    box.edit(pin.sha256, "0" * 64, "moorage.lock")
    assert f"have the digest {pin.sha256}, and moorage.lock expects {'0' * 64}" in box.faults()[0]


@pytest.mark.parametrize(
    ("lock", "fault"),
    [("<<<<<<< HEAD\na: b\n=======\n", "merge conflict"), ("a: {commit: ../b}", "moorage.lock:1: this pin needs")],
)
def test_a_damaged_lock_is_refused_and_left_as_it_is(box, upstream, lock, fault):
    assert fault in using(box, upstream.url).write(lock, "moorage.lock").faults()[0]
    assert box.read("moorage.lock") == lock


@pytest.mark.parametrize(
    ("use", "fault"),
    [
        ("URL#parts/queue.yaml", "must name a tag, a branch or a commit"),
        ("URL@-v#parts/queue.yaml", "must name a tag, a branch or a commit"),
        ("URL@v1", "must name a file"),
        ("URL@v1#../x.yaml", "must name a file"),
        ("URL@v1#parts", "has no file parts"),
        ("URL@v9#parts/queue.yaml", "has no tag or branch 'v9'"),
        (f"URL@{'1' * 40}#parts/queue.yaml", "does not have the commit"),
        ("URL-gone@v1#parts/queue.yaml", "cannot fetch"),
    ],
)
def test_a_wrong_address_is_refused_and_pins_nothing(box, upstream, use, fault):
    [found] = box.write(f"components:\n  c: {{use: 'git+{use.replace('URL', upstream.url)}'}}").faults()
    assert found.startswith("site.yaml:2: ") and fault in found
    assert not (box.path / "moorage.lock").exists()


@pytest.mark.parametrize(
    ("url", "fault"),
    [
        ("http://git.invalid/r", "use https or ssh"),
        ("https://ann:swordfish@git.invalid/r", "cannot hold a login"),
        ("https://swordfish@git.invalid/r", "cannot hold a login"),
        ("git@git.invalid:r.git", "must start with git+https://"),
        ("ssh://git@git.invalid:team/r.git", "not the URL of a git repository"),
    ],
)
def test_a_url_is_refused_as_it_is_read(url, fault):
    with pytest.raises(InputError) as caught:
        read_address(f"git+{url}@v1#x.yaml")
    assert fault in str(caught.value) and "swordfish" not in str(caught.value)


def test_an_ssh_url_may_have_a_user_and_a_port():
    address = read_address("git+ssh://git@git.invalid:2222/team/r.git@release/1.2#a/x.yaml")
    assert address == ("ssh://git@git.invalid:2222/team/r.git", "release/1.2", "a/x.yaml")


def test_a_name_that_is_both_a_tag_and_a_branch_is_refused(box, upstream):
    upstream.git("branch", "v1")
    assert "both a tag and a branch 'v1'" in using(box, upstream.url).faults()[0]


def test_a_repository_on_a_web_server_works(box, upstream):
    upstream.git("update-server-info")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=upstream.files.path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            assert edition(using(box, f"http://127.0.0.1:{server.server_port}/.git")) == 1
        finally:
            server.shutdown()


def test_a_silent_server_costs_one_deadline(box, upstream, monkeypatch):
    monkeypatch.setattr(git, "TIMEOUT", 1.0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use = f"{{use: 'git+git://127.0.0.1:{silent.getsockname()[1]}/r@v1#x.yaml'}}"
        faults = box.write(f"components:\n  a: {use}\n  b: {use}").faults()
        assert len(faults) == 2 and all("was not fetched within 1 s" in each for each in faults)
        silent.settimeout(0.1)
        silent.accept()[0].close()
        with pytest.raises(TimeoutError):
            silent.accept()


def test_a_large_repository_is_refused(box, upstream, monkeypatch):
    monkeypatch.setattr(git, "MAX_FILES", 1)
    assert "keep modules in a smaller repository" in using(box, upstream.url).faults()[0]


def test_it_works_in_a_git_hook_and_under_a_strict_umask(box, upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "own.git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "own.git/index"))
    usual = os.umask(0o077)
    try:
        assert edition(using(box, upstream.url)) == 1
    finally:
        os.umask(usual)
    assert {path.stat().st_mode & 0o777 for path in box.path.glob(".moorage/modules/*/*/*")} == {0o644}
    assert not (tmp_path / "own.git").exists()


def test_a_link_is_kept_only_if_it_stays_in_the_repository(box, upstream, tmp_path):
    for name, target in {"same.yaml": "queue.yaml", "out": "../..", "absolute": tmp_path}.items():
        (upstream.files.path / "parts" / name).symlink_to(target)
    upstream.publish(2, "v2")
    assert edition(using(box, upstream.url, "v2", "parts/same.yaml")) == 2 and box.check() == []
    assert sorted(path.name for path in box.path.glob(".moorage/modules/*/parts/*")) == ["queue.yaml", "same.yaml"]


def test_a_path_that_leaves_the_copy_is_refused(box):
    with pytest.raises(InputError, match="unsafe path"), unpacked(box.path, [git.Entry("../x", b"", False, False)]):
        pass


def test_a_server_is_sent_the_module_and_fetches_none(tmp_path, upstream):
    store = str(tmp_path / "store.db")
    sender = using(Sandbox(tmp_path / "site", store), upstream.url)
    sender.write("components: {cache: {use: 'moorage:memcached', placement: {count: 1}}}", "cache.yaml")
    with Served(sender, "--no-reconcile", at=Sandbox(tmp_path / "home", store)) as served:
        revision = served.client().commit()["revision"]
        assert served.client().get("queue.edition") == 1
        assert sender.commit()["revision"] == revision

        files = packed(sender.path)
        files["contents"] = {name: data for name, data in files["contents"].items() if name.endswith("site.yaml")}
        answer = served.call("POST", "/v1/files/commit", data=msgspec.json.encode({"files": files}))
        assert "a server does not fetch git+file://" in str(answer)
