"""The `command` task."""

from __future__ import annotations

import json
import os
import time
from typing import Any

from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.programs import CannotRun, Ran, run
from moorage.hosts.remote.system import Failure, pauses
from moorage.tasks.remote.declaration import (
    ACCOUNT,
    COMMAND,
    CONTENT,
    COUNT,
    ENVIRONMENT,
    PATH,
    SECONDS,
    Args,
    Key,
    Refused,
    TaskDriver,
    Watch,
    command_label,
)
from moorage.tasks.remote.task_item import Finding, TaskItem, some_of

PROCESS_KEYS = {
    "env": Key(ENVIRONMENT, "The program's environment variables"),
    "user": Key(ACCOUNT, "The user that it runs as"),
    "cwd": Key(PATH, "Its working directory"),
}

_LONGEST_PAUSE = 10
_LONGEST_OUTPUT = 1 << 20
_TAKES_AWAY = "-"
"""Starts a line of a dry run whose change needs a grant."""
_MOST_CHANGES = 100


def surroundings(args: dict[str, Any]) -> dict[str, Any]:
    return {"env": args.get("env"), "user": args.get("user", ""), "cwd": os.path.expanduser(args["cwd"])}


def _guard_holds(args: dict[str, Any]) -> bool:
    if "creates" in args and os.path.lexists(os.path.expanduser(args["creates"])):
        return True
    if "unless" not in args:
        return False
    try:
        return not run(args["unless"], check=False, timeout=args["timeout"], **surroundings(args)).status
    except CannotRun:
        # A guard whose program is not installed yet does not hold. One that hangs decides nothing.
        return False


def _foreseen(args: dict[str, Any]) -> list[str]:
    """The changes that the dry run lists, with those that need a grant first."""
    ran = run(args["dry_run"], timeout=args["timeout"], stdin=args.get("stdin", ""), **surroundings(args))
    lines = [line.strip() for line in ran.stdout.splitlines() if line.strip()]
    return sorted(lines, key=lambda line: not line.startswith(_TAKES_AWAY))


def _look_by_dry_run(args: dict[str, Any]) -> Finding | None:
    try:
        changes = _foreseen(args)
    except Failure:
        # An earlier task may yet make it possible. If not, acting reports the cause in full.
        return Finding("run")
    if not changes:
        return None
    listed = some_of(changes, _MOST_CHANGES)
    return Finding("run", listed, by_guard=True, needs_grant=changes[0].startswith(_TAKES_AWAY))


def _require_dry_run(task_item: TaskItem) -> None:
    """A command whose dry run fails is not run, since nobody can tell whether it needs a grant."""
    if any(line.startswith(_TAKES_AWAY) for line in _foreseen(task_item.args)) and not task_item.job.get("granted"):
        raise Failure(f"{task_item.label} has come to need a grant since the plan was made; run this again")


def look_by_digest(task_item: TaskItem) -> Finding | None:
    """The look of a task that runs once, and again when its arguments or a watched task change."""
    if task_item.mark.get("digest") != task_item.digest:
        return Finding("run", "it has changed" if task_item.mark.get("digest") else "")
    return Finding("run", "a task that it watches has changed") if task_item.owed() else None


def _look(task_item: TaskItem) -> Finding | None:
    if "dry_run" in task_item.args:
        owed = Finding("run", "a task that it watches has changed") if task_item.owed() else None
        return _look_by_dry_run(task_item.args) or owed
    if task_item.mark.get("inherited"):
        # On a host where it never ran, a guard that does not hold is no reason to run it.
        finding = look_by_digest(task_item)
        return None if finding and not task_item.owed() and _guard_holds(task_item.args) else finding
    if "creates" not in task_item.args and "unless" not in task_item.args:
        lacks_output = task_item.job["output"] and _saved_output(task_item) is None
        return look_by_digest(task_item) or (Finding("run", "its output is wanted") if lacks_output else None)
    if task_item.owed():
        return Finding("run", "a task that it watches has changed")
    return None if _guard_holds(task_item.args) else Finding("run", "its guard does not hold", by_guard=True)


