"""The manual's pages, as blocks of code and the prose between them."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("integrations/*/README.md")])

_BLOCK = re.compile(r"^(?:<!-- needs ([^\n]+) -->\n\s*?)?^( *)```(\w*)\n(.*?)^\2```$", re.MULTILINE | re.DOTALL)
_FILE_NAME = re.compile(r"# ([\w./-]+\.\w+)\n")


class Block(NamedTuple):
    at: str
    language: str
    text: str
    needs: str
    """What keeps it from being run, from a comment `<!-- needs a cloud -->` above it."""

    @property
    def file(self):
        """The file that its first line names, as in `# prod/site.yaml`."""
        named = _FILE_NAME.match(self.text)
        return named[1] if named else ""


def blocks(page):
    text = page.read_text()
    for found in _BLOCK.finditer(text):
        line = text.count("\n", 0, found.start(4))
        yield Block(f"{page.name}:{line}", found[3], textwrap.dedent(found[4]), found[1] or "")


def prose(page):
    return _BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }
