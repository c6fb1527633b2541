"""What a site declares about mirroring."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from moorage.base.errors import Position

SNAPSHOT = "snapshot"
JOURNAL = "journal"
WHOLE_POOL = "pool"
"""The mode in which Ceph itself mirrors every image that has a journal."""

RBD_MIRROR = "rbd-mirror"
CEPHFS_MIRROR = "cephfs-mirror"


class Schedule(Struct, frozen=True, omit_defaults=True):
    minutes: int
    start: str = ""
    """The time of day in UTC, as HH:MM, from which the intervals are counted."""

    @property
    def interval(self) -> str:
        """The interval as Ceph writes it."""
        for unit, length in (("d", 1440), ("h", 60)):
            if self.minutes % length == 0:
                return f"{self.minutes // length}{unit}"
        return f"{self.minutes}m"

    def __str__(self) -> str:
        return f"every {self.interval} from {self.start} UTC" if self.start else f"every {self.interval}"


class Peer(Struct, frozen=True):
    at: Position
    token: Any
    """A secret, or text with a link."""


class MirroredPool(Struct, frozen=True, omit_defaults=True):
    at: Position
    mode: str = SNAPSHOT
    images: tuple[str, ...] = ()
    """The names, or globs, of the images that this site sends."""
    schedule: Schedule | None = None
    peer: Peer | None = None
    """The site from which this one receives."""

    @property
    def patterns(self) -> tuple[str, ...]:
        return ("*",) if self.mode == WHOLE_POOL else self.images


class Directory(Struct, frozen=True, omit_defaults=True):
    schedule: Schedule | None = None
    keep: int = 0
    """How many scheduled snapshots to keep, or 0 for as many as Ceph does."""


class MirroredFilesystem(Struct, frozen=True, omit_defaults=True):
    at: Position
    receive: bool = False
    """Whether another site may write its snapshots here."""
    peer: Peer | None = None
    """The site to which this one sends."""
    directories: dict[str, Directory] = {}


class Mirroring(Struct, frozen=True, omit_defaults=True):
    pools: dict[str, MirroredPool] = {}
    filesystems: dict[str, MirroredFilesystem] = {}

    @property
    def modules(self) -> dict[str, Position]:
        """The manager's modules that it needs, each with what asks for it."""
        needed = {}
        for filesystem in (it for it in self.filesystems.values() if it.peer):
            needed["mirroring"] = filesystem.at
            if any(directory.schedule for directory in filesystem.directories.values()):
                needed["snap_schedule"] = filesystem.at
        return needed


def matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The names that are among the patterns, or match one as a glob."""
    every = set(patterns)
    globs = [pattern for pattern in every if not set(pattern).isdisjoint("*?[")]
    return sorted(name for name in names if name in every or any(fnmatchcase(name, glob) for glob in globs))
