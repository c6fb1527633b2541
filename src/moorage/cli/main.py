"""The `moorage` command: its table of subcommands, and how it starts and ends."""

import atexit
import gc
import os
import signal
import sys

from moorage.base.errors import InputError, MoorageError
from moorage.base.memory import collect_late
from moorage.cli import lookups
from moorage.cli.output import say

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
    "commands.reboot": ["reboot"],
    "commands.recover": ["recover"],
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
COMMANDS = {name: module for module, names in _MODULES.items() for name in names}


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, _leave)
    raise KeyboardInterrupt


def _leave(*_: object) -> None:
    """Exit at once on a second Ctrl-C, which is as safe as any crash. The cursor that progress hid is shown again."""
    show_cursor = b"\x1b[?25h" if os.isatty(2) else b""
    os.write(2, show_cursor + f"\n{_INTERRUPTED}\n".encode())
    os._exit(130)


def _run() -> None:
    if lookup := lookups.parse(sys.argv[1:]):
        lookups.run(lookup)
        sys.exit(0)
    from moorage.cli.group import run

    run()


def main() -> None:
    # Python would search all its objects for cycles as it ends, which takes a twelfth of a short command.
    atexit.register(gc.freeze)
    collect_late()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        _run()
    except MoorageError as error:
        for warning in error.warnings if isinstance(error, InputError) else ():
            say(f"Warning: {warning}")
        say(str(error))
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        say(_INTERRUPTED)
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
