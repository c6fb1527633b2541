"""Values, and changes to them, for people."""

from typing import Any

import msgspec
from msgspec import UNSET

from moorage.base.errors import listing
from moorage.cli.output import counted, show
from moorage.results.provenance import GivenValue
from moorage.results.revisions import CommitReport, ShownChange

_MOST_CHANGES = 200
_LONGEST_VALUE = 120


def brief(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict) and list(value) == ["pending"]:
        return f"<pending: {value['pending']}>"
    text = value if value == "<secret>" else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def show_changes(changes: list[ShownChange], *, whole: bool) -> None:
    """Print changes, with one line for the same change on many hosts. `whole` names every host and every change."""
    groups: dict[tuple[str, str, str, str], list[str]] = {}
    briefs: dict[int, str] = {}

    def remembered_brief(value: Any) -> str:
        """`brief`, worked out once for an object that thousands of hosts share."""
        return briefs.get(id(value)) or briefs.setdefault(id(value), brief(value))

    for change in changes:
        old, new = remembered_brief(change.old), remembered_brief(change.new)
        groups.setdefault((change.component, change.setting, old, new), []).append(change.host or "")
    lines = []
    for (component, setting, old, new), hosts in sorted(groups.items())[: None if whole else _MOST_CHANGES]:
        where = f"  on {listing(hosts, len(hosts) if whole else 8)}" if any(hosts) else ""
        lines.append(_change_text(f"{component}.{setting}", old, new) + where)
    if len(lines) < len(groups):
        lines.append(f"… and {len(groups) - len(lines):,} more, which `moorage diff` lists")
    if lines:
        show("\n".join(lines))


def _change_text(key: str, old: str, new: str) -> str:
    if new == "null":
        return f"- {key} = {old}"
    return f"+ {key} = {new}" if old == "null" else f"~ {key}: {old} -> {new}"


def show_commit(result: CommitReport, dry_run: bool = False) -> None:
    show_changes(result.changes, whole=dry_run)
    changes = counted(len(result.changes), "change")
    show(
        f"{changes} to views would follow; nothing was stored."
        if dry_run
        else f"Revision {result.revision}: {changes} to views."
    )


def entry_text(given: GivenValue) -> str:
    """A value as it was given: what, where and for whom."""
    place = "" if given.file is UNSET else given.file
    if given.line not in (UNSET, 0):
        place += f":{given.line}"
    priority = f"priority {given.priority}" if given.priority else ""
    origin = ", ".join(filter(None, (given.layer, given.scope, priority, place)))
    value = given.value if given.link is UNSET else given.link
    return origin if value is UNSET else f"{brief(value)} ({origin})"
