"""`store`."""

import click

from moorage.cli.opening import site
from moorage.cli.options import FILE
from moorage.cli.output import counted, emit, json_option, show


@click.group("store")
def store_command() -> None:
    """Copy, back up, restore or prune the store."""


@store_command.command("copy")
@click.argument("url")
@json_option
def copy_command(url: str, as_json: bool) -> None:
    """Copy the store into the empty one at URL."""
    emit(
        site().copy(url),
        as_json,
        lambda done: show(f"Copied up to revision {done.revision}. Name the new store in the site."),
    )


@store_command.command("backup")
@click.argument("file", type=FILE)
@json_option
def backup_command(file: str, as_json: bool) -> None:
    """Write the store to FILE. The key for secrets is not in it."""
    emit(site().backup(file), as_json, lambda done: show(f"Backed up to revision {done.revision}."))


@store_command.command("restore")
@click.argument("file", type=FILE)
@json_option
def restore_command(file: str, as_json: bool) -> None:
    """Fill the store, which must be empty, from FILE."""
    emit(site().restore(file), as_json, lambda done: show(f"Restored up to revision {done.revision}."))


@store_command.command("prune")
@click.option("--keep", type=int, required=True, metavar="N", help="How many of the newest revisions stay.")
@json_option
def prune_command(keep: int, as_json: bool) -> None:
    """Forget old revisions and expired tokens."""
    emit(
        site().prune(keep),
        as_json,
        lambda done: show(f"The oldest revision is {done.first}; {counted(done.blobs, 'blob')} deleted."),
    )
