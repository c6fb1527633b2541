"""`plan`, `apply`, `status` and `destroy`."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import click

from moorage.base.errors import MoorageError
from moorage.cli.opening import site
from moorage.cli.options import if_revision_option, yes_option
from moorage.cli.output import ask, emit, json_option, say, say_lines, show, show_lines
from moorage.cli.plans import monitor_line, monitor_lines, plan_lines, status_lines, summary, trouble_lines
from moorage.cli.progress import progress
from moorage.results.runs import Applied
from moorage.site.options import RunOptions

_DEFAULTS = RunOptions()
_EVERY_TARGET = "\0"
_SECONDS = click.FloatRange(1)
_MONITOR_STATUSES = {"ok": 0, "warning": 1, "critical": 2, "unknown": 3}

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


_narrowing = _together(
    click.option("--host", "hosts", multiple=True, metavar="HOST", help="Only this host. May be repeated."),
    click.option("--label", "labels", multiple=True, metavar="LABEL", help="Only hosts with this label."),
    click.option("--component", "components", multiple=True, metavar="NAME", help="Only this component."),
    click.option("--failed", is_flag=True, help="Only hosts on which the last run failed."),
)
connection_options = _together(
    click.option(
        "--parallel",
        type=click.IntRange(1),
        default=_DEFAULTS.parallel,
        metavar="N",
        show_default=True,
        help="Hosts at a time.",
    ),
    click.option(
        "--patience",
        type=_SECONDS,
        default=_DEFAULTS.patience,
        metavar="SECONDS",
        show_default=True,
        help="Give up on a silent host.",
    ),
)
_reaching = _together(
    connection_options,
    click.option("--accept-store", is_flag=True, help="Take over another store's hosts, and replace its secrets."),
    click.option("--forget", multiple=True, metavar="HOST", help="Let go of an undeclared host that is gone for good."),
    json_option,
)
_acting = _together(
    yes_option,
    click.option(
        "--allow-destroy",
        is_flag=False,
        flag_value=_EVERY_TARGET,
        multiple=True,
        metavar="[TARGET]",
        help="Grant the plan's destructive steps, or those of TARGET.",
    ),
    click.option(
        "--timeout",
        type=_SECONDS,
        default=_DEFAULTS.timeout,
        metavar="SECONDS",
        show_default=True,
        help="Give up waiting, as for Ceph to settle.",
    ),
)
_revision_option = click.option(
    "--revision", type=click.IntRange(0), metavar="N", help="Take this stored revision, not the files."
)


@click.command("plan")
@click.option("--exit-code", is_flag=True, help="End with status 3 if there is work.")
@_revision_option
@_narrowing
@_reaching
def plan_command(exit_code: bool, as_json: bool, **options: Any) -> int:
    """Show what `apply` would do, changing nothing."""
    plan = site().plan(**options)
    emit(plan, as_json, lambda _: show_lines(plan_lines(plan)))
    if any(step.state == "failed" for step in plan.steps):
        return 1
    return 3 if exit_code and (plan.steps or plan.waiting) else 0


@click.command("apply")
@_acting
@click.option("--expect", metavar="HASH", help="Refuse unless the plan has this hash.")
@if_revision_option
@_revision_option
@_narrowing
@_reaching
def apply_command(**options: Any) -> int:
    """Commit the files, and bring the hosts to them."""
    return _run(site().apply, "apply", **options)


@click.command("destroy")
@_acting
@_reaching
def destroy_command(**options: Any) -> int:
    """Remove what this site made. Disks and pools need --allow-destroy."""
    return _run(site().destroy, "destroy", **options)


def _run(
    act: Callable[..., Applied], command: str, yes: bool, allow_destroy: tuple[str, ...], as_json: bool, **options: Any
) -> int:
    confirm = None if yes else lambda plan: ask(f"{command.capitalize()}?")
    with closing(progress()) as shown:
        result = act(
            allow_destroy=_EVERY_TARGET in allow_destroy or allow_destroy, confirm=confirm, progress=shown, **options
        )
    # Without its revision, the command that is advised would commit the files, and so undo a revert.
    again = f"{command} --revision {options['revision']}" if options.get("revision") else command
    say_lines(trouble_lines(result, again))
    emit(result, as_json, lambda _: show(summary(result)))
    if result.failed:
        return 1
    return 3 if result.blocked or result.deferred or result.waiting else 0


@click.command("status")
@click.option("--monitor", is_flag=True, help="Tell only the health: status 0 ok, 1 warning, 2 critical, 3 unknown.")
@_narrowing
@_reaching
def status_command(monitor: bool, as_json: bool, **options: Any) -> int:
    """Show what runs, its health, and what has drifted."""
    if monitor:
        return _monitor(as_json, options)
    status = site().status(**options)
    emit(status, as_json, lambda _: show_lines(status_lines(status)))
    return 1 if status.unreachable else 0


def _monitor(as_json: bool, options: dict[str, Any]) -> int:
    """An error's own exit status would read as a warning, or as critical."""
    try:
        status = site().status(**options)
    except MoorageError as error:
        (say if as_json else show)(monitor_line("unknown", str(error)))
        return _MONITOR_STATUSES["unknown"]
    emit(status, as_json, lambda _: show_lines(monitor_lines(status)))
    return _MONITOR_STATUSES[status.health]
