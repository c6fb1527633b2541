"""Many random sequences of operations on the simulated cluster."""

import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.ceph.operations import Operations
from tests.ceph.test_generated_operations import FAULTS, a_pool_is_left_out, a_used_disk_is_named, plant


def test_every_promise_is_kept():
    run_state_machine_as_test(Operations, settings=settings(max_examples=400, stateful_step_count=20))


@pytest.mark.parametrize("sequence", [a_pool_is_left_out, a_used_disk_is_named])
def test_the_generator_finds_a_missing_guard_by_itself(monkeypatch, sequence):
    patches, words = FAULTS[sequence]
    for patch in patches:
        plant(monkeypatch, *patch)
    search = settings(max_examples=400, stateful_step_count=20, phases=[Phase.generate], report_multiple_bugs=False)
    with pytest.raises(AssertionError, match=words):
        run_state_machine_as_test(Operations, settings=search)
