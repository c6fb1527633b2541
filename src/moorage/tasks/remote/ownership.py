"""Whether another task or site manages a path."""

from __future__ import annotations

import os
from typing import Iterable, Iterator

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.marks import FILE_PREFIX, Marks
from moorage.tasks.remote.file_state import path_of


def paths_in(keys: Iterable[str]) -> list[str]:
    return [path_of(key) for key in keys if key.startswith(FILE_PREFIX)]


def is_among(path: str, keys: Iterable[str]) -> bool:
    """Whether one of some marks is for this file, under whichever of its names."""
    name, place = os.path.basename(path), _place(path)
    return any(os.path.basename(other) == name and _place(other) == place for other in paths_in(keys))


def _place(path: str) -> str:
    return os.path.realpath(os.path.dirname(path))


def other_manager(context: Context, path: str, own_site: bool) -> str:
    """The other site that manages a path. With `own_site`, this site's other names for the machine count too."""
    for site, folder in _neighbours(context):
        if own_site or os.path.dirname(folder) != os.path.dirname(context.folder):
            marks = Marks(os.path.join(folder, "marks"))
            marks.refresh()
            followed = (mark.get("real") for key, mark in marks.entries.items() if key.startswith(FILE_PREFIX))
            if is_among(path, marks.entries) or os.path.realpath(path) in followed:
                return site
    return ""


def _neighbours(context: Context) -> Iterator[tuple[str, str]]:
    top = os.path.dirname(os.path.dirname(context.folder))
    for site in _folders_in(top):
        for host in _folders_in(os.path.join(top, site)):
            if (folder := os.path.join(top, site, host)) != context.folder:
                yield site, folder


def _folders_in(path: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(path) if os.access(os.path.join(path, name, ""), os.X_OK))
    except FileNotFoundError:
        # Another site has just been destroyed.
        return []
