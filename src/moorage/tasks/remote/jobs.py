"""The calls that tasks make on a host."""

from __future__ import annotations

from typing import Any

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.accounts import USER
from moorage.tasks.remote.commands import COMMAND, saved_output
from moorage.tasks.remote.containers import CONTAINER
from moorage.tasks.remote.files import FILE
from moorage.tasks.remote.packages import PACKAGE
from moorage.tasks.remote.piece import PREFIX, Finding, Piece
from moorage.tasks.remote.scripts import ANSIBLE, PUPPET
from moorage.tasks.remote.services import SERVICE

_DRIVERS = {
    "file": FILE,
    "command": COMMAND,
    "package": PACKAGE,
    "user": USER,
    "service": SERVICE,
    "container": CONTAINER,
    "puppet": PUPPET,
    "ansible": ANSIBLE,
}


def marks(context: Context) -> dict[str, Any]:
    return {key: mark for key, mark in context.marks.entries.items() if key.startswith(PREFIX)}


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
        return _DRIVERS[piece.job["driver"]].look(piece)
    except (Failure, OSError) as error:
        # An earlier task may yet make it possible. If not, acting reports the cause in full.
        return Finding("check", getattr(error, "strerror", None) or str(error))


def act(context: Context, job: dict[str, Any]) -> bool:
    changed = False
    for piece in _pieces(context, job):
        driver = _DRIVERS[job["driver"]]
        if piece.mark:
            piece.note()
        finding = driver.look(piece)
        if finding or job["refresh"]:
            changed = driver.act(piece, finding or Finding("refresh")) or changed
    return changed


def remove(context: Context, job: dict[str, Any]) -> bool:
    changed = False
    for piece in _pieces(context, job):
        if piece.mark.get("component") == job["component"]:
            driver = _DRIVERS.get(piece.mark["driver"])
            changed = bool(driver and driver.remove(piece)) or changed
            context.marks.set(piece.key, None)
    return changed


def _pieces(context: Context, job: dict[str, Any]) -> list[Piece]:
    return [Piece(context, job, item) for item in job["items"]]
