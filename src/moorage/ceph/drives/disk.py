"""A disk as it was seen, on a host or in an inventory."""

from msgspec import Struct


class Volume(Struct, frozen=True):
    """A logical volume or a partition that holds an OSD, or its DB or WAL."""

    role: str
    osd: str
    """The OSD's id. Empty for an OSD that was never finished, whose volume takes up no slot."""
    spec: str = ""
    """The id of the spec that it was made for."""
    size: int = 0
    """Zero where it is not known."""


class Partition(Struct, frozen=True):
    uuid: str
    start: int
    size: int


class LogicalVolume(Struct, frozen=True):
    name: str
    size: int
    osd: str = ""
    """The UUID in its tags."""
    role: str = ""
    encrypted: bool = False
    tagged: bool = True
    """Whether it has all the tags that ceph-volume reads."""


class Group(Struct, frozen=True):
    """A volume group that has one disk."""

    name: str
    size: int
    free: int
    volumes: tuple[LogicalVolume, ...] = ()


class Disk(Struct, frozen=True):
    """A whole disk, a multipath device, a partition or a logical volume."""

    path: str
    identity: str
    size: int
    unusable: str = ""
    """Why it cannot be taken. Empty only for a disk that was seen to be blank."""
    osd: str = ""
    """The UUID in its BlueStore label."""
    rotational: bool = False
    model: str = ""
    vendor: str = ""
    actuators: int | None = None
    partitions: tuple[Partition, ...] = ()
    unknown: tuple[str, ...] = ()
    """Holds `rotational` if an inventory did not report that."""
    listed_size: str = ""
    """The size as ceph-volume printed it, if it did."""
    volumes: tuple[Volume, ...] = ()
    gaps: tuple[int, ...] | None = None
    """The lengths of the free stretches between its volumes, where they are known."""
    group: Group | None = None
    content: str = ""
    """A digest of its two ends, where that was asked for."""
    kind: str = "disk"
    """As ceph-volume has it: `disk`, `mpath`, `part` or `lvm`."""
    aliases: tuple[str, ...] = ()
    """Other paths that lead to it."""
    role: str = "block"
    """Its role in `osd`, such as block or db."""
    erased: bool = False
    """Whether only the copies of its label are left."""
    attachment: str = ""
    """For a disk that is known by its slot, what tells it from the next one there."""
    mounted: bool = False
    """Whether it, or a partition of it, was seen to be mounted. One that was not may still be in use."""

    @property
    def exact_identity(self) -> str:
        """An identity that no other disk ever has, by which an operator confirms a disk."""
        return f"{self.identity}@{self.attachment}" if self.attachment else self.identity

    @property
    def is_worldwide(self) -> bool:
        """Whether its identity is a WWN. Virtual machines repeat serial numbers, but two hosts with a WWN share the
        disk.
        """
        return self.identity.startswith(("wwn:naa.", "wwn:eui."))

    @property
    def osds(self) -> list[str]:
        """The UUIDs of the OSDs whose data it holds."""
        if self.group:
            return [volume.osd for volume in self.group.volumes if volume.role in ("block", "data")]
        return [self.osd] if self.osd and self.role in ("block", "data") else []
