"""Damage, bad input, and races that are staged one step at a time."""

import random
import sqlite3
import stat
from contextlib import closing

import msgspec
import pytest

from moorage.base.errors import InputError
from moorage.store.blobs import MissingBlob, Ref, digest_of
from moorage.store.driver import MAX_BLOB_BYTES, StoreError
from moorage.store.revision import Revision
from tests.store.support import commit, following, views_of

LARGE = random.Random(0).randbytes(3 * MAX_BLOB_BYTES)


def alter(store, statement, *values):
    with closing(sqlite3.connect(store.driver.name)) as connection, connection:
        assert connection.execute(statement, values).rowcount


def before_next(monkeypatch, store, method, action, when=lambda *_: True):
    """Have something happen once, just before a store calls its driver."""
    real, pending = getattr(store.driver, method), [action]

    def call(*arguments):
        if pending and when(*arguments):
            pending.pop()()
        return real(*arguments)

    monkeypatch.setattr(store.driver, method, call)


def test_reading_makes_no_file_and_writing_makes_a_private_one(connect, tmp_path):
    store = connect(".moorage/store.db")
    assert (store.revision().number, store.recall("a"), store.prune(1)) == (0, None, 0)
    assert list(tmp_path.iterdir()) == []
    commit(store, a=1)
    assert stat.S_IMODE((tmp_path / ".moorage/store.db").stat().st_mode) == 0o600
    assert (tmp_path / ".moorage/.gitignore").read_text() == "*\n"


def test_a_file_that_is_no_database(connect, tmp_path):
    (tmp_path / "notes").write_text("some notes\n" * 100)
    with pytest.raises(StoreError, match="notes: file is not a database"):
        commit(connect("notes"), a=1)


@pytest.mark.parametrize("size", [MAX_BLOB_BYTES - 5, MAX_BLOB_BYTES - 4, 3 * MAX_BLOB_BYTES])
def test_large_values_are_chunked_and_survive_pruning(store, size):
    commit(store, a=LARGE[:size], alike=bytes(size))
    commit(store, b=1)
    store.prune(1)
    assert max(map(len, store.driver.get_blobs(store.driver.list_blobs()).values())) <= MAX_BLOB_BYTES
    assert views_of(store.revision()) == {"a": LARGE[:size], "alike": bytes(size), "b": 1}


@pytest.mark.parametrize(
    "damage", ["data = x'01'", "data = x''", "data = x'c1'", "data = CAST(x'c1' || digest AS BLOB)"]
)
def test_damage_to_any_blob_is_noticed(connect, damage):
    whole = connect("whole.db")
    commit(whole, a=LARGE)
    for number, digest in enumerate(whole.driver.list_blobs()):
        store = connect(f"{number}.db")
        commit(store, a=LARGE)
        alter(store, f"UPDATE blobs SET {damage} WHERE digest = ?", digest)
        with pytest.raises(StoreError, match=f"damaged blob {digest.hex()}.*backup"):
            views_of(store.revision())


def test_pruning_a_store_that_lacks_a_blob_deletes_no_more(store):
    commit(store, a=[Ref("below")])
    alter(store, "DELETE FROM blobs WHERE digest = ?", store.revision().views["a"].digest)
    left = store.driver.list_blobs()
    with pytest.raises(MissingBlob):
        store.prune(1)
    assert store.driver.list_blobs() == left


LATER_ROOT = msgspec.msgpack.encode({"format": 2, "head": "other", "sweeps": [], "checksum": bytes(16)})[:-16]


@pytest.mark.parametrize(
    ("root", "message"),
    [
        (LATER_ROOT + digest_of(LATER_ROOT), "has format 2.*upgrade Moorage"),
        (b"\xc1junk", "unknown shape.*backup"),
    ],
)
def test_a_root_that_cannot_be_understood_is_left_alone(store, root, message):
    store.driver.swap("root", root, 0)
    for use in (store.revision, lambda: store.record({"a": {"b": 1}}), lambda: store.prune(1)):
        with pytest.raises(StoreError, match=message):
            use()
    assert store.driver.read("root").data == root


def test_a_damaged_lease_locks_nobody_out(store):
    with store.applying("me") as first:
        pass
    alter(store, "UPDATE records SET data = x'c1' WHERE name = 'lease-apply'")
    with store.applying("me") as second:
        assert second.fence > first.fence


@pytest.mark.parametrize("keep", [0, -1])
def test_the_newest_revision_cannot_be_pruned(store, keep):
    commit(store, a=1)
    with pytest.raises(InputError, match="keep at least 1"):
        store.prune(keep)
    assert views_of(store.revision()) == {"a": 1}


@pytest.mark.parametrize(("value", "message"), [(1 << 64, "64 bits"), ("\udcff", "not valid Unicode")])
def test_a_value_that_cannot_be_stored_is_refused(store, value, message):
    with pytest.raises(InputError, match=message):
        commit(store, a=value)
    assert store.root().head == 0


def test_a_pointer_that_was_read_untyped_still_gives_its_type(store):
    commit(store, a=1)
    ref = store.root().revisions["1"]
    assert ref.load()["number"] == ref.load(Revision).number == 1


def test_a_commit_that_loses_a_race_does_not_put_its_blobs_again(store, connect, store_url, monkeypatch):
    puts, put_blobs = [], store.driver.put_blobs
    monkeypatch.setattr(store.driver, "put_blobs", lambda blobs: puts.extend(blobs) or put_blobs(blobs))
    before_next(monkeypatch, store, "swap", lambda: connect(store_url).record({"journal": {"a": 1}}))
    commit(store, a=1, b=2)
    assert [puts.count(ref.digest) for ref in store.revision().views.values()] == [1, 1]
    assert (views_of(store.revision()), dict(store.ledger("journal"))) == ({"a": 1, "b": 2}, {"a": 1})


def test_blobs_swept_between_put_and_swap_are_put_again(store, connect, store_url, monkeypatch):
    commit(store, a=1)
    swept = []
    before_next(monkeypatch, store, "swap", lambda: swept.append(connect(store_url).prune(1)))
    commit(store, b=2)
    assert swept[0] > 0
    assert views_of(store.revision()) == {"a": 1, "b": 2}


@pytest.mark.parametrize("use", [lambda store: store.revision(), lambda store: store.record({"journal": {"c": 3}})])
def test_a_sweep_in_the_middle_of_a_read_or_write_is_ridden_out(store, connect, store_url, monkeypatch, use):
    other = connect(store_url)
    commit(other, a=1)
    other.record({"journal": {"a": 1}})

    def overtake():
        commit(other, a=2)
        other.record({"journal": {"b": 2}})
        other.prune(1)

    before_next(monkeypatch, store, "get_blobs", overtake)
    revision = use(store)
    assert revision.number == 2 if revision else dict(store.ledger("journal")) == {"a": 1, "b": 2, "c": 3}


def test_a_blob_that_another_sweep_took_and_that_came_back_keeps_what_is_below_it(
    store, connect, store_url, monkeypatch
):
    other = connect(store_url)
    commit(other, a=[Ref("below")])
    digest = other.revision().views["a"].digest

    def take_away():
        commit(other, a="something else")
        other.prune(1)
        before_next(monkeypatch, store, "read", lambda: other.append(following(other.revision(), a=[Ref("below")])))

    before_next(monkeypatch, store, "get_blobs", take_away, when=lambda digests: digest in digests)
    store.prune(1)
    assert store.root().head == 3
    assert store.revision().views["a"].load()[0].load() == "below"
