"""What the commands over a site share."""

import sys
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click
import msgspec

from moorage.base.errors import refusal
from moorage.cli.output import Options, say, show, show_json
from moorage.site import Site
from moorage.site.workspace import Workspace

if TYPE_CHECKING:
    from moorage.client import RemoteSite

Json = dict[str, Any]

reveal_option = click.option("--reveal", is_flag=True, help="Print secrets.")
at_option = click.option("--at", type=click.IntRange(0), metavar="REV", help="Read this revision, not the newest.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
dry_run_option = click.option("--dry-run", is_flag=True, help="List what would change, and store nothing.")
hold_option = click.option("--hold", is_flag=True, help="Have a server leave it for a person to apply.")
if_revision_option = click.option(
    "--if-revision", type=click.IntRange(0), metavar="N", help="Refuse unless the store is at revision N."
)

_MOST_CHANGES = 200
_LONGEST_VALUE = 120


def site() -> "Site | RemoteSite":
    context = click.get_current_context()
    options: Options = context.obj
    if options.server:
        from moorage.client import RemoteSite
        from moorage.loader.discovery import has_site_files

        return RemoteSite(options.server, path=options.site if has_site_files(options.site) else None, notify=say)
    return context.with_resource(Site(options.site, options.store, notify=say))


def workspace(command: str) -> Workspace:
    """For a command that cannot work through a server."""
    context = click.get_current_context()
    options: Options = context.obj
    if options.server:
        raise refusal(f"`{command}` needs the store itself", "leave out --server, and unset MOORAGE_SERVER")
    return context.with_resource(closing(Workspace(options.site.absolute(), options.store, None, say)))


def emit(result: Any, as_json: bool, for_people: Callable[[Any], None]) -> None:
    (show_json if as_json else for_people)(result)


def ask(question: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise refusal("this needs a yes, and there is no terminal to ask on", "pass --yes")
    return click.confirm(question, err=True)


def brief(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict) and list(value) == ["pending"]:
        return f"<pending: {value['pending']}>"
    text = value if value == "<secret>" else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def show_changes(changes: list[Json], *, whole: bool) -> None:
    """The same change on many hosts takes one line. `whole` names every host and every change."""
    from moorage.base.errors import listing

    groups: dict[tuple[str, str, str, str], list[str]] = {}
    briefs: dict[int, str] = {}
    for change in changes:
        old, new = (briefs.get(id(v)) or briefs.setdefault(id(v), brief(v)) for v in (change["old"], change["new"]))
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
