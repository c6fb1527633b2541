"""What a task's change looks like in a plan."""

import difflib
from typing import Any

from msgspec.structs import replace

from moorage.base.values import MASK
from moorage.engine.protocol import Step
from moorage.tasks.drivers import DRIVERS
from moorage.tasks.remote.files import LONGEST_DIFF
from moorage.tasks.remote.piece import Finding
from moorage.tasks.rendering import Item, Rendered

_MOST_LINES = 200


def described(step: Step, rendered: Rendered, findings: list[Finding | None], marks: list[dict[str, Any]]) -> Step:
    """A finding and a mark for each item."""
    label = DRIVERS[rendered.task.driver].label
    triples = zip(rendered.items, findings, marks, strict=True)
    loud = [(item, found, mark) for item, found, mark in triples if found and found.action != "adopt"]
    summaries = [label(item.shown) + (f" ({found.detail})" if found.detail else "") for item, found, _ in loud]
    diffs = [
        (
            label(item.shown),
            _file_diff(found.old, _new_text(rendered, item), mark, secret=bool(item.secret & {"content", "input"})),
        )
        for item, found, mark in loud
        if found.old is not None
    ]
    diff = "".join(f"--- {name}\n{text}" if len(loud) > 1 else text for name, text in diffs if text)
    return replace(step, action=loud[0][1].action, summary="; ".join(summaries), diff=diff)


def _new_text(rendered: Rendered, item: Item) -> str | None:
    """A `source` is never shown: nothing says whether it is a private key."""
    return str(item.shown["content"]) if "content" in item.shown and not rendered.task.attachments else None


def _file_diff(old: str | None, new: str | None, mark: dict[str, Any], *, secret: bool) -> str:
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
