from pathlib import Path

from tests.suites import SUITES

ROOT = Path(__file__).resolve().parents[1]


def test_every_slow_test_is_in_a_suite_and_every_file_of_a_suite_exists():
    marked = (path for path in ROOT.glob("tests/lab/**/test_*.py") if "mark.slow" in path.read_text())
    slow = {str(path.relative_to(ROOT)) for path in (*ROOT.glob("tests/slow/**/test_*.py"), *marked)}
    listed = {file for suite in SUITES.values() for file in suite.files}
    assert slow - listed == set()
    assert [file for file in listed if not (ROOT / file).exists()] == []
