"""A seeded sample of the points at which tasks can be cut off. tests/slow/test_task_crashes.py takes them all."""

import pytest

from moorage.reconcile.ledger import Ledger
from tests.crashes.harness import CONTROLLER, at_each_point, disturbed, in_a_chain
from tests.crashes.tasks import ACTS, note_restarts_too_late, scenario


@pytest.mark.parametrize("act", ACTS)
def test_a_rerun_ends_as_an_undisturbed_run_does(tmp_path, act):
    # How often a service is asked whether it is ready differs from run to run.
    at_each_point(scenario(tmp_path, act), lambda it: it.nth == 1 or "unready" not in it.effect, most=3)


def test_so_does_a_chain_of_crashes(tmp_path):
    anew = scenario(tmp_path, "change")
    with anew() as (action, state):
        expected = state(disturbed(action))
    with anew() as (action, state):
        struck, _ = in_a_chain(action, lambda point: point.step if "killpg" in point.effect else None)
        assert [point.step for point in struck] == ["app.serve", "front.serve"]
        assert state(disturbed(action)) == expected


def test_the_checker_finds_a_restart_that_is_noted_too_late(tmp_path, monkeypatch):
    note_restarts_too_late(monkeypatch)
    with pytest.raises(AssertionError, match=r"(?s)after a blow .*'a with 1'"):
        at_each_point(scenario(tmp_path, "change"), lambda it: it.when == "after" and "replace .conf" in it.effect)


def test_the_checker_finds_a_dropped_write_of_the_ledger(tmp_path, monkeypatch):
    """The ledger is written only at the end, so after a crash nothing says what there is to destroy."""
    flush, end = Ledger.flush, Ledger.end
    monkeypatch.setattr(Ledger, "end", lambda ledger, *it: (end(ledger, *it), setattr(ledger, "over", True)))
    monkeypatch.setattr(Ledger, "flush", lambda ledger: hasattr(ledger, "over") and flush(ledger))
    with pytest.raises(AssertionError, match=r"(?s)after a blow .*'a with 1'"):
        at_each_point(scenario(tmp_path, "abandon"), lambda it: (it.victim, it.step) == (CONTROLLER, "app.serve"))