def _act(task_item: TaskItem, finding: Finding) -> bool:
    refreshing = finding.action == "refresh"
    before = _saved_output(task_item)
    if "dry_run" in task_item.args and not finding.by_guard:
        _require_dry_run(task_item)
    if not refreshing:
        task_item.changing()
    # A command that is cut off must count as never run, even if the task is then changed back.
    # One with no mark counts so already, and needs a mark only if it leaves output behind.
    if task_item.mark or task_item.job["output"]:
        task_item.note(**({} if refreshing else {"digest": ""}))
    ran = _attempts(task_item.args, task_item.job["output"] == "secret")
    if task_item.job["output"] and ran.garbled:
        raise Failure("what it printed is not UTF-8 text, which a setting must be; convert it, as with base64")
    changed = not refreshing or ran.stdout != before
    if task_item.job["output"] and changed:
        if len(ran.stdout) > _LONGEST_OUTPUT:
            raise Failure(f"it printed more than {_LONGEST_OUTPUT >> 20} MiB, which is too much for a setting")
        if refreshing:
            task_item.changing()
        replace_file(task_item.private("output"), ran.stdout.encode(), 0o600)
    elif not task_item.job["output"]:
        discard(task_item.private("output"))
    task_item.settle()
    return changed


def _attempts(args: dict[str, Any], secret: bool) -> Ran:
    attempt = 0
    backoff = pauses(0.5, _LONGEST_PAUSE)
    while True:
        try:
            return run(
                args["run"], timeout=args["timeout"], stdin=args.get("stdin", ""), secret=secret, **surroundings(args)
            )
        except Failure as failure:
            if attempt == args.get("retries", 0):
                count = f" ({attempt + 1} attempts)" if attempt else ""
                raise Failure(f"{failure}{count}", failure.output) from None
        time.sleep(next(backoff))
        attempt += 1


def _saved_output(task_item: TaskItem) -> str | None:
    data = read_file(task_item.private("output"))
    return None if data is None else data.decode()


def _forget(task_item: TaskItem) -> None:
    discard(task_item.private("output"))


def _complete(args: Args) -> Args:
    if "dry_run" in args and args.keys() & {"creates", "unless"}:
        raise Refused("'dry_run' does not go with 'creates' or 'unless'", "give one guard")
    if "input" in args:
        data = args.pop("input")
        args["stdin"] = data if isinstance(data, str) else json.dumps(data)
    return args


COMMAND_TASK = TaskDriver(
    keys={
        "run": Key(COMMAND, "The program, then its arguments. No shell is involved", required=True),
        **PROCESS_KEYS,
        "creates": Key(PATH, "Skips the command if this path exists", in_digest=False, guard=True),
        "unless": Key(COMMAND, "Skips the command if this one succeeds", in_digest=False, guard=True),
        "dry_run": Key(COMMAND, "Lists what the command would change, one a line", in_digest=False, guard=True),
        "stdin": Key(CONTENT, "Its standard input", goes_to="run"),
        "timeout": Key(SECONDS, "How long each attempt may take", default=300.0, in_digest=False, harmless=True),
        "retries": Key(COUNT, "How often to try again", in_digest=False, harmless=True),
    },
    label=lambda args: command_label(args["run"]),
    verb="run",
    look=_look,
    act=_act,
    forget=_forget,
    output=_saved_output,
    complete=_complete,
    timeout=lambda args: float((args["timeout"] + _LONGEST_PAUSE) * (args.get("retries", 0) + 2 + ("dry_run" in args))),
    look_timeout=lambda args: float(args["timeout"]) if args.keys() & {"unless", "dry_run"} else 0.0,
    watches=(Watch("rerun_on", "run"),),
    takes_input=True,
    one_off=True,
)
