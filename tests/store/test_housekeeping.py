"""What a killed backup and an expired token leave behind, and writers that meet a checkpoint."""

import os
import random
import sqlite3
import subprocess
import sys
import time

import pytest

from moorage.store import archive
from moorage.store.driver import StoreError
from moorage.store.drivers.sqlite import SqliteDriver
from moorage.store.sections import SESSIONS
from moorage.store.tokens import Session
from tests.store.support import commit, views_of

KILLED_BACKUP = """
import os, pathlib, sys
from moorage.store import archive
if sys.argv[2] == "named":
    del os.O_TMPFILE
def batches():
    yield {bytes(16): bytes(1 << 16)}
    os.kill(os.getpid(), 9)
archive.write(pathlib.Path(sys.argv[1]), b"root", batches())
"""


def kill_a_backup(path, draft):
    assert subprocess.run([sys.executable, "-c", KILLED_BACKUP, path, draft], timeout=60).returncode == -9


def test_a_killed_backup_leaves_nothing(tmp_path):
    kill_a_backup(tmp_path / "backup", "unnamed")
    assert os.listdir(tmp_path) == []


def test_the_next_backup_removes_drafts_that_had_names(tmp_path):
    kill_a_backup(tmp_path / "backup", "named")
    assert len(os.listdir(tmp_path)) == 1
    (tmp_path / ".moorage-backup-released").mkdir()
    (tmp_path / ".moorage-backup-released/draft").touch()
    (tmp_path / ".moorage-backup-monday").touch()
    archive.write(tmp_path / "backup", b"root", [])
    assert sorted(os.listdir(tmp_path)) == [".moorage-backup-monday", "backup"]


def test_a_draft_that_is_being_written_stays(tmp_path, monkeypatch):
    def batches():
        archive.write(tmp_path / "second", b"root", [])
        yield {}

    monkeypatch.delattr(os, "O_TMPFILE")
    archive.write(tmp_path / "first", b"root", batches())
    assert sorted(os.listdir(tmp_path)) == ["first", "second"]


def test_prune_removes_expired_tokens_and_sessions(box):
    box.write("components: {c: {settings: {a: {default: 1}}}}").commit()
    brief = box.create_token("reader", name="brief", lifetime=0.001)["id"]
    lasting = box.create_token("reader", name="lasting")["id"]
    box.create_token("reader", name="endless", lifetime=None)
    with box.open() as site:
        store, later = site._workspace.store, time.time() + 600
        sessions = {"live": Session(lasting, later), "ended": Session(lasting, 1), "orphan": Session(brief, later)}
        store.record({SESSIONS: sessions})
        site.prune(5)
        assert list(store.ledger(SESSIONS)) == ["live"]
    assert [token["name"] for token in box.tokens()] == ["lasting", "endless"]


def test_prune_gives_space_back_while_another_process_has_the_file_open(store, connect, store_url, tmp_path):
    def size():
        return sum(path.stat().st_size for path in (tmp_path / "site").iterdir())

    for seed in range(8):
        views = {f"h{host}": random.Random(seed * 1000 + host).randbytes(700) for host in range(500)}
        commit(store, **views)
    server, before = connect(store_url), size()
    assert server.root().head == 8
    store.prune(1)
    assert size() < before / 5
    assert views_of(server.revision()) == views
    commit(server, later=1)
    assert store.root().head == 9


@pytest.mark.parametrize("name", ["store.db", "link.db"])
def test_no_write_starts_while_another_commit_may_be_checkpointing(tmp_path, monkeypatch, name):
    """A commit checkpoints after it has dropped SQLite's write lock, and a write then is the WAL-reset bug's cause."""
    (tmp_path / "link.db").symlink_to("store.db")
    first, second = SqliteDriver(tmp_path / "store.db"), SqliteDriver(tmp_path / name)
    refusals, connect = [], sqlite3.connect

    class Checkpointing(sqlite3.Connection):
        def __exit__(self, *error):
            super().__exit__(*error)
            monkeypatch.setattr(sqlite3, "connect", connect)
            try:
                second.put_blobs({b"b": b"2"})
            except StoreError as refusal:
                refusals.append(str(refusal))

    monkeypatch.setattr("moorage.store.drivers.sqlite._DEADLINE", 0.1)
    monkeypatch.setattr(sqlite3, "connect", lambda *args, **more: connect(*args, **more, factory=Checkpointing))
    first.put_blobs({b"a": b"1"})
    assert len(refusals) == 1 and "is locked" in refusals[0]
    second.put_blobs({b"c": b"3"})
    assert sorted(second.list_blobs()) == [b"a", b"c"]
    first.close()
    second.close()
