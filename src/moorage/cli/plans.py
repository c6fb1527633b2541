"""Plans, results and status, for people."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.cli.changes import entry_text
from moorage.cli.output import Json, Line, counted

_SIGNS = {"create": "+", "install": "+", "start": "+", "remove": "-", "stop": "-", "delete": "-", "destroy": "-"}
_COLOURS = {"+": "green", "-": "red", "~": "yellow", "!": "red", "@": "cyan"}


def step_name(step: Json) -> str:
    return f"{step['component']}.{step['task']}" if step["component"] else step["action"]


def _grouped(steps: list[Json]) -> list[tuple[Json, str]]:
    """Steps that differ only in their host are shown once."""
    groups: dict[str, tuple[Json, list[str]]] = {}
    for step in steps:
        groups.setdefault(repr(step | {"host": ""}), (step, []))[1].append(step["host"])
    return [(step, listing(filter(None, hosts))) for step, hosts in groups.values()]


def plan_lines(plan: Json) -> Iterator[Line]:
    steps = plan["steps"]
    for step, hosts in _grouped([step for step in steps if step["state"] != "failed"]):
        sign = "!" if step["state"] == "blocked" else "-" if "destroys" in step else _SIGNS.get(step["action"], "~")
        reason = f"  [{'blocked: ' * (step['state'] == 'blocked')}{step['reason']}]" if "reason" in step else ""
        yield (
            f"{sign} {step_name(step)} on {hosts}: {step['action']} {step.get('summary', '')}".rstrip() + reason,
            _COLOURS[sign],
        )
        yield from (
            (f"    {line}", _COLOURS.get(line[:1]))
            for line in step.get("diff", "").removesuffix("\n").split("\n")
            if line
        )
    yield from _failures(steps)
    for override in plan["overrides"]:
        hidden = listing(map(entry_text, override["hides"]), 3)
        yield f"Override: {override['key']} = {entry_text(override)} hides {hidden}", "cyan"
    yield from _notes(plan)
    work = [step for step in steps if step["state"] != "failed"]
    blocked = sum(step["state"] == "blocked" for step in work)
    if work:
        hosts = counted(len({step["host"] for step in work}), "host")
        yield (
            f"Plan {plan['hash']}: {counted(len(work), 'step')} on {hosts}{f', {blocked} blocked' * bool(blocked)}.",
            None,
        )
    elif not plan["waiting"]:
        yield "Nothing to do on the hosts that answered." if steps else "Nothing to do.", None


def _failures(steps: list[Json]) -> Iterator[Line]:
    for step, hosts in _grouped([step | {"diff": ""} for step in steps if step["state"] == "failed"]):
        yield f"Failed: {step_name(step)}{f' on {hosts}' * bool(hosts)}: {step['reason']}", "red"
        yield from ((f"    | {line}", None) for line in step.get("output", "").splitlines())


def _notes(result: Json) -> Iterator[Line]:
    yield from ((f"Waiting: {reason}", "yellow") for reason in result["waiting"])
    yield from ((f"Warning: {warning}", "yellow") for warning in result["warnings"])


def trouble_lines(result: Json, command: str) -> Iterator[Line]:
    yield from _failures(result["steps"])
    left = [
        {key: step.get(key, "") for key in ("component", "task", "action", "host", "state", "reason")}
        for step in result["steps"]
    ]
    for step, hosts in _grouped([step for step in left if step["state"] in ("blocked", "deferred")]):
        yield (
            f"{'Blocked' if step['state'] == 'blocked' else 'Not run'}: {step_name(step)} on {hosts}: {step['reason']}",
            "yellow",
        )
    yield from _notes(result)
    if result["failed"]:
        failed = {step["host"] for step in left if step["state"] == "failed"}
        # `--failed` would pass over the hosts that a stopped rollout never reached.
        enough = command.startswith("apply") and all(
            step["host"] in failed for step in left if step["state"] == "deferred"
        )
        again = f"`moorage {command} --failed` to retry those hosts" if enough else f"`moorage {command}` again"
        yield f"Mend the cause, then run {again}. What succeeded is not done twice.", None
    elif result["deferred"] and not (result["blocked"] or result["waiting"] or result["warnings"]):
        yield "Nothing will end that wait. Look for a circle of 'after' and outputs, or an owner's missing value.", None
    elif result["waiting"]:
        yield f"The time to wait is up. Run `moorage {command}` again to go on, perhaps with a longer --timeout.", None


def summary(result: Json) -> str:
    counts = [
        f"{result[key]} {key}"
        for key in ("changed", "failed", "blocked", "deferred")
        if result[key] or key == "changed"
    ]
    return f"Revision {result['revision']}: {', '.join(counts)}."


def status_lines(status: Json) -> Iterator[Line]:
    rows = [
        (f"{item['component']}.{item['name']}", item["host"], item["state"], item["detail"]) for item in status["items"]
    ]
    widths = [max((len(row[column]) for row in rows), default=0) for column in range(3)]
    for *cells, detail in rows:
        colour = "yellow" if cells[2] in ("drifted", "stopped", "pending", "unwanted") else None
        yield "  ".join([*map(str.ljust, cells, widths), detail]).rstrip(), colour
    yield from ((f"Failed: {host}: {reason}", "red") for host, reason in status["unreachable"].items())
    yield from _notes(status)
    drift = (
        f"{counted(status['drifted'], 'step')} would bring the hosts to it" if status["drifted"] else "no drift seen"
    )
    yield f"Revision {status['revision']}: {drift}.", None
