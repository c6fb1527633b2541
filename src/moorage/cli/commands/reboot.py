"""`reboot`."""

import time
from collections.abc import Iterator
from typing import Any

import click

from moorage.base.errors import listing
from moorage.cli.opening import site
from moorage.cli.options import yes_option
from moorage.cli.output import Line, ask, counted, emit, json_option, say, say_lines, show_lines
from moorage.engine.protocol import Step
from moorage.reboots.model import AWAY
from moorage.reboots.report import RebootProgress
from moorage.results.reboots import HostReboot, RebootReport
from moorage.site.options import RunOptions

_DEFAULTS = RunOptions()
_SECONDS = click.FloatRange(1)
_BETWEEN_REMINDERS = 15
_CHOICES = ("hosts", "labels", "skip", "upgrade", "if_needed", "allow_downtime", "resume", "dry_run")
_EXIT_STATUSES = {"none": 0, "planned": 0, "done": 0, "failed": 1}
_COLOURS = {"failed": "red", "done": "green"}
_NEXT = {
    "failed": "Mend the cause, then run `moorage reboot --resume`; add `--skip HOST` to go on without a host.",
    "paused": "`moorage reboot --resume` goes on with it.",
    "unfinished": "`moorage reboot --resume` goes on with it, and `moorage reboot --stop` ends it.",
}


@click.command("reboot")
@click.option("--host", "hosts", multiple=True, metavar="HOST", help="Only this host. May be repeated.")
@click.option("--label", "labels", multiple=True, metavar="LABEL", help="Only hosts with this label.")
@click.option("--skip", multiple=True, metavar="HOST", help="Leave this host out, also of a reboot that is resumed.")
@click.option("--upgrade", is_flag=True, help="Upgrade each host's packages first, but never Ceph's.")
@click.option("--if-needed", is_flag=True, help="Reboot only hosts that run a replaced kernel or library.")
@click.option("--allow-downtime", is_flag=True, help="Also reboot, alone, each host that cannot be spared.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@yes_option
@click.option("--status", "showing", is_flag=True, help="Show how far the last reboot has come.")
@click.option("--pause", is_flag=True, help="Let the hosts that are down come back, and begin no other.")
@click.option("--resume", is_flag=True, help="Go on with a reboot that was paused, has failed or was cut off.")
@click.option("--stop", is_flag=True, help="As --pause, but for good.")
@click.option(
    "--timeout",
    type=_SECONDS,
    default=_DEFAULTS.timeout,
    metavar="SECONDS",
    show_default=True,
    help="Give up on a host that is not healthy again, or on a safe moment.",
)
@click.option(
    "--parallel",
    type=click.IntRange(1),
    default=_DEFAULTS.parallel,
    metavar="N",
    show_default=True,
    help="The most hosts at a time.",
)
@click.option(
    "--patience",
    type=_SECONDS,
    default=_DEFAULTS.patience,
    metavar="SECONDS",
    show_default=True,
    help="Give up on a silent host that is not rebooting.",
)
@json_option
def reboot_command(yes: bool, showing: bool, pause: bool, stop: bool, as_json: bool, **options: Any) -> int:
    """Reboot and patch hosts, a few at a time.

    As many hosts go down together as every component on them can spare.
    """
    choices = {name: options.pop(name) for name in _CHOICES}
    if showing + pause + stop + any(choices.values()) > 1:
        raise click.UsageError("--status, --pause and --stop each go alone; leave out the other options")
    if showing:
        result = site().reboot_status()
    elif pause or stop:
        halt = site().stop_reboot if stop else site().pause_reboot
        result = halt(progress=_Lines(), **options)
    else:
        confirm = None if yes else lambda plan: ask("Reboot?")
        result = site().reboot(confirm=confirm, progress=_Lines(), **choices, **options)
    emit(result, as_json, lambda _: show_lines(_report_lines(result)))
    return 0 if showing or pause or stop else _EXIT_STATUSES.get(result.state, 3)


class _Lines(RebootProgress):
    def __init__(self) -> None:
        self._reminded = time.monotonic()

    def planned(self, plan: RebootReport) -> None:
        say_lines(_plan_lines(plan))

    def changed(self, host: HostReboot) -> None:
        self._reminded = time.monotonic()
        detail = f": {host.detail}" if host.detail and host.stage in ("failed", "skipped") else ""
        say(f"{host.host}: {host.stage}{detail}", _COLOURS.get(host.stage))

    def took(self, step: Step) -> None:
        where = f" on {step.host}" if step.action == "start" else ""
        say(f"{step.component}: {step.action} {step.name}{where}")

    def waiting(self, reasons: list[str]) -> None:
        if time.monotonic() > self._reminded + _BETWEEN_REMINDERS:
            self._reminded = time.monotonic()
            say(f"Waiting: {'; '.join(reasons)}")

    def interrupted(self) -> None:
        say("Pausing: the hosts that are down are waited for. A second Ctrl-C leaves at once.", "yellow")


def _plan_lines(plan: RebootReport) -> Iterator[Line]:
    batches: dict[int | None, list[HostReboot]] = {}
    for host in plan.hosts:
        if host.stage == "waiting":
            batches.setdefault(host.batch, []).append(host)
        elif host.stage in AWAY:
            yield f"{host.host}: is waited for, and is not rebooted again", None
        else:
            yield f"{host.host}: {', as '.join(filter(None, (host.stage, host.detail)))}", None
    verb = "upgrade and reboot" if plan.upgrade else "reboot"
    verb += " if needed" if plan.upgrade and plan.if_needed else ""
    for number, hosts in batches.items():
        yield f"Batch {number}: {verb} {', '.join(host.host for host in hosts)}", "yellow"
        yield from ((f"    {host.host}: {text}", None) for host in hosts for text in _foreseen(host, plan))
    yield from ((f"Limit: {limit}", None) for limit in plan.limits)
    yield from ((f"Warning: {warning}", "yellow") for warning in plan.warnings)
    count = sum(map(len, batches.values()))
    yield f"Plan: {counted(count, 'host')} in {len(batches)} {'batch' if len(batches) == 1 else 'batches'}.", None


def _foreseen(host: HostReboot, plan: RebootReport) -> Iterator[str]:
    if host.detail:
        yield host.detail
    if host.packages:
        yield f"{counted(len(host.packages), 'package')}: {listing(host.packages)}"
    elif plan.upgrade:
        yield "no newer packages"


def _report_lines(report: RebootReport) -> Iterator[Line]:
    if report.state == "planned":
        yield from _plan_lines(report)
        return
    width = max((len(host.host) for host in report.hosts), default=0)
    for host in report.hosts:
        yield f"{host.host:<{width}}  {host.stage:<9}  {_outcome(host)}".rstrip(), _COLOURS.get(host.stage)
    yield from ((f"Warning: {warning}", "yellow") for warning in report.warnings)
    if report.state == "none":
        yield "No reboot has been run.", None
        return
    rebooted = sum(host.rebooted for host in report.hosts)
    state = f"{report.state} ({report.reason})" if report.reason else report.state
    yield f"Reboot {state}: {rebooted} of {counted(len(report.hosts), 'host')} rebooted.", None
    if report.state in _NEXT:
        yield _NEXT[report.state], None


def _outcome(host: HostReboot) -> str:
    upgraded = f"{counted(len(host.packages), 'package')} upgraded" if host.packages and host.stage == "done" else ""
    return "; ".join(filter(None, (upgraded, host.detail)))
