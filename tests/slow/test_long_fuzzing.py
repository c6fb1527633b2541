import os

import pytest

from tests.limits.test_fuzzing import TARGETS, fuzz


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_gives_a_result_or_its_own_error(name):
    print(name, fuzz(name, 30_000, int(os.environ.get("SEED", 2))), "accepted")
