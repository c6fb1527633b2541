"""What every kind of store must do. tests/lab/stores runs these same tests on the servers."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from moorage.base.errors import InputError
from moorage.base.values import Pending, Secret
from moorage.store import transfer
from moorage.store.blobs import MissingBlob, pointers
from moorage.store.driver import MAX_BLOB_BYTES, MAX_DISCARDS, StoreError
from moorage.store.leases import Busy
from moorage.store.table import REMOVED
from tests.store.support import answer, blobs_of, commit, following, tell, views_of
from tests.text.support import TEXTS


class TestDriver:
    @pytest.fixture
    def driver(self, store):
        return store.driver

    def test_an_empty_store_reads_as_empty(self, driver):
        assert driver.read("root") is None
        assert driver.get_blobs([bytes(16)]) == driver.get_blobs([]) == {}
        assert driver.list_blobs() == []

    def test_blobs_may_be_put_again(self, driver):
        first, second = blobs_of([b"", b"a", bytes(range(256))]), blobs_of([b"a", b"b"])
        for blobs in ({}, first, second):
            driver.put_blobs(blobs)
        assert driver.get_blobs([*first, *second, bytes(16)]) == first | second
        assert sorted(driver.list_blobs()) == sorted(first | second)

    def test_more_blobs_and_bytes_than_fit_in_a_request(self, driver):
        large = [random.Random(seed).randbytes(MAX_BLOB_BYTES) for seed in range(24)]
        blobs = blobs_of([*large, *(b"%d" % number for number in range(10_500))])
        driver.put_blobs(blobs)
        assert driver.get_blobs(blobs) == blobs
        assert sorted(driver.list_blobs()) == sorted(blobs)

    def test_a_swap_needs_the_current_version(self, driver):
        assert not driver.swap("r", b"early", 1)
        assert driver.swap("r", b"same", 0)
        first = driver.read("r")
        assert not driver.swap("r", b"second maker", 0)
        assert driver.swap("r", b"same", first.version)
        assert not driver.swap("r", b"stale", first.version)
        second = driver.read("r")
        assert first.data == second.data == b"same"
        assert 0 < first.version != second.version > 0
        assert driver.read("another") is None

    def test_discards_happen_exactly_if_the_swap_does(self, driver):
        blobs = blobs_of(b"%d" % number for number in range(MAX_DISCARDS + 1))
        kept, *doomed = blobs
        driver.put_blobs(blobs)
        assert driver.swap("r", b"1", 0)
        version = driver.read("r").version
        assert not driver.swap("r", b"2", version + 1, doomed)
        assert not driver.swap("r", b"2", 0, doomed)
        assert driver.get_blobs(blobs) == blobs
        assert driver.swap("r", b"2", version, doomed)
        assert driver.list_blobs() == [kept]

    def test_a_discard_may_be_gone_already(self, driver):
        blobs = blobs_of([b"a", b"b"])
        driver.put_blobs(blobs)
        assert driver.swap("r", b"1", 0, [bytes(16), *blobs, b"\xff" * 16])
        assert driver.list_blobs() == []

    def test_it_works_on_after_being_closed(self, driver):
        assert driver.swap("r", b"1", 0)
        driver.close()
        assert driver.read("r").data == b"1"

    def test_of_threads_that_start_a_store_at_once_one_wins(self, driver):
        blobs = blobs_of(b"%d" % number for number in range(300))

        def start(number):
            driver.put_blobs(blobs)
            return driver.swap("r", b"%d" % number, 0)

        with ThreadPoolExecutor(6) as pool:
            won = list(pool.map(start, range(6)))
        assert won.count(True) == 1
        assert driver.read("r").data == b"%d" % won.index(True)
        assert driver.get_blobs(blobs) == blobs

    def test_processes_never_lose_a_swap(self, driver, spawn):
        finish([spawn("count", 25) for _ in range(3)])
        assert driver.read("counter").data == b"75"


class TestRevisions:
    def test_another_connection_reads_what_was_written(self, store, connect, store_url):
        view = {"text": "é" * MAX_BLOB_BYTES, "password": Secret("hunter22"), "address": Pending("web")}
        commit(store, a=view)
        commit(store, b=2)
        store.record({"journal": {"kept": 1, "gone": 2}})
        store.record({"journal": {"gone": REMOVED}})
        store.remember({"web": {"cpus": 2}})
        other = connect(store_url)
        assert views_of(other.revision(1)) == {"a": view}
        assert views_of(other.revision()) == {"a": view, "b": 2}
        assert dict(other.ledger("journal")) == {"kept": 1}
        assert other.recall("web")[1] == {"cpus": 2}

    def test_text_stays_text(self, store, connect, store_url):
        texts = {text: text for text in (*TEXTS, "'; DROP TABLE blobs; --", "nul \0")}
        commit(store, **texts)
        store.record({"journal": texts})
        other = connect(store_url)
        assert views_of(other.revision()) == dict(other.ledger("journal")) == texts

    def test_the_second_of_two_with_one_number_is_turned_away(self, store, connect, store_url):
        base = store.revision()
        assert connect(store_url).append(following(base, winner=1))
        assert not store.append(following(base, loser=1))
        assert views_of(store.revision()) == {"winner": 1}

    def test_processes_never_lose_an_update(self, store, spawn):
        finish([spawn("write", name, 10) for name in "abc"])
        assert_all_written(store, "abc", 10)

    def test_ten_thousand_views_appear_at_once(self, store, spawn):
        commit(store, h0={"host": 0})
        watcher = spawn("watch")
        commit(store, **{f"h{number}": {"host": number, "text": "x" * 700} for number in range(10_000)})
        assert answer(watcher) == "{1: 1, 2: 10000}"

    def test_a_writer_killed_in_a_commit_leaves_only_garbage(self, store, spawn):
        commit(store, a=1)
        before = set(store.driver.list_blobs())
        writer = spawn("write_half")
        writer.kill()
        writer.wait(30)
        assert (store.root().head, views_of(store.revision())) == (1, {"a": 1})
        assert store.prune(1) > 100
        assert set(store.driver.list_blobs()) == before

    def test_there_and_back_by_copy_and_backup(self, store, connect, tmp_path):
        source, last = connect("source.db"), connect("last.db")
        commit(source, a=Secret("hunter22"), large=random.Random(1).randbytes(3 * MAX_BLOB_BYTES))
        commit(source, b=2)
        assert transfer.copy(source, store) == 2
        assert transfer.backup(store, tmp_path / "backup") == 2
        assert transfer.restore(tmp_path / "backup", last) == 2
        assert last.root().id == source.root().id
        assert views_of(last.revision()) == views_of(source.revision())
        with pytest.raises(InputError, match="is not empty"):
            transfer.restore(tmp_path / "backup", store)


class TestLeases:
    def test_a_live_holder_keeps_others_out(self, store, spawn):
        holder = spawn("hold", 30)
        with pytest.raises(Busy, match=rf"the worker \(process {holder.pid}\)"), store.applying("me"):
            pass
        assert answer(holder) == ""
        with store.applying("me"):
            assert dict(store.ledger("journal")) == {"late": 1}

    def test_a_dead_holder_is_replaced_at_once(self, store, spawn):
        holder = spawn("hold", 3600)
        fence = store.root().fence
        holder.kill()
        holder.wait(30)
        with store.applying("me") as lease:
            assert lease.fence > fence

    def test_a_holder_that_was_paused_too_long_cannot_write(self, store, spawn):
        holder = spawn("hold", 2)
        os.kill(holder.pid, signal.SIGSTOP)
        deadline = time.monotonic() + 30
        while True:
            try:
                with store.applying("me") as lease:
                    os.kill(holder.pid, signal.SIGCONT)
                    assert answer(holder) == "refused"
                    lease.check()
                    store.record({"journal": {"mine": 1}})
                break
            except Busy:
                assert time.monotonic() < deadline
                time.sleep(0.1)
        assert dict(store.ledger("journal")) == {"mine": 1}

    def test_a_holder_renews(self, store):
        with store.applying("me", 0.3):
            first, deadline = store.driver.read("lease-apply"), time.monotonic() + 30
            while (latest := store.driver.read("lease-apply")) == first and time.monotonic() < deadline:
                time.sleep(0.05)
        assert latest.data != first.data

    def test_fences_rise_though_the_clock_falls(self, store, monkeypatch):
        fences = []
        for now in (2000.0, 2000.0, 1000.0):
            monkeypatch.setattr("moorage.store.leases.time.time", lambda now=now: now)
            with store.applying("me") as lease:
                fences.append(lease.fence)
        assert fences[0] < fences[1] < fences[2] == store.root().fence


class TestTurns:
    def test_a_slow_commit_ends_beside_quick_ones(self, store, spawn):
        quick = [spawn("commit_for_ever", name) for name in "ab"]
        for writer in quick:
            tell(writer)
        bases = []

        def slowly():
            bases.append(store.revision())
            # Unless others wait, this lasts until one of them has won.
            deadline = time.monotonic() + (30 if len(bases) == 1 else 0.3)
            while store.root().head == bases[-1].number and time.monotonic() < deadline:
                time.sleep(0.01)
            return store.append(following(bases[-1], slow=1)) or None

        # The quick ones may be queueing already. Hiding that at first makes this one race them.
        read = store.driver.read
        store.driver.read = lambda name: read(name) if bases or name == "root" else None
        store.committing(slowly)
        store.record({"stop": {"now": True}})
        assert [answer(writer) for writer in quick] == ["", ""]
        # It loses the race, and at most once more to each writer that was under way when it joined.
        assert 2 <= len(bases) <= 4
        assert views_of(store.revision())["slow"] == 1

    def test_a_dead_writer_loses_its_turn_at_once(self, store, spawn, monkeypatch):
        monkeypatch.setattr("moorage.store.turns.SILENCE", 3600)
        writer = spawn("take_a_turn")
        writer.kill()
        writer.wait(30)
        assert commit_in_turn(store, mine=1)

    def test_a_frozen_writer_loses_its_turn_and_no_update(self, store, spawn, monkeypatch):
        monkeypatch.setattr("moorage.store.turns.SILENCE", 0.3)
        writer = spawn("take_a_turn")
        os.kill(writer.pid, signal.SIGSTOP)
        assert commit_in_turn(store, mine=1)
        os.kill(writer.pid, signal.SIGCONT)
        assert answer(writer) == "3"
        assert views_of(store.revision()) == {"mine": 1, "worker": 1}

    def test_commits_wait_for_a_live_writer_and_the_ledger_does_not(self, store, spawn, monkeypatch):
        monkeypatch.setattr("moorage.store.turns.LONGEST_WAIT", 0.2)
        writer = spawn("take_a_turn")
        store.record({"journal": {"step": 1}})
        with pytest.raises(StoreError, match="other writers have kept the store"):
            commit_in_turn(store, mine=1)
        assert answer(writer) == "2"
        assert commit_in_turn(store, mine=1)

    def test_a_damaged_queue_stops_nobody(self, store):
        assert store.driver.swap("queue-commit", b"\xc1", 0)
        assert commit_in_turn(store, mine=1)


class TestPruning:
    def test_exactly_what_is_out_of_reach_goes(self, store):
        for number in range(1, 5):
            commit(store, shared="same", **{f"h{host}": [number, host] for host in range(80)})
        kept = views_of(store.revision(3))
        assert store.prune(2) > 160
        assert views_of(store.revision(3)) == kept
        assert set(store.driver.list_blobs()) == reachable(store)
        with pytest.raises(InputError, match="revision 2 has been pruned; choose from 3 to 4"):
            store.revision(2)

    def test_a_revision_cannot_point_at_what_was_pruned_meanwhile(self, store, connect, store_url):
        commit(store, a="old")
        commit(store, a="new")
        reverted = replace(store.revision(1), number=3)
        connect(store_url).prune(1)
        with pytest.raises(MissingBlob):
            store.append(reverted)
        assert views_of(store.revision()) == {"a": "new"}

    def test_nothing_is_lost_while_others_write_and_prune(self, store, spawn):
        pruners = [spawn("prune") for _ in range(2)]
        writers = [spawn("write", name, 15) for name in "ab"]
        for pruner in pruners:
            tell(pruner)
        finish(writers)
        store.record({"stop": {"now": True}})
        assert sum(int(answer(pruner)) for pruner in pruners) > 0
        assert_all_written(store, "ab", 15)
        assert reachable(store) <= set(store.driver.list_blobs())


def commit_in_turn(store, **views):
    return store.committing(lambda: store.append(following(store.revision(), **views)) or None)


def finish(workers):
    for worker in workers:
        tell(worker)
    for worker in workers:
        answer(worker)


def reachable(store):
    seen = set()
    store.reader.reach(pointers(store.snapshot().data), seen)
    return seen


def assert_all_written(store, names, times):
    written = {f"{name}-{step}": [name, step] for name in names for step in range(times)}
    assert store.root().head == len(written)
    assert views_of(store.revision()).keys() == {*written, "toggle"}
    assert {name: ref.load() for name, ref in store.ledger("journal").items()} == written
