"""The result of `reboot`, which is also its plan and its progress."""

from typing import Literal

from moorage.base.results import Result
from moorage.results import Time

RebootStage = Literal["waiting", "draining", "upgrading", "rebooting", "returning", "done", "skipped", "failed"]
RebootState = Literal[
    "none", "planned", "running", "pausing", "stopping", "paused", "stopped", "unfinished", "failed", "done"
]


class HostReboot(Result):
    """One host of a rolling reboot. Hosts with the same `batch` go down together."""

    host: str
    batch: int | None
    stage: RebootStage
    detail: str
    rebooted: bool
    packages: dict[str, str]
    began: Time | None
    ended: Time | None


class RebootReport(Result, schema_name="Reboot"):
    """The newest rolling reboot. `reason` says why it is not going on, and `limits` why its batches are not larger."""

    state: RebootState
    reason: str
    author: str | None
    began: Time | None
    upgrade: bool
    if_needed: bool
    hosts: list[HostReboot]
    limits: list[str]
    warnings: list[str]
