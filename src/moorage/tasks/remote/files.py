"""Files, directories and links."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from typing import Any

from moorage.hosts.remote.files import draft_of
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import (
    BOOLEAN,
    CONTENT,
    PATH,
    Args,
    Attached,
    Key,
    Refused,
    TaskDriver,
    Type,
    lazily,
    one_of,
)
from moorage.tasks.remote.file_access import (
    ACCESS_KEYS,
    VALIDATE,
    check_validate,
    differences,
    holds_a_secret,
    objection,
)
from moorage.tasks.remote.file_state import is_as_left, mark_about, sha256_of, target_path, was_filled
from moorage.tasks.remote.task_item import ADOPT, BLOCKED, LONGEST_DIFF, PROTECT, Finding, TaskItem

_is_irreplaceable = lazily("moorage.tasks.remote.writing:is_irreplaceable")


def _status(path: str, follow: bool) -> os.stat_result | None:
    try:
        return os.stat(path) if follow and os.path.isdir(path) else os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _look(task_item: TaskItem) -> Finding | None:
    path, state = target_path(task_item), task_item.args["state"]
    status, mark = _status(path, state == "directory"), mark_about(task_item, path)
    if state == "absent":
        return Finding("remove") if status else None
    if not status:
        return Finding("create", "", "")
    if mark.get("created") and mark["state"] != state and is_as_left(path, mark):
        return Finding("replace", f"it was a {mark['state']}", "")
    if state == "directory" and not stat.S_ISDIR(status.st_mode):
        raise Failure(f"{task_item.label} is there, and is not a directory; move it away")
    if state != "directory" and not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        raise Failure(f"{task_item.label} is a directory or a device; move it away")
    if state == "link":
        finding = _look_at_link(task_item, path)
    elif state == "directory":
        finding = _adjustment(task_item.args, mark, status)
    elif stat.S_ISLNK(status.st_mode):
        finding = _look_over_link(task_item, path)
    else:
        finding = _look_at_file(task_item, path, status, mark)
    if not finding and state != "directory" and os.path.lexists(draft_of(path)):
        return Finding("adjust", "a draft was left beside it")
    # By its mark, another site can tell that the file is managed.
    return finding or (None if mark else Finding(ADOPT))


def _look_at_link(task_item: TaskItem, path: str) -> Finding | None:
    if not os.path.islink(path):
        raise Failure(f"{task_item.label} is a file, which a link would destroy; remove it with 'state: absent'")
    target = os.readlink(path)
    return None if target == task_item.args["target"] else Finding("update", f"it points to {target}")


def _look_over_link(task_item: TaskItem, path: str) -> Finding:
    if not task_item.args["sha256"]:
        raise Failure(f"{task_item.label} is a link; write 'follow: true', or name the file that it points to")
    details = ["it takes the place of a link, whose target stays; 'follow: true' would write there"]
    if os.path.isfile(path):
        if reason := objection(task_item.args, {}, os.stat(path)):
            return Finding(BLOCKED, f"{task_item.label} {reason}")
        details += differences(task_item.args, {}, os.stat(path), writing=True)
    return Finding("update", ", ".join(details), "")


def _look_at_file(task_item: TaskItem, path: str, status: os.stat_result, mark: dict[str, Any]) -> Finding | None:
    args = task_item.args
    found = args["sha256"] and sha256_of(path)
    writing = found != args["sha256"]
    if writing and was_filled(mark, status):
        mark = dict(mark, created=False)
    if reason := objection(args, mark, status):
        return Finding(BLOCKED, f"{task_item.label} {reason}")
    if not writing:
        return _adjustment(args, mark, status)
    details = differences(args, mark, status, writing=True)
    edited = mark.get("sha256", found) != found
    if edited:
        details.insert(0, "changed on the host")
    if status.st_nlink > 1 and not args.get("in_place") and not _is_irreplaceable(path):
        details.append("its other hard links keep the old content; 'in_place: true' would change them too")
    private = not mark.get("sha256") and not status.st_mode & stat.S_IROTH
    return Finding("update", ", ".join(details), _old_text(mark, path, edited), private)


def _adjustment(args: dict[str, Any], mark: dict[str, Any], status: os.stat_result) -> Finding | None:
    mode, details = stat.S_IMODE(status.st_mode), differences(args, mark, status, writing=False)
    if mark.get("owed_mode") not in (None, mode):
        return Finding("adjust", ", ".join([*details, f"its mode was {mark['owed_mode']:04o}"]))
    if not details:
        return None
    only_the_mode = not differences(dict(args, mode=mode), mark, status, writing=False)
    protects = only_the_mode and holds_a_secret(args) and "mode" not in args
    return Finding(PROTECT if protects else "adjust", ", ".join(details))


def _old_text(mark: dict[str, Any], path: str, edited: bool) -> str | None:
    """Of a file that held a secret and is as we wrote it, the masked text that was noted then."""
    if mark.get("masked") is not None and not edited:
        return str(mark["masked"])
    with open(path, "rb") as file:
        data = file.read(LONGEST_DIFF + 1)
    return None if len(data) > LONGEST_DIFF or b"\0" in data else data.decode(errors="replace")


def _complete(args: Args) -> Args:
    state = args["state"]
    if "input" in args:
        data = args.pop("input")
        args["content"] = data if isinstance(data, str) else json.dumps(data, indent=2) + "\n"
    if ("target" in args) != (state == "link"):
        raise Refused("'state: link' and 'target' go together", "give both or neither")
    if state != "file" and args.keys() & {"content", "sha256", "validate"}:
        raise Refused(f"with 'state: {state}' there is no content", "remove one of the two")
    if state != "file" and (args.get("follow") or args.get("in_place")):
        raise Refused("'follow' and 'in_place' say how a file is written", f"remove them, or 'state: {state}'")
    check_validate(args)
    if "content" in args:
        args["sha256"] = hashlib.sha256(args["content"].encode()).hexdigest()
    return {"sha256": "", **args}


FILE = TaskDriver(
    keys={
        "path": Key(PATH, "The file, directory or link", required=True),
        "content": Key(CONTENT, "Its text, which may hold links", goes_to="path"),
        **ACCESS_KEYS,
        "validate": VALIDATE,
        "state": Key(one_of("file", "directory", "link", "absent"), "What is there", default="file", harmless=True),
        "target": Key(PATH._replace(type=Type.TEXT), "What the link points to"),
        "follow": Key(BOOLEAN, "Whether to write through a symbolic link"),
        "in_place": Key(BOOLEAN, "Whether to write into the file that is there, and so into all its hard links"),
    },
    label=lambda args: str(args["path"]),
    verb="write",
    look=_look,
    act=lazily("moorage.tasks.remote.file_changes:act"),
    remove=lazily("moorage.tasks.remote.file_removal:remove"),
    foresee=lazily("moorage.tasks.remote.file_removal:foresee"),
    forget=lazily("moorage.tasks.remote.file_removal:forget"),
    complete=_complete,
    timeout=lambda args: 180.0,
    identity=lambda args: f"file {args['path']}",
    is_directory=lambda args: args.get("state") == "directory",
    attached=Attached("source", "A file or a directory to copy as it is", may_be_directory=True),
    takes_input=True,
    writes_file=True,
    shown_content=lambda args: str(args["content"]) if "content" in args else None,
)
