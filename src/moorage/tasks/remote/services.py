"""Services: running, as declared, restarted when that is owed, and ready."""

from __future__ import annotations

import time
from typing import Any

from moorage.hosts.remote.system import Failure, has_systemd, polling
from moorage.tasks.remote.commands import PROCESS_KEYS
from moorage.tasks.remote.declaration import (
    BOOLEAN,
    COMMAND,
    READINESS,
    UNIT,
    Args,
    Key,
    Refused,
    TaskDriver,
    Watch,
    command_label,
)
from moorage.tasks.remote.detached import Detached
from moorage.tasks.remote.readiness import unready
from moorage.tasks.remote.runner import Runner
from moorage.tasks.remote.systemd import UNIT_TIMEOUT, Packaged, Unit, unit_identity
from moorage.tasks.remote.task_item import ADOPT, Finding, TaskItem

_SETTLE = 0.3


def runner_for(task_item: TaskItem) -> Runner:
    """A service keeps the runner that it was started with."""
    if task_item.key.split(" ")[1] == "unit":
        return Packaged(task_item, task_item.key.split(" ")[2])
    return Unit(task_item) if task_item.mark.get("systemd", has_systemd()) else Detached(task_item)


def _look(task_item: TaskItem) -> Finding | None:
    runner = runner_for(task_item)
    if runner.pid() is None:
        return Finding("start", "it is not running" if task_item.mark.get("digest") else "")
    if "run" in task_item.args and task_item.mark.get("digest") != task_item.digest:
        return Finding(
            "restart", "it has changed" if task_item.mark.get("digest") else "its last start has not succeeded"
        )
    if runner.altered():
        return Finding("restart", "its unit was changed on the host")
    if owed := task_item.owed():
        return Finding(owed, "a task that it watches has changed")
    if runner.misenabled():
        return Finding("enable" if task_item.args.get("enabled", True) else "disable")
    if problem := unready(task_item.args, _timeout(task_item.args)):
        return Finding("await", f"it is not ready: {problem}")
    return None if task_item.mark else Finding(ADOPT)


def _act(task_item: TaskItem, finding: Finding) -> bool:
    runner, args = runner_for(task_item), task_item.args
    task_item.note(systemd=not isinstance(runner, Detached))
    # One that is merely slow, as after a boot, gets its time before it is restarted.
    if finding.action == ADOPT or (finding.action == "await" and not _waited_for(runner, args)):
        return False
    if finding.action not in ("enable", "disable"):
        task_item.changing()
        answered_before = finding.action == "start" and "ready" in args and not unready(args, _timeout(args))
        if finding.action == "reload":
            runner.reload()
        else:
            task_item.note(digest="")
            runner.restart()
        # If something answered before it started, an answer proves nothing, and it has to outlast a while.
        if answered_before:
            time.sleep(3 * _SETTLE)
        elif "ready" not in args:
            time.sleep(_SETTLE)
        if problem := _waited_for(runner, args):
            runner.abandon()
            raise Failure(problem, runner.log())
    runner.enable()
    task_item.settle()
    return True


def _waited_for(runner: Runner, args: dict[str, Any]) -> str:
    """Why it did not become ready, or nothing."""
    timeout, problem = _timeout(args), ""
    deadline = time.monotonic() + timeout
    for _ in polling(timeout, 0.25):
        problem = unready(args, deadline - time.monotonic())
        if runner.pid() is None:
            return "it ended just after it started (a service must stay in the foreground)"
        if not problem:
            return ""
    return f"it was not ready within {timeout:g} s: {problem}"


def _timeout(args: dict[str, Any]) -> float:
    return float(args.get("ready", {}).get("timeout", 0))


def _remove(task_item: TaskItem) -> bool:
    return runner_for(task_item).remove()


def _complete(args: Args) -> Args:
    if "unit" in args and args.keys() & PROCESS_KEYS.keys():
        raise Refused("'user', 'env' and 'cwd' go with 'run', not with 'unit'", "set them in the unit")
    return args


SERVICE = TaskDriver(
    keys={
        "run": Key(COMMAND, "A program that stays in the foreground, then its arguments. No shell is involved"),
        **PROCESS_KEYS,
        "unit": Key(UNIT, "A systemd unit that is installed already"),
        "enabled": Key(BOOLEAN, "Whether systemd starts it at boot", in_digest=False, harmless=True),
        "ready": Key(READINESS, "How the host tells that it is up", in_digest=False),
    },
    either=("run", "unit"),
    label=lambda args: command_label(args.get("unit") or args["run"]),
    verb="start",
    look=_look,
    act=_act,
    remove=_remove,
    foresee=lambda task_item, wanted: Finding("stop"),
    complete=_complete,
    timeout=lambda args: UNIT_TIMEOUT + 3 * _timeout(args) + 60,
    identity=lambda args: unit_identity(args["unit"]) if "unit" in args else "",
    watches=(Watch("restart_on", "restart"), Watch("reload_on", "reload")),
    minor_actions=("await", "enable", "disable"),
    keeps_running=True,
)
