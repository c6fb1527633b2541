"""A sample of the crashes of `resources`. The suite `resource-crashes` has them all."""

import pytest

from tests.cloud.conftest import no_real_cloud  # noqa: F401
from tests.crashes.harness import at_each_point
from tests.crashes.resources import ACTS, is_request, scenario


@pytest.mark.parametrize("act", ACTS)
def test_a_kill_at_a_request_leaves_no_duplicate_and_no_leak(tmp_path, act):
    assert at_each_point(scenario(tmp_path, act), is_request, most=2, reads=True)
