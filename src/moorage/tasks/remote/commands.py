"""Commands."""

from __future__ import annotations

import os
import time
from typing import Any

from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.programs import Ran, run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.task_item import Driver, Finding, TaskItem

UNGUARDED = "its guard does not hold"
LONGEST_PAUSE = 10
_LONGEST_OUTPUT = 1 << 20


def surroundings(args: dict[str, Any]) -> dict[str, Any]:
    return {"env": args.get("env"), "user": args.get("user", ""), "cwd": os.path.expanduser(args["cwd"])}


def _guard_holds(args: dict[str, Any]) -> bool:
    if "creates" in args and os.path.lexists(os.path.expanduser(args["creates"])):
        return True
    try:
        return (
            "unless" in args
            and not run(args["unless"], check=False, timeout=args["timeout"], **surroundings(args)).status
        )
    except Failure as failure:
        # A guard whose program is not installed yet does not hold. One that hangs decides nothing.
        if str(failure).startswith("cannot run"):
            return False
        raise


def look_by_digest(task_item: TaskItem) -> Finding | None:
    """For what runs once, and again when its rendered form or a watched task changes."""
    if task_item.mark.get("digest") != task_item.digest:
        return Finding("run", "it has changed" if task_item.mark.get("digest") else "")
    return Finding("run", "a task that it watches has changed") if task_item.owed() else None


def _look(task_item: TaskItem) -> Finding | None:
    if task_item.mark.get("inherited"):
        # On a host where it never ran, a guard that does not hold is no reason to run it.
        finding = look_by_digest(task_item)
        return None if finding and not task_item.owed() and _guard_holds(task_item.args) else finding
    if "creates" not in task_item.args and "unless" not in task_item.args:
        unheard = task_item.job["output"] and saved_output(task_item) is None
        return look_by_digest(task_item) or (Finding("run", "its output is wanted") if unheard else None)
    if task_item.owed():
        return Finding("run", "a task that it watches has changed")
    return None if _guard_holds(task_item.args) else Finding("run", UNGUARDED)


def _act(task_item: TaskItem, finding: Finding) -> bool:
    refreshing, before = finding.action == "refresh", saved_output(task_item)
    if not refreshing:
        task_item.changing()
    # Cut off half-way, it counts as never run, even in the form that it had before.
    # With no mark and no output to leave behind, it counts so already.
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
    while True:
        try:
            return run(
                args["run"], timeout=args["timeout"], stdin=args.get("stdin", ""), secret=secret, **surroundings(args)
            )
        except Failure as failure:
            if attempt == args.get("retries", 0):
                raise Failure(
                    f"{failure} ({attempt + 1} attempts)" if attempt else str(failure), failure.output
                ) from None
        time.sleep(min(0.5 * 2**attempt, LONGEST_PAUSE))
        attempt += 1


def saved_output(task_item: TaskItem) -> str | None:
    data = read_file(task_item.private("output"))
    return None if data is None else data.decode()


def _forget(task_item: TaskItem) -> None:
    discard(task_item.private("output"))


COMMAND = Driver(_look, _act, forget=_forget)
