"""What becomes of a file, directory or link that no task wants any more."""

from __future__ import annotations

import errno
import os
from typing import Collection

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import draft_of, make_folder, remove_file
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.file_state import is_as_left, marked_path
from moorage.tasks.remote.originals import copy_of, is_in_place, is_kept, let_go, put_back
from moorage.tasks.remote.ownership import is_among, other_manager, paths_in
from moorage.tasks.remote.task_item import LEAVE, Finding, TaskItem

_FOLDER = "folder "


def spare_draft(task_item: TaskItem) -> str:
    """For a file whose own directory cannot be written to."""
    return os.path.join(task_item.context.folder, "draft")


def foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    path, mark, context = marked_path(task_item), task_item.mark, task_item.context
    original = mark.get("original")
    if original and (is_in_place(path, original) or not is_kept(context, original)):
        return None
    if not original and not (mark.get("created") and os.path.lexists(path)):
        return None
    if is_among(path, wanted):
        return None
    if context.marks.is_listed(path):
        cause = "another component manages it"
    elif not is_as_left(path, mark):
        cause = "it was changed on the host"
    elif site := other_manager(context, path, own_site=mark["state"] != "directory"):
        cause = f"the site {site} manages it"
    else:
        return Finding("restore", "as it was before") if original else Finding("remove")
    if original and "copy" in original:
        cause += f"; what was there before is kept as {copy_of(context, original)}"
    return Finding(LEAVE, cause)


def remove(task_item: TaskItem) -> bool:
    path, mark = marked_path(task_item), task_item.mark
    task_item.changing()
    if mark.get("original"):
        put_back(task_item.context, path, mark["original"], bool(mark.get("in_place")))
        return True
    if mark["state"] == "directory":
        task_item.context.marks.set(_FOLDER + path, True)
    else:
        os.unlink(path)
    prune_folders(task_item, path)
    return not os.path.lexists(path)


def forget(task_item: TaskItem) -> None:
    path = marked_path(task_item)
    remove_file(draft_of(path))
    remove_file(spare_draft(task_item))
    if task_item.mark.get("original"):
        let_go(task_item.context, path, task_item.mark["original"])
    prune_folders(task_item, path)


def prune_folders(task_item: TaskItem, folder: str) -> None:
    """A directory that we made goes with the last of our files in it, unless it holds someone else's."""
    context = task_item.context
    others = paths_in(key for key in context.marks.entries if key != task_item.key)
    while folder != os.path.dirname(folder) and not any(f"{other}/".startswith(f"{folder}/") for other in others):
        if context.marks.get(_FOLDER + folder):
            if os.path.isdir(folder) and not os.path.islink(folder) and not other_manager(context, folder, False):
                unlink(folder)
            context.marks.set(_FOLDER + folder, None)
        folder = os.path.dirname(folder)


def make_parent(context: Context, path: str) -> None:
    """Each directory is marked, so that it can go again."""
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        make_parent(context, folder)
        if os.path.lexists(folder) and not os.path.isdir(folder):
            raise Failure(f"{folder} is there, and is not a directory; move it away")
        context.marks.set(_FOLDER + folder, True)
        try:
            make_folder(folder)
        except OSError:
            context.marks.set(_FOLDER + folder, None)
            raise


def unlink(path: str) -> bool:
    """False if it is a directory that holds something."""
    if os.path.islink(path) or not os.path.isdir(path):
        remove_file(path)
        return True
    try:
        os.rmdir(path)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.EBUSY):
            raise
        return False
    return True
