"""What was seen of the hosts and the cluster, and what the ledger remembers."""

from functools import cached_property
from typing import Any

from msgspec import Struct

from moorage.ceph.drives.disk import Disk
from moorage.ceph.mirroring.state import MirrorRecord
from moorage.ceph.model import Erasure
from moorage.ceph.orders import Ranks
from moorage.ceph.s3.state import ZoneRecord


class Unit(Struct, frozen=True):
    running: bool = False
    stopped: bool = True
    crashed: bool = False
    enabled: bool = False
    booting: bool = False
    just_started: bool = False
    """Whether it started moments ago, so that Ceph's reports on it may date from before."""
    stale: bool = False
    """Whether it started before its package was installed."""
    invocation: str = ""
    """What tells this run of it from any other."""

    @property
    def sound(self) -> bool:
        """Whether it runs, and would again after a boot."""
        return self.running and self.enabled

    @property
    def live(self) -> bool:
        """Whether it runs, or would after a boot."""
        return self.enabled or not self.stopped


class HostShare(Struct, frozen=True):
    """An OSD's partition or volume of a shared disk."""

    identity: str
    partition: str
    named: str = ""


class HostOsd(Struct, frozen=True):
    """An OSD as its host's mark describes it."""

    uuid: str
    identity: str
    spec: str
    named: str = ""
    """The path that its spec gave for the disk, if it gave one."""
    id: int | None = None
    made: bool = False
    unit: Unit | None = None
    shares: dict[str, HostShare] = {}
    """Its shares of shared disks, by role."""
    method: str = "raw"
    adopted: bool = False
    ordered: bool = False
    """Whether it was created on request, and not by a managed spec."""
    objectstore: str = "bluestore"
    returning: bool = False
    """Whether it was found on a reinstalled host, and its folder is not whole yet."""

    @property
    def shared_disks(self) -> set[str]:
        return {share.identity for share in self.shares.values()}

    @property
    def name(self) -> str:
        return f"osd.{self.id}" if self.made else f"unfinished osd {self.uuid[:8]}"


class IntactOsd(Struct, frozen=True):
    """An OSD that has no mark, as it was found on its host's disks."""

    method: str
    identity: str
    paths: list[str]
    """Its data disk, and any copy of that."""
    shares: dict[str, dict[str, Any]] = {}
    """Its shares of shared disks by role, as its mark is to have them."""
    encrypted: bool = False
    affinity: str = ""
    """The id of the spec that its volume was made for."""


class OsdSearch(Struct, frozen=True):
    """What a host has of the OSDs that the cluster puts on it, and that it has no mark for."""

    intact: dict[str, IntactOsd] = {}
    by_hand: list[str] = []
    """The UUIDs of those that were set up by other means, and are left alone."""


class OsdRecord(Struct, frozen=True):
    """What the monitors have of an OSD."""

    key: str
    lockbox_key: str = ""
    roles: list[str] = []
    """The roles for which it had a device of their own."""
    objectstore: str = "bluestore"
    affinity: str = ""

    def __repr__(self) -> str:
        return f"OsdRecord({self.roles})"


class Login(Struct, frozen=True):
    user: str
    password: str

    def __repr__(self) -> str:
        return f"Login({self.user})"


class Deployed(Struct, frozen=True):
    """A stateless service's daemon, as its host's mark describes it. Until it has started, it has no digest."""

    service: str
    entity: str
    digest: str
    options: list[str] = []
    port: int = 0
    slot: int = 0
    address: str = ""
    """The one address that it listens on, if its spec has `networks`."""
    luns: dict[str, int] = {}
    """By image, the number under which an iSCSI target serves it."""
    accounts: dict[str, Login] = {}
    """An iSCSI target's CHAP accounts, by their kind."""
    unit: Unit = Unit()
    adopted: str = ""
    """For one that came with an adopted cluster, the terms of its spec at that time."""


class ConfFile(Struct, frozen=True):
    """A ceph.conf that did not come with an adopted cluster."""

    text: str = ""
    written: str = ""
    """The fingerprint of what we last wrote there."""
    shared: bool = False
    """Whether a task manages it too."""


