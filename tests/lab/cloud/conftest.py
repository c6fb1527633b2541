import pytest

pytest.register_assert_rewrite("tests.lab.cloud.support")

from tests.lab.cloud.fixtures import *  # noqa: E402, F403
