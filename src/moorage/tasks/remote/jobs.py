"""The calls that tasks make on a host."""

from __future__ import annotations

from typing import Any, Collection

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.registry import driver_named, driver_of_mark
from moorage.tasks.remote.task_item import BLOCKED, LEAVE, PREFIX, Finding, TaskItem


def marks(context: Context, wanted: list[str] | None) -> dict[str, Any]:
    """Each mark that is not `wanted` comes with its `fate`: what removing it would do."""
    found = {key: mark for key, mark in context.marks.entries.items() if key.startswith(PREFIX)}
    for key in () if wanted is None else found.keys() - set(wanted):
        task_item = TaskItem(context, found[key], {"key": key, "label": found[key]["label"]})
        found[key] = dict(found[key], fate=_fate(task_item, wanted or ()))
    return found


def _fate(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    driver = driver_of_mark(task_item.mark)
    if not driver or not driver.remove:
        return None
    try:
        return driver.foresee(task_item, wanted)
    except OSError as error:
        return Finding(LEAVE, f"it cannot be looked at: {error.strerror}")
    except Failure as failure:
        return Finding(LEAVE, str(failure))


def look(context: Context, jobs: list[dict[str, Any]]) -> dict[str, Any]:
    """For each task, a finding or nothing for each of its items, and what it printed if that is wanted."""
    seen = {}
    for job in jobs:
        task_items = _task_items(context, job)
        read_output = driver_named(job["driver"]).output
        output = read_output(task_items[0]) if read_output and job["output"] and task_items else None
        seen[job["task"]] = {"findings": [_look(task_item) for task_item in task_items], "output": output}
    return seen


def _look(task_item: TaskItem) -> Finding | None:
    try:
        return driver_named(task_item.job["driver"]).look(task_item)
    except (Failure, OSError) as error:
        # An earlier task may yet make it possible. If not, acting reports the cause in full.
        return Finding("check", getattr(error, "strerror", None) or str(error))


def act(context: Context, job: dict[str, Any]) -> bool:
    changed = False
    for task_item in _task_items(context, job):
        driver = driver_named(job["driver"])
        if task_item.mark:
            task_item.note()
        finding = driver.look(task_item)
        if finding and finding.action == BLOCKED:
            raise Failure(finding.detail)
        if finding and finding.needs_grant and not job.get("granted"):
            raise Failure(f"{task_item.label} has come to need a grant since the plan was made; run this again")
        retry = job.get("retry", False)
        if finding or job["refresh"] or retry:
            if task_item.mark.get("inherited"):
                task_item.note(inherited=False)
            changed = driver.act(task_item, finding or Finding("refresh")) or retry or changed
    return changed


def inherit(context: Context, job: dict[str, Any]) -> bool:
    """Count as done here what was done once, on another host."""
    for task_item in _task_items(context, job):
        task_item.settle(inherited=True)
    return False


def remove(context: Context, job: dict[str, Any]) -> bool:
    """Each item has the `action` that the plan showed for it, and no other is taken."""
    changed = False
    for task_item, item in zip(_task_items(context, job), job["items"]):
        if task_item.mark.get("component") != job["component"]:
            continue
        if driver := driver_of_mark(task_item.mark):
            fate = _fate(task_item, ()) if item["action"] not in ("", LEAVE) else None
            if driver.remove and fate and fate.action == item["action"]:
                changed = driver.remove(task_item) or changed
            driver.forget(task_item)
        context.marks.set(task_item.key, None)
    return changed


def _task_items(context: Context, job: dict[str, Any]) -> list[TaskItem]:
    return [TaskItem(context, job, item) for item in job["items"]]
