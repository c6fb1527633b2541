"""The `ini` task: one option of an INI file."""

from __future__ import annotations

import re
from typing import Any, Iterator

from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import BOOLEAN, LINE, Args, Key, Refused, matching
from moorage.tasks.remote.edits import EDIT_KEYS, Editor, edit_identity
from moorage.tasks.remote.file_access import check_validate
from moorage.tasks.remote.ini_syntax import (
    Option,
    Section,
    doubtful_lines,
    header_name,
    indentation,
    is_significant,
    sections_of,
)
from moorage.tasks.remote.text_file import OPENING, Place

_SECTION = matching(r"[^\s\[\]]([^\r\n\[\]]*[^\s\[\]])?", "a section's name, without brackets", "database")
_OPTION = matching(r"[^\s=\[#;]([^\r\n=]*[^\s=])?", "an option's name", "max_connections")


def _complete(args: Args) -> Args:
    if "value" not in args and args["state"] == "present":
        raise Refused("it needs 'value'", 'add it; an empty one is written ""')
    check_validate(args)
    return args


def _line(args: Args) -> str:
    equals = "=" if args.get("no_extra_spaces") in (True, "true") else " = "
    return f"{args['option']}{equals}{args['value']}".rstrip()


def _setting(option: str) -> re.Pattern[str]:
    """Matches a line that sets the option. Without a space after it, a colon may be part of a longer name."""
    return re.compile(rf"\s*{re.escape(option)}\s*(=.*|:\s.*|:[^=]*)?")


def _place(lines: list[str], args: Args, ours: list[str]) -> Place:
    name, sections = args.get("section", ""), sections_of(lines)
    named = [section for section in sections if section.name == name]
    setting = _setting(args["option"])
    options = [option for section in named for option in section.options if setting.fullmatch(lines[option.start])]
    for number, doubt in _doubts(lines, sections, options, args, ours):
        raise Failure(f"line {number + 1} of {args['path']} {doubt}, or use a line task")
    if not named:
        gap = [""] if lines and lines[-1].strip() else []
        return Place([], len(lines), opening=[*gap, f"[{name}]"])
    last = named[-1]
    at = last.options[-1].numbers[-1] + 1 if last.options else last.body.start
    found = [number for option in options for number in _lines_of(option, lines)]
    match = setting.fullmatch(lines[found[0]]) if len(found) == 1 else None
    equivalent = bool(match and match[1] and match[1][1:].strip() == args.get("value", "").strip())
    margin = indentation(lines[found[0]]) if found else _new_indentation(lines, last)
    return Place(found, at, range(named[0].body.start, last.body.stop + 1), equivalent=equivalent, indentation=margin)


def _lines_of(option: Option, lines: list[str]) -> list[int]:
    """A blank line within a value is part of it. A comment is not, and stays."""
    span = range(option.start, option.numbers[-1] + 1)
    return [number for number in span if is_significant(lines[number]) or not lines[number].strip()]


def _new_indentation(lines: list[str], section: Section) -> str:
    """A new option must not continue the one above it, nor be continued by the next header."""
    above = [lines[option.start] for option in section.options[-1:]]
    header = lines[section.body.stop : section.body.stop + 1]
    return max((indentation(line) for line in above + header), key=len, default="")


def _doubts(
    lines: list[str], sections: list[Section], options: list[Option], args: Args, ours: list[str]
) -> Iterator[tuple[int, str]]:
    """The lines with two meanings on which the edit depends, each with the doubt and its cure."""
    name, setting = args.get("section", ""), _setting(args["option"])
    named = [section for section in sections if section.name == name]
    indented = "may continue the value above it, or stand alone; indent it like the option above if it stands alone"
    for section in sections:
        for option in section.options:
            yield from ((number, indented) for number in option.numbers[1:] if header_name(lines[number]) == name)
            if section.name != name:
                continue
            doubtful = doubtful_lines(lines, sections, option, args["path"])
            for number in option.numbers[1:]:
                is_header = header_name(lines[number]) is not None
                if (number in doubtful and (option in options or is_header)) or (
                    option not in options and setting.fullmatch(lines[number])
                ):
                    yield number, indented
    for number in _beside(options, named, args):
        if lines[number].endswith("\\") and is_significant(lines[number]) and lines[number] not in ours:
            yield number, "ends with a backslash, which may join the next line to it; indent that line if it does"
    similar = re.compile(rf"\s*{re.escape(args['option'])}\s*([=:].*)?", re.IGNORECASE)
    for option in () if options else (option for section in named for option in section.options):
        if similar.fullmatch(lines[option.start]):
            yield option.start, "has a name that some programs take for this option; write 'option' as it is there"


def _beside(options: list[Option], named: list[Section], args: Args) -> list[int]:
    """The lines that could be joined to the option's: its last, and the one above it."""
    if options:
        return [number for option in options for number in (option.start - 1, option.numbers[-1]) if number >= 0]
    adding = named and args.get("state") != "absent"
    return [option.numbers[-1] for option in named[-1].options[-1:]] if adding else []


def _tidy(lines: list[str], shared: dict[str, Any]) -> list[str]:
    """The sections that we added go once they are empty."""
    for _, body, _ in reversed(sections_of(lines)[1:]):
        header = body.start - 1
        opening = shared.get(OPENING + lines[header])
        if opening and not any(lines[number].strip() for number in body if number < len(lines)):
            start = body.start - len(opening) if lines[body.start - len(opening) : body.start] == opening else header
            lines = lines[:start] + lines[body.start :]
    return lines


def _label(args: Args) -> str:
    section = f"[{args['section']}] " if "section" in args else ""
    return f"{args['path']}: {section}{args['option']}"


INI = Editor(lambda args: [_line(args)], _place, _tidy).driver(
    keys={
        **EDIT_KEYS,
        "section": Key(_SECTION, "The section. With none, the option is above the first"),
        "option": Key(_OPTION, "The option's name", required=True),
        "value": Key(LINE, "Its value", goes_to="path"),
        "no_extra_spaces": Key(BOOLEAN, "Whether to write no spaces around the =", harmless=True),
    },
    label=_label,
    complete=_complete,
    identity=lambda args: edit_identity("ini", args["path"], args.get("section", ""), args["option"]),
    edits_file=lambda args: str(args["path"]),
    shown_content=lambda args: "" if args.get("state") == "absent" else f"{_line(args)}\n",
)
