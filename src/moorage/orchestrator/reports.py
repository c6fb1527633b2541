"""What was seen, as the records and rows that reads return."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from moorage.base.values import shown
from moorage.ceph import status
from moorage.ceph.drives.disk import Disk
from moorage.ceph.model import OSD, Spec
from moorage.ceph.orders import Maintenance, Orders, Reservation
from moorage.ceph.planning.osds import offered
from moorage.ceph.planning.selection import why_unusable
from moorage.ceph.planning.shared_disks import GRAINS, with_volumes
from moorage.ceph.remote.session import bracketed
from moorage.ceph.services import SERVICES
from moorage.ceph.services.base import Daemon
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import HostState
from moorage.orchestrator.records import InventoryDevice, Json, ServiceDescription, UpgradeStatusSpec, device_fields
from moorage.results.operations import ListedService

_STATUS_CODES = {"running": 1, "stopped": 0, "absent": 0, "failed": -1, "unknown": -1}


def host_status(orders: Orders, name: str) -> str:
    return "maintenance" if name in orders[Maintenance] else ""


def devices(orders: Orders, name: str, host: HostState) -> list[InventoryDevice]:
    held = {order.identity for order in orders.on(name, Reservation)}
    open_ = offered(orders, name, host)
    found = []
    for disk, seen in zip(host.disks, open_.disks, strict=True):
        shared = next((it for method in GRAINS if (it := with_volumes(disk, host, method)).volumes), None)
        reason = shared.unusable if shared else why_unusable(seen, host)
        extended = _extended(disk, host, reason) | {"held": disk.identity in held}
        room = sum(shared.gaps or ()) if shared else None
        fields: Json = {"available": not reason, "extended": extended, "metadata_space_free": room}
        found.append(InventoryDevice(**device_fields(disk) | fields))
    return found


def _extended(disk: Disk, host: HostState, reason: str) -> Json:
    """A disk in the shape of ceph-volume's record."""
    volumes = disk.group.volumes if disk.group else ()
    numbers = {osd.uuid: osd.id for osd in host.osds}
    facts = {"size": disk.size, "rotational": str(int(disk.rotational)), "model": disk.model, "vendor": disk.vendor}
    return {
        "path": disk.path,
        "device_id": disk.exact_identity,
        "available": not reason,
        "rejected_reasons": [reason] if reason else [],
        "sys_api": facts | {"actuators": disk.actuators, "type": disk.kind},
        "lvs": [
            {"name": it.name, "type": it.role, "osd_fsid": it.osd, "osd_id": numbers.get(it.osd)} for it in volumes
        ],
        "osd_ids": [numbers[uuid] for uuid in disk.osds if numbers.get(uuid) is not None],
        "encrypted": any(it.encrypted for it in volumes) or "LUKS" in disk.unusable,
    }


def daemons(snapshot: CephSnapshot, of_library: Sequence[status.SeenDaemon] = ()) -> list[ServiceDescription]:
    placed = {daemon.name: daemon for daemon in snapshot.daemons}
    seen = [*status.daemons(snapshot), *of_library]
    return [_described(snapshot, daemon, placed.get(daemon.name)) for daemon in seen]


def _url(daemon: Daemon, address: str) -> str | None:
    if not (scheme := daemon.service.scheme):
        return None
    if daemon.service.certificate(daemon.spec):
        scheme += "s"
    return f"{scheme}://{bracketed(daemon.address or address)}:{daemon.port}/{daemon.spec.settings.get('iqn', '')}"


def _described(snapshot: CephSnapshot, daemon: status.SeenDaemon, placed: Daemon | None) -> ServiceDescription:
    kind, _, instance = daemon.name.partition(".")
    service = daemon.service
    host = daemon.host
    spec = snapshot.wanted.declared.get(service)
    address = snapshot.wanted.hosts[host].address if host in snapshot.wanted.hosts else host
    return ServiceDescription(
        nodename=host,
        service=None if kind == OSD else service.partition(".")[2] or None,
        service_instance=instance,
        service_type=kind,
        version=daemon.version,
        rados_config_location=SERVICES[kind].config_location(spec) if spec and kind in SERVICES else None,
        service_url=_url(placed, address) if placed else None,
        status=_STATUS_CODES[daemon.state],
        status_desc=daemon.detail or daemon.state,
        service_name=service,
    )


def services(
    specs: Mapping[str, Spec], members: Mapping[str, list[str]], found: list[ServiceDescription]
) -> list[ListedService]:
    rows = []
    for name in sorted({*specs, *members, *(it.service_name or "" for it in found)}):
        own = [it for it in found if it.service_name == name]
        document: Any = specs[name].document if name in specs else None
        if not document and name in members:
            kind, _, identifier = name.partition(".")
            named = {"service_id": identifier} if identifier else {}
            document = {"service_type": kind, **named, "placement": {"hosts": members[name]}}
        row = ListedService(
            service_name=name,
            running=sum(it.status == 1 for it in own),
            size=len(own),
            hosts=members.get(name, []),
            unmanaged=specs[name].unmanaged if name in specs else name not in members,
            document=msgspec.json.decode(msgspec.json.encode(document, enc_hook=shown)),
        )
        rows.append(row)
    return rows


def upgrade(snapshot: CephSnapshot | None) -> UpgradeStatusSpec:
    if not snapshot or not (seen := status.upgrade(snapshot)):
        return UpgradeStatusSpec(message="no upgrade is under way")
    return UpgradeStatusSpec(True, seen.services_complete, seen.message, seen.target_version, seen.is_paused)
