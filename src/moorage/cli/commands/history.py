"""`history`, `diff`, `revert` and `watch`."""

from typing import Any

import click

from moorage.cli.changes import show_changes, show_commit
from moorage.cli.opening import site
from moorage.cli.options import dry_run_option, hold_option, if_revision_option, reveal_option
from moorage.cli.output import emit, json_option, show
from moorage.results.revisions import ShownRevision, Watched

_REVISION = click.IntRange(0)
_grouped_option = click.option("--grouped", is_flag=True, help="In JSON too, name a change once with all its hosts.")


@click.command("history")
@click.option("--limit", "-n", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@json_option
def history_command(limit: int | None, as_json: bool) -> None:
    """List the revisions, the newest first."""
    emit(site().history(limit), as_json, _show_history)


def _show_history(revisions: list[ShownRevision]) -> None:
    for each in revisions:
        show(f"{each.revision:>5}  {each.time}  {each.author}  {each.message}" + ("  (held)" if each.held else ""))


@click.command("diff")
@click.argument("first", metavar="A", type=_REVISION)
@click.argument("second", metavar="[B]", type=_REVISION, required=False)
@reveal_option
@_grouped_option
@json_option
def diff_command(first: int, second: int | None, reveal: bool, grouped: bool, as_json: bool) -> None:
    """List what changed in the views between two revisions.

    Without B, the second is the newest.
    """
    result = site().diff(first, second, reveal=reveal, grouped=grouped and as_json)
    emit(result, as_json, lambda found: show_changes(found.changes, whole=True))


@click.command("revert")
@click.argument("revision", metavar="REV", type=_REVISION)
@dry_run_option
@if_revision_option
@hold_option
@reveal_option
@json_option
def revert_command(revision: int, as_json: bool, **options: Any) -> None:
    """Make a new revision with the intent of an old one.

    The files are not touched: apply the result with `moorage apply --revision N`.
    """
    emit(site().revert(revision, **options), as_json, lambda result: show_commit(result, options["dry_run"]))


@click.command("watch")
@click.argument("component")
@click.option("--since", type=_REVISION, required=True, metavar="REV", help="The revision that was last seen.")
@click.option("--host", metavar="HOST", help="Only its view on this host.")
@click.option("--timeout", type=click.FloatRange(0), default=0, metavar="SECONDS", help="Wait this long for a change.")
@_grouped_option
@json_option
def watch_command(component: str, grouped: bool, as_json: bool, **options: Any) -> int:
    """Say which of a component's views changed, and why. The status is 3 if none did."""
    result = site().watch(component, grouped=grouped and as_json, **options)
    emit(result, as_json, _show_watched)
    return 0 if result.views else 3


def _show_watched(result: Watched) -> None:
    from moorage.site.grouping import grouped_views

    for view in grouped_views(result.views):
        settings = ", ".join(f"{name} ({cause})" for name, cause in view.settings.items())
        show(f"{', '.join(view.hosts or ['site'])}: version {view.version}: {'removed' if view.removed else settings}")
    show(f"Revision {result.revision}.")
