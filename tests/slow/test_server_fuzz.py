from tests.server.fuzzing import fuzz


def test_schemathesis_finds_no_500_in_a_long_run(tmp_path):
    fuzz(tmp_path, 150, "coverage,fuzzing")
