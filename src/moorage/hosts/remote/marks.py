"""What was made on a host, and what is owed there."""

from __future__ import annotations

import json
import os
from typing import Any

from moorage.hosts.remote.files import read_file, replace_file, sync_folder

FILE_PREFIX = "task file "
"""With a path, the name of a task's mark for it. Other kinds list their paths under `files` in a mark."""


class Marks:
    """A durable mapping, kept as a log of its changes. A mark is written before the change that it stands for."""

    def __init__(self, path: str) -> None:
        self.entries: dict[str, Any] = {}
        self._path = path
        self._seen = (0, 0, 0)
        self._lines = 0
        self._torn = False

    def get(self, name: str) -> Any:
        return self.entries.get(name)

    def is_listed(self, path: str) -> bool:
        """Whether a kind other than tasks has written this file."""
        others = (mark for name, mark in self.entries.items() if not name.startswith(FILE_PREFIX))
        return any(isinstance(mark, dict) and path in mark.get("files", ()) for mark in others)

    def set(self, name: str, value: Any) -> None:
        """`None` takes the mark away."""
        if self.entries.get(name) == value:
            return
        line = json.dumps([name, value]) + "\n"
        if self._torn or self._lines > 2 * len(self.entries) + 100:
            kept = "".join(json.dumps(entry) + "\n" for entry in self.entries.items())
            replace_file(self._path, (kept + line).encode(), 0o600)
            self._lines, self._torn = len(self.entries), False
        else:
            self._append(line)
        self._take(line)
        self._seen = self._version()

    def refresh(self) -> None:
        if self._version() == self._seen:
            return
        self._seen, self.entries, self._lines = self._version(), {}, 0
        *whole, rest = (read_file(self._path) or b"").decode(errors="replace").split("\n")
        self._torn = bool(rest)
        for line in whole:
            try:
                self._take(line)
            except (ValueError, TypeError):
                self._torn = True

    def _append(self, line: str) -> None:
        try:
            with open(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
                file.write(line.encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            self._torn = True
            raise OSError(error.errno, error.strerror, self._path) from None
        if not self._lines:
            sync_folder(os.path.dirname(self._path))

    def _take(self, line: str) -> None:
        name, self.entries[name] = json.loads(line)
        self._lines += 1
        if self.entries[name] is None:
            del self.entries[name]

    def _version(self) -> tuple[int, int, int]:
        try:
            status = os.stat(self._path)
        except FileNotFoundError:
            return (0, 0, 0)
        return status.st_ino, status.st_size, status.st_mtime_ns