class HostState(Struct, frozen=True, dict=True):
    obstacle: str = ""
    """Why the host cannot take part. Nothing else is then known of it."""
    holds_nothing: bool = False
    """Whether the host is known to hold nothing of ours, although it has an obstacle."""
    member: bool = False
    missing: list[str] = []
    files: dict[str, str] = {}
    """The fingerprints of its files, by path."""
    written: list[str] = []
    certificates: dict[str, str] = {}
    """The fingerprints of its gateways' certificates, by path."""
    addresses: list[str] = []
    memory: int = 0
    daemons: dict[str, Unit] = {}
    """The host's monitor and its manager, where they have been made."""
    services: dict[str, Deployed] = {}
    version: str = ""
    """The version of its packages, as its package manager writes it."""
    offered: list[str] | None = None
    """While it has no Ceph, the versions that it could install, the newest first."""
    offer_trouble: str = ""
    repository_stale: bool = False
    """Whether the site's repository is not set up on it as declared."""
    repository_unusable: bool = False
    """Whether that repository cannot be fetched or verified there. `offer_trouble` says why."""
    workarounds: list[str] = []
    """The modules of ours that its manager needs on its path."""
    keys: dict[str, str] = {}
    """By entity, the digest of the key in its keyring here."""
    half_installed: bool = False
    """Whether an installation of Ceph's packages was interrupted."""
    module_unread: bool = False
    """Whether its manager started before the files of Moorage's module were written."""
    mapper: bool = False
    """Whether device-mapper works."""
    conf: str = ""
    """The text of ceph.conf, where that came with an adopted cluster."""
    our_conf: ConfFile = ConfFile()
    leftovers: list[str] = []
    """The folders of half-made or half-deleted daemons."""
    osds: list[HostOsd] = []
    disks: list[Disk] = []
    links: dict[str, str] = {}
    """What the paths in the site lead to."""

    @property
    def serves(self) -> bool:
        """Whether it has a daemon."""
        return bool(self.daemons or self.osds or self.services)

    def disk_of(self, osd: HostOsd) -> Disk | None:
        """The disk that has the OSD's label. Of a disk and its clone, it is the one that the OSD was created on."""
        return min(self._holders.get(osd.uuid, ()), key=lambda disk: disk.identity != osd.identity, default=None)

    @cached_property
    def _holders(self) -> dict[str, list[Disk]]:
        found: dict[str, list[Disk]] = {}
        for disk in self.disks:
            for uuid in disk.osds:
                found.setdefault(uuid, []).append(disk)
        return found

    def marked_on(self, identity: str) -> list[HostOsd]:
        """The OSDs that were begun on a disk."""
        return self._marked.get(identity, [])

    @cached_property
    def _marked(self) -> dict[str, list[HostOsd]]:
        found: dict[str, list[HostOsd]] = {}
        for osd in self.osds:
            found.setdefault(osd.identity, []).append(osd)
        return found

    def __repr__(self) -> str:
        return f"HostState({self.version})"

    def units(self, host: str) -> dict[str, Unit]:
        """The unit of each daemon, by the daemon's name in Ceph."""
        units = {f"{kind}.{host}": unit for kind, unit in self.daemons.items()}
        units |= {name: daemon.unit for name, daemon in self.services.items()}
        return units | {osd.name: osd.unit for osd in self.osds if osd.unit}


class MappedOsd(Struct, frozen=True):
    id: int
    up: bool
    taken_in: bool = True
    weight: float = 1.0
    """Its weight in the CRUSH map."""
    host: str = ""


class PoolState(Struct, frozen=True):
    id: int
    size: int
    min_size: int
    rule: int
    pg_num: int
    pg_num_target: int
    resizing: bool = False
    autoscaled: bool = True
    applications: list[str] = []
    erasure: Erasure | None = None
    overwrites: bool = False
    settings: dict[str, str] = {}
    """Its quotas, and its settings for compression and the autoscaler, as far as it has any."""
    usage: dict[str, int] = {}
    """By the name of each quota, what counts against it."""
    available: int = 0
    """How many more bytes it could store."""
    uninitialised: bool = False
    """Whether we have given it to RBD, and `rbd pool init` has yet to run."""


