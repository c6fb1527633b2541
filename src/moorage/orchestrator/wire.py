"""The operations as they travel: arguments by name, and records as mappings."""

import inspect
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import msgspec

from moorage.base.results import from_json
from moorage.ceph.reading.documents import as_written
from moorage.orchestrator.completions import ReadCompletion, WriteCompletion
from moorage.orchestrator.interface import Orchestrator
from moorage.orchestrator.records import InventoryNode, ServiceDescription, UpgradeStatusSpec
from moorage.orchestrator.specs import DriveGroupSpec
from moorage.results.operations import Activity, ListedService, Rehearsal, RulePreview, UpgradeCheck
from moorage.results.status import SeenRemoval


def _returning(completion: type) -> dict[str, Callable[..., Any]]:
    methods = vars(Orchestrator).items()
    return {name: it for name, it in methods if inspect.isfunction(it) and it.__annotations__["return"] is completion}


READS = _returning(ReadCompletion)
WRITES = _returning(WriteCompletion)
GROUPS = ("specs", "drive_group", "stateful_service_spec")
"""The parameters that take drive groups, which are records or cephadm's documents."""

_RECORD = {"record": "DriveGroupSpec"}
_RECORDS = {
    "get_hosts": list[InventoryNode],
    "get_inventory": list[InventoryNode],
    "describe_service": list[ServiceDescription],
    "upgrade_status": UpgradeStatusSpec,
}
RESULTS: dict[str, Any] = _RECORDS | {
    "get_status": Activity,
    "get_facts": list[dict[str, Any]],
    "host_ok_to_stop": str,
    "list_services": list[ListedService],
    "plan": Rehearsal,
    "test_stateful_service_rule": RulePreview,
    "remove_osds_status": list[SeenRemoval],
    "upgrade_available": list[str],
    "upgrade_check": UpgradeCheck,
}
"""What each read gives."""


def packed(group: Any) -> Any:
    if isinstance(group, list | tuple):
        return list(map(packed, group))
    return _RECORD | asdict(group) if isinstance(group, DriveGroupSpec) else as_written(group)


def unpacked(group: Any) -> Any:
    if isinstance(group, list):
        return list(map(unpacked, group))
    if isinstance(group, dict) and group.items() >= _RECORD.items():
        return DriveGroupSpec.from_json({key: value for key, value in group.items() if key not in _RECORD})
    return group


def result_of(operation: str, data: Any) -> Any:
    shape = RESULTS[operation]
    return msgspec.convert(data, shape) if operation in _RECORDS else from_json(shape, data)
