"""The `require` task: a condition that only the host can judge."""

from __future__ import annotations

from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import COMMAND, LINE, SECONDS, Key, TaskDriver, command_label
from moorage.tasks.remote.task_item import BLOCKED, Finding, TaskItem


def _look(task_item: TaskItem) -> Finding | None:
    try:
        ran = run(task_item.args["run"], check=False, timeout=task_item.args["timeout"])
    except Failure as failure:
        return Finding(BLOCKED, str(failure))
    if not ran.status:
        return None
    printed = ran.output.strip().splitlines()
    return Finding(BLOCKED, printed[-1] if printed else f"{task_item.label} ends with status {ran.status}")


REQUIRE = TaskDriver(
    keys={
        "run": Key(COMMAND, "A command that changes nothing. If it fails, its last line says why", required=True),
        "cure": Key(LINE, "What to do if it fails", harmless=True),
        "about": Key(LINE, "The setting whose place the fault names", harmless=True),
        "timeout": Key(SECONDS, "How long it may take", default=30.0, harmless=True),
    },
    label=lambda args: command_label(args["run"]),
    verb="check",
    look=_look,
    act=lambda task_item, finding: False,
    look_timeout=lambda args: float(args["timeout"]),
    refuses_the_run=True,
)
