"""The `ini` task: one option of an INI file."""

from __future__ import annotations

import re
from typing import Any

from moorage.tasks.remote.declaration import BOOLEAN, LINE, Args, Key, Refused, matching
from moorage.tasks.remote.edits import EDIT_KEYS, Editor, edit_identity
from moorage.tasks.remote.file_access import check_validate
from moorage.tasks.remote.text_file import OPENING, Place

_HEADER = re.compile(r"\s*\[([^\]]*)\]\s*([#;].*)?")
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


def _sections(lines: list[str]) -> list[tuple[str, range]]:
    """Each section's name and the numbers of the lines below its header. Those above the first have no name."""
    headers = [(number, match[1].strip()) for number, line in enumerate(lines) if (match := _HEADER.fullmatch(line))]
    starts = [(-1, ""), *headers]
    ends = [*(number for number, _ in headers), len(lines)]
    return [(name, range(start + 1, end)) for (start, name), end in zip(starts, ends)]


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", ";"))


def _option_lines(lines: list[str], body: range, option: str) -> list[int]:
    """The lines that set the option, and those that continue its value, which are indented further."""
    setting = re.compile(rf"\s*{re.escape(option)}\s*(=.*|:\s.*)?")
    found = []
    depth = None
    for number in body:
        line = lines[number]
        if setting.fullmatch(line):
            depth = _indentation(line)
            found.append(number)
        elif depth is not None and line.strip() and _indentation(line) > depth and not _starts_an_entry(line):
            found.append(number)
        else:
            depth = None
    return found


def _starts_an_entry(line: str) -> bool:
    """In files such as smb.conf, an indented line may be an option of its own."""
    return _is_comment(line) or bool(re.match(r"\s*[\w .-]+=", line))


def _place(lines: list[str], args: Args, ours: list[str]) -> Place:
    section = args.get("section", "")
    bodies = [body for name, body in _sections(lines) if name == section]
    if not bodies:
        gap = [""] if lines and lines[-1].strip() else []
        return Place([], len(lines), opening=[*gap, f"[{section}]"])
    found = [number for body in bodies for number in _option_lines(lines, body, args["option"])]
    last = bodies[-1]
    entries = [number for number in last if lines[number].strip() and not _is_comment(lines[number])]
    at = entries[-1] + 1 if entries else last.start
    values = [lines[number].partition("=") for number in found]
    equivalent = len(values) == 1 and bool(values[0][1]) and values[0][2].strip() == args.get("value", "").strip()
    return Place(found, at, range(bodies[0].start, last.stop + 1), equivalent=equivalent)


def _tidy(lines: list[str], shared: dict[str, Any]) -> list[str]:
    """The sections that we added go once they are empty."""
    for _, body in reversed(_sections(lines)[1:]):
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
