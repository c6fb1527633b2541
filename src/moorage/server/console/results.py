"""The results of the console's routes."""

from collections.abc import Sequence
from typing import Literal

from msgspec import UNSET, UnsetType

from moorage.base.results import Result
from moorage.orchestrator.operation import Setback
from moorage.results import Time, Value
from moorage.results.api import Page
from moorage.results.inventory import ShownHost
from moorage.results.pages import PageOutline
from moorage.results.provenance import GivenValue, Provenance
from moorage.results.revisions import ShownRevision
from moorage.results.runs import Remarks, ShownRun, ShownStep
from moorage.results.status import ClusterSummary
from moorage.site.workspace import Json

Stage = Literal["destructive", "ready", "deferred", "blocked", "running", "changed", "failed"]
DiskUse = Literal["osd", "shared", "held", "free", "unusable"]
DiskOffer = Literal["erase", "release", "reuse"]
HostCondition = Literal[
    "unreachable",
    "failed",
    "entering",
    "maintenance",
    "leaving",
    "rebooting",
    "draining",
    "drained",
    "removing",
    "vacant",
    "stopped",
    "drifted",
    "sound",
    "idle",
]
"""The gravest first. A host is `entering` or `leaving` maintenance, and has an OSD id that is `vacant`."""
HostOffer = Literal["enter", "exit", "drain", "undrain", "remove", "give up"]
RequestState = Literal["under way", "done", Setback]


# The status


class HostCounts(Result):
    total: int
    unreachable: int


class ServiceCounts(Result):
    total: int
    sound: int


class StatusSummary(Remarks):
    """Of the steps that are `drifted`, some are `requested`. `failures` counts requests, and other `failed_steps`."""

    seen: Time | None
    current: bool
    error: str
    hosts: HostCounts
    silent_clouds: list[str]
    services: ServiceCounts
    steps: dict[Stage, int]
    drifted: int
    requested: int
    failed_steps: int
    failures: int
    cluster: ClusterSummary | None
    pages: list[PageOutline]


class FailedStep(ShownStep):
    run: str


class SeenRequest(Result):
    """One of the orchestrator's writes, with the first few of its `total_hosts`."""

    id: str
    title: str
    author: str
    time: Time
    state: RequestState
    message: str
    fraction: float
    hosts: list[str]
    total_hosts: int


class DiskOutline(Result):
    """A disk, as it is drawn. `room` is what a shared disk has left, in bytes."""

    path: str
    size: int
    use: DiskUse
    reason: str
    osds: list[int]
    room: int | None


class ShownDisk(DiskOutline, schema_name="Disk"):
    type: str
    model: str
    identity: str
    encrypted: bool
    erasure: Literal["", "ordered", "failed"] = ""
    offers: Sequence[DiskOffer] = ()


class HostOutline(Result):
    name: str
    address: str
    labels: list[str]
    state: HostCondition
    states: list[HostCondition]
    disks: list[DiskOutline] | None
    disks_seen: Time | None


class Replacement(Result):
    """An OSD that is to get a new disk. It is `vacant` once it has left its old `disk`."""

    osd: int
    vacant: bool
    disk: str
    reason: str


class SeenHost(ShownHost):
    components: list[str]
    state: HostCondition
    states: list[HostCondition]
    offers: list[HostOffer]
    replacements: list[Replacement]
    drive_groups: list[str]
    error: str
    in_cluster: bool
    disks: list[ShownDisk] | None
    disks_seen: Time | None
    disks_error: str


class ShownTarget(Result, schema_name="Target"):
    """What would be destroyed, with the first few of the `total` steps that do it."""

    name: str
    hosts: int
    total: int
    steps: list[ShownStep]


class RunStages(Remarks):
    """A plan is `overtaken` by a later run that has changed the hosts, or may yet."""

    run: ShownRun
    overtaken: str | None
    steps: dict[Stage, int]
    hosts: int


# Drive groups


class DriveGroupOutline(Result):
    name: str
    hosts: int
    unmanaged: bool
    origin: GivenValue
    digest: str
    data_devices: Json | None
    db_devices: Json | None


class ShownDriveGroup(DriveGroupOutline, schema_name="DriveGroup"):
    document: Json


class PreviewedDisk(DiskOutline):
    """A disk under a drive group. One that would be taken has a `role`."""

    role: str = ""
    new_osds: int = 0


class Tally(Result):
    osds: int
    taken: int
    bytes: int


class PreviewedHost(Tally):
    name: str
    error: str
    disks: list[PreviewedDisk] | None
    disks_seen: Time | None


class DriveGroupPreview(Page[PreviewedHost], Tally):
    """A preview. It counts the hosts that get an OSD, those with `unseen` disks, and of these the `unasked`.

    With `obstacles` it could not be saved.
    """

    name: str | None
    document: Json | None
    text: str
    faults: list[str]
    obstacles: list[str]
    warnings: list[str]
    reached: int
    unseen: int
    unasked: int


# Components and revisions


class Node(Result):
    name: str
    version: str
    hosts: int | None
    settings: int
    tasks: int
    sources: list[str]
    matches: Sequence[str] = ()
    """The settings whose names hold the text that was searched for."""


class Edge(Result):
    """Values flow `from` one component `to` another, which is `linked` to it, or whose tasks come `after` its."""

    from_: str
    to: str
    linked: bool
    after: bool
    settings: list[str]


class Graph(Page[Node]):
    edges: list[Edge]


class ShownSetting(Result, schema_name="Setting"):
    """A setting on one host. `overrides` are the scopes of those that apply there, of `overridden` in all."""

    name: str
    value: Value
    origin: GivenValue
    schema: Json
    types: list[str]
    secret: bool
    writable: bool
    overrides: list[str]
    overridden: int


class ShownOn(Result):
    """The host whose view is shown, and on how many the component is."""

    revision: int
    host: str | None
    hosts: int | None


class Settings(Page[ShownSetting], ShownOn):
    pass


class User(Result):
    """A setting, which has a `key`, or a task, with the first few of its `total` hosts."""

    key: str = ""
    task: str = ""
    file: str | UnsetType = UNSET
    line: int | UnsetType = UNSET
    hosts: list[str]
    total: int


class ShortExplanation(Provenance):
    revision: int
    used_by: list[User]
    users: int


class ExplainedSetting(ShownSetting, ShownOn):
    text: str | None
    all_overrides: list[GivenValue]
    explanation: ShortExplanation | None


class Edited(Result):
    text: str


class RevertibleRevision(ShownRevision):
    refusal: str
    """Why the caller may not revert to it."""


class ComparableRevision(RevertibleRevision):
    previous: int | None


class Declaration(Result):
    kind: str
    name: str
    layer: str
    change: Literal["added", "changed", "removed"]
    scope: str = ""
    diff: str = ""


class Hit(Result):
    """Something that a search has found. `within` is its kind, its component, its host, or its page and panel."""

    kind: Literal["host", "service", "daemon", "disk", "component", "setting", "run", "entry"]
    name: str
    within: str = ""
    detail: str = ""


class Hits(Result):
    """The best few of each kind. `more` counts those that were left out."""

    items_: list[Hit]
    more: int
