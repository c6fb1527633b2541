"""The `line` and `block` tasks."""

from __future__ import annotations

import re

from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import BOOLEAN, CONTENT, LINE, Args, Key, Refused, matching
from moorage.tasks.remote.edits import EDIT_KEYS, Editor, edit_identity
from moorage.tasks.remote.file_access import check_validate
from moorage.tasks.remote.text_file import Place

_MARKER = "# {mark} MOORAGE MANAGED BLOCK"
_PATTERN = matching(r"[^\r\n]+", "a regular expression on one line", "'^Port '")
_BACK_REFERENCE = re.compile(r"\\([1-9]|g<\w+>)")
_INSERTION_KEYS = {
    "insertafter": Key(_PATTERN, "What is new goes after the last line that this matches. By default EOF"),
    "insertbefore": Key(_PATTERN, "What is new goes before the last line that this matches, or at BOF"),
}


def _check(args: Args) -> Args:
    if "insertafter" in args and "insertbefore" in args:
        raise Refused("it has both 'insertafter' and 'insertbefore'", "give one")
    for key in args.keys() & {"regexp", *_INSERTION_KEYS}:
        try:
            re.compile(args[key])
        except (re.error, RecursionError, OverflowError):
            raise Refused(
                f"'{key}' is not a regular expression", r"put \ before each of ()[]*+? that is meant as it is"
            ) from None
    check_validate(args)
    return args


def _matches(lines: list[str], pattern: str) -> list[int]:
    search = re.compile(pattern).search
    return [number for number, line in enumerate(lines) if search(line)]


def _insertion_point(lines: list[str], args: Args) -> int:
    if "BOF" in (args.get("insertbefore"), args.get("insertafter")):
        return 0
    if "insertbefore" in args and (found := _matches(lines, args["insertbefore"])):
        return found[-1]
    if args.get("insertafter", "EOF") != "EOF" and (found := _matches(lines, args["insertafter"])):
        return found[-1] + 1
    return len(lines)


def _complete_line(args: Args) -> Args:
    if "line" not in args and args["state"] == "present":
        raise Refused("it needs 'line'", "add it")
    if "line" not in args and "regexp" not in args:
        raise Refused("it needs 'line' or 'regexp'", "say which lines are to be absent")
    _check(args)
    if args["state"] == "present":
        _check_back_references(args)
    return args


def _check_back_references(args: Args) -> None:
    pattern = re.compile(args.get("regexp", ""))
    if "backrefs" not in args and pattern.groups and _BACK_REFERENCE.search(args["line"]):
        cure = "add 'backrefs: true' to fill in what the group matched, or 'backrefs: false' to write the line as it is"
        raise Refused("'line' seems to refer to a group of 'regexp'", cure)
    if not args.get("backrefs"):
        return
    if "regexp" not in args:
        raise Refused("'backrefs' needs 'regexp'", "add it, or remove 'backrefs'")
    try:
        pattern.sub(args["line"], "")
    except (re.error, IndexError):
        cure = r"write a group as \1 or \g<NAME>, and a backslash as \\"
        raise Refused("'line' has an unknown escape, or refers to a group that 'regexp' lacks", cure) from None


def _expanded(args: Args, source: list[str]) -> list[str] | None:
    if not args.get("backrefs") or args["state"] == "absent":
        return None
    lines = [match.expand(args["line"]) for line in source[-1:] if (match := re.search(args["regexp"], line))]
    if re.search(r"[\r\n\0]", "".join(lines)):
        raise Failure(r"with 'backrefs', an escape in 'line' gives a line break or a NUL; write a backslash as \\")
    return lines


def _place_line(lines: list[str], args: Args, ours: list[str]) -> Place:
    """As in Ansible, the last match is replaced, and all matches are removed."""
    matches = _matches(lines, args["regexp"]) if "regexp" in args else []
    expands = args.get("backrefs") and args["state"] == "present"
    known = set(ours) if expands else {args.get("line"), *ours}
    found = sorted({*matches, *(number for number, line in enumerate(lines) if line in known)})
    return Place(found if args["state"] == "absent" else found[-1:], _insertion_point(lines, args))


def _shown_line(args: Args) -> str:
    return "" if args.get("state") == "absent" else f"{args['line']}\n"


LINE_TASK = Editor(lambda args: [args["line"]], _place_line, derived=_expanded).driver(
    keys={
        **EDIT_KEYS,
        "line": Key(LINE, "The line", goes_to="path"),
        "regexp": Key(_PATTERN, "The line replaces the last one that this matches"),
        "backrefs": Key(BOOLEAN, r"Whether \1 in the line stands for a group of the regexp, which must then match"),
        **_INSERTION_KEYS,
    },
    label=lambda args: f"{args['path']}: {args.get('line', args.get('regexp'))}",
    complete=_complete_line,
    identity=lambda args: edit_identity("line", args["path"], args.get("regexp") or args["line"]),
    edits_file=lambda args: str(args["path"]),
    shown_content=_shown_line,
)


def _markers(args: Args) -> tuple[str, str]:
    marker = str(args.get("marker", _MARKER))
    return marker.replace("{mark}", "BEGIN"), marker.replace("{mark}", "END")


def _block_lines(args: Args) -> list[str]:
    begin, end = _markers(args)
    body = re.split(r"\r?\n", str(args["content"]))
    return [begin, *(body if body[-1] else body[:-1]), end]


def _complete_block(args: Args) -> Args:
    if args["state"] == "present":
        if "content" not in args:
            raise Refused("it needs 'content' or 'template'", "add one")
        if "\0" in args["content"] or set(_markers(args)) & set(_block_lines(args)[1:-1]):
            raise Refused("its content holds its own marker, or a NUL character", "give it another 'marker'")
    return _check(args)


def _place_block(lines: list[str], args: Args, ours: list[str]) -> Place:
    begins, ends = ([number for number, line in enumerate(lines) if line == marker] for marker in _markers(args))
    if not begins and not ends:
        return Place([], _insertion_point(lines, args))
    if len(begins) != 1 or len(ends) != 1 or ends[0] < begins[0]:
        numbers = ", ".join(str(number + 1) for number in sorted(begins + ends))
        raise Failure(f"the block's markers in {args['path']} are not one pair (line {numbers}); mend that by hand")
    return Place(list(range(begins[0], ends[0] + 1)), begins[0])


def _shown_block(args: Args) -> str:
    return "" if args.get("state") == "absent" else "".join(f"{line}\n" for line in _block_lines(args))


BLOCK = Editor(_block_lines, _place_block).driver(
    keys={
        **EDIT_KEYS,
        "content": Key(CONTENT, "The lines between the markers", goes_to="path"),
        "marker": Key(
            matching(r"[^\r\n]*\{mark\}[^\r\n]*", "one line with {mark} in it", '"# {mark} app"'),
            "The lines around the block, with {mark} for BEGIN and END",
        ),
        **_INSERTION_KEYS,
    },
    label=lambda args: f"{args['path']}: {_markers(args)[0]}",
    complete=_complete_block,
    identity=lambda args: edit_identity("block", args["path"], *_markers(args)),
    edits_file=lambda args: str(args["path"]),
    shown_content=_shown_block,
)
