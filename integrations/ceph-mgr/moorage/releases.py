"""What differs between Ceph's releases.

Point releases take changes back from later ones, so each is found by looking, and never from the version's number.

    What                                    16.2.15   18.2.7   20.2.4   Met by
    A module has a registry of commands     no        no       yes      REGISTRY
    `orch [daemon] rotate-key`              no        yes      no       MISSING_COMMANDS
    `orch set-unmanaged`, `set-managed`     no        yes      yes      MISSING_COMMANDS
    `orch host drain stop`                  no        no       yes      MISSING_COMMANDS
    A disk in use is `ceph_device_lvm`      no        no       yes      DISK_IN_USE
    An error's number is positive           no        no       yes      errors.number_of
    A removal is read as a mapping          no        no       yes      records.removal
    Modules share one interpreter           no        no       yes      specs.spec_of
    Results may be pickled on their way     no        no       yes      records.removal
    Operations have gained arguments                  yes      yes      operations.operation
    Specs have gained fields and defaults             yes      yes      specs.document_of

In each row, a release of 17.2 or 19.2 is like one of its two neighbours.
"""

from __future__ import annotations

import mgr_module
from ceph.deployment.inventory import Device
from orchestrator import Orchestrator
from orchestrator.module import DaemonAction, ServiceAction

_BASE = getattr(mgr_module, "CLICommandBase", None)
REGISTRY = _BASE.make_registry_subtype("MoorageCLICommand") if _BASE else None

_HAS_COMMAND = {
    "orch daemon rotate-key": hasattr(DaemonAction, "rotate_key"),
    "orch rotate-key": hasattr(ServiceAction, "rotate_key"),
    "orch set-unmanaged": hasattr(Orchestrator, "set_unmanaged"),
    "orch set-managed": hasattr(Orchestrator, "set_unmanaged"),
    "orch host drain stop": hasattr(Orchestrator, "stop_drain_host"),
}
MISSING_COMMANDS = [prefix for prefix, present in _HAS_COMMAND.items() if not present]

DISK_IN_USE = "ceph_device_lvm" if "ceph_device_lvm" in Device.report_fields else "ceph_device"
