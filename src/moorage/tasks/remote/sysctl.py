"""The `sysctl` task: a kernel parameter, now and after each boot.

Its mark has the value from `before`, the `value` that we set, and what the kernel then `reads` back, which may be
spelled otherwise.
"""

from __future__ import annotations

import os
from typing import Collection

from moorage.hosts.remote.context import safe_name
from moorage.hosts.remote.files import discard, make_folder, read_file, replace_file
from moorage.hosts.remote.system import Failure, require_root
from moorage.tasks.remote.declaration import Key, TaskDriver, matching
from moorage.tasks.remote.task_item import LEAVE, Finding, TaskItem

_PARAMETERS = "/proc/sys"
_FILES = "/etc/sysctl.d"
_NAME = matching(r"[a-z]+([./][\w:@-]+)+", "a kernel parameter", "vm.swappiness")


def _as_path(name: str) -> str:
    """As in sysctl.d, a name that starts with dots has a slash for each dot within a part."""
    return name if "/" in name.partition(".")[0] else name.translate(str.maketrans("./", "/."))


def _parameter(task_item: TaskItem) -> str:
    return task_item.key.split(" ")[2]


def _live(task_item: TaskItem) -> str:
    if (value := read_file(os.path.join(_PARAMETERS, _parameter(task_item)))) is None:
        raise Failure(
            f"the kernel has no {_parameter(task_item)} in /proc/sys; check the name, or load its module first"
        )
    return " ".join(value.decode(errors="replace").split())


def _set(task_item: TaskItem, value: str) -> None:
    try:
        with open(os.path.join(_PARAMETERS, _parameter(task_item)), "wb", 0) as file:
            file.write(f"{value}\n".encode())
    except OSError as error:
        raise Failure(f"the kernel refuses {task_item.label}: {error.strerror}") from None


def _file(task_item: TaskItem) -> str:
    """It sorts after 99-sysctl.conf, and so wins at boot."""
    name = _parameter(task_item).replace("/", ".")
    return f"{_FILES}/zz-moorage-{safe_name(task_item.context.site)}.{name}.conf"


def _content(task_item: TaskItem, value: str) -> bytes:
    return f"# Written by Moorage, which undoes any change.\n{_parameter(task_item)} = {value}\n".encode()


def _is_set(task_item: TaskItem, value: str) -> bool:
    mark = task_item.mark
    return _live(task_item) in (value, mark.get("reads") if mark.get("value") == value else None)


def _look(task_item: TaskItem) -> Finding | None:
    value = task_item.args["value"]
    if not _is_set(task_item, value):
        return Finding("set", _old(task_item, "it is", _live(task_item)))
    if not task_item.mark or read_file(_file(task_item)) != _content(task_item, value):
        return Finding("set", "for the next boot")
    return None


def _old(task_item: TaskItem, words: str, value: str) -> str:
    hidden = task_item.args.get("holds_secret") or task_item.mark.get("secret")
    return "" if hidden else f"{words} {value}"


def _act(task_item: TaskItem, finding: Finding) -> bool:
    value, mark = task_item.args["value"], task_item.mark
    require_root("set kernel parameters")
    secret = bool(task_item.args.get("holds_secret"))
    task_item.note(before=mark.get("before", _live(task_item)), coming=value, secret=secret or mark.get("secret"))
    task_item.changing()
    # A value that the kernel refuses never gets into the file.
    if not _is_set(task_item, value):
        _set(task_item, value)
    make_folder(_FILES)
    replace_file(_file(task_item), _content(task_item, value), 0o600 if secret else 0o644)
    task_item.note(value=value, reads=_live(task_item))
    return True


def _is_ours(task_item: TaskItem) -> bool:
    mark = task_item.mark
    there = os.path.exists(os.path.join(_PARAMETERS, _parameter(task_item)))
    return there and mark["before"] != _live(task_item) and _live(task_item) in (mark.get("reads"), mark["coming"])


def _foresee(task_item: TaskItem, wanted: Collection[str]) -> Finding | None:
    mark, content = task_item.mark, read_file(_file(task_item))
    if content not in (None, _content(task_item, mark.get("value", "")), _content(task_item, mark["coming"])):
        return Finding(LEAVE, f"{_file(task_item)} was changed on the host")
    if _is_ours(task_item):
        return Finding("restore", _old(task_item, "to", mark["before"]))
    return Finding("remove", "for the next boot; its value now stays") if content else None


def _remove(task_item: TaskItem) -> bool:
    task_item.changing()
    discard(_file(task_item))
    if _is_ours(task_item):
        _set(task_item, task_item.mark["before"])
    return True


SYSCTL = TaskDriver(
    keys={
        "name": Key(_NAME, "The kernel parameter", required=True),
        "value": Key(matching(r"[^\r\n]*", "one line", "10"), "Its value", required=True),
    },
    label=lambda args: f"{args['name']} = {args['value']}",
    verb="set",
    look=_look,
    act=_act,
    foresee=_foresee,
    remove=_remove,
    complete=lambda args: {**args, "value": " ".join(args["value"].split())},
    identity=lambda args: f"sysctl {_as_path(args['name'])}",
)
