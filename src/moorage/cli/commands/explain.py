"""`explain`."""

from collections.abc import Iterator
from typing import Any

import click

from moorage.base.errors import listing
from moorage.cli.changes import brief, entry_text
from moorage.cli.opening import site
from moorage.cli.options import at_option, reveal_option
from moorage.cli.output import emit, json_option, show
from moorage.results.provenance import Explanation, Provenance


@click.command("explain")
@click.argument("key")
@click.option("--host", metavar="HOST", help="On this host.")
@at_option
@reveal_option
@json_option
def explain_command(key: str, as_json: bool, **options: Any) -> None:
    """Say where a value came from, and who uses it."""
    emit(site().explain(key, **options), as_json, lambda found: show("\n".join([*_origin(found), *_users(found)])))


def _origin(found: Provenance) -> Iterator[str]:
    value = f"= {brief(found.value)}" if found.has_value else "has no value"
    yield f"{found.key} {value}" + (f"  on {found.host}" if found.host else "")
    yield f"  from  {entry_text(found.origin)}"
    yield from (f"  hides {entry_text(entry)}" for entry in found.hidden)
    yield from (f"  over  {entry_text(entry)}" for entry in found.merged)
    for link in found.links:
        first, *rest = _origin(link)
        yield from (f"  reads {first}", *(f"      {line}" for line in rest))


def _users(found: Explanation) -> Iterator[str]:
    views = found.used_by.views
    tasks = found.used_by.tasks
    yield "Used by:" if views or tasks else "No other setting and no task uses it."
    yield from (f"  {view.key}" + (f"  on {listing(view.hosts)}" if view.hosts else "") for view in views)
    yield from (f"  task {task.task}  on {listing(task.hosts)}  ({task.file}:{task.line})" for task in tasks)
