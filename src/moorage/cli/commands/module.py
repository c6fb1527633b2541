"""`module`: the bundled library, and the modules that a site uses from git."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from moorage.cli.examples import epilog
from moorage.cli.output import emit, json_option, show
from moorage.cli.tables import show_table

if TYPE_CHECKING:
    from moorage.loader.modules.describing import ModuleDescription
    from moorage.loader.modules.updating import PinChange


def _site() -> Path:
    path: Path = click.get_current_context().obj.site
    return path


@click.group("module")
def module_command() -> None:
    """Show the library, and update modules from git."""


@module_command.command()
@json_option
def ls(as_json: bool) -> None:
    """List the bundled library."""
    from moorage.loader.modules.describing import describe_library

    library = describe_library()
    rows = [{"use": each.use, "description": " ".join(each.description.split()).partition(". ")[0]} for each in library]
    emit(library, as_json, lambda _: show_table(rows, ("use", "description")))


@module_command.command("show", epilog=epilog("module show moorage:memcached"))
@click.argument("use")
@json_option
def show_module(use: str, as_json: bool) -> None:
    """Describe the settings of what `use` can name: moorage:NAME, a git URL, or a file of the site."""
    from moorage.loader.modules.describing import describe, describe_bundled
    from moorage.loader.modules.library import LIBRARY, library_names

    if use.startswith(LIBRARY) or use in library_names():
        module = describe_bundled(use.removeprefix(LIBRARY))
    else:
        module = describe(_site(), use)
    emit(module, as_json, _show_description)


def _show_description(module: "ModuleDescription") -> None:
    from moorage.loader.modules.describing import with_inner_keys

    lines = [module.description or module.use]
    if module.components:
        lines += ["", f"Components: {', '.join(module.components)}"]
    for setting in with_inner_keys(module.settings):
        secret = ", secret" if setting.secret else ""
        default = f"default {setting.default}" if setting.default.startswith("`") else setting.default
        lines += ["", f"{setting.name}: {setting.type}{secret}; {default}".replace("`", "")]
        lines += [f"  {line}" for line in setting.description.splitlines()]
    show("\n".join(lines))


@module_command.command()
@click.argument("repositories", metavar="[REPOSITORY]...", nargs=-1)
@json_option
def update(repositories: tuple[str, ...], as_json: bool) -> None:
    """Pin each git repository, or those named, to what its tag or branch is now."""
    from moorage.loader.modules.updating import update_pins

    emit(update_pins(_site(), repositories), as_json, _show_pins)


def _show_pins(changes: "list[PinChange]") -> None:
    for change in changes:
        show(f"{change.source}: {(change.old or 'not pinned')[:12]} -> {(change.new or 'not used')[:12]}")
    show("Wrote moorage.lock. Next: moorage plan" if changes else "The pins are up to date.")
