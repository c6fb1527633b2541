"""What was seen of a cluster's mirroring, and what the ledger remembers of it."""

from msgspec import Struct

from moorage.ceph.mirroring.model import Schedule


class PeerState(Struct, frozen=True):
    uuid: str
    site: str
    """The name under which this cluster knows the other."""
    client: str = ""
    fsid: str = ""
    """The other cluster's, unless the peer was added by hand."""
    mon_host: str = ""
    key_digest: str = ""
    filesystem: str = ""


class ImageState(Struct, frozen=True):
    mode: str
    primary: bool
    global_id: str


class PoolMirror(Struct, frozen=True):
    id: int
    mode: str = ""
    """Ceph's mode of the pool: `image`, `pool`, or empty while it is not mirrored."""
    source: PeerState | None = None
    """The peer from which it receives."""
    receivers: list[str] = []
    """The sites that have come to receive from it."""
    mirrored: dict[str, ImageState] = {}
    unmirrored: list[str] = []
    schedules: list[Schedule] = []
    """Those of the pool itself, and not of single images."""
    errors: dict[str, str] = {}
    """By image, what an rbd-mirror daemon of either site reports to be wrong."""
    unattended: list[str] = []
    """The mirrored images on which no daemon of the receiving site reports."""
    ages: dict[str, int] = {}
    """By image that is sent by snapshots and has no schedule of its own, the age in seconds of its oldest copy."""


class Snapshots(Struct, frozen=True):
    """A directory's schedules."""

    schedules: list[Schedule] = []
    active: bool = True
    keep: int = 0


class FilesystemMirror(Struct, frozen=True):
    id: int
    enabled: bool = False
    peer: PeerState | None = None
    directories: list[str] = []
    missing: list[str] = []
    """The declared directories that do not exist."""
    snapshots: dict[str, Snapshots] = {}
    taken: dict[str, int] = {}
    """By declared directory, how many scheduled snapshots it has."""
    failures: int | None = 0
    """How many directories its daemons fail to send, or None if no daemon reports on its peer."""


class MirrorState(Struct, frozen=True):
    pools: dict[str, PoolMirror] = {}
    filesystems: dict[str, FilesystemMirror] = {}
    trouble: str = ""
    """Why nothing could be seen."""
    passing: bool = False
    """Whether that is expected to end by itself, as while a manager starts."""


class PoolRecord(Struct, frozen=True, omit_defaults=True):
    images: list[str] = []
    """The patterns that the site has declared, for as long as they are declared or match a mirrored image."""
    peer: bool = False
    schedule: bool = False


class FilesystemRecord(Struct, frozen=True, omit_defaults=True):
    directories: list[str] = []
    scheduled: list[str] = []


class MirrorRecord(Struct, frozen=True, omit_defaults=True):
    """What the site has declared, and so may take away."""

    pools: dict[str, PoolRecord] = {}
    filesystems: dict[str, FilesystemRecord] = {}
