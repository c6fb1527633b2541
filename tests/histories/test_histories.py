"""Checked histories on SQLite. tests/lab/stores has those on the servers, and tests/slow the long ones."""

import time

import pytest

from tests.histories.checker import violations
from tests.histories.trial import Trial


def test_a_history_under_faults_keeps_every_promise(tmp_path):
    with Trial(tmp_path, str(tmp_path / "store.db")) as trial:
        trial.run(rounds=1)


@pytest.mark.parametrize(
    ("flaw", "promise"),
    [
        ("swap_without_comparing", "one_history"),
        ("acknowledge_without_writing", "nothing_lost"),
        ("read_from_a_cache", "in_real_time"),
        ("commit_in_two_parts", "atomic"),
        ("refuse_and_write", "nothing_invented"),
        ("skip_the_fence", "fenced"),
        ("watch_from_now", "no_gap"),
        ("watch_from_too_early", "no_repeat"),
        ("prune_what_is_in_use", "answered"),
    ],
)
def test_the_checker_finds_a_planted_fault(tmp_path, flaw, promise):
    deadline = time.monotonic() + 100
    with Trial(tmp_path, str(tmp_path / "store.db"), flaw=flaw) as trial:
        while promise not in violations(trial.calls()):
            assert time.monotonic() < deadline
            trial.pause_holder() if promise == "fenced" else time.sleep(0.1)
