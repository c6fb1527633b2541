"""Reading text files, however an editor saved them."""

from pathlib import Path
from typing import IO

from moorage.base.errors import Position, refusal

MAX_FILE_BYTES = 64 << 20


def read_bytes(path: Path, name: str, at: Position | None = None) -> bytes:
    """A file's content. `name` is what messages call it, and `at` is the place that asked for it."""
    try:
        if path.exists() and not path.is_file():
            raise refusal(f"{name} is not a regular file", "name a file", at)
        with path.open("rb") as file:
            data = _read_to_end(file, path.stat().st_size)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise refusal(f"cannot read {name}: {cause}", "check the path and its permissions", at) from None
    if len(data) > MAX_FILE_BYTES:
        raise refusal(f"{name} is larger than {MAX_FILE_BYTES >> 20} MiB", "split it", at)
    return data


def _read_to_end(file: IO[bytes], size: int) -> bytes:
    """Up to just past the limit. `size` is only a hint: a file may grow, and those of /proc say that they are empty."""
    data = file.read(min(size, MAX_FILE_BYTES) + 1)
    while len(data) <= MAX_FILE_BYTES and (more := file.read(min(max(len(data), 4096), MAX_FILE_BYTES))):
        data += more
    return data


def read_text(path: Path, name: str, at: Position | None = None) -> str:
    return decode(read_bytes(path, name, at), name)


def decode(data: bytes, name: str) -> str:
    """Text, with `\\n` ending its lines."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise refusal("this line is not valid Unicode text", "save the file as UTF-8", Position(name, line)) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    # Files that were joined bring a mark each.
    return text.replace("\n\ufeff", "\n")


def _encoding(data: bytes) -> str:
    start = data[:4]
    if start.isascii() and b"\0" not in start:
        return "utf-8"
    import json

    return json.detect_encoding(data)
