"""What the `orch` commands share: the backend, and waiting on it."""

import functools
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from moorage.base.results import from_json
from moorage.base.yamlout import dump
from moorage.cli import opening, output
from moorage.cli.output import json_option, say, show, show_lines
from moorage.cli.tables import show_table
from moorage.results.commands import WriteOutcome
from moorage.results.runs import ShownPlan
from moorage.site import Site

if TYPE_CHECKING:
    from moorage.orchestrator import Orchestrator, ReadCompletion, RemoteOrchestrator, SiteOrchestrator, WriteCompletion

force_option = click.option("--force", is_flag=True, help="Go ahead even if Ceph does not call it safe.")
refresh_option = click.option("--refresh", is_flag=True, help="Look now, not in the cache.")

_PAUSE = 0.5
_BETWEEN_REPORTS = 10


_FORMAT = "moorage.orch.format"
# Ceph's flags that ask for what is done anyway, and its other spellings of ours.
_SPELLINGS: dict[str, list[str]] = {
    **{word: [] for word in ("--wide", "--detail", "--rm-crush-entry", "--unmanaged=false")},
    "--unmanaged=true": ["--unmanaged"],
    "--yes-i-really-mean-it": ["--force"],
}


class CephsWords(click.Group):
    """A group that takes `--format` anywhere, as `ceph` does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        rest = iter(args)
        for word in rest:
            if word in ("--format", "-f") or word.startswith("--format="):
                choice = click.Choice(["plain", "json", "json-pretty", "yaml"])
                given = word.partition("=")[2] or next(rest, "")
                # A line that is being completed may end before the value.
                ctx.meta[_FORMAT] = "plain" if ctx.resilient_parsing else choice.convert(given, None, ctx)
            else:
                words += _SPELLINGS.get(word, [word])
        if ctx.meta.get(_FORMAT, "plain") != "plain":
            words.append("--json")
        return super().parse_args(ctx, words)


def emit(result: Any, as_json: bool, for_people: Callable[[Any], None]) -> None:
    if click.get_current_context().meta.get(_FORMAT) == "yaml":
        print("---\n".join(map(dump, result if isinstance(result, list) else [result])), end="")
    else:
        output.emit(result, as_json, for_people)


def _show_plan(plan: dict[str, Any]) -> None:
    from moorage.cli.plans import plan_lines

    for change in plan["changes"]:
        show(f"Would {change}.")
    if plan["steps"] or plan["warnings"] or not plan["changes"]:
        show_lines(plan_lines(from_json(ShownPlan, plan)))


def open_backend(**options: Any) -> "SiteOrchestrator | RemoteOrchestrator":
    from moorage.client import RemoteSite
    from moorage.orchestrator import RemoteOrchestrator, SiteOrchestrator

    site = opening.site()
    if isinstance(site, RemoteSite):
        return RemoteOrchestrator(site)
    assert isinstance(site, Site)
    return SiteOrchestrator(site, **options)


def read(ask: Callable[["Orchestrator"], "ReadCompletion"]) -> Any:
    from moorage.orchestrator import raise_if_exception

    orchestrator = open_backend()
    orchestrator.wait([completion := ask(orchestrator)])
    raise_if_exception(completion)
    return completion.result


def table(rows: list[Any], as_json: bool, *columns: str) -> None:
    emit(rows, as_json, lambda _: show_table(rows, columns))


def writing(command: Callable[..., "WriteCompletion"]) -> Callable[..., int]:
    """Decorate a command that is given the orchestrator and makes one write, which by default is awaited."""

    @click.option("--dry-run", is_flag=True, help="Show the plan that would follow, and change nothing.")
    @click.option("--no-wait", is_flag=True, help="Only store the request. `orch resume` or `apply` carries it out.")
    @click.option(
        "--timeout",
        type=click.FloatRange(1),
        default=1800,
        metavar="SECONDS",
        show_default=True,
        help="Give up after this long without progress.",
    )
    @json_option
    @functools.wraps(command)
    def run(dry_run: bool, no_wait: bool, timeout: float, as_json: bool, **arguments: Any) -> int:
        from moorage.cli.progress import Lines
        from moorage.orchestrator import raise_if_exception

        with closing(Lines(reminding=False)) as progress:
            orchestrator = open_backend(progress=progress)
            write = command(orchestrator, **arguments)
            if dry_run:
                emit(orchestrator.dry_run(), as_json, _show_plan)
                return 0
            _see_through(orchestrator, write, 0 if no_wait else timeout)
        raise_if_exception(write)
        done = ", ".join(map(str, write.result)) if isinstance(write.result, list) else write.result
        text = f"{'Done' if write.is_effective else 'Stored'}: {done or 'there was nothing to do'}."
        outcome = WriteOutcome(result=write.result, persistent=write.is_persistent, effective=write.is_effective)
        emit(outcome, as_json, lambda _: show(text))
        if write.is_effective or no_wait:
            return 0
        say(f"The time is up, {write.progress.message}. Continue with `moorage orch resume`.")
        return 3

    return run


def _see_through(orchestrator: "Orchestrator", write: "WriteCompletion", timeout: float) -> None:
    orchestrator.wait([write])
    last = write.progress
    moved = time.monotonic()
    told = time.monotonic()
    while not write.is_complete and time.monotonic() - moved < timeout and not orchestrator.wait([write]):
        if write.progress != last:
            last = write.progress
            moved = time.monotonic()
        if time.monotonic() - told > _BETWEEN_REPORTS:
            told = time.monotonic()
            say(f"{last.fraction:4.0%} {last.message}")
        time.sleep(_PAUSE)
