"""The files that a site's files name, each found from the directory of the file that names it."""

import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from moorage.base.errors import Faults, InputError, Position
from moorage.base.text import read_bytes, read_text

T = TypeVar("T")


class Folder:
    """Names are paths from the site's directory. What cannot be read is a fault, and gives None."""

    def __init__(self, site: Path, faults: Faults, name: str = "", beside: "Folder | None" = None) -> None:
        self.site, self.name, self.faults = site, name, faults
        self.read: set[str] = beside.read if beside else set()
        """The names of all that was read, here or in a folder beside."""
        self.named: set[str] = beside.named if beside else set()
        """The real paths of all that was asked for, here or in a folder beside."""

    def beside(self, file: str) -> "Folder":
        return Folder(self.site, self.faults, os.path.dirname(file), self)

    def blaming(self, faults: Faults) -> "Folder":
        return Folder(self.site, faults, self.name, self)

    def locate(self, path: str) -> str:
        joined = os.path.join(self.name, os.path.expanduser(path))
        tidy = os.path.normpath(joined)
        # Past a symbolic link, `..` does not lead back.
        return tidy if ".." not in joined or self.real(tidy) == self.real(joined) else joined

    def real(self, name: str) -> str:
        return os.path.realpath(self.site / name)

    def text(self, path: str, at: Position | None) -> str | None:
        return self._read(read_text, path, at)

    def bytes(self, path: str, at: Position | None) -> bytes | None:
        return self._read(read_bytes, path, at)

    def matches(self, pattern: str) -> list[str]:
        if os.path.lexists(self.site / self.locate(pattern)):
            return [self.locate(pattern)]
        found = glob.glob(os.path.expanduser(pattern), root_dir=self.site / self.name, recursive=True)
        return sorted(map(self.locate, found))

    def tree(self, pattern: str, at: Position) -> list[str]:
        """The files that match, and those in the directories that do, dot files aside."""
        top = self.beside("")
        found = [name for match in self.matches(pattern) for name in (match, *top.matches(f"{glob.escape(match)}/**"))]
        if not (files := [name for name in dict.fromkeys(found) if (self.site / name).is_file()]):
            self.faults.add(at, f"no file matches '{pattern}'", "give a path from this file's directory")
        return files

    def _read(self, read: Callable[[Path, str, Position | None], T], path: str, at: Position | None) -> T | None:
        self.named.add(self.real(self.locate(path)))
        self.read.add(self.locate(path))
        try:
            return read(self.site / self.locate(path), self.locate(path), at)
        except InputError as error:
            self.faults.extend(error.faults)
            return None
