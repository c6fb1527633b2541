"""`serve` and `reconciler`."""

from typing import Any

import click

from moorage.base.bundle import installing
from moorage.base.errors import MoorageError, listing, refusal
from moorage.cli.common import Json, emit, site
from moorage.cli.output import Options, json_option, show

_SECONDS = click.FloatRange(0.1, 86_400)


@click.command("serve")
@click.option("--listen", metavar="HOST:PORT", help="Where to listen (default: 127.0.0.1:8750).")
@click.option("--tls-cert", metavar="FILE", help="The server's certificate, and its chain.")
@click.option("--tls-key", metavar="FILE", help="Its key.")
@click.option("--insecure", is_flag=True, help="Listen beyond loopback without TLS.")
@click.option("--reconcile/--no-reconcile", default=True, help="Whether to keep the site applied.")
@click.option("--interval", type=_SECONDS, metavar="SECONDS", help="Between looks for drift (default: 60).")
@click.option("--grace", type=_SECONDS, metavar="SECONDS", help="For runs to end their round at a stop (default: 60).")
@click.option("--parallel", type=click.IntRange(1), metavar="N", help="Hosts at a time (default: 32).")
@click.option("--patience", type=_SECONDS, metavar="SECONDS", help="Give up on a silent host (default: 30).")
@click.option("--log-reads", is_flag=True, help="Also log the reads that succeed.")
@click.pass_obj
def serve_command(options: Options, /, **given: Any) -> None:
    """Serve the API and the console, and keep the site applied."""
    if options.server:
        raise refusal("`serve` needs the store itself", "leave out --server, and unset MOORAGE_SERVER")
    try:
        from moorage.server.serving import Settings, serve
    except ModuleNotFoundError as error:
        if error.name not in ("starlette", "uvicorn"):
            raise
        raise MoorageError(f"`serve` needs Moorage's extra 'server'; {installing('server')}") from None
    serve(options.site, options.store, Settings(**{name: value for name, value in given.items() if value is not None}))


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
    """Let it end its round, and begin no other."""
    emit(site().pause_reconciler(), as_json, _show)


@reconciler_command.command()
@json_option
def resume(as_json: bool) -> None:
    """End a pause, and have it look at once."""
    emit(site().resume_reconciler(), as_json, _show)


def _show(found: Json) -> None:
    rows = {
        "State": found["state"],
        "Server": found["server"],
        "Paused": found["paused"] and "by {by} at {time}".format(**found["paused"]),
        "Revision": f"{found['revision']}, of which {found['applied'] or 'none'} was last seen applied",
        "Held": listing(map(str, found["held"])),
        "Checked": found["checked"],
        "Next": found["next"],
        "Left": ", ".join(f"{count} {state}" for state, count in found["left"].items() if count),
        "Waiting": "; ".join(found["waiting"]),
        "Error": found["error"],
    }
    show("\n".join(f"{name}: {text}" for name, text in rows.items() if text))
