"""Packages."""

from __future__ import annotations

from moorage.hosts.remote.packages import install, missing, present, remove
from moorage.tasks.remote.task_item import Driver, Finding, TaskItem


def _look(task_item: TaskItem) -> Finding | None:
    names = task_item.args["names"]
    if task_item.args.get("state") == "absent":
        return Finding("remove") if names and present(names) else None
    return Finding("install") if names and missing(names) else None


def _act(task_item: TaskItem, finding: Finding) -> bool:
    task_item.changing()
    return (install if finding.action == "install" else remove)(task_item.args["names"])


PACKAGE = Driver(_look, _act)
