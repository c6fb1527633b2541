"""`export`."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from moorage.base.errors import InputError, refusal
from moorage.base.yamlout import dump
from moorage.cli.opening import site
from moorage.cli.options import at_option, reveal_option
from moorage.cli.output import counted, emit, json_option, show
from moorage.cli.writing import write_files
from moorage.results.commands import WrittenFiles


@click.command("export")
@click.argument("translator", metavar="[COMPONENT.TRANSLATOR]", required=False)
@click.option("--to", "folder", type=click.Path(file_okay=False, path_type=Path), help="Write HOST.yaml files here.")
@click.option(
    "--for",
    "tool",
    type=click.Choice(["hiera", "ansible"]),
    help="Escape the files, so that this tool interpolates nothing.",
)
@at_option
@reveal_option
@json_option
def export_command(
    translator: str | None, folder: Path | None, tool: str | None, as_json: bool, **options: Any
) -> None:
    """Print the overrides, or a translator's results by host.

    The overrides come as a site file.
    """
    if (folder and not translator) or (tool and not folder):
        raise refusal("--to needs a translator, and --for needs --to", "write: export app.hiera --to DIR --for hiera")
    result = site().export(translator, **options)
    if not folder:
        emit(result, as_json, lambda data: print(dump(data), end=""))
        return
    texts = {f"{host}.yaml": _text(data, tool, str(translator).partition(".")[0]) for host, data in result.items()}
    _spare_the_site(folder, texts)
    write_files(folder, texts, options["reveal"])
    emit(WrittenFiles(files=list(texts)), as_json, lambda _: show(f"Wrote {counted(len(texts), 'file')} in {folder}."))


def _spare_the_site(folder: Path, names: Iterable[str]) -> None:
    """Refuse to write where a result would take a site file's place, or be read as one."""
    from moorage.loader.discovery import has_site_files
    from moorage.loader.loading import load

    home: Path = click.get_current_context().obj.site
    if not has_site_files(home):
        return
    if folder.resolve() == home.resolve():
        raise refusal(f"{folder} is the site's own directory", "name another, such as data/nodes")
    own: set[Path] = set()
    with suppress(InputError):
        own = {(home / name).resolve() for name in load(home).names}
    if taken := [name for name in names if (folder / name).resolve() in own]:
        raise refusal(f"{folder / taken[0]} is one of the site's files", "name another directory")


def _text(data: Any, tool: str | None, component: str) -> str:
    from moorage.tasks.remote.scripts import ansible_yaml, hiera_data, variables

    if tool and not isinstance(data, dict):
        raise refusal(f"the translator gives no mapping, which {tool} needs", "leave out --for")
    if tool == "ansible":
        return ansible_yaml(variables(data)) + "\n"
    return dump(hiera_data(data, component) if tool else data)
