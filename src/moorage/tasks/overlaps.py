"""Copies of directories that get in each other's way on one host, although no path is named by both."""

import os
from collections.abc import Iterator, Mapping
from itertools import permutations
from pathlib import PurePath
from typing import NamedTuple

from moorage.base.errors import Faults
from moorage.tasks.attachments import TOP
from moorage.tasks.model import Task
from moorage.tasks.rendering import Item, Rendered


class _Copy(NamedTuple):
    name: str
    task: Task
    top: Item
    """The item for the directory itself."""

    @property
    def path(self) -> PurePath:
        return PurePath(self.top.args["path"])

    def has(self, path: PurePath) -> bool:
        """Whether the copy manages this path."""
        return path == self.path or (
            path.is_relative_to(self.path) and str(path.relative_to(self.path)) in self.task.attachments
        )


def check_copies(host: str, rendered: Mapping[str, list[Rendered]], faults: Faults) -> None:
    copies = [
        _Copy(f"{component}.{each.task.name}", each.task, item)
        for component, results in rendered.items()
        for each in results
        if TOP in each.task.attachments
        for item in each.items
        if item.args["attachment"] == TOP
    ]
    for copy, other in permutations(copies, 2):
        for where in _overlaps(copy, other):
            message = f"task {copy.name} would put {copy.top.label} {where} of {other.name} at {other.task.at}"
            faults.add(copy.task.at, message, "give it a path outside that", host=host)


def _overlaps(copy: _Copy, other: _Copy) -> Iterator[str]:
    if _writes_into_the_source_of(copy, other):
        yield "into the 'source'"
    for parent in (each for each in copy.path.parents if each != other.path and other.has(each)):
        entry = other.task.attachments[str(parent.relative_to(other.path))]
        if entry.link:
            real = PurePath(os.path.normpath(parent.parent / entry.link / copy.path.relative_to(parent)))
            if other.has(real):
                yield f"through a symbolic link onto {real}, which is part"
        elif not entry.directory:
            yield f"below {parent}, which is a file"


def _writes_into_the_source_of(copy: _Copy, other: _Copy) -> bool:
    """Only a local host has the sources, and only there is a task's working directory that of its file."""
    if not (folder := other.top.args["cwd"]) or copy.task is other.task:
        return False
    site = os.path.normpath(os.path.join(folder, *(os.pardir for _ in PurePath(other.task.folder).parts)))
    source = PurePath(os.path.realpath(os.path.join(site, other.task.attachments[TOP].origin)))
    target = PurePath(os.path.realpath(os.path.expanduser(copy.path)))
    if target.is_relative_to(source):
        return True
    return source.is_relative_to(target) and str(source.relative_to(target)) in copy.task.attachments