class DirectoryState(Struct, frozen=True):
    """A directory in CephFS."""

    exists: bool = True
    uid: int = 0
    gid: int = 0
    mode: int = 0
    empty: bool = False
    obstacle: str = ""
    """What is in the way of its path."""
    silence: str = ""
    """Why it could not be looked at."""


class ClientState(Struct, frozen=True):
    key: str
    caps: dict[str, str]

    def __repr__(self) -> str:
        return f"ClientState({self.caps})"


class Ciphers(Struct, frozen=True):
    """The types of key in the monitors' map."""

    allowed: list[str]
    preferred: str
    """The type of new keys."""
    service: str
    """The type of the keys with which tickets are made."""


class Node(Struct, frozen=True):
    """A bucket of the CRUSH map, or an OSD that has weight in it."""

    type: str
    parent: str = ""
    device_class: str = ""


class Rule(Struct, frozen=True):
    root: str = "default"
    level: str = "host"
    device_class: str = ""


class BackendState(Struct, frozen=True):
    """The backend of `ceph orch`, and Moorage's module in the managers."""

    selected: str = ""
    enabled: bool = False
    serving: bool = False
    digest: str = ""
    """The digest of the module's settings."""
    lacking: list[str] = []
    """The managers that have not found it."""
    broken: dict[str, str] = {}
    """The managers that cannot run it, and why."""


class ModulesState(Struct, frozen=True):
    """The manager's modules."""

    enabled: list[str] = []
    offered: list[str] = []
    """Those that every manager has found."""
    broken: dict[str, str] = {}
    """Those that a manager cannot run, and why."""
    counters_optional: bool = False
    """Whether `prometheus` has the option by which it leaves the daemons' counters to ceph-exporter."""


class Capacity(Struct, frozen=True):
    """The raw bytes of the OSDs that are in, and the shares at which Ceph calls an OSD nearly full, and full."""

    used: int = 0
    total: int = 0
    nearfull_ratio: float = 0.85
    full_ratio: float = 0.95


class ClusterState(Struct, frozen=True, dict=True):
    health: str = ""
    checks: dict[str, str] = {}
    errors: list[str] = []
    """The checks that are errors."""
    mons: dict[str, str] = {}
    """The monitors' addresses, by name."""
    quorum: list[str] = []
    active_mgr: str = ""
    standby_mgrs: list[str] = []
    osds: dict[str, MappedOsd] = {}
    """The OSDs in the map, by UUID."""
    affinities: dict[str, str] = {}
    """By UUID, the id of an OSD's spec. It is asked only for a host that cannot be seen and has several specs."""
    destroyed: dict[int, str] = {}
    """The ids that wait for a new disk, each with its host."""
    noout: list[str] = []
    """The buckets that have this flag."""
    filesystems: dict[str, int] = {}
    served: list[str] = []
    """The file systems that have an active MDS."""
    stateless: list[str] = []
    """The stateless services' daemons that are in Ceph's maps."""
    answers: dict[str, str] = {}
    """Ceph's answer to each ok-to-stop or safe-to-destroy question: empty for yes, and otherwise the reason."""
    keys: dict[str, str] = {}
    """The keys of managers and of stateless daemons, by entity. During a rotation or an upgrade, those of all."""
    pending_keys: dict[str, str] = {}
    caps: dict[str, dict[str, str]] = {}
    """The capabilities of managers and of stateless daemons, by entity."""
    admin_digest: str = ""
    ciphers: Ciphers | None = None
    """The key types in the monitors' map. It is None until all monitors know more than one type."""
    aes_entities: list[str] = []
    """The entities that have a key of the older type, where there is a newer one."""
    flags: list[str] = []
    versions: dict[str, list[str]] = {}
    """By type of daemon, the versions that run, each as its number and its release's name."""
    osd_release: str = ""
    """The oldest release that an OSD may run."""
    active_mds: list[str] = []
    ranks: dict[str, Ranks] = {}
    """The configured ranks, by file system."""
    active_ranks: dict[str, int] = {}
    """How many ranks each file system has now."""
    data_pools: dict[str, list[int]] = {}
    """The ids of each file system's data pools."""
    directories: dict[str, dict[str, DirectoryState]] = {}
    """The directories that the site gives an owner or a mode, by file system and path."""
    ranked: list[str] = []
    """The file systems that have several active MDS daemons, or one in standby-replay."""
    osd_pgs: dict[int, int] = {}
    """How many placement groups each OSD holds. It is asked only while one drains."""
    capacity: Capacity = Capacity()
    time: float = 0.0
    pools: dict[str, PoolState] = {}
    pgs: dict[str, int] = {}
    """How many placement groups are in each state."""
    pgs_outdated: bool = False
    """Whether an OSD or the active manager came or went moments ago, so that those states may be stale."""
    options: dict[str, list[str]] = {}
    """Each option's value, in every spelling that is known to mean it."""
    read_at_start: dict[str, list[str]] = {}
    """Of the options that are to change, those that daemons read only at start, each with Ceph's list of services."""
    lifted: dict[str, str] = {}
    """The monitors' guards that a run left lifted when it was cut off, each with its value before."""
    clients: dict[str, ClientState] = {}
    bootstrap_keys: dict[str, str] = {}
    nodes: dict[str, Node] = {}
    rules: dict[int, Rule | None] = {}
    rule_ids: dict[str, int] = {}
    erasure_rules: list[int] = []
    backend: BackendState = BackendState()
    modules: ModulesState = ModulesState()

    def __repr__(self) -> str:
        return f"ClusterState({self.health})"

    @property
    def unserved(self) -> list[str]:
        """The states of the placement groups whose data is not all to be had."""
        lacking = {"down", "incomplete", "stale", "unknown", "recovery_unfound", "backfill_unfound"}
        return [state for state in self.pgs if lacking.intersection(state.split("+"))]

    @cached_property
    def up(self) -> set[str]:
        """The names of the daemons that the cluster hears from."""
        managers = filter(None, (self.active_mgr, *self.standby_mgrs))
        osds = (f"osd.{osd.id}" for osd in self.osds.values() if osd.up)
        return {*(f"mon.{name}" for name in self.quorum), *(f"mgr.{name}" for name in managers), *osds, *self.stateless}


