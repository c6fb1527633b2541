"""The operations as they travel: arguments by name, and records as mappings."""

import inspect
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import msgspec

from moorage.ceph.reading.documents import as_written
from moorage.orchestrator.completions import ReadCompletion, WriteCompletion
from moorage.orchestrator.interface import Orchestrator
from moorage.orchestrator.records import InventoryNode, ServiceDescription, UpgradeStatusSpec
from moorage.orchestrator.specs import DriveGroupSpec


def _returning(completion: type) -> dict[str, Callable[..., Any]]:
    methods = vars(Orchestrator).items()
    return {name: it for name, it in methods if inspect.isfunction(it) and it.__annotations__["return"] is completion}


READS, WRITES = _returning(ReadCompletion), _returning(WriteCompletion)
GROUPS = ("specs", "drive_group", "stateful_service_spec")
"""The parameters that take drive groups, which are records or cephadm's documents."""

_RECORD = {"record": "DriveGroupSpec"}
_RESULTS = {
    "get_hosts": list[InventoryNode],
    "get_inventory": list[InventoryNode],
    "describe_service": list[ServiceDescription],
    "upgrade_status": UpgradeStatusSpec,
}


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
    return msgspec.convert(data, _RESULTS.get(operation, Any))
