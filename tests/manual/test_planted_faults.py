"""Each check of the manual fails on a page that is wrong in its way."""

import pytest

from tests.manual import checks
from tests.manual.pages import blocks
from tests.manual.reader import Reader


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "page.md"


@pytest.mark.parametrize(
    ("language", "text", "fault"),
    [
        ("console", "$ echo one\ntwo", "is not\ntwo"),
        ("console", "$ echo one; echo two\none", "is not\none"),
        ("console", "$ false", "ended with status 1"),
        ("console", "$ false\n$ echo $?\n2", "is not\n2"),
        ("console", "echo one", "must begin with a command"),
        ("console", "$ ssh localhost || true", "tried to leave this machine: ssh localhost"),
        ("python", "assert 1 == 2", "AssertionError"),
        # The event alone, so that nothing is sent even if the guard is broken.
        ("python", "import sys; sys.audit('socket.getaddrinfo', 'elsewhere')", "tried to leave this machine"),
        ("python", "import sys; sys.audit('socket.connect', 0, ('elsewhere', 1))", "tried to leave this machine"),
        ("yaml", "# site.yaml\nhosts: {a: {adress: b}}", "unknown key 'adress'"),
    ],
)
def test_a_block_that_is_followed(page, language, text, fault):
    page.write_text(f"```{language}\n{text}\n```\n")
    with pytest.raises(AssertionError, match=fault):
        Reader(page.parent).follow(blocks(page))


@pytest.mark.parametrize(
    ("language", "text", "fault"),
    [
        ("sh", "moorage orch osd rm 7 --replaec", "--replaec"),
        ("sh", 'curl "$(moorage got web.url)"', "got"),
        ("sh", "sudo make demos", "no target demos"),
        ("python", "from moorage.site import Sight", "Sight"),
        ("python", "if True print(1)", "syntax"),
        ("yaml", "values: [{set: {app.wrokers: 1}}]", "wrokers"),
        ("yaml", "settings: {a: {link: '{{ self.b }}'}}", "app.b does not exist"),
        ("yaml", "# playbook.yml\n- a: [", "expected"),
    ],
)
def test_a_block_that_is_not_run(page, language, text, fault):
    page.write_text(f"```{language}\n{text}\n```\n")
    (found,) = checks.unrun(*blocks(page))
    assert fault in found


def test_links_and_source_paths(page):
    page.write_text("# A `b`\n[1](#a-b) [2](#c) [3](gone.md) `base/errors.py` `base/gone.py` `tests/gone`\n")
    assert list(checks.broken_links(page)) == ["page.md#c", "gone.md#"]
    assert list(checks.missing_paths(page)) == ["base/gone.py", "tests/gone"]
