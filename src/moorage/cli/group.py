"""The whole command line, as click parses it. Subcommands are imported when they are used, to keep start-up short."""

import importlib
import sys
from pathlib import Path

import click

from moorage.base.errors import refusal, suggest
from moorage.cli.examples import add_examples
from moorage.cli.main import COMMANDS
from moorage.cli.options import GlobalOptions
from moorage.cli.usage import with_cure


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"moorage.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        add_examples(command, cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Refuse an unknown command here, since click would suggest only among those that are loaded."""
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            cure = suggest(args[0], COMMANDS, otherwise="`moorage --help` lists them")
            raise refusal(f"there is no command '{args[0]}'", cure)
        return super().resolve_command(ctx, args)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "-C",
    "site",
    metavar="SITE",
    type=click.Path(file_okay=False, readable=False),
    default=".",
    help="The site's directory (default: the current one).",
)
@click.option("--store", metavar="URL", help="The store, instead of the one that the site names.")
@click.option("--server", metavar="URL", envvar="MOORAGE_SERVER", help="Work through this server, not on a store.")
@click.version_option(package_name="moorage", message="moorage %(version)s")
@click.pass_context
def moorage(context: click.Context, site: str, store: str | None, server: str | None) -> None:
    """Take a directory of YAML to running services, and keep it there.

    \b
    Example:
      moorage init --example hello && moorage apply
    """
    if store and server:
        raise click.UsageError("give --store or --server (MOORAGE_SERVER), not both")
    context.obj = GlobalOptions(Path(site), store, server)


def run() -> None:
    try:
        sys.exit(moorage(prog_name="moorage", standalone_mode=False))
    except click.ClickException as error:
        (with_cure(error) if isinstance(error, click.UsageError) else error).show()
        sys.exit(error.exit_code)
    except click.Abort:
        raise KeyboardInterrupt from None
