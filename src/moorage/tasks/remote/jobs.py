"""The calls that tasks make on a host."""

from __future__ import annotations

from importlib import import_module
from typing import Any, Collection

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.commands import saved_output
from moorage.tasks.remote.piece import BLOCKED, LEAVE, PREFIX, Driver, Finding, Piece

DRIVERS = {
    "file": "moorage.tasks.remote.files:FILE",
    "command": "moorage.tasks.remote.commands:COMMAND",
    "package": "moorage.tasks.remote.packages:PACKAGE",
    "user": "moorage.tasks.remote.accounts:USER",
    "service": "moorage.tasks.remote.services:SERVICE",
    "container": "moorage.tasks.remote.containers:CONTAINER",
    "puppet": "moorage.tasks.remote.scripts:PUPPET",
    "ansible": "moorage.tasks.remote.scripts:ANSIBLE",
}
"""Most of a short run on a host goes into loading code, so each is imported only when a task needs it."""


def _driver(kind: str) -> Driver:
    module, _, name = DRIVERS[kind].partition(":")
    driver: Driver = getattr(import_module(module), name)
    return driver


def marks(context: Context, wanted: list[str] | None) -> dict[str, Any]:
    """Each mark that is not `wanted` comes with its `fate`: what removing it would do."""
    found = {key: mark for key, mark in context.marks.entries.items() if key.startswith(PREFIX)}
    for key in () if wanted is None else found.keys() - set(wanted):
        piece = Piece(context, found[key], {"key": key, "label": found[key]["label"]})
        found[key] = dict(found[key], fate=_fate(piece, wanted or ()))
    return found


def _fate(piece: Piece, wanted: Collection[str]) -> Finding | None:
    # A stamp has no driver.
    if piece.mark["driver"] not in DRIVERS:
        return None
    driver = _driver(piece.mark["driver"])
    try:
        return driver.foresee(piece, wanted) if driver.remove else None
    except OSError as error:
        return Finding(LEAVE, f"it cannot be looked at: {error.strerror}")


def look(context: Context, jobs: list[dict[str, Any]]) -> dict[str, Any]:
    """For each task, a finding or nothing for each of its items, and what it printed if that is wanted."""
    seen = {}
    for job in jobs:
        pieces = _pieces(context, job)
        output = saved_output(pieces[0]) if job["output"] and pieces else None
        seen[job["task"]] = {"findings": [_look(piece) for piece in pieces], "output": output}
    return seen


def _look(piece: Piece) -> Finding | None:
    try:
        return _driver(piece.job["driver"]).look(piece)
    except (Failure, OSError) as error:
        # An earlier task may yet make it possible. If not, acting reports the cause in full.
        return Finding("check", getattr(error, "strerror", None) or str(error))


def act(context: Context, job: dict[str, Any]) -> bool:
    changed = False
    for piece in _pieces(context, job):
        driver = _driver(job["driver"])
        if piece.mark:
            piece.note()
        finding = driver.look(piece)
        if finding and finding.action == BLOCKED:
            raise Failure(finding.detail)
        if finding or job["refresh"]:
            if piece.mark.get("inherited"):
                piece.note(inherited=False)
            changed = driver.act(piece, finding or Finding("refresh")) or changed
    return changed


def inherit(context: Context, job: dict[str, Any]) -> bool:
    """Count as done here what was done once, on another host."""
    for piece in _pieces(context, job):
        piece.settle(inherited=True)
    return False


def remove(context: Context, job: dict[str, Any]) -> bool:
    """Each item has the `action` that the plan showed for it, and no other is taken."""
    changed = False
    for piece, item in zip(_pieces(context, job), job["items"]):
        if piece.mark.get("component") != job["component"]:
            continue
        if piece.mark["driver"] in DRIVERS:
            driver = _driver(piece.mark["driver"])
            fate = _fate(piece, ()) if item["action"] not in ("", LEAVE) else None
            if driver.remove and fate and fate.action == item["action"]:
                changed = driver.remove(piece) or changed
            driver.forget(piece)
        context.marks.set(piece.key, None)
    return changed


def _pieces(context: Context, job: dict[str, Any]) -> list[Piece]:
    return [Piece(context, job, item) for item in job["items"]]
