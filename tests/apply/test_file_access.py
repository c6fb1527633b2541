"""A file keeps the access that its users had, and gets the one that its source has."""

import errno
import json
import os
import struct
import subprocess

import pytest

from tests.apply.support import mode

ACL = "system.posix_acl_access"
NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def acl(mask):
    """user::rw- user:nobody:rw- group::--- mask::MASK other::---"""
    entries = [(1, 6, -1), (2, 6, NOBODY), (4, 0, -1), (0x10, mask, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def give(path, attributes):
    try:
        for name, value in attributes.items():
            os.setxattr(path, name, value)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        pytest.skip("the file system has no extended attributes")


def attributes_of(path):
    return {name: os.getxattr(path, name) for name in os.listxattr(path)}


def task(box, keys):
    return box.tasks(f"- {{name: f, file: {{path: f, {keys}}}}}")


@pytest.mark.parametrize("keys", ["content: new", "content: new, in_place: true"])
def test_an_acl_and_other_attributes_stay_and_come_back(box, keys):
    file = box.write("old", "f").path / "f"
    give(file, {ACL: acl(6), "user.origin": b"\0x"})
    before = attributes_of(file), mode(file)
    task(box, keys).converge()
    assert (box.read("f"), attributes_of(file), mode(file)) == ("new", *before)
    box.destroy()
    assert (box.read("f"), attributes_of(file), mode(file)) == ("old", *before)


def test_a_declared_mode_sets_the_mask_of_an_acl(box):
    give(box.write("old", "f").path / "f", {ACL: acl(6)})
    task(box, "content: new, mode: '0640'").converge()
    assert os.getxattr(box.path / "f", ACL) == acl(4)


def test_a_file_does_not_gain_its_directorys_default_acl(box):
    give(box.write("old", "f").path, {"system.posix_acl_default": acl(6)})
    task(box, "content: new").converge()
    assert ACL not in os.listxattr(box.path / "f")


@pytest.fixture
def linked(box):
    target = box.write("same", "target").path / "target"
    target.chmod(0o600)
    os.chown(target, NOBODY, NOBODY)
    (box.path / "f").symlink_to("target")
    return box


def access(path):
    return mode(path), path.stat().st_uid, path.stat().st_gid


@as_root
@pytest.mark.parametrize("content", ["same", "new"])
def test_a_file_in_place_of_a_link_takes_its_targets_mode_and_owner(linked, content):
    task(linked, f"content: {content}").converge()
    assert not (linked.path / "f").is_symlink() and linked.read("target") == "same"
    assert access(linked.path / "f") == (0o600, NOBODY, NOBODY)


@as_root
def test_follow_writes_through_a_link(linked):
    assert task(linked, "content: same, follow: true").converge() == []
    assert task(linked, "content: new, follow: true").converge() == ["app.f"]
    assert (linked.read("target"), access(linked.path / "target")) == ("new", (0o600, NOBODY, NOBODY))
    linked.destroy()
    assert (linked.path / "f").is_symlink() and linked.read("target") == "same"


def test_the_plan_tells_of_a_hard_link_and_in_place_keeps_it(box):
    os.link(box.write("the old text", "f").path / "f", box.path / "twin")
    assert "its other hard links keep the old content" in task(box, "content: new").plan()["steps"][0]["summary"]
    task(box, "content: new, in_place: true").converge()
    assert box.read("twin") == "new"
    assert task(box, "content: bad, in_place: true, validate: ['false', '%s']").apply()["failed"] == 1
    assert box.read("twin") == "new" and not list(box.path.glob(".*tmp"))


def test_a_mount_point_is_written_in_place(box):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True, timeout=30).returncode:
        pytest.skip("needs a mount namespace")
    task(box.write("old", "behind").write("", "f"), "content: new")
    mounted = ["unshare", "--mount", "sh", "-c", 'mount --bind behind f && exec "$@"', "sh"]
    for words, expected in ((["apply", "--yes"], "new"), (["destroy", "--yes"], "old")):
        ran = subprocess.run([*mounted, *box.command(*words, "--json")], cwd=box.path, capture_output=True, timeout=100)
        assert (json.loads(ran.stdout)["failed"], box.read("behind")) == (0, expected)


def test_a_script_stays_executable(box):
    source = box.write("#!/bin/sh\n", "script").path / "script"
    source.chmod(0o755)
    task(box, "source: script").converge()
    assert mode(box.path / "f") == 0o755


def test_a_source_that_becomes_executable_does_so_on_the_host(box):
    source = box.write("#!/bin/sh\n", "script").path / "script"
    source.chmod(0o644)
    task(box, "source: script").converge()
    source.chmod(0o755)
    assert box.converge() == ["app.f"] and mode(box.path / "f") == 0o755


@as_root
@pytest.mark.parametrize("content", ["", ", content: new"])
def test_setuid_and_capabilities_outlive_a_new_group(box, content):
    file = box.write("old", "f").path / "f"
    file.chmod(0o4755)
    give(file, {"security.capability": struct.pack("<5I", 0x02000000, 1 << 10, 0, 0, 0)})
    before = attributes_of(file)
    assert task(box, f"group: {NOBODY}{content}").converge() == ["app.f"]
    assert (access(file), attributes_of(file)) == ((0o4755, 0, NOBODY), before)


@as_root
def test_setuid_does_not_pass_to_a_new_owner_unasked(box):
    (box.write("old", "f").path / "f").chmod(0o4755)
    [step] = task(box, f"owner: {NOBODY}").apply()["steps"]
    assert step["state"] == "blocked" and 'add mode: "4755" if that is meant' in step["reason"]