class Answer(Struct, frozen=True):
    """The cluster's state, or why there is none."""

    cluster: ClusterState | None = None
    silence: str = ""
    refused: bool = False


RECORD = "cluster"
"""The record's key in Ceph's section of the ledger, where the other entries are orders."""


class ClusterRecord(Struct, frozen=True):
    """What the ledger remembers of the cluster."""

    fsid: str = ""
    formed: bool = False
    """Whether a quorum has been seen. From then on, monitors are created only from the cluster's own monmap."""
    completed: bool = False
    """Whether the cluster has been seen with nothing left to do or to wait for."""
    mons: dict[str, str] = {}
    """The addresses of the initial monitors by name, and once there is a quorum, of those that were last seen."""
    hosts: list[str] = []
    pools: list[str] = []
    clients: list[str] = []
    options: list[str] = []
    filesystems: list[str] = []
    """These four name what the site has declared, and so may remove."""
    rules: list[str] = []
    """The CRUSH rules that we have made under the site's names."""
    secret_options: list[str] = []
    """The options whose value in the cluster is, or may still be, a secret."""
    service_keys: list[str] = []
    """The entities that all of a stateless service's daemons share."""
    mon_count: int = 0
    """How many monitors there were when the site and the cluster last agreed on them."""
    pool_ids: dict[str, int] = {}
    luns: dict[str, dict[str, int]] = {}
    """By iSCSI service, the number of each image that it serves or has served."""
    client_keys: dict[str, str] = {}
    """By client, the digest of its key when the site and the cluster last agreed on it."""
    client_caps: dict[str, dict[str, str]] = {}
    """By client, its capabilities when they last agreed on those."""
    former_admin_keys: list[str] = []
    """The digests of replaced admin keys, by which their copies on hosts are recognised."""
    modules: list[str] = []
    """The manager's modules that we turned on, and so may turn off."""
    needed_aes: bool = False
    """Whether keys of the older type were in use, so that the type is disallowed once the last has gone."""
    mirroring: MirrorRecord | None = None
    s3: dict[str, ZoneRecord] = {}
    """By zone, the S3 users and buckets."""
