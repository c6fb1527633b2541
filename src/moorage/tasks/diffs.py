"""What a task's change looks like in a plan."""

import difflib
from typing import Any

from msgspec.structs import replace

from moorage.base.redaction import Redactor
from moorage.base.values import MASK, holds_a_private_key
from moorage.engine.protocol import Step
from moorage.tasks.remote.declaration import Type
from moorage.tasks.remote.task_item import ADOPT, LONGEST_DIFF, Finding
from moorage.tasks.rendering import Item, Rendered

_MOST_LINES = 200
_MOST_NEW = 20


def described(step: Step, rendered: Rendered, findings: list[Finding | None], marks: list[dict[str, Any]]) -> Step:
    """The step with its action, summary and diff. There is a finding and a mark for each item."""
    triples = zip(rendered.items, findings, marks, strict=True)
    visible = [(item, found, mark) for item, found, mark in triples if found and found.action != ADOPT]
    new = [item for item, found, _ in visible if found.action == "create" and not found.detail]
    unnamed = {id(item) for item in new[_MOST_NEW:]}
    summaries = [_summary(rendered, item, found) for item, found, _ in visible if id(item) not in unnamed]
    summaries += [f"and {len(unnamed)} more that are new"] if unnamed else []
    diffs = [(item.label, _file_diff(rendered, item, it, mark)) for item, it, mark in visible if it.old is not None]
    diff = "".join(f"--- {name}\n{text}" if len(visible) > 1 else text for name, text in diffs if text)
    replaces = any(_may_replace_a_secret(item, found, mark) for item, found, mark in visible)
    return replace(step, action=visible[0][1].action, summary="; ".join(summaries), diff=diff, replaces_secret=replaces)


def _secret_changes(item: Item, mark: dict[str, Any]) -> bool | None:
    """Whether one of a file's secrets gives way to another, or None if its mark does not tell."""
    if (written := mark.get("secret_tags")) is None:
        return None
    before = set(written)
    after = set(item.secret_tags)
    return bool(before - after and after - before)


def _may_replace_a_secret(item: Item, found: Finding, mark: dict[str, Any]) -> bool:
    if not item.secret or not mark or found.action == "create":
        return False
    if found.old is not None or "sha256" in mark:
        return found.action == "update" and _secret_changes(item, mark) is not False
    return mark.get("digest") not in (None, "", item.digest)


def _summary(rendered: Rendered, item: Item, found: Finding) -> str:
    """An item's label and detail. The detail may quote an argument, as when a guard hangs, and so is masked."""
    detail = found.detail
    task = rendered.task
    never_quoted = {"input", *task.keys_of_type(Type.CONTENT), *task.keys_of_type(Type.ENVIRONMENT)}
    if detail and (item.secret & task.args.keys()) - never_quoted:
        detail = MASK if found.action == "check" else Redactor(item.confided)(detail)
    elif detail and item.secret and "dry_run" in task.args:
        # What a dry run prints may hold its input.
        detail = Redactor(item.confided)(detail)
    return f"{item.label} ({detail})" if detail else item.label


def _file_diff(rendered: Rendered, item: Item, found: Finding, mark: dict[str, Any]) -> str:
    """Where the file holds, held or may hold a secret, an old line is shown only if we wrote it."""
    new = rendered.task.declaration.shown_content(item.shown) if found.new is None else found.new
    secret = bool(item.secret)
    if new is None or len(new) > LONGEST_DIFF:
        return ""
    old = found.old or ""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    if secret or mark.get("secret") or found.private or holds_a_private_key(old):
        known = {*after, *(mark.get("masked") or "").splitlines(keepends=True)}
        openings = sorted(((line.partition(MASK)[0], line) for line in known if MASK in line[1:]), reverse=True)
        before = [line if line in known else _masked(line, openings) for line in before]
    lines = _changes(before, after)
    if not lines:
        return f"@@ a {MASK} in it changes @@\n" if secret else ""
    rest = [f"@@ and {len(lines) - _MOST_LINES} more lines @@\n"] if len(lines) > _MOST_LINES else []
    # A line whose secret changes looks the same on both sides.
    if secret and any(MASK in line for line in {*before} & {*after}):
        changes = _secret_changes(item, mark)
        rest += [] if changes is False else [f"@@ a {MASK} in it {'changes' if changes else 'may change'} too @@\n"]
    return "".join(lines[:_MOST_LINES] + rest)


def _masked(line: str, openings: list[tuple[str, str]]) -> str:
    return next((shown for opening, shown in openings if opening and line.startswith(opening)), f"{MASK}\n")


def _changes(before: list[str], after: list[str]) -> list[str]:
    if after and not before:
        # A first run is all new files, for which difflib would take longer than rendering them.
        lines = [f"@@ -0,0 +1{f',{len(after)}' if len(after) > 1 else ''} @@", *(f"+{line}" for line in after)]
    else:
        lines = list(difflib.unified_diff(before, after, n=2))[2:]
    return [line if line.endswith("\n") else f"{line}\n" for line in lines]
