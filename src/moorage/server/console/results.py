"""The shapes of what the console's routes give, for the OpenAPI document."""

from typing import Literal, NotRequired, TypedDict

from moorage.server.api.results import (
    Given,
    Host,
    Page,
    Provenance,
    Remarks,
    Revision,
    Run,
    Step,
    Time,
    Value,
)
from moorage.server.console.stages import Stage
from moorage.site.workspace import Json

Kind = Literal["ceph", "tasks"]


# The status


class HostCounts(TypedDict):
    total: int
    unreachable: int


class ServiceCounts(TypedDict):
    total: int
    sound: int


class Upgrade(TypedDict):
    """`done` and `total` count daemons."""

    in_progress: bool
    services_complete: list[str]
    message: str
    target_version: str | None
    is_paused: bool
    done: int
    total: int


class Cluster(TypedDict):
    """If Ceph does not answer, `silence` says why, and its figures are left out."""

    paused: bool
    upgrade: Upgrade | None
    removals: int
    health: str
    silence: NotRequired[str]
    checks: NotRequired[dict[str, str]]
    monitors: NotRequired[dict[Literal["up", "total"], int]]
    osds: NotRequired[dict[Literal["up", "in", "total"], int]]
    bytes: NotRequired[int]
    pools: NotRequired[int]
    placement_groups: NotRequired[dict[str, int]]


class StatusSummary(Remarks):
    seen: Time | None
    current: bool
    error: str
    hosts: HostCounts
    services: ServiceCounts
    steps: dict[Stage, int]
    drifted: int
    cluster: Cluster | None


class SeenService(TypedDict):
    kind: Kind
    name: str
    wanted: int
    running: int
    hosts: int
    versions: dict[str, int]
    unmanaged: bool
    drive_group: bool


class Unit(TypedDict):
    """One of Ceph's daemons, or a task on a host."""

    kind: Kind
    service: str
    host: str
    name: str
    state: str
    detail: str
    version: str | None


class DiskOutline(TypedDict):
    """`room` is what a shared disk has left, in bytes."""

    path: str
    size: int
    use: Literal["osd", "shared", "held", "free", "unusable"]
    reason: str
    osds: list[int]
    room: int | None


class Disk(DiskOutline):
    type: str
    model: str
    identity: str
    encrypted: bool


HostState = Literal["unreachable", "maintenance", "drifted", "sound", "idle"]


class HostOutline(TypedDict):
    name: str
    address: str
    labels: list[str]
    state: HostState
    disks: list[DiskOutline] | None
    disks_seen: Time | None


class SeenHost(Host):
    components: list[str]
    state: HostState
    error: str
    in_cluster: bool
    disks: list[Disk] | None
    disks_seen: Time | None
    disks_error: str


class Target(TypedDict):
    """What would be destroyed, with the first few of the `total` steps that do it."""

    name: str
    hosts: int
    total: int
    steps: list[Step]


class RunStages(Remarks):
    run: Run
    steps: dict[Stage, int]
    hosts: int


# Drive groups


class DriveGroupOutline(TypedDict):
    name: str
    hosts: int
    unmanaged: bool
    origin: Given
    digest: str
    data_devices: Json | None
    db_devices: Json | None


class DriveGroup(DriveGroupOutline):
    document: Json


class PreviewedDisk(DiskOutline):
    """One that would be taken has a `role`."""

    role: NotRequired[str]
    new_osds: NotRequired[int]


class Tally(TypedDict):
    osds: int
    taken: int
    bytes: int


class PreviewedHost(Tally):
    name: str
    error: str
    disks: list[PreviewedDisk] | None
    disks_seen: Time | None


class DriveGroupPreview(Page[PreviewedHost], Tally):
    """It counts the hosts that would get an OSD, those whose disks are unknown, and of these the ones not asked yet."""

    name: str | None
    document: Json | None
    text: str
    faults: list[str]
    warnings: list[str]
    reached: int
    unseen: int
    unasked: int


# Components and revisions


class Node(TypedDict):
    name: str
    version: str
    hosts: int | None
    settings: int
    tasks: int
    sources: list[str]


Edge = TypedDict("Edge", {"from": str, "to": str, "linked": bool, "after": bool, "settings": list[str]})


class Graph(Page[Node]):
    edges: list[Edge]


class Setting(TypedDict):
    """`overrides` are the scopes in which it has one."""

    name: str
    value: Value
    origin: Given
    schema: Json
    types: list[str]
    secret: bool
    writable: bool
    overrides: list[str]


class ShownOn(TypedDict):
    """The host whose view is shown, and on how many the component is."""

    revision: int
    host: str | None
    hosts: int | None


class Settings(Page[Setting], ShownOn):
    pass


class User(TypedDict):
    """A setting, which has a `key`, or a task, with the first few of its `total` hosts."""

    key: NotRequired[str]
    task: NotRequired[str]
    file: NotRequired[str]
    line: NotRequired[int]
    hosts: list[str]
    total: int


class ShortExplanation(Provenance):
    revision: int
    used_by: list[User]
    users: int


class ExplainedSetting(Setting, ShownOn):
    text: str | None
    explanation: ShortExplanation | None


class Edited(TypedDict):
    text: str


class ComparableRevision(Revision):
    previous: int | None


class Declaration(TypedDict):
    kind: str
    name: str
    layer: str
    change: Literal["added", "changed", "removed"]
    scope: NotRequired[str]
