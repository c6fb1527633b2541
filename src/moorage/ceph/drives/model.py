"""What an OSD spec says about disks."""

from msgspec import Struct

from moorage.base.errors import Position

DATA = "data"
WAL = "wal"
DB = "db"
JOURNAL = "journal"
ROLES = (DATA, WAL, DB, JOURNAL)
"""The roles of disks, in the order in which they choose."""


class SizeRange(Struct, frozen=True, omit_defaults=True):
    """A range of sizes. The bounds are inclusive, and on the scale of `sizes.figure`, which is not bytes."""

    text: str
    low: float = 0
    high: float | None = None


class DeviceFilter(Struct, frozen=True, omit_defaults=True):
    """A filter for disks. With neither paths nor a property, it means every usable disk."""

    at: Position
    paths: dict[str, str] = {}
    """The named disks, each with its CRUSH device class if it has its own."""
    limit: int = 0
    size: SizeRange | None = None
    model: str = ""
    vendor: str = ""
    id_model: str = ""
    """A glob over the whole model, where `model` and `vendor` are substrings."""
    rotational: bool | None = None
    actuators: int | None = None
    either: bool = False
    """Whether one matching property is enough, as with `filter_logic: OR`."""


class Tier(Struct, frozen=True, omit_defaults=True):
    """The disks that OSDs share for one role, and how they are divided. Zero leaves a figure to be worked out."""

    devices: DeviceFilter
    slots: int = 0
    size: int = 0


class Layout(Struct, frozen=True, omit_defaults=True):
    """How OSDs are built on the data disks. The default is one plain BlueStore OSD on each."""

    tiers: dict[str, Tier] = {}
    """The shared disks by role, in the order of `ROLES`."""
    directories: tuple[str, ...] = ()
    osds_per_device: int = 1
    fraction: float = 1.0
    method: str = ""
    objectstore: str = "bluestore"
    osd_type: str = "classic"
    encrypted: bool = False
    tpm2: bool = False
    host_ids: dict[str, tuple[int, ...]] = {}
    disk_ids: dict[str, int] = {}
    """These two are `osd_id_claims`: by host as cephadm has it, and by path as the 2019 interface does."""

    @property
    def needs_lvm(self) -> str:
        """The first field that a raw OSD could not honour."""
        asked = {
            "encrypted": self.encrypted,
            "osds_per_device": self.osds_per_device > 1,
            "objectstore": self.objectstore == "filestore",
            "data_allocate_fraction": self.fraction < 1 and not self.directories,
        }
        return next((key for key, wanted in asked.items() if wanted), "")
