"""`inventory`."""

import re
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from moorage.base.errors import listing, refusal
from moorage.cli import lookups
from moorage.cli.opening import site
from moorage.cli.options import at_option, reveal_option
from moorage.cli.output import counted, emit, json_option, show
from moorage.cli.writing import write_files
from moorage.results.commands import WrittenFiles

_EXPORT = re.compile(rb'\s*\{\s*"format":\s*\d+,\s*"revision":')


@click.command("inventory")
@click.option("--host", "hosts", metavar="H", multiple=True, help="Only this host. It may be repeated.")
@click.option(
    "--site-wide/--no-site-wide",
    default=None,
    help="Give the views of components without placement too (default: unless --host is given).",
)
@click.option("--to", "file", type=click.Path(dir_okay=False, path_type=Path), help="Write an export to this file.")
@at_option
@reveal_option
@json_option
def inventory_command(
    hosts: tuple[str, ...], site_wide: bool | None, file: Path | None, at: int | None, reveal: bool, as_json: bool
) -> None:
    """Print the hosts and their values, for Hiera and Ansible."""
    if not file:
        lookups.inventory(site(), hosts, site_wide, at, reveal, as_json)
        return
    result, unknown = lookups.read_inventory(site(), hosts, site_wide, at, reveal)
    if unknown:
        raise refusal(f"there is no host {listing(unknown)}", "correct it; nothing was written")
    _check_replaceable(file)
    write_files(file.parent, {file.name: msgspec.json.encode(result).decode() + "\n"}, reveal)
    written = f"Wrote {counted(len(result.hosts), 'host')} of revision {result.revision} to {file}."
    emit(WrittenFiles(files=[str(file)]), as_json, lambda _: show(written))


def _check_replaceable(file: Path) -> None:
    """Refuse to replace a file that is no export, such as a site file, a secret or the store."""
    if not file.is_file():
        return
    with suppress(OSError), file.open("rb") as existing:
        if (start := existing.read(64)) and not _EXPORT.match(start):
            raise refusal(f"{file} exists and is not an export", "name a new file, or delete that one first")
