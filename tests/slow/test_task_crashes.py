"""Every point at which the tasks of tests/crashes/tasks.py can be cut off."""

import pytest

from tests.crashes.harness import HELPER, at_each_point
from tests.crashes.tasks import ACTS, scenario


@pytest.mark.parametrize("act", ACTS)
def test_killed_before_and_after_each_side_effect(tmp_path, act):
    print(len(at_each_point(scenario(tmp_path, act))), "points")


@pytest.mark.parametrize("act", ["make", "change", "destroy"])
def test_a_disk_that_is_full_at_each_write(tmp_path, act):
    def writes(point):
        verbs = {"create", "fsync", "mkdir", "replace", "symlink"}
        return point[:2] == (HELPER, "before") and not verbs.isdisjoint(point.effect.split()[1:2])

    print(len(at_each_point(scenario(tmp_path, act), writes, blow="full")), "points")
