"""A host's disks by their use, and what a drive group would make of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from moorage.ceph.drives.model import DATA, ROLES
from moorage.ceph.model import Spec
from moorage.ceph.orders import Orders
from moorage.ceph.state import HostState
from moorage.orchestrator import reports
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.records import InventoryDevice
from moorage.orchestrator.writes import osds
from moorage.site.workspace import Json


def disk_rows(orders: Orders, name: str, host: HostState) -> list[Json]:
    rows = map(_disk_row, reports.devices(orders, name, host))
    # The kernel's own order: sdz comes before sdaa.
    return sorted(rows, key=lambda row: (row["path"].startswith("/dev/nvme"), len(row["path"]), row["path"]))


def _disk_row(device: InventoryDevice) -> Json:
    more = device.extended or {}
    uses = {
        "osd": more["osd_ids"],
        "shared": device.metadata_space_free is not None,
        "held": more["held"],
        "free": device.available,
        "unusable": True,
    }
    return {
        "path": device.id,
        "size": device.size,
        "use": next(use for use, holds in uses.items() if holds),
        "reason": "; ".join(more["rejected_reasons"]),
        "type": device.type,
        "model": f"{more['sys_api']['vendor']} {more['sys_api']['model']}".strip(),
        "identity": more["device_id"],
        "osds": more["osd_ids"],
        "room": device.metadata_space_free,
        "encrypted": more["encrypted"],
    }


class _Remembered:
    """Stands in for the hosts, with what was seen of them."""

    def __init__(self, seen: Mapping[str, HostState]) -> None:
        self._seen = seen

    def disks(self, hosts: Mapping[str, Any], paths: list[str]) -> dict[str, HostState]:
        return {name: self._seen[name] for name in hosts if name in self._seen}


def outcomes(draft: Draft, spec: Spec, seen: Mapping[str, HostState]) -> dict[str, dict[str, Json]]:
    """By host and path: the `role` that a disk would get and for how many `osds`, or the `reason` why none."""
    observer: Any = _Remembered(seen)
    preview, found = osds.preview(replace(draft, observer=observer), spec), {name: dict[str, Json]() for name in seen}
    for skipped in preview["skipped"]:
        found[skipped["host"]][skipped["path"]] = {"reason": skipped["reason"]}
    for osd in preview["osds"]:
        for role in (role for role in ROLES if osd.get(role)):
            before = found[osd["host"]].get(osd[role], {}).get("new_osds", 0)
            found[osd["host"]][osd[role]] = {"role": role, "new_osds": before + 1, "reason": ""}
    return found


def tally(disks: list[Json]) -> Json:
    """Of rows that have their outcomes."""
    data = [disk for disk in disks if disk.get("role") == DATA]
    return {
        "osds": sum(disk["new_osds"] for disk in data),
        "taken": sum("role" in disk for disk in disks),
        "bytes": sum(disk["size"] for disk in data),
    }
