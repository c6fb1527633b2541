"""`get`."""

from typing import Any

import click

from moorage.cli import lookups
from moorage.cli.opening import site
from moorage.cli.options import at_option, reveal_option
from moorage.cli.output import json_option


@click.command("get")
@click.argument("key", metavar="COMPONENT[.SETTING]")
@click.option("--host", metavar="HOST", help="For this host.")
@at_option
@click.option("--versioned", is_flag=True, help="Also print the revision and the view's version.")
@reveal_option
@json_option
def get_command(**options: Any) -> None:
    """Print a stored view, setting or translator's result."""
    lookups.get(site(), **options)
