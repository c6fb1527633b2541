"""The file that a backup is: a root record, its blobs, and a checksum. docs/reference/stores.md describes it."""

import hashlib
import os
import re
import struct
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from moorage.base.errors import InputError, refusal
from moorage.store.blobs import DIGEST_BYTES
from moorage.store.drafts import drafting
from moorage.store.driver import StoreError

VERSION = 1
_FIRST_LINE = re.compile(rb"moorage-backup ([1-9][0-9]*)\n")
_FRAME = struct.Struct(">cI")
_ROOT = b"R"
_BLOB = b"B"
_END = b"E"
_MAX_FRAME_BYTES = 16 << 20
_BATCH_BYTES = 4 << 20


def write(path: Path, root: bytes, batches: Iterable[dict[bytes, bytes]]) -> None:
    """Write a backup. The file appears whole or not at all, and only its owner can read it."""
    try:
        _check_replaceable(path)
        # A symbolic link stays one, and the file behind it is replaced.
        with drafting(Path(os.path.realpath(path)), ".moorage-backup-", replace=True) as file:
            checksum = hashlib.sha256()
            for piece in _pieces(root, batches):
                checksum.update(piece)
                file.write(piece)
            file.write(_frame(_END, checksum.digest()))
    except OSError as error:
        cure = "check the folder, its permissions and the free space"
        raise StoreError(f"cannot write the backup {path}: {error.strerror}; {cure}") from None


def read(path: Path) -> tuple[bytes, Iterator[dict[bytes, bytes]]]:
    """The root record and the blobs, once the whole file has been checked."""
    for _ in _frames(path):
        pass
    frames = _frames(path)
    return next(frames), _batches(frames)


def root_in(path: Path) -> bytes | None:
    """The root record of the backup at this path, or None. The rest of the file is not checked."""
    with suppress(InputError), closing(_frames(path)) as frames:
        return next(frames)
    return None


def _check_replaceable(path: Path) -> None:
    """Refuse to overwrite a file that is not a backup, such as the store itself or the key."""
    if path.is_file():
        with path.open("rb") as file:
            line = file.readline(32)
        if not line or _FIRST_LINE.fullmatch(line):
            return
    if path.exists():
        raise refusal(f"{path} exists and is not a backup", "name a new file, or an earlier backup to replace")


def _frame(kind: bytes, payload: bytes) -> bytes:
    return _FRAME.pack(kind, len(payload)) + payload


def _pieces(root: bytes, batches: Iterable[dict[bytes, bytes]]) -> Iterator[bytes]:
    yield b"moorage-backup %d\n" % VERSION
    yield _frame(_ROOT, root)
    for batch in batches:
        for digest, data in batch.items():
            yield _frame(_BLOB, digest + data)


def _batches(frames: Iterator[bytes]) -> Iterator[dict[bytes, bytes]]:
    batch = {}
    size = 0
    for frame in frames:
        batch[frame[:DIGEST_BYTES]] = frame[DIGEST_BYTES:]
        size += len(frame)
        if size > _BATCH_BYTES:
            yield batch
            batch = {}
            size = 0
    if batch:
        yield batch


def _frames(path: Path) -> Generator[bytes, None, None]:
    """The payload of the root's frame, and then of each blob's."""
    try:
        if path.exists() and not path.is_file():
            raise refusal(f"{path} is not a regular file", "name a file that `moorage store backup` wrote")
        with path.open("rb") as file:
            checksum = hashlib.sha256(_first_line(file, path))
            expected = [_ROOT]
            while True:
                head = _take(file, _FRAME.size, path)
                kind, length = _FRAME.unpack(head)
                if kind not in expected or length > _MAX_FRAME_BYTES:
                    raise _unusable(path, f"is damaged at byte {file.tell() - _FRAME.size}")
                payload = _take(file, length, path)
                if kind == _END:
                    break
                checksum.update(head + payload)
                expected = [_BLOB, _END]
                yield payload
            if payload != checksum.digest() or file.read(1):
                raise _unusable(path, "is damaged: its checksum does not match")
    except OSError as error:
        raise refusal(f"cannot read the backup {path}: {error.strerror}", "check the path") from None


def _first_line(file: IO[bytes], path: Path) -> bytes:
    if not (match := _FIRST_LINE.fullmatch(file.readline(32))):
        raise refusal(f"{path} is not a backup", "name a file that `moorage store backup` wrote")
    if (found := int(match[1])) > VERSION:
        message = f"the backup {path} has format {found}, and this Moorage reads up to {VERSION}"
        raise refusal(message, "upgrade Moorage")
    return match[0]


def _take(file: IO[bytes], count: int, path: Path) -> bytes:
    data = file.read(count)
    if len(data) < count:
        raise _unusable(path, f"is cut short after {file.tell()} bytes")
    return data


def _unusable(path: Path, why: str) -> InputError:
    return refusal(f"the backup {path} {why}", "use another copy of it")
