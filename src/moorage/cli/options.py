"""The options that several commands have."""

from pathlib import Path
from typing import NamedTuple

import click

FILE = click.Path(readable=False)
"""It tells a shell to complete a path. What is wrong with one is said by whoever opens it."""

reveal_option = click.option("--reveal", is_flag=True, help="Print secrets.")
at_option = click.option("--at", type=click.IntRange(0), metavar="REV", help="Read this revision, not the newest.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
dry_run_option = click.option("--dry-run", is_flag=True, help="List what would change, and store nothing.")
hold_option = click.option("--hold", is_flag=True, help="Have a server leave it for a person to apply.")
if_revision_option = click.option(
    "--if-revision", type=click.IntRange(0), metavar="N", help="Refuse unless the store is at revision N."
)


class GlobalOptions(NamedTuple):
    """The options that stand before the command."""

    site: Path
    store: str | None
    server: str | None = None
