"""What a change of a file looks like in a plan."""

import difflib
from typing import Any

from moorage.base.values import MASK
from moorage.tasks.remote.files import LONGEST_DIFF

_MOST_LINES = 200


def file_diff(old: str | None, new: str | None, mark: dict[str, Any], *, secret: bool) -> str:
    """`new` is masked already. Where the file holds or held a secret, an old line is shown only if we wrote it."""
    if old is None or new is None or len(new) > LONGEST_DIFF:
        return ""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    if secret or mark.get("secret"):
        known = {*after, *(mark.get("masked") or "").splitlines(keepends=True)}
        openings = sorted(((line.partition(MASK)[0], line) for line in known if MASK in line[1:]), reverse=True)
        before = [line if line in known else _masked(line, openings) for line in before]
    lines = [_ended(line) for line in difflib.unified_diff(before, after, n=2)][2:]
    if not lines:
        return f"@@ a {MASK} in it changes @@\n" if secret else ""
    rest = [f"@@ and {len(lines) - _MOST_LINES} more lines @@\n"] if len(lines) > _MOST_LINES else []
    return "".join(lines[:_MOST_LINES] + rest)


def _masked(line: str, openings: list[tuple[str, str]]) -> str:
    return next((shown for opening, shown in openings if opening and line.startswith(opening)), f"{MASK}\n")


def _ended(line: str) -> str:
    return line if line.endswith("\n") else f"{line}\n"
