"""Every page is followed, and every link in it resolves. CONTRIBUTING.md says what each kind of block is held to."""

import pytest

from tests.manual import checks
from tests.manual.pages import PAGES, ROOT, blocks
from tests.manual.reader import Reader

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@every_page
def test_its_commands_and_programs_do_what_it_shows(page, tmp_path):
    Reader(tmp_path).follow(blocks(page))


@every_page
def test_what_cannot_be_run_here_is_well_formed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [fault for block in blocks(page) for fault in checks.unrun(block)] == []


@every_page
def test_its_links_resolve(page):
    assert list(checks.broken_links(page)) == []


@every_page
def test_the_source_paths_that_it_names_exist(page):
    assert list(checks.missing_paths(page)) == []


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in checks.links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()
