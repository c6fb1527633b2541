"""`get`. Scripts call it often, so it has a module of its own, which imports little."""

import sys
from typing import Any

import click

from moorage.cli.opening import site
from moorage.cli.options import at_option, reveal_option
from moorage.cli.output import emit, json_option, show


@click.command("get")
@click.argument("key", metavar="COMPONENT[.SETTING]")
@click.option("--host", metavar="HOST", help="For this host.")
@at_option
@click.option("--versioned", is_flag=True, help="Also print the revision and the view's version.")
@reveal_option
@json_option
def get_command(key: str, as_json: bool, **options: Any) -> None:
    """Print a stored view, setting or translator's result."""
    emit(site().get(key, **options), as_json, _show_value)


def _show_value(value: Any) -> None:
    if not isinstance(value, str):
        from moorage.base.yamlout import dump

        value = dump(value)
    # For a script, text is given exactly as it is.
    (show if sys.stdout.isatty() else print)(value.removesuffix("\n"))
