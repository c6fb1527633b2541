"""The `drain` task. Applying it only notes its commands, so that the host still has them when it has left the files."""

from __future__ import annotations

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.programs import run
from moorage.tasks.remote.declaration import COMMAND, SECONDS, Key, TaskDriver, command_label
from moorage.tasks.remote.task_item import Finding, TaskItem

BEGUN = "begun"
DRAINED = "drained"
LEFT = "left"
"""A mark's `stage` is one of these three, or empty while the host is at work."""


def _look(task_item: TaskItem) -> Finding | None:
    return None if task_item.mark.get("digest") == task_item.digest else Finding("note")


def _act(task_item: TaskItem, finding: Finding) -> bool:
    task_item.settle(commands=task_item.args)
    return True


def _reach(context: Context, key: str, stage: str, *names: str) -> bool:
    mark = context.marks.get(key) or {}
    commands = mark["commands"]
    # Whatever cuts this off, the host is resumed or drained again.
    context.marks.set(key, dict(mark, stage=BEGUN))
    for name in filter(commands.get, names):
        run(commands[name], timeout=commands["timeout"])
    context.marks.set(key, dict(mark, stage=stage))
    return True


def drain(context: Context, key: str) -> bool:
    return _reach(context, key, DRAINED, "run")


def resume(context: Context, key: str) -> bool:
    return _reach(context, key, "", "resume")


def leave(context: Context, key: str) -> bool:
    return _reach(context, key, LEFT, "run", "leave")


DRAIN = TaskDriver(
    keys={
        "run": Key(COMMAND, "Moves the host's work to the component's other hosts", required=True),
        "resume": Key(COMMAND, "Lets the host take work again"),
        "leave": Key(COMMAND, "Follows `run` when the host leaves the component for good"),
        "timeout": Key(SECONDS, "How long each may take", default=3600.0, harmless=True),
    },
    label=lambda args: f"how to drain it: {command_label(args['run'])}",
    verb="note",
    look=_look,
    act=_act,
    on_every_host=True,
)
