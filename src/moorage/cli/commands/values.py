"""`set`, `unset`, `rotate` and `overrule`."""

import sys
from typing import Any

import click

from moorage.base.errors import refusal
from moorage.cli.changes import entry_text, show_commit
from moorage.cli.opening import site
from moorage.cli.options import dry_run_option, hold_option, if_revision_option, reveal_option, yes_option
from moorage.cli.output import ask, emit, json_option, say
from moorage.results.revisions import CommitReport

_host_option = click.option("--host", metavar="HOST", help="For this host.")
_label_option = click.option("--label", metavar="LABEL", help="For the hosts with this label.")


@click.command("set")
@click.argument("assignments", metavar="KEY=VALUE...", nargs=-1)
@click.option("--stdin", is_flag=True, help="Read one KEY's value, or else KEY=VALUE lines, from standard input.")
@_host_option
@_label_option
@dry_run_option
@if_revision_option
@hold_option
@yes_option
@reveal_option
@json_option
def set_command(assignments: tuple[str, ...], stdin: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Override values, for the site, a label or a host.

    This changes only the store. The next `apply` takes it to the hosts.
    """
    result = site().set(_values(assignments, stdin), confirm=None if yes else _confirm_hiding, **options)
    if yes or options["dry_run"]:
        _say_hidden(result)
    emit(result, as_json, lambda _: show_commit(result, options["dry_run"]))


def _values(assignments: tuple[str, ...], stdin: bool) -> dict[str, Any]:
    from moorage.base.text import decode
    from moorage.views.edits import Typed

    if stdin:
        text = decode(sys.stdin.buffer.read(), "standard input")
        bare = [word for word in assignments if "=" not in word]
        if not text:
            raise refusal("standard input is empty", "to set empty text, write KEY=")
        if len(bare) == 1:
            value = text.removesuffix("\n") if text.count("\n") == 1 else text
            assignments = tuple(word if "=" in word else f"{word}={value}" for word in assignments)
        else:
            assignments += tuple(line for line in text.split("\n") if line.strip())
    values: dict[str, Any] = {}
    for number, (key, equals, value) in enumerate((word.partition("=") for word in assignments), 1):
        # The word itself is not shown: it may be a secret that lost its key.
        if not equals or "." not in key or key in values:
            problem = "names no setting" if equals else "has no '='"
            if key in values:
                problem = f"sets {key} again"
            raise refusal(f"assignment {number} {problem}", "write each as COMPONENT.SETTING=VALUE, once")
        values[key] = Typed(value)
    if not values:
        raise refusal("there is nothing to set", "write COMPONENT.SETTING=VALUE")
    return values


def _say_hidden(result: CommitReport) -> None:
    for entry in result.hides:
        say(f"This hides {entry.key} = {entry_text(entry)}")


def _confirm_hiding(result: CommitReport) -> bool:
    _say_hidden(result)
    return ask("Override them all?")


@click.command("unset")
@click.argument("keys", metavar="KEY...", nargs=-1, required=True)
@_host_option
@_label_option
@dry_run_option
@if_revision_option
@hold_option
@reveal_option
@json_option
def unset_command(keys: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Take overrides back."""
    emit(site().unset(*keys, **options), as_json, lambda result: show_commit(result, options["dry_run"]))


@click.command("rotate")
@click.argument("key")
@_host_option
@if_revision_option
@reveal_option
@json_option
def rotate_command(key: str, as_json: bool, **options: Any) -> None:
    """Generate a value anew.

    This changes only the store. The next `apply` takes it to the hosts.
    """
    emit(site().rotate(key, **options), as_json, show_commit)


@click.command("overrule")
@click.argument("key", metavar="COMPONENT[.SETTING]")
@if_revision_option
@json_option
def overrule_command(key: str, as_json: bool, **options: Any) -> None:
    """Set aside an owner's link, or its whole registration.

    The setting is then pending until its owner registers anew. `revert` takes this back.
    """
    emit(site().overrule(key, **options), as_json, show_commit)
