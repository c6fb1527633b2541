"""The sections and options of an INI file, and the lines that programs read in different ways.

As in Python's configparser, a line that is indented deeper than its option continues the value. Samba, git, MySQL and
systemd ignore indentation instead, and most of them continue a line that ends with a backslash.
"""

from __future__ import annotations

import re
from typing import NamedTuple

_HEADER = re.compile(r"\s*\[([^\]]*)\]\s*([#;].*)?")
_LIKELY_HEADER = re.compile(r'\s*\[[\w ."/$@:-]+\]\s*')
_LIKELY_OPTION = re.compile(r"\s*[\w .:*-]+=(?!=).*")
_IGNORES_INDENTATION = re.compile(
    r"(smb\.conf|gitconfig|git/config|\.gitmodules|\.cnf|php\.ini|\.service|\.socket|\.timer|/systemd/.*\.conf)$"
)


class Option(NamedTuple):
    numbers: list[int]
    """Its own line, and those that continue its value."""

    @property
    def start(self) -> int:
        return self.numbers[0]


class Section(NamedTuple):
    name: str
    """Empty for what is above the first header."""
    body: range
    options: list[Option]


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def is_significant(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(("#", ";"))


def header_name(line: str) -> str | None:
    return match[1].strip() if (match := _HEADER.fullmatch(line)) else None


def _is_bare(line: str) -> bool:
    """Whether it has no value that could go on, as `skip-networking` in my.cnf."""
    return "=" not in line and ":" not in line


def sections_of(lines: list[str]) -> list[Section]:
    sections = [Section("", range(len(lines)), [])]
    for number, line in enumerate(lines):
        last = sections[-1]
        if not is_significant(line):
            continue
        if last.options and _continues(line, lines[last.options[-1].start]):
            last.options[-1].numbers.append(number)
        elif (name := header_name(line)) is not None:
            sections[-1] = last._replace(body=range(last.body.start, number))
            sections.append(Section(name, range(number + 1, len(lines)), []))
        else:
            last.options.append(Option([number]))
    return sections


def _continues(line: str, option: str) -> bool:
    return len(indentation(line)) > len(indentation(option)) and not _is_bare(option)


def doubtful_lines(lines: list[str], sections: list[Section], option: Option, path: str) -> list[int]:
    """The lines that continue an option by their indentation, and that may well be meant to stand alone."""
    numbers = option.numbers
    deeper = [number for above, number in zip(numbers, numbers[1:]) if not lines[above].endswith("\\")]
    if not deeper or _IGNORES_INDENTATION.search(path):
        return deeper
    starts = [lines[each.start] for section in sections for each in section.options]
    if any(_is_bare(line) for line in starts):
        # configparser refuses such a file by default, so it is likely to be another program's.
        return deeper
    likely = [it for it in deeper if _LIKELY_OPTION.fullmatch(lines[it]) or _LIKELY_HEADER.fullmatch(lines[it])]
    if not lines[option.start].rstrip().endswith(("=", ":")):
        return likely
    # Below `setenv =`, even `A=1` is a value, unless the file's options are indented like that.
    usual = {indentation(line) for line in starts}
    return [number for number in likely if indentation(lines[number]) in usual]
