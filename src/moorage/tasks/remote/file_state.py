"""What a file's mark says, and whether that still holds.

A mark says whether we `created` the thing, or else what `original` we kept aside, and what we last put there: the
`state`, with the content's `sha256` or the link's `target`.
"""

from __future__ import annotations

import hashlib
import os
import stat
from typing import Any, Iterator

from moorage.hosts.remote.marks import FILE_PREFIX
from moorage.tasks.remote.task_item import TaskItem

_CHUNK = 1 << 20


def path_of(key: str) -> str:
    return os.path.expanduser(key[len(FILE_PREFIX) :])


def marked_path(task_item: TaskItem) -> str:
    """Where the task last wrote, which is not its own path if it followed a link."""
    return str(task_item.mark.get("real") or path_of(task_item.key))


def target_path(task_item: TaskItem) -> str:
    path = path_of(task_item.key)
    return os.path.realpath(path) if task_item.args.get("follow") and os.path.islink(path) else path


def mark_about(task_item: TaskItem, path: str) -> dict[str, Any]:
    """Once a link leads elsewhere, what was noted is about another file."""
    return task_item.mark if marked_path(task_item) == path else {}


def is_as_left(path: str, mark: dict[str, Any]) -> bool:
    """Whether it is what we put there. `coming` is what a step that was cut off may have put there."""
    if not os.path.lexists(path):
        return False
    status, state = os.lstat(path), mark.get("state")
    if state == "directory":
        return stat.S_ISDIR(status.st_mode) and bool(mark.get("created"))
    if state == "link":
        if not stat.S_ISLNK(status.st_mode):
            return False
        if "target" not in mark:
            return bool(mark.get("created"))
        return os.readlink(path) in (mark["target"], mark.get("coming"))
    written = (mark.get("sha256"), mark.get("coming"))
    if not stat.S_ISREG(status.st_mode) or written == (None, None):
        return False
    return ("" in written and not status.st_size) or sha256_of(path) in written


def was_filled(mark: dict[str, Any], status: os.stat_result) -> bool:
    """Whether we only made it exist, so that all its content is someone else's."""
    return mark.get("sha256") == "" and not mark.get("coming") and status.st_size > 0


def chunks_of(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(_CHUNK), b"")


def sha256_of(path: str) -> str:
    digest = hashlib.sha256()
    for chunk in chunks_of(path):
        digest.update(chunk)
    return digest.hexdigest()
