"""The shapes of what the orchestrator's routes give, for the OpenAPI document."""

from typing import Any, NotRequired, TypedDict, get_origin

from moorage.orchestrator.records import InventoryNode, ServiceDescription, UpgradeStatusSpec
from moorage.results import Time
from moorage.results.disks import SkippedDisk
from moorage.results.problems import Problem
from moorage.results.runs import ShownPlan
from moorage.results.status import SeenRemoval
from moorage.site.workspace import Json


class Progress(TypedDict):
    fraction: float
    message: str


class Request(TypedDict):
    """A write that is stored. It has ended once it is `effective` or has an `error`."""

    id: str
    operation: str
    author: str
    time: Time
    server: str
    result: Any
    persistent: bool
    effective: bool
    progress: Progress
    error: Problem | None


class BatchResults(TypedDict):
    """For each write its request, or only the `error` that refused it."""

    results: list[Any]


class Rehearsal(ShownPlan):
    changes: list[str]


class DryRun(TypedDict):
    result: Rehearsal


class Activity(TypedDict):
    paused: bool
    unfinished: list[str]


class Service(TypedDict):
    service_name: str
    running: int
    size: int
    hosts: list[str]
    unmanaged: bool
    document: Json | None


class RulePreview(TypedDict):
    """A rule for OSDs gives `osds` and `skipped`, as `orch preview` does, and any other its `hosts`."""

    osds: NotRequired[list[Json]]
    skipped: NotRequired[list[SkippedDisk]]
    hosts: NotRequired[list[str]]


class UpgradeCheck(TypedDict):
    target_version: str
    needs_update: list[str]
    other_packages: dict[str, list[str]]


_READS: dict[str, Any] = {
    "get_status": Activity,
    "get_hosts": list[InventoryNode],
    "get_inventory": list[InventoryNode],
    "get_facts": list[Json],
    "host_ok_to_stop": str,
    "describe_service": list[ServiceDescription],
    "list_services": list[Service],
    "plan": Rehearsal,
    "test_stateful_service_rule": RulePreview,
    "remove_osds_status": list[SeenRemoval],
    "upgrade_available": list[str],
    "upgrade_check": UpgradeCheck,
    "upgrade_status": UpgradeStatusSpec,
}


def answer_to(read: str) -> Any:
    """A list can be paged, as any within a result."""
    paging = {"total": NotRequired[int], "next": NotRequired[int | None]} if get_origin(_READS[read]) is list else {}
    return TypedDict(f"{read.title().replace('_', '')}Result", {"result": _READS[read]} | paging)  # type: ignore[operator]
