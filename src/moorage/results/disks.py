"""What OSD specs would make of some disks."""

from msgspec import UNSET, UnsetType

from moorage.base.results import Result


class PreviewedOsd(Result):
    """An OSD that would be made, with the path and the size in bytes of each of its parts.

    `method`, `objectstore` and `encrypted` are there only if the spec changes them.
    """

    host: str
    data: str
    db: str | None
    wal: str | None
    db_size: int | None
    wal_size: int | None
    data_size: int | None
    spec: str
    method: str = ""
    objectstore: str = ""
    encrypted: bool = False
    journal: str = ""
    journal_size: int | UnsetType | None = UNSET
    crush_device_class: str = ""
    id: int | UnsetType = UNSET


class SkippedDisk(Result):
    host: str
    path: str
    reason: str


class OsdPreview(Result):
    osds: list[PreviewedOsd]
    skipped: list[SkippedDisk]
