"""A writer in its turn. What every database must do for that is in test_contract.py."""

import time
import weakref

from moorage.site import Site
from moorage.site.changing import Changer
from moorage.views.stored import Views


def test_a_writer_shows_that_it_is_alive_and_leaves_the_queue_empty(store, monkeypatch):
    monkeypatch.setattr("moorage.store.turns.SILENCE", 0.1)
    queues = []

    def attempt():
        queues.append(store.driver.read("queue-commit"))
        if len(queues) == 1:
            return None
        deadline = time.monotonic() + 30
        while store.driver.read("queue-commit") == queues[1] and time.monotonic() < deadline:
            time.sleep(0.01)
        return store.driver.read("queue-commit")

    assert store.committing(attempt).data != queues[1].data
    assert queues[0] is None
    assert store.driver.read("queue-commit").data == b"\x90"


def test_others_overtake_a_writer_whose_turn_has_ended(store, connect, store_url, monkeypatch):
    monkeypatch.setattr("moorage.store.turns.LONGEST_WAIT", 30)
    # Beats come soon, and yet no ticket is taken for silent.
    monkeypatch.setattr("moorage.store.turns.SILENCE", 3600)
    monkeypatch.setattr("moorage.store.turns._BEATS_IN_A_SILENCE", 360_000)
    attempts = iter([lambda: None, lambda: connect(store_url).committing(lambda: "overtaken")])
    assert store.committing(lambda: next(attempts)(), longest_turn=0.05) == "overtaken"


def test_a_lost_attempt_is_not_kept_in_memory(tmp_path, monkeypatch):
    (tmp_path / "site.yaml").write_text("components: {c: {settings: {a: {default: 1}, b: {default: 1}}}}")
    prepare, lost, kept = Changer.prepare, [], []

    def racing(changer, old, edit):
        outcome = prepare(changer, old, edit)
        kept.extend(each() for each in lost if changer.workspace is site._workspace)
        if not lost:
            lost.append(weakref.ref(Views.of(outcome.revision)))
            rival.set({"c.b": 2})
        return outcome

    with Site(tmp_path) as site, Site(tmp_path) as rival:
        site.commit()
        monkeypatch.setattr(Changer, "prepare", racing)
        site.set({"c.a": 2})
        assert site.get("c") == {"a": 2, "b": 2}
    assert kept == [None]
