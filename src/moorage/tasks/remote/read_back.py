"""Reading back what tasks have put on a host, in which a recovery looks for generated values."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.marks import FILE_PREFIX
from moorage.hosts.remote.processes import identity_of
from moorage.tasks.remote.file_state import marked_path
from moorage.tasks.remote.task_item import TaskItem

_LARGEST = 16 << 20


def texts(context: Context, keys: list[str]) -> dict[str, str]:
    """By the key of its mark, the content of each file, and the environment of each program as `NAME=VALUE` lines."""
    found = {}
    for key in filter(context.marks.get, keys):
        task_item = TaskItem(context, {}, {"key": key, "label": ""})
        with suppress(OSError):
            found[key] = _text(marked_path(task_item)) if key.startswith(FILE_PREFIX) else _environment(task_item)
    return found


def _text(path: str) -> str:
    if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST:
        return ""
    return (read_file(path) or b"").decode(errors="replace")


def _environment(task_item: TaskItem) -> str:
    process = task_item.mark.get("process")
    if process and identity_of(process[0]) == process:
        return _text(f"/proc/{process[0]}/environ").replace("\0", "\n")
    of_unit = re.sub(r'^(\w+)="(.*)"$', _unquoted, _text(task_item.private("env")), flags=re.MULTILINE)
    return of_unit + _text(task_item.private("variables"))


def _unquoted(line: re.Match[str]) -> str:
    return line[1] + "=" + re.sub(r"\\(.)", r"\1", line[2])
