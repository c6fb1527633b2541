"""The limits that take seconds to reach. Run with -s to see what each refusal cost."""

import re
import resource

import pytest

from tests.limits.test_limits import FILES, LINKS, PATTERNS_AND_SCHEMAS, SLOW_FILES, link, refusal_of

CASES = FILES | SLOW_FILES
CASES |= {name: (make, "takes more than 5 s, or too much room") for name, make in PATTERNS_AND_SCHEMAS.items()}
CASES |= {
    name: (lambda text=text: link(text + "{{ site.name }}"), "too large|more than") for name, text in LINKS.items()
}


@pytest.mark.parametrize("name", CASES)
def test_a_limit(box, name):
    make, message = CASES[name]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert re.search(message, refusal_of(box, make()))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{name}: {sum(after[:2]) - sum(before[:2]):.1f} s of CPU; the most so far is {after.ru_maxrss >> 10} MiB")
