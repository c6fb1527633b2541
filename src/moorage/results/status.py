"""What the kinds show on the console's status page."""

from collections.abc import Sequence
from typing import Literal

from msgspec import UNSET, UnsetType

from moorage.base.results import Result

RemovalState = Literal["draining", "done draining", "stopping", "unknown"]
UnitOffer = Literal["start", "restart", "stop", "replace", "remove", "keep", "give up", "forget"]


class SeenUnit(Result, schema_name="Unit"):
    """One of Ceph's daemons, or a task on a host. `offers` are the orders that make sense in its state."""

    kind: str
    service: str
    host: str
    name: str
    state: str
    detail: str
    version: str | None
    offers: Sequence[UnitOffer] = ()
    disk: str = ""


class SeenService(Result):
    """One of Ceph's services, or a component, with how many of its daemons or hosts are `wanted` and `running`.

    Those that are `unseen` are wanted, and not counted as running.
    """

    kind: str
    name: str
    wanted: int
    running: int
    hosts: int
    versions: dict[str, int]
    unmanaged: bool
    drive_group: bool
    unseen: int = 0
    offers: Sequence[UnitOffer] = ()


class SeenUpgrade(Result, schema_name="Upgrade"):
    """An upgrade that is under way. `done` and `total` count daemons."""

    in_progress: bool
    services_complete: list[str]
    message: str
    target_version: str | None
    is_paused: bool
    done: int
    total: int


class SeenRemoval(Result, schema_name="Removal"):
    """An OSD that is being removed, and the `reason` why it must wait."""

    osd: int
    host: str
    state: RemovalState
    pgs: int | None
    replace: bool
    force: bool
    zap: bool
    reason: str


class ClusterSummary(Result, schema_name="Cluster"):
    """The cluster in figures. If it does not answer, `silence` says why, and the figures are left out."""

    paused: bool
    upgrade: SeenUpgrade | None
    removals: int
    health: str
    silence: str | UnsetType = UNSET
    checks: dict[str, str] | UnsetType = UNSET
    monitors: dict[Literal["up", "total"], int] | UnsetType = UNSET
    osds: dict[Literal["up", "in", "total"], int] | UnsetType = UNSET
    bytes: int | UnsetType = UNSET
    pools: int | UnsetType = UNSET
    placement_groups: dict[str, int] | UnsetType = UNSET
    before_upgrade: str | UnsetType = UNSET
    """What has to happen before an upgrade may begin, if anything."""
