"""Streaming uploads and downloads, which never hold a whole file in memory."""

import contextlib
import hashlib
import io
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from moorage.base.errors import refusal
from moorage.cloud import deadline
from moorage.cloud.errors import Failed
from moorage.cloud.events import Progress

_CHUNK = 1 << 20
Report = Callable[[Progress], None]


class Digests(NamedTuple):
    md5: str
    sha256: str


class Source:
    """Bytes that can be read again from any place, by several threads at once."""

    def __init__(self, file: IO[bytes], name: str, path: Path | None = None) -> None:
        self.name = name
        self.path = path
        self._file = file
        self._lock = threading.Lock()
        self._start = file.tell()
        self.size = file.seek(0, os.SEEK_END) - self._start
        self._digests: Digests | None = None

    def read(self, offset: int, length: int) -> bytes:
        try:
            with self._lock:
                self._file.seek(self._start + offset)
                return self._file.read(length)
        except OSError as error:
            raise Failed(f"cannot read {self.name}: {error.strerror}") from None

    def chunks(self, offset: int = 0, length: int | None = None) -> Iterator[bytes]:
        end = self.size if length is None else offset + length
        while offset < end:
            deadline.remaining(f"{self.name} to be read")
            if not (chunk := self.read(offset, min(_CHUNK, end - offset))):
                raise Failed(f"{self.name} got shorter while it was being read; try again when nothing writes to it")
            offset += len(chunk)
            yield chunk

    def digests(self) -> Digests:
        if self._digests is None:
            md5 = hashlib.md5(usedforsecurity=False)
            sha256 = hashlib.sha256()
            for chunk in self.chunks():
                md5.update(chunk)
                sha256.update(chunk)
            self._digests = Digests(md5.hexdigest(), sha256.hexdigest())
        return self._digests


def as_file(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if not hasattr(value, "read") or isinstance(value, io.TextIOBase):
        raise ValueError("a path, or a file opened in binary mode")
    return value


def as_data(value: Any) -> bytes:
    if not isinstance(value, str | bytes | bytearray | memoryview):
        raise ValueError("text or bytes")
    return value.encode() if isinstance(value, str) else bytes(value)


@contextlib.contextmanager
def opened(origin: str | bytes | IO[bytes]) -> Iterator[Source]:
    """A path, bytes or a file as a `Source`.

    A stream that cannot be read twice is copied to a temporary file, so that an upload can start again.
    """
    with contextlib.ExitStack() as stack:
        name, path = (origin, Path(origin).expanduser()) if isinstance(origin, str) else ("the data", None)
        try:
            file: Any = stack.enter_context(path.open("rb")) if path else origin
            file = io.BytesIO(file) if isinstance(file, bytes) else file
            if not (hasattr(file, "seekable") and file.seekable()):
                spool = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, spool, _CHUNK)
                spool.seek(0)
                file = spool
                path = None
            source = Source(file, name, path)
        except (OSError, ValueError) as error:
            raise refusal(
                f"cannot read {name}: {getattr(error, 'strerror', error)}", "check the path and its permissions"
            ) from None
        yield source


class Meter:
    """Adds up the progress of a transfer's pieces. A piece that starts again counts from nothing."""

    def __init__(self, what: str, total: int, report: Report) -> None:
        self._what = what
        self._total = total
        self._report = report
        self._done: dict[int, int] = {}
        self._lock = threading.Lock()

    def reached(self, piece: int, done: int) -> None:
        with self._lock:
            self._done[piece] = done
            self._report(Progress(self._what, sum(self._done.values()), self._total))


class Upload:
    """A request's body. `md5` is that of what the last try sent."""

    def __init__(self, source: Source, meter: Meter, offset: int = 0, length: int | None = None) -> None:
        self._source = source
        self._meter = meter
        self._offset = offset
        self._length = source.size if length is None else length
        self.md5 = hashlib.md5(usedforsecurity=False).hexdigest()

    def body(self) -> Any:
        return self if self._length else b""

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[bytes]:
        md5 = hashlib.md5(usedforsecurity=False)
        done = 0
        for chunk in self._source.chunks(self._offset, self._length):
            md5.update(chunk)
            done += len(chunk)
            self.md5 = md5.hexdigest()
            yield chunk
            self._meter.reached(self._offset, done)


def verified(chunks: Iterable[bytes], what: str, size: int, md5: str, sha256: str, report: Report) -> Iterator[bytes]:
    """The chunks, and an error after the last if they are not what the cloud says that it holds."""
    digest = hashlib.md5(usedforsecurity=False) if md5 else hashlib.sha256()
    done = 0
    for chunk in chunks:
        digest.update(chunk)
        done += len(chunk)
        report(Progress(f"downloading {what}", done, size))
        yield chunk
    if done != size or (md5 or sha256 or digest.hexdigest()) != digest.hexdigest():
        raise Failed(f"{what} arrived damaged, or changed on the way; try again")


def save(chunks: Iterable[bytes], destination: str | os.PathLike[str]) -> None:
    """Write the chunks to a file, which appears whole or not at all."""
    path = Path(destination).expanduser()
    if path.exists() and not path.is_file():
        raise refusal(f"{path} is not a regular file", "name a file")
    partial = path.with_name(f".{path.name[:200]}.{os.urandom(4).hex()}")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.writelines(chunks)
        partial.replace(path)
    except OSError as error:
        raise refusal(
            f"cannot write {path}: {error.strerror}", "check the folder, its permissions and its space"
        ) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
