"""A host's disks by their use, and what a drive group would make of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from moorage.base.results import extended
from moorage.ceph.drives.model import DATA, ROLES
from moorage.ceph.drives.sizes import in_binary_units
from moorage.ceph.model import Spec
from moorage.ceph.orders import Orders
from moorage.ceph.state import HostState
from moorage.orchestrator import reports
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.records import InventoryDevice
from moorage.orchestrator.writes import osds
from moorage.server.console.results import DiskOutline, DiskUse, PreviewedDisk, ShownDisk, Tally


def disk_rows(orders: Orders, name: str, host: HostState) -> list[ShownDisk]:
    rows = map(_disk_row, reports.devices(orders, name, host))
    # The kernel's own order: sdz comes before sdaa.
    return sorted(rows, key=lambda row: (row.path.startswith("/dev/nvme"), len(row.path), row.path))


def _disk_row(device: InventoryDevice) -> ShownDisk:
    more = device.extended or {}
    uses: dict[DiskUse, Any] = {
        "osd": more["osd_ids"],
        "shared": device.metadata_space_free is not None,
        "held": more["held"],
        "free": device.available,
        "unusable": True,
    }
    return ShownDisk(
        path=device.id or "",
        size=device.size or 0,
        use=next(use for use, holds in uses.items() if holds),
        reason="; ".join(more["rejected_reasons"]),
        type=device.type or "",
        model=f"{more['sys_api']['vendor']} {more['sys_api']['model']}".strip(),
        identity=more["device_id"],
        osds=more["osd_ids"],
        room=device.metadata_space_free,
        encrypted=more["encrypted"],
    )


def outline(disk: ShownDisk) -> DiskOutline:
    """As much of a disk as its drawing needs."""
    return DiskOutline(path=disk.path, size=disk.size, use=disk.use, reason=disk.reason, osds=disk.osds, room=disk.room)


class _Remembered:
    """An observer that asks no host, and gives what was last seen."""

    def __init__(self, seen: Mapping[str, HostState]) -> None:
        self._seen = seen

    def disks(self, hosts: Mapping[str, Any], paths: list[str]) -> dict[str, HostState]:
        return {name: self._seen[name] for name in hosts if name in self._seen}


class Fate(NamedTuple):
    """What a drive group would do with a disk: give it a role in some new OSDs, or skip it for a reason."""

    role: str = ""
    new_osds: int = 0
    reason: str = ""


def fates(draft: Draft, spec: Spec, seen: Mapping[str, HostState]) -> dict[str, dict[str, Fate]]:
    """Each disk's fate, by host and path."""
    observer: Any = _Remembered(seen)
    preview = osds.preview(replace(draft, observer=observer), spec)
    found: dict[str, dict[str, Fate]] = {name: {} for name in seen}
    for skipped in preview["skipped"]:
        found[skipped["host"]][skipped["path"]] = Fate(reason=in_binary_units(skipped["reason"]))
    for osd in preview["osds"]:
        for role in (role for role in ROLES if osd.get(role)):
            before = found[osd["host"]].get(osd[role], Fate())
            found[osd["host"]][osd[role]] = Fate(role, before.new_osds + 1)
    return found


def previewed(disk: ShownDisk, fate: Fate | None) -> PreviewedDisk:
    return extended(PreviewedDisk, outline(disk), **(fate._asdict() if fate else {}))


def tally(disks: list[PreviewedDisk]) -> Tally:
    data = [disk for disk in disks if disk.role == DATA]
    return Tally(
        osds=sum(disk.new_osds for disk in data),
        taken=sum(bool(disk.role) for disk in disks),
        bytes=sum(disk.size for disk in data),
    )
