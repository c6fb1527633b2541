"""A kill at each request of `resources`, reads and logins included, against a fake at the wire."""

from collections import Counter

import pytest

from tests.cloud.conftest import no_real_cloud  # noqa: F401
from tests.crashes.harness import at_each_point
from tests.crashes.resources import ACTS, is_request, scenario


@pytest.mark.parametrize("act", ACTS)
def test_a_kill_at_each_request_leaves_no_duplicate_and_no_leak(tmp_path, act):
    struck = at_each_point(scenario(tmp_path, act), is_request, reads=True)
    methods = Counter(point.effect.split()[0] for point in struck)
    print(methods)
    assert methods["GET"] > 20 and methods["POST" if act == "apply" else "DELETE"] >= 20
