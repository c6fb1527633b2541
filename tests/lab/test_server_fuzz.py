import pytest

from tests.server.fuzzing import fuzz

pytestmark = pytest.mark.slow


def test_schemathesis_finds_no_500(tmp_path):
    fuzz(tmp_path, 5)
