"""Where BlueStore keeps its labels, and zeroing them."""

from __future__ import annotations

import os
from contextlib import contextmanager
from typing import Iterable, Iterator, NamedTuple

from moorage.ceph.remote.activate import label_of
from moorage.hosts.remote.system import Failure

MIB = 1 << 20
GIB = 1 << 30
_LABEL = 4096
# As long as a LUKS header.
_HEAD = 16 * MIB
COPIES = (GIB, 10 * GIB, 100 * GIB, 1000 * GIB)
"""The offsets at which Ceph 19 and later keep copies of the label."""
_INNER = tuple(MIB + offset for offset in (0, *COPIES))
"""The same places in a disk's first partition or logical volume, which outlast the loss of its table."""


class Segment(NamedTuple):
    """A partition, or a stretch of a logical volume."""

    start: int
    size: int
    within: int = 0
    """Where it starts in its volume."""


def copied_label(path: str, size: int) -> str:
    """The UUID of the OSD that has a copy of its label on the device."""
    return _first_label(path, size, COPIES)


def inner_label(path: str, size: int) -> str:
    return _first_label(path, size, _INNER)


def _first_label(path: str, size: int, offsets: Iterable[int]) -> str:
    return next(filter(None, (label_of(path, offset) for offset in offsets if offset + _LABEL <= size)), "")


def erasure(size: int) -> list[tuple[int, int]]:
    """The start and length of all that is zeroed. The label goes last, so that a wipe can be done again."""
    labels = [(offset, _LABEL) for offset in (*_INNER, *COPIES, 0)]
    return _inside(size, [(max(size - MIB, _LABEL), MIB), (_LABEL, _HEAD), *labels])


def labels_in(size: int, segments: Iterable[Segment]) -> list[tuple[int, int]]:
    """Where on a disk its partitions and volumes begin, and where they would have copies of a label."""
    extents = []
    for segment in segments:
        for offset in (0, *COPIES):
            if 0 <= offset - segment.within < segment.size:
                extents.append((segment.start + offset - segment.within, _LABEL if offset else MIB))
    return _inside(size, extents)


def _inside(size: int, extents: list[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(start, min(length, size - start)) for start, length in extents if start < size]


def erase(path: str) -> None:
    """Make a device blank."""
    with claimed(path) as descriptor:
        write_zeros(descriptor, path, erasure(os.lseek(descriptor, 0, os.SEEK_END)))


def erase_ends(path: str) -> None:
    """Zero a disk's last MiB and then its first, so that an interrupted call still finds the table and is repeated."""
    with claimed(path) as descriptor:
        write_zeros(descriptor, path, [(os.lseek(descriptor, 0, os.SEEK_END) - MIB, MIB), (0, MIB)])


@contextmanager
def claimed(path: str) -> Iterator[int]:
    """Open a device exclusively. The kernel refuses while it, or a partition, is mounted, mapped or held by an OSD."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_EXCL)
    except OSError as error:
        raise Failure(f"cannot wipe {path}: {error.strerror}; stop what uses it") from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def write_zeros(descriptor: int, path: str, extents: list[tuple[int, int]]) -> None:
    for offset, length in extents:
        if os.pwrite(descriptor, bytes(length), offset) != length:
            raise Failure(f"cannot wipe {path}: a write was cut short")
        os.fsync(descriptor)
