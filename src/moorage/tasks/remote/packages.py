"""Packages."""

from __future__ import annotations

from moorage.hosts.remote.package_manager import TIMEOUT
from moorage.hosts.remote.packages import install, missing, present, remove
from moorage.tasks.remote.declaration import Key, TaskDriver, command_label, list_of, matching, one_of
from moorage.tasks.remote.task_item import Finding, TaskItem


def _look(task_item: TaskItem) -> Finding | None:
    names = task_item.args["names"]
    if task_item.args.get("state") == "absent":
        return Finding("remove") if names and present(names) else None
    return Finding("install") if names and missing(names) else None


def _act(task_item: TaskItem, finding: Finding) -> bool:
    task_item.changing()
    return (install if finding.action == "install" else remove)(task_item.args["names"])


_NAME = matching(
    r"[A-Za-z0-9]([A-Za-z0-9_+.-]*[A-Za-z0-9_+])?(:[a-z0-9_-]+)?(=[\w.+:~^-]+)?", "NAME or NAME=VERSION", "[nginx]"
)

PACKAGE = TaskDriver(
    keys={
        "names": Key(list_of(_NAME), "The packages, each NAME or NAME=VERSION", required=True, in_arguments=True),
        "state": Key(one_of("present", "absent"), "Whether they are installed", harmless=True),
    },
    label=lambda args: command_label(args["names"]),
    verb="install",
    look=_look,
    act=_act,
    timeout=lambda args: 2.0 * TIMEOUT,
)
