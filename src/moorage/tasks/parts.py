"""Tasks that manage several files. Each file is an item of its own, with its own mark, drift and removal."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from moorage.tasks.attachments import TOP, sha256_of
from moorage.tasks.model import Task

if TYPE_CHECKING:
    from moorage.tasks.rendering import Item

_ONLY_FOR_FILES = ("mode", "validate", "follow", "in_place")


def parts_of(task: Task, item: "Item") -> list["Item"]:
    if TOP in task.attachments:
        return list(_directory(task, item))
    keys = [key for key in task.declaration.part_keys if key in item.args]
    parts = [
        item._replace(args=item.args | {"part": key, "path": item.args[key]}, label=str(item.shown[key]))
        for key in keys
    ]
    return parts or [item]


def writes_into_its_source(task: Task, item: "Item", site: Path) -> bool:
    """On a local host, whether a directory's copy would change the directory."""
    if TOP not in task.attachments:
        return False
    source = Path(os.path.realpath(site / task.attachments[TOP].origin))
    copy = Path(os.path.realpath(os.path.expanduser(item.args["path"])))
    if copy.is_relative_to(source):
        return True
    return source.is_relative_to(copy) and str(source.relative_to(copy)) in task.attachments


def _directory(task: Task, item: "Item") -> Iterator["Item"]:
    assert task.declaration.attached
    source = {task.declaration.attached.key}
    others = {key: value for key, value in item.args.items() if key not in _ONLY_FOR_FILES} | {"sha256": ""}
    for name, attachment in task.attachments.items():
        if attachment.directory:
            args = others | {"state": "directory"}
        elif attachment.link:
            args = others | {"state": "link", "target": attachment.link}
        else:
            args = item.args | {"sha256": sha256_of(attachment)}
        args |= {"path": _below(item.args["path"], name), "attachment": name}
        args |= {"withheld": attachment.withheld} if attachment.withheld else {}
        secret = item.secret if attachment.secret else item.secret - source
        yield item._replace(args=args, secret=secret, label=_below(item.label, name))


def _below(directory: str, name: str) -> str:
    return directory if name == TOP else posixpath.join(directory, name)
