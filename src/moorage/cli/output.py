"""What every command shares: results on standard output, everything else on standard error.

click is imported only where it is used, since the commands of `lookups.py` start without it.
"""

import re
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from moorage.base.errors import refusal

T = TypeVar("T")
Command = TypeVar("Command", bound=Callable[..., Any])

Json = dict[str, Any]
Line = tuple[str, str | None]
"""Text, and its colour."""

# Names, values and command output may hold escape sequences, which must not reach a terminal,
# or marks that make it show a line in another order.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def json_option(command: Command) -> Command:
    import click

    return click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")(command)


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return re.sub(_CONTROL, lambda match: match[0].encode("unicode_escape").decode(), text)


def show(text: str, colour: str | None = None) -> None:
    """Print a result."""
    _echo(_styled(text, colour), err=False)


def show_lines(lines: Iterable[Line]) -> None:
    _echo_lines(lines, err=False)


def say_lines(lines: Iterable[Line]) -> None:
    _echo_lines(lines, err=True)


def _echo_lines(lines: Iterable[Line], *, err: bool) -> None:
    """Print the lines in one write, since a plan can have tens of thousands."""
    _echo("".join(f"{_styled(text, colour)}\n" for text, colour in lines), err=err, newline=False)


def _echo(text: str, *, err: bool, newline: bool = True) -> None:
    import click

    click.echo(text, nl=newline, err=err)


def _styled(text: str, colour: str | None) -> str:
    if not colour:
        return printable(text)
    import click

    return click.style(printable(text), fg=colour)


def show_json(data: Any) -> None:
    import msgspec

    encoded = msgspec.json.encode(data)
    if sys.stdout.isatty():
        encoded = re.sub(_CONTROL, lambda it: f"\\u{ord(it[0]):04x}", msgspec.json.format(encoded).decode()).encode()
    sys.stdout.buffer.write(encoded)
    sys.stdout.buffer.write(b"\n")
    sys.stdout.buffer.flush()


def say(text: str, colour: str | None = None) -> None:
    """Print progress, a warning or an error."""
    _echo(_styled(text, colour), err=True)


def emit(result: T, as_json: bool, for_people: Callable[[T], None]) -> None:
    if as_json:
        show_json(result)
    else:
        for_people(result)


def ask(question: str) -> bool:
    import click

    if not (sys.stdin and sys.stdin.isatty()):
        raise refusal("this needs a yes, and there is no terminal to ask on", "pass --yes")
    return click.confirm(question, err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
