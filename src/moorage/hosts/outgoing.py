"""What waits to be written to a helper. It is encoded as the pipe takes it, so that no batch is ever copied whole."""

import base64
import os
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

PIPE_BYTES = 64 << 10
"""What a pipe holds. A larger buffer would be allocated for nothing at each read."""
# A multiple of three, so that the pieces' base64 can be joined.
_PIECE = 48 << 10


class Outgoing:
    def __init__(self) -> None:
        self._waiting: deque[Iterator[bytes]] = deque()
        self._next = memoryview(b"")

    def add(self, pieces: Iterable[bytes]) -> None:
        self._waiting.append(iter(pieces))

    def __bool__(self) -> bool:
        while not self._next and self._waiting:
            self._next = memoryview(self._gather())
        return bool(self._next)

    def write_to(self, descriptor: int) -> None:
        """Write as much as a pipe takes at once. If nobody reads it any more, the rest is dropped."""
        try:
            written = os.write(descriptor, self._next)
        except BrokenPipeError:
            self._waiting.clear()
            written = len(self._next)
        # An empty slice would keep what it was cut from in memory.
        self._next = self._next[written:] or memoryview(b"")

    def _gather(self) -> bytes:
        pieces = []
        size = 0
        for piece in self._waiting[0]:
            pieces.append(piece)
            size += len(piece)
            if size >= _PIECE:
                break
        else:
            self._waiting.popleft()
        return b"".join(pieces)


def json_line(value: Any) -> Iterator[bytes]:
    """A value as one line of JSON, in small pieces."""
    yield from _pieces(value)
    yield b"\n"


def _pieces(value: Any) -> Iterator[bytes]:
    if _weight(value) <= _PIECE:
        yield msgspec.json.encode(value)
    elif isinstance(value, dict):
        for index, (key, item) in enumerate(value.items()):
            # This gives the key as msgspec writes it, whatever its type.
            yield (b"," if index else b"{") + msgspec.json.encode({key: 0})[1:-2]
            yield from _pieces(item)
        yield b"}"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from _pieces(item)
        yield b"]"
    else:
        yield b'"'
        for start in range(0, len(value), _PIECE):
            part = value[start : start + _PIECE]
            yield base64.b64encode(part) if isinstance(part, bytes) else msgspec.json.encode(part)[1:-1]
        yield b'"'


def _weight(value: Any) -> int:
    """The length of the text and bytes in a value, counted only until it is more than a piece."""
    kind = type(value)
    if kind is str or kind is bytes:
        return len(value)
    total = 0
    if kind is dict or kind is list:
        for item in value.values() if kind is dict else value:
            total += _weight(item)
            if total > _PIECE:
                break
    return total
