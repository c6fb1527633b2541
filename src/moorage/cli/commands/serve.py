"""`serve`."""

from typing import Any

import click

from moorage.base.bundle import installing
from moorage.base.errors import MoorageError, refusal
from moorage.cli.options import FILE, GlobalOptions
from moorage.cli.output import json_option, show_json
from moorage.results.commands import Listening

_SECONDS = click.FloatRange(0.1, 86_400)


@click.command("serve")
@click.option("--listen", metavar="HOST:PORT", help="Where to listen (default: 127.0.0.1:8750).")
@click.option("--tls-cert", metavar="FILE", type=FILE, help="The server's certificate, and its chain.")
@click.option("--tls-key", metavar="FILE", type=FILE, help="Its key.")
@click.option("--insecure", is_flag=True, help="Listen beyond loopback without TLS.")
@click.option("--reconcile/--no-reconcile", default=True, help="Whether to keep the site applied.")
@click.option("--interval", type=_SECONDS, metavar="SECONDS", help="Between looks for drift (default: 60).")
@click.option("--fetch-local", is_flag=True, help="Ask `file` and `command` sources on this machine, too.")
@click.option("--grace", type=_SECONDS, metavar="SECONDS", help="For the steps under way at a stop (default: 60).")
@click.option("--parallel", type=click.IntRange(1), metavar="N", help="Hosts at a time (default: 32).")
@click.option("--patience", type=_SECONDS, metavar="SECONDS", help="Give up on a silent host (default: 30).")
@click.option("--log-reads", is_flag=True, help="Also log the reads that succeed.")
@json_option
@click.pass_obj
def serve_command(options: GlobalOptions, /, as_json: bool, **given: Any) -> None:
    """Serve the API and the console, and keep the site applied.

    Its log goes to standard error. With --json, it prints its `url` once it listens.
    """
    if options.server:
        raise refusal("`serve` needs the store itself", "leave out --server, and unset MOORAGE_SERVER")
    try:
        from moorage.server.serving import Settings, serve
    except ModuleNotFoundError as error:
        if error.name not in ("starlette", "uvicorn"):
            raise
        raise MoorageError(f"`serve` needs Moorage's extra 'server'; {installing('server')}") from None
    settings = Settings(**{name: value for name, value in given.items() if value is not None})
    serve(options.site, options.store, settings, lambda url: show_json(Listening(url=url)) if as_json else None)
