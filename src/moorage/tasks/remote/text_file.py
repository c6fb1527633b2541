"""A text file as a list of lines, which is written back with the same bytes wherever nothing changes."""

from __future__ import annotations

import os
import re
import stat
from typing import Any, NamedTuple, Sequence

from moorage.hosts.remote.system import Failure

OPENING = "opening "
_LARGEST = 16 << 20
_BYTE_ORDER_MARK = "\ufeff"


class Place(NamedTuple):
    """Where an edit is in a file."""

    found: list[int]
    """The numbers of its lines, from 0."""
    at: int
    """Where its lines go if there are none yet."""
    within: range | None = None
    """The positions at which a line may be put back, if not all."""
    opening: Sequence[str] = ()
    """Lines that have to come first, such as the header of a section that is missing."""
    equivalent: bool = False
    """Whether the lines that are there mean the same as those that are wanted."""
    indentation: str = ""
    """What goes before each line that is written."""

    def openings(self) -> dict[str, Any]:
        return {OPENING + self.opening[-1]: list(self.opening)} if self.opening else {}


class TextFile(NamedTuple):
    path: str
    mode: int | None
    """None if there is no file."""
    data: bytes
    lines: list[str]

    def at(self, place: Place) -> list[str]:
        return [self.lines[number] for number in place.found]

    def encoded(self, lines: list[str], terminated: bool = True) -> bytes:
        """Lines that the file had keep their own ends, and new ones get the end of its first line."""
        text = _decoded(self.data)
        start = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
        ends: dict[str, list[str]] = {}
        for line, end in reversed(_split(text)):
            ends.setdefault(line, []).append(end)
        usual = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        ended = [line + ((ends.get(line) and ends[line].pop()) or usual) for line in lines]
        if ended and not terminated:
            ended[-1] = lines[-1]
        return (start + "".join(ended)).encode(errors="surrogateescape")

    def changes_by_writing(self) -> dict[str, Any]:
        """What any edit does to the file beside its own lines."""
        if self.mode is None:
            return {"created": True}
        return {"unterminated": self.lines[-1]} if self.lines and not self.data.endswith(b"\n") else {}

    def require_unchanged(self) -> None:
        if read_text_file(self.path).data != self.data:
            raise Failure(f"another program wrote {self.path} while it was being edited; run this again")


def read_text_file(path: str) -> TextFile:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return TextFile(path, None, b"", [])
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise Failure(f"{path} is not a regular file; name one")
    with open(descriptor, "rb") as file:
        data = file.read(min(status.st_size, _LARGEST) + 1)
    if len(data) > _LARGEST:
        raise Failure(f"{path} is larger than {_LARGEST >> 20} MiB, which is too much to edit by lines")
    if b"\0" in data:
        raise Failure(f"{path} is binary or UTF-16, and cannot be edited by lines; write it whole with a file task")
    if b"\r" in data and b"\n" not in data:
        raise Failure(f"the lines of {path} end in CR alone, which most programs read as one line; convert it to LF")
    return TextFile(path, stat.S_IMODE(status.st_mode), data, [line for line, _ in _split(_decoded(data))])


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _split(text: str) -> list[tuple[str, str]]:
    """Each line with its end."""
    parts = re.split(r"(\r?\n)", text[1:] if text.startswith(_BYTE_ORDER_MARK) else text)
    lines = list(zip(parts[::2], [*parts[1::2], ""]))
    return lines if lines[-1][0] else lines[:-1]


def replaced(lines: list[str], place: Place, new: Sequence[str]) -> list[str]:
    """The lines, with `new` in place of those that were found."""
    found = set(place.found)
    kept = [line for number, line in enumerate(lines) if number not in found]
    at = place.found[0] if place.found else place.at
    return [*kept[:at], *(place.opening if new else ()), *new, *kept[at:]]


def displaced_by(lines: list[str], place: Place) -> list[list[Any]]:
    """Each line that was found: the line above it, its own text, and its number."""
    return [[lines[number - 1] if number else None, lines[number], number] for number in place.found]


def with_displaced(lines: list[str], place: Place, displaced: list[list[Any]]) -> list[str]:
    """The lines, with the displaced ones in place of ours. Each goes below the line that was above it."""
    result = replaced(lines, place, [])
    within = place.within or range(len(lines) + 1)
    last = within.stop - 1 - len(place.found)
    at = place.found[0] if place.found else place.at
    for index, (above, text, number) in enumerate(displaced):
        below = [it for it in range(within.start, last + index + 1) if (result[it - 1] if it else None) == above]
        if index == 0 and not place.found and place.opening:
            result[at:at] = place.opening
            at += len(place.opening)
        elif below and (index or not place.found):
            at = min(below, key=lambda it: abs(it - number))
        result.insert(at, text)
        at += 1
    return result
