"""What the orchestrator's reads give, and its writes as the API shows them."""

from typing import Any

from msgspec import UNSET, UnsetType

from moorage.base.results import Result
from moorage.results import Time
from moorage.results.disks import SkippedDisk
from moorage.results.problems import Problem
from moorage.results.runs import ShownPlan


class RequestProgress(Result, schema_name="Progress"):
    fraction: float
    message: str


class Request(Result):
    """A write that is stored. It has ended once it is `effective` or has an `error`."""

    id: str
    operation: str
    author: str
    time: Time
    server: str
    result: Any
    persistent: bool
    effective: bool
    progress: RequestProgress
    error: Problem | None


class BatchResults(Result):
    """For each write its request, or only the `error` that refused it."""

    results: list[Any]


class Rehearsal(ShownPlan):
    changes: list[str]


class DryRun(Result):
    result: Rehearsal


class Activity(Result):
    paused: bool
    unfinished: list[str]


class ListedService(Result, schema_name="Service"):
    """`document` is the spec as it was written, or for a service that a default has placed, as it stands."""

    service_name: str
    running: int
    size: int
    hosts: list[str]
    unmanaged: bool
    document: dict[str, Any] | None


class RulePreview(Result):
    """A rule for OSDs gives `osds` and `skipped`, as `orch preview` does, and any other its `hosts`."""

    osds: list[dict[str, Any]] | UnsetType = UNSET
    skipped: list[SkippedDisk] | UnsetType = UNSET
    hosts: list[str] | UnsetType = UNSET


class UpgradeCheck(Result):
    target_version: str
    needs_update: list[str]
    other_packages: dict[str, list[str]]
    interrupted_pools: list[str]
    """They have a single copy, so their clients wait while an OSD restarts."""
