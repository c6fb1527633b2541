"""The `moorage` command. Subcommands are imported when they are used, to keep start-up short."""

import atexit
import gc
import importlib
import os
import signal
import sys
from pathlib import Path

import click

from moorage.base.errors import InputError, MoorageError, refusal, suggest
from moorage.cli.examples import add_examples
from moorage.cli.options import GlobalOptions
from moorage.cli.output import say
from moorage.cli.usage import with_cure

_INTERRUPTED = "Interrupted. Run the command again to finish."
_MODULES = {
    "commands.init": ["init"],
    "commands.importing": ["import"],
    "commands.files": ["check", "render", "commit"],
    "commands.get": ["get"],
    "commands.values": ["set", "unset", "rotate", "overrule"],
    "commands.secret": ["secret"],
    "commands.module": ["module"],
    "commands.explain": ["explain"],
    "commands.history": ["history", "diff", "revert", "watch"],
    "commands.export": ["export"],
    "commands.inventory": ["inventory"],
    "commands.runs": ["plan", "apply", "status", "destroy"],
    "commands.ssh": ["ssh"],
    "cloud": ["cloud"],
    "orch": ["orch"],
    "commands.store": ["store"],
    "commands.serve": ["serve"],
    "commands.reconciler": ["reconciler"],
    "commands.tokens": ["token"],
    "commands.doctor": ["doctor"],
    "commands.setup": ["completion", "schema", "integration"],
}
_COMMANDS = {name: module for module, names in _MODULES.items() for name in names}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"moorage.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        add_examples(command, cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Refuse an unknown command here, since click would suggest only among those that are loaded."""
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            cure = suggest(args[0], _COMMANDS, otherwise="`moorage --help` lists them")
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


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, _leave)
    raise KeyboardInterrupt


def _leave(*_: object) -> None:
    """Exit at once on a second Ctrl-C, which is as safe as any crash. The cursor that progress hid is shown again."""
    show_cursor = b"\x1b[?25h" if os.isatty(2) else b""
    os.write(2, show_cursor + f"\n{_INTERRUPTED}\n".encode())
    os._exit(130)


def main() -> None:
    # Python would search all its objects for cycles as it ends, which takes a twelfth of a short command.
    atexit.register(gc.freeze)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        sys.exit(moorage(prog_name="moorage", standalone_mode=False))
    except MoorageError as error:
        for warning in error.warnings if isinstance(error, InputError) else ():
            say(f"Warning: {warning}")
        say(str(error))
        sys.exit(error.exit_status)
    except click.ClickException as error:
        (with_cure(error) if isinstance(error, click.UsageError) else error).show()
        sys.exit(error.exit_code)
    except click.Abort:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        say(_INTERRUPTED)
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
