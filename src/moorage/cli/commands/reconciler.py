"""`reconciler`."""

import click

from moorage.base.errors import listing
from moorage.cli.opening import site
from moorage.cli.output import emit, json_option, show
from moorage.results.runs import ReconcilerStatus


@click.group("reconciler")
def reconciler_command() -> None:
    """See, pause or resume what a server does by itself."""


@reconciler_command.command()
@json_option
def status(as_json: bool) -> None:
    """Say what it is doing, and what it has left."""
    emit(site().reconciler(), as_json, _show)


@reconciler_command.command()
@json_option
def pause(as_json: bool) -> None:
    """Let it end the steps under way, and begin no other."""
    emit(site().pause_reconciler(), as_json, _show)


@reconciler_command.command()
@json_option
def resume(as_json: bool) -> None:
    """End a pause, and have it look at once."""
    emit(site().resume_reconciler(), as_json, _show)


def _show(found: ReconcilerStatus) -> None:
    rows = {
        "State": found.state,
        "Server": found.server,
        "Paused": found.paused and f"by {found.paused.by} at {found.paused.time}",
        "Revision": str(found.revision),
        "Applied": str(found.applied or "none yet"),
        "Held": listing(map(str, found.held)),
        "Checked": found.checked,
        "Next": found.next,
        "Left": ", ".join(f"{count} {state}" for state, count in found.left.items() if count),
        "Waiting": "; ".join(found.waiting),
        "Error": found.error,
    }
    show("\n".join(f"{name}: {text}" for name, text in rows.items() if text))
