import hashlib
import random
import stat
import struct
import tracemalloc

import pytest

from moorage.base.errors import InputError
from moorage.base.values import Secret
from moorage.store import archive
from moorage.store.blobs import MissingBlob
from moorage.store.driver import StoreError
from moorage.store.keys import key_path
from moorage.store.transfer import backup, copy, restore
from tests.store.support import commit, views_of


@pytest.fixture
def source(store):
    commit(store, a=1, password=Secret("hunter22"))
    commit(store, a=2)
    store.record({"journal": {"step": "done"}})
    store.remember({"web": "facts"})
    return store


@pytest.fixture
def target(connect):
    return connect("target.db")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups/site.backup"


@pytest.fixture(params=["copy", "backup and restore"])
def move(request, file):
    return copy if request.param == "copy" else lambda source, target: backup(source, file) and restore(file, target)


def test_all_but_the_lease_moves_and_no_key_is_needed(source, target, move):
    key = key_path().read_bytes()
    key_path().unlink()
    with source.applying("me") as lease:
        assert move(source, target) == 2
        with target.applying("another") as later:
            assert later.fence > lease.fence
    assert not key_path().exists()
    key_path().write_bytes(key)
    assert target.root().id == source.root().id != ""
    assert views_of(target.revision(1)) == {"a": 1, "password": Secret("hunter22")}
    assert (dict(target.ledger("journal")), target.recall("web")) == ({"step": "done"}, source.recall("web"))


def test_a_target_in_use_is_left_alone(source, target, move):
    commit(target, mine=1)
    blobs = target.driver.list_blobs()
    with pytest.raises(InputError, match=r"target\.db is not empty"):
        move(source, target)
    assert (target.driver.list_blobs(), views_of(target.revision())) == (blobs, {"mine": 1})


def test_an_empty_source_is_refused(store, target, move, file):
    with pytest.raises(InputError, match=r"store\.db is empty"):
        move(store, target)
    assert not file.exists()


def test_a_move_that_broke_off_can_be_run_again(source, target, move, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(target.driver, "put_blobs", lambda blobs: None)
        with pytest.raises(MissingBlob):
            move(source, target)
    assert target.driver.read("root") is None
    assert move(source, target) == 2


def test_a_source_that_is_pruned_meanwhile_gives_a_later_snapshot(
    source, target, move, connect, store_url, monkeypatch
):
    def overtaken(digests):
        monkeypatch.undo()
        other = connect(store_url)
        commit(other, a=3)
        other.prune(1)
        return source.driver.get_blobs(digests)

    monkeypatch.setattr(source.driver, "get_blobs", overtaken)
    assert move(source, target) == 3
    assert target.revision().views["a"].load() == 3


def test_memory_does_not_hold_the_whole_store(store, target, move):
    commit(store, **{f"h{number}": random.Random(number).randbytes(10_000) for number in range(5000)})
    tracemalloc.start()
    try:
        move(store, target)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 15_000_000


def test_a_backup_is_private_sealed_and_as_documented(source, file):
    backup(source, file)
    data = file.read_bytes()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert b"hunter22" not in data
    line, rest = data.split(b"\n", 1)
    frames = []
    while rest:
        kind, length = struct.unpack(">cI", rest[:5])
        frames.append((kind, rest[5 : 5 + length]))
        rest = rest[5 + length :]
    assert line == b"moorage-backup 1"
    assert frames[0] == (b"R", source.driver.read("root").data)
    assert {(kind, hashlib.sha256(blob[16:]).digest()[:16] == blob[:16]) for kind, blob in frames[1:-1]} == {
        (b"B", True)
    }
    assert frames[-1] == (b"E", hashlib.sha256(data[:-37]).digest())


def test_a_failed_backup_leaves_the_last_one(source, file):
    backup(source, file)
    last = file.read_bytes()
    source.driver.swap("other", b"", 0, [source.revision().views["a"].digest])
    with pytest.raises(MissingBlob):
        backup(source, file)
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], last)


def test_a_backup_replaces_only_a_backup(source, file, tmp_path):
    backup(source, file)
    commit(source, a=3)
    assert backup(source, file) == 3
    for path in (key_path(), tmp_path):
        with pytest.raises(InputError, match="exists and is not a backup"):
            backup(source, path)
    with pytest.raises(StoreError, match=r"cannot write the backup .*: No such file"):
        backup(source, tmp_path / "no/folder")


def test_a_backup_through_a_link_keeps_the_link(source, target, file, tmp_path):
    link = tmp_path / "latest"
    link.symlink_to(file)
    backup(source, link)
    assert link.is_symlink()
    assert restore(file, target) == 2


def test_a_backup_cut_or_changed_anywhere_is_refused_before_any_write(source, target, file, tmp_path):
    backup(source, file)
    data = file.read_bytes()
    for at in range(len(data)):
        flipped = data[:at] + bytes([data[at] ^ 2]) + data[at + 1 :]
        for bad in (data[:at], flipped, data + b"\n"):
            file.write_bytes(bad)
            with pytest.raises(
                InputError, match=r"site\.backup (is cut short|is damaged|is not a backup|has format 3)"
            ):
                restore(file, target)
    assert not (tmp_path / "target.db").exists()


def test_a_backup_that_lacks_blobs_gives_no_store(source, target, file):
    archive.write(file, source.snapshot().data, [])
    with pytest.raises(MissingBlob):
        restore(file, target)
    assert target.driver.read("root") is None


@pytest.mark.parametrize(("name", "message"), [("absent", "No such file"), ("backups", "not a regular file")])
def test_restoring_from_no_file(target, file, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        restore(tmp_path / name, target)
