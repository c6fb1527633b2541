"""Plans, results and status, for people."""

from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.base.results import replaced
from moorage.cli.changes import entry_text
from moorage.cli.output import Line, counted
from moorage.engine.protocol import STORE, deed, hosts_among
from moorage.results.health import HealthCheck
from moorage.results.runs import Applied, Remarks, ShownPlan, ShownStep, SiteStatus

_SIGNS = {"create": "+", "install": "+", "start": "+", "remove": "-", "stop": "-", "delete": "-", "destroy": "-"}
_COLOURS = {"+": "green", "-": "red", "~": "yellow", "!": "red", "@": "cyan"}
_LEVEL_COLOURS = {"ok": None, "warning": "yellow", "unknown": "yellow", "critical": "red"}


def step_name(step: ShownStep) -> str:
    return f"{step.component}.{step.task}" if step.component else step.action


def _grouped(steps: list[ShownStep]) -> list[tuple[ShownStep, str]]:
    """One of each group of steps that differ only in their host, with the group's hosts."""
    groups: dict[tuple[Any, ...], tuple[ShownStep, list[str]]] = {}
    for step in steps:
        groups.setdefault(tuple((step | {"host": ""}).items()), (step, []))[1].append(step.host)
    return [(step, listing(filter(None, hosts))) for step, hosts in groups.values()]


def plan_lines(plan: ShownPlan) -> Iterator[Line]:
    work = [step for step in plan.steps if step.state != "failed"]
    for step, hosts in _grouped(work):
        yield from _step_lines(step, hosts)
    yield from _failures(plan.steps)
    for override in plan.overrides:
        hidden = listing(map(entry_text, override.hides), 3)
        yield f"Override: {override.key} = {entry_text(override)} hides {hidden}", "cyan"
    yield from _notes(plan)
    if work:
        total = f"{counted(len(work), 'step')} on {_places({step.host for step in work})}"
        if blocked := sum(step.state == "blocked" for step in work):
            total += f", {blocked} blocked"
        yield f"Plan {plan.hash}: {total}.", None
    elif not plan.waiting:
        yield "Nothing to do on the hosts that answered." if plan.steps else "Nothing to do.", None


def _places(places: set[str]) -> str:
    hosts = hosts_among(places) - {STORE}
    clouds = places - hosts - {STORE}
    parts = [counted(len(names), noun) for noun, names in (("host", hosts), ("cloud", clouds)) if names]
    return " and ".join([*parts, STORE] if STORE in places else parts)


def _step_lines(step: ShownStep, hosts: str) -> Iterator[Line]:
    sign = "-" if step.destroys else _SIGNS.get(step.action, "~")
    reason = step.reason
    if step.state == "blocked":
        sign = "!"
        reason = f"blocked: {reason}"
    text = f"{sign} {step_name(step)} on {hosts}: {deed(step.action, step.summary)}"
    yield f"{text}  [{reason}]" if step.reason else text, _COLOURS[sign]
    yield from ((f"    {line}", _COLOURS.get(line[:1])) for line in step.diff.split("\n") if line)


def _failures(steps: list[ShownStep]) -> Iterator[Line]:
    for step, hosts in _grouped([replaced(step, diff="") for step in steps if step.state == "failed"]):
        where = f" on {hosts}" if hosts else ""
        yield f"Failed: {step_name(step)}{where}: {step.reason}", "red"
        yield from ((f"    | {line}", None) for line in step.output.splitlines())


def _notes(result: Remarks) -> Iterator[Line]:
    yield from ((f"Waiting: {reason}", "yellow") for reason in result.waiting)
    yield from ((f"Warning: {warning}", "yellow") for warning in result.warnings)


def trouble_lines(result: Applied, command: str) -> Iterator[Line]:
    yield from _failures(result.steps)
    left = [step for step in result.steps if step.state in ("blocked", "deferred")]
    for step, hosts in _grouped([replaced(step, summary="", diff="", output="", destroys="") for step in left]):
        heading = "Blocked" if step.state == "blocked" else "Not run"
        yield f"{heading}: {step_name(step)} on {hosts}: {step.reason}", "yellow"
    yield from _notes(result)
    if result.failed:
        yield f"Mend the cause, then run {_retry(result, command)}. What succeeded is not done twice.", None
    elif result.deferred and not (result.blocked or result.waiting or result.warnings):
        yield "Nothing will end that wait. Look for a circle of 'after' and outputs, or an owner's missing value.", None
        yield "Under 'serial', a task that reads later hosts' outputs needs 'barrier: true'.", None
    elif result.waiting:
        yield f"The time to wait is up. Run `moorage {command}` again to go on, perhaps with a longer --timeout.", None


def _retry(result: Applied, command: str) -> str:
    failed = {step.host for step in result.steps if step.state == "failed"}
    deferred = {step.host for step in result.steps if step.state == "deferred"}
    # `--failed` would pass over the hosts that a stopped rollout never reached.
    if command.startswith("apply") and deferred <= failed:
        return f"`moorage {command} --failed` to retry those hosts"
    return f"`moorage {command}` again"


def summary(result: Applied) -> str:
    troubles = {"failed": result.failed, "blocked": result.blocked, "deferred": result.deferred}
    counts = [f"{result.changed} changed", *(f"{count} {state}" for state, count in troubles.items() if count)]
    return f"Revision {result.revision}: {', '.join(counts)}."


def status_lines(status: SiteStatus) -> Iterator[Line]:
    rows = [(f"{item.component}.{item.name}", item.host, item.state, item.detail) for item in status.items_]
    widths = [max((len(row[column]) for row in rows), default=0) for column in range(3)]
    for *cells, detail in rows:
        colour = "yellow" if cells[2] in ("drifted", "stopped", "pending", "unwanted") else None
        yield "  ".join([*map(str.ljust, cells, widths), detail]).rstrip(), colour
    yield from ((f"Failed: {host}: {reason}", "red") for host, reason in status.unreachable.items())
    # Ceph's checks are among the warnings too.
    told = {f"Ceph reports {check.code}: {check.message}" for check in status.checks}
    yield from _notes(replaced(status, warnings=[warning for warning in status.warnings if warning not in told]))
    yield f"Health: {status.health}", _LEVEL_COLOURS[status.health]
    yield from ((f"  {check.level}: {_check_text(check)}", _LEVEL_COLOURS[check.level]) for check in status.checks)
    drift = f"{counted(status.drifted, 'step')} would bring the hosts to it" if status.drifted else "no drift seen"
    yield f"Revision {status.revision}: {drift}.", None


def _check_text(check: HealthCheck) -> str:
    return f"{check.component} {check.code}: {check.message}"


def monitor_lines(status: SiteStatus) -> Iterator[Line]:
    """As a monitoring plug-in prints: a line that sums it up, and then the details."""
    worst = [_check_text(check) for check in status.checks if check.level == status.health][:1]
    yield monitor_line(status.health, "".join(worst) or f"revision {status.revision}"), None
    yield from ((_plain(f"{check.level}: {_check_text(check)}"), None) for check in status.checks)


def monitor_line(level: str, text: str) -> str:
    return _plain(f"MOORAGE {level.upper()} - {text}")


def _plain(text: str) -> str:
    """To a monitor, a bar begins the performance data."""
    return " ".join(text.replace("|", "/").split())
