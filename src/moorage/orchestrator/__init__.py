"""Ceph's life, behind an asynchronous interface. See docs/reference/orchestrator.md."""

from moorage.orchestrator.client import OrchestratorClientMixin, set_backend
from moorage.orchestrator.completions import ReadCompletion, WriteCompletion, raise_if_exception
from moorage.orchestrator.errors import (
    DriveGroupValidationError,
    NoOrchestrator,
    OrchestratorError,
    OrchestratorValidationError,
)
from moorage.orchestrator.interface import Orchestrator
from moorage.orchestrator.local import SiteOrchestrator
from moorage.orchestrator.records import (
    InventoryDevice,
    InventoryFilter,
    InventoryNode,
    ServiceDescription,
    UpgradeStatusSpec,
)
from moorage.orchestrator.remote import RemoteOrchestrator
from moorage.orchestrator.specs import DeviceSelection, DriveGroupSpec, PlacementSpec, StatelessServiceSpec, UpgradeSpec

__all__ = [
    "DeviceSelection", "DriveGroupSpec", "DriveGroupValidationError", "InventoryDevice", "InventoryFilter",
    "InventoryNode", "NoOrchestrator", "Orchestrator", "OrchestratorClientMixin", "OrchestratorError",
    "OrchestratorValidationError", "PlacementSpec", "ReadCompletion", "RemoteOrchestrator", "ServiceDescription",
    "SiteOrchestrator", "StatelessServiceSpec", "UpgradeSpec", "UpgradeStatusSpec", "WriteCompletion",
    "raise_if_exception", "set_backend",
]  # fmt: skip
