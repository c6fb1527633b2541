"""Values, and changes to them, for people."""

from typing import Any

import msgspec

from moorage.base.errors import listing
from moorage.cli.output import Json, counted, show

_MOST_CHANGES = 200
_LONGEST_VALUE = 120


def brief(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict) and list(value) == ["pending"]:
        return f"<pending: {value['pending']}>"
    text = value if value == "<secret>" else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def show_changes(changes: list[Json], *, whole: bool) -> None:
    """The same change on many hosts takes one line. `whole` names every host and every change."""
    groups: dict[tuple[str, str, str, str], list[str]] = {}
    briefs: dict[int, str] = {}

    def remembered_brief(value: Any) -> str:
        """Thousands of hosts share one object."""
        return briefs.get(id(value)) or briefs.setdefault(id(value), brief(value))

    for change in changes:
        old, new = remembered_brief(change["old"]), remembered_brief(change["new"])
        groups.setdefault((change["component"], change["setting"], old, new), []).append(change["host"] or "")
    lines = []
    for (component, setting, old, new), hosts in sorted(groups.items())[: None if whole else _MOST_CHANGES]:
        where = f"  on {listing(hosts, len(hosts) if whole else 8)}" if any(hosts) else ""
        line = f"+ {component}.{setting} = {new}" if old == "null" else f"~ {component}.{setting}: {old} -> {new}"
        lines.append((f"- {component}.{setting} = {old}" if new == "null" else line) + where)
    if len(lines) < len(groups):
        lines.append(f"… and {len(groups) - len(lines):,} more, which `moorage diff` lists")
    if lines:
        show("\n".join(lines))


def show_commit(result: Json, dry_run: bool = False) -> None:
    show_changes(result["changes"], whole=dry_run)
    changes = counted(len(result["changes"]), "change")
    show(
        f"{changes} to views would follow; nothing was stored."
        if dry_run
        else f"Revision {result['revision']}: {changes} to views."
    )


def entry_text(entry: Json) -> str:
    """A value as it was given: what, where and for whom."""
    place = f"{entry['file']}:{entry['line']}" if entry.get("line") else entry.get("file", "")
    priority = f"priority {entry['priority']}" if "priority" in entry else ""
    origin = ", ".join(filter(None, (entry["layer"], entry.get("scope"), priority, place)))
    value = entry.get("link", entry.get("value"))
    return f"{brief(value)} ({origin})" if "link" in entry or "value" in entry else origin
