"""What a site declares about its cluster."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import Position, refusal
from moorage.ceph.drives.model import DeviceFilter, Layout
from moorage.ceph.mirroring.model import Mirroring
from moorage.ceph.s3.model import S3
from moorage.views.model import Placement

COMPONENT = "ceph"
CLUSTER = "ceph"
SERVICE = "service"
"""`CLUSTER` and `SERVICE` name Ceph's declarations in the intent. The cluster's one entry is named `COMPONENT`."""
MON = "mon"
MGR = "mgr"
OSD = "osd"
DASHBOARD = "dashboard"
PROMETHEUS = "prometheus"
MODULE_PACKAGES = {DASHBOARD: "ceph-mgr-dashboard", "diskprediction_local": "ceph-mgr-diskprediction-local"}
"""The manager's modules that do not come with it."""
ADMIN_LABEL = "_admin"
DRAIN_LABEL = "_no_schedule"
BUCKET_TYPES = ("host", "chassis", "rack", "row", "pdu", "pod", "room", "datacenter", "zone", "region", "root")
"""The levels of a new cluster's CRUSH map, from the bottom up."""

AUTOSCALE_MODE = "pg_autoscale_mode"
TARGET_RATIO = "target_size_ratio"
MAX_BYTES = "quota_max_bytes"
MAX_OBJECTS = "quota_max_objects"

MOST_PER_HOST = 10
"""The most daemons of one service on a host, as in cephadm."""

FOUNDING_OPTIONS = ("mgr_initial_modules", "osd_crush_chooseleaf_type")
"""Monitors read these only as the cluster forms, so they go in ceph.conf and not in its database."""


class Option(Struct, frozen=True):
    at: Position
    section: str
    name: str
    text: Any
    """The value: text that may hold links, or a `Secret`."""

    @property
    def key(self) -> str:
        return f"{self.section} {self.name}"


class Erasure(Struct, frozen=True):
    k: int
    m: int


class Pool(Struct, frozen=True, omit_defaults=True):
    """A declared pool. A field that is empty or zero is left to Ceph."""

    at: Position
    application: str = ""
    size: int = 0
    min_size: int = 0
    pg_num: int = 0
    failure_domain: str = ""
    device_class: str = ""
    erasure: Erasure | None = None
    crush_rule: str = ""
    settings: dict[str, str] = {}
    """Its quotas, and its settings for compression and the autoscaler, by Ceph's names."""

    @property
    def autoscale_mode(self) -> str:
        return self.settings.get(AUTOSCALE_MODE, "off" if self.pg_num else "")

    @property
    def width(self) -> int:
        """Over how many failure domains each object is spread."""
        return self.erasure.k + self.erasure.m if self.erasure else self.size


class CrushRule(Struct, frozen=True, omit_defaults=True):
    at: Position
    root: str
    failure_domain: str
    device_class: str = ""
    erasure: Erasure | None = None


class Filesystem(Struct, frozen=True, omit_defaults=True):
    """A declared file system. A field that has its default is left as the cluster has it."""

    at: Position
    max_mds: int = 0
    standby_replay: bool | None = None
    data_pools: tuple[str, ...] = ()
    """Its data pools besides the first."""


class Client(Struct, frozen=True, omit_defaults=True):
    at: Position
    caps: dict[str, str]
    key: Any = None
    """The key that it must have: a secret, or text with a link."""
    key_type: str = ""
    adopt: bool = False
    """Whether a client that exists already keeps its key."""


class Repository(Struct, frozen=True, omit_defaults=True):
    """Where the hosts get Ceph's packages, besides their own sources."""

    url: str
    key: str
    """The public key that signs it, in ASCII armour."""
    suite: str = ""
    component: str = ""


class Backend(Struct, frozen=True, omit_defaults=True):
    """Where `ceph orch` finds Moorage."""

    server: str
    ca: str = ""
    """Certificates, in PEM."""


class Dashboard(Struct, frozen=True, omit_defaults=True):
    at: Position
    user: str
    tls: bool
    port: int
    subject_alt_name: tuple[str, ...] = ()
    links: dict[str, str] = {}
    """The links to its secrets and its certificate, by the component's setting."""


class Cluster(Struct, frozen=True, omit_defaults=True):
    at: Position
    public_network: tuple[str, ...] = ()
    cluster_network: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    pools: dict[str, Pool] = {}
    clients: dict[str, Client] = {}
    filesystems: dict[str, Position] = {}
    backend: Backend | None = None
    release: str = ""
    """The start of the version that it is pinned to, such as 20 or 20.2.4."""
    repository: Repository | None = None
    rules: dict[str, CrushRule] = {}
    filesystem_settings: dict[str, Filesystem] = {}
    """Those of the `filesystems` that have keys."""
    manual_restarts: bool = False
    """Whether daemons that need a restart to read an option are left for an operator to restart."""
    memory_ratio: float = 0.0
    """The part of a host's memory that is shared out among its daemons, if it is not the usual."""
    mirroring: Mirroring | None = None
    s3: S3 | None = None
    modules: dict[str, Position] = {}
    """The manager's modules that are to be on."""
    dashboard: Dashboard | None = None

    def manager_option(self, name: str) -> str:
        """What the site gives one of the managers' options, or nothing."""
        given = {option.section: option.text for option in self.options if option.name == name}
        return str(given.get(MGR) or given.get("global", ""))

    @property
    def metrics_port(self) -> str:
        """The port of the managers' module `prometheus`. It may be a link."""
        return self.manager_option("mgr/prometheus/server_port") or "9283"


class Spec(Struct, frozen=True, omit_defaults=True):
    """One of cephadm's service documents."""

    at: Position
    type: str
    id: str = ""
    placement: Placement | None = None
    unmanaged: bool = False
    data_devices: DeviceFilter | None = None
    device_class: str = ""
    layout: Layout = Layout()
    regex: str = ""
    """The placement's host pattern, if that is a regular expression."""
    networks: dict[str, str] = {}
    """By host, where its monitor is to listen."""
    options: tuple[Option, ...] = ()
    settings: dict[str, Any] = {}
    """The settings that are particular to a stateless service."""
    document: dict[str, Any] = {}
    """The spec as it was written, for export."""
    needed: int = 0
    """How many daemons it gets without a placement, if its file system's ranks need more than the usual."""
    per_host: int = 0
    """The placement's `count_per_host`, if it has one."""
    subnets: tuple[str, ...] = ()
    """The spec's `networks`: each of its hosts needs an address in one, and its daemons listen on that."""

    @property
    def name(self) -> str:
        return f"{self.type}.{self.id}" if self.id else self.type

    def placement_among(self, hosts: Iterable[str]) -> Placement:
        """The placement, narrowed to the hosts that its regular expression matches. Its count is an upper limit."""
        assert self.placement
        placement = replace(self.placement, fewer=True)
        if not self.regex:
            return placement
        from moorage.base.bounded import TooCostly, matching

        try:
            return replace(placement, hosts=tuple(matching(self.regex, sorted(hosts))))
        except TooCostly as error:
            message = f"matching the host pattern of {self.name} {error}"
            raise refusal(message, "avoid a repetition inside another, such as (a+)+", self.placement.at) from None
