"""What was seen, as the records and rows that reads return."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from moorage.base.errors import listing
from moorage.ceph.drives.disk import Disk
from moorage.ceph.model import MGR, MON, OSD, Spec
from moorage.ceph.orders import Maintenance, Orders, Removal, Reservation, Stop
from moorage.ceph.planning.osds import offered
from moorage.ceph.planning.removals import objection
from moorage.ceph.planning.selection import hindrance
from moorage.ceph.planning.shared_disks import GRAINS, with_volumes
from moorage.ceph.planning.upgrade import stage
from moorage.ceph.remote.session import bracketed
from moorage.ceph.services import DAEMON_TYPES, SERVICES
from moorage.ceph.services.base import port_of
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import HostState
from moorage.ceph.versions import upstream
from moorage.orchestrator.records import InventoryDevice, Json, ServiceDescription, UpgradeStatusSpec, device_fields


def host_status(orders: Orders, name: str) -> str:
    return "maintenance" if name in orders[Maintenance] else ""


def devices(orders: Orders, name: str, host: HostState) -> list[InventoryDevice]:
    held, open_ = {order.identity for order in orders.on(name, Reservation)}, offered(orders, name, host)
    found = []
    for disk, seen in zip(host.disks, open_.disks, strict=True):
        shared = next((it for method in GRAINS if (it := with_volumes(disk, host, method)).volumes), None)
        reason = shared.unusable if shared else hindrance(seen, host)
        extended = _extended(disk, host, reason) | {"held": disk.identity in held}
        room = sum(shared.gaps or ()) if shared else None
        fields: Json = {"available": not reason, "extended": extended, "metadata_space_free": room}
        found.append(InventoryDevice(**device_fields(disk) | fields))
    return found


def _extended(disk: Disk, host: HostState, reason: str) -> Json:
    """In the shape of ceph-volume's record."""
    volumes, numbers = disk.group.volumes if disk.group else (), {osd.uuid: osd.id for osd in host.osds}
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


def daemons(snapshot: CephSnapshot) -> list[ServiceDescription]:
    """The daemons that exist, and those that are placed and do not yet."""
    wanted, homes = snapshot.wanted, dict[str, tuple[str, str]]()
    homes |= {f"{kind}.{host}": (kind, host) for kind, on in ((MON, wanted.mons), (MGR, wanted.mgrs)) for host in on}
    homes |= {daemon.name: (daemon.spec.name, daemon.host) for daemon in wanted.daemons}
    homes |= {f"osd.{osd.id}": (OSD, osd.host) for osd in (snapshot.cluster.osds.values() if snapshot.cluster else ())}
    for name, host in snapshot.eligible.items():
        homes |= {f"{kind}.{name}": (kind, name) for kind in host.daemons}
        homes |= {daemon: (it.service, name) for daemon, it in host.services.items()}
        homes |= {osd.name: (osd.spec, name) for osd in host.osds if osd.made}
    return [_described(snapshot, name, *homes[name]) for name in sorted(homes, key=_rank)]


def _rank(daemon: str) -> tuple[int, int, str]:
    """By length, osd.9 comes before osd.10."""
    return DAEMON_TYPES.index(type_of(daemon)), len(daemon) if type_of(daemon) == OSD else 0, daemon


def _url(spec: Spec, address: str) -> str | None:
    if spec.type not in SERVICES or not (scheme := SERVICES[spec.type].scheme):
        return None
    return f"{scheme}://{bracketed(address)}:{port_of(spec)}/{spec.settings.get('iqn', '')}"


def _described(snapshot: CephSnapshot, name: str, service: str, host: str) -> ServiceDescription:
    kind, _, instance = name.partition(".")
    spec, (status, text) = snapshot.wanted.declared.get(service), _status(snapshot, name, host)
    address = snapshot.wanted.hosts[host].address if host in snapshot.wanted.hosts else host
    return ServiceDescription(
        nodename=host,
        service=None if kind == OSD else service.partition(".")[2] or None,
        service_instance=instance,
        service_type=kind,
        version=_version(snapshot, name, host),
        rados_config_location=SERVICES[kind].config_location(spec) if spec and kind in SERVICES else None,
        service_url=_url(spec, address) if spec else None,
        status=status,
        status_desc=text,
        service_name=service,
    )


def _status(snapshot: CephSnapshot, name: str, host: str) -> tuple[int, str]:
    if host in snapshot.orders.away:
        return 0, "in maintenance"
    if host not in snapshot.eligible:
        heard = snapshot.cluster and name in snapshot.cluster.up
        return (1, "up, on a host that cannot be seen") if heard else (-1, "unknown, as its host cannot be seen")
    if not (unit := snapshot.eligible[host].units(host).get(name)):
        return 0, "not made yet"
    if unit.running:
        return 1, "running" if snapshot.at_work(host, name) else "running, and not up in the cluster"
    return (-1, "failed") if unit.crashed else (0, "stopped on request" if name in snapshot.orders[Stop] else "stopped")


def _version(snapshot: CephSnapshot, name: str, host: str) -> str | None:
    if not (unit := snapshot.eligible.get(host, HostState()).units(host).get(name)):
        return None
    installed = upstream(snapshot.eligible[host].version)
    running = {it.split()[0] for it in (snapshot.cluster.versions.get(type_of(name), ()) if snapshot.cluster else ())}
    older = running - {installed} if unit.stale else set()
    return older.pop() if len(older) == 1 else installed or None


def services(
    specs: Mapping[str, Spec], members: Mapping[str, list[str]], found: list[ServiceDescription]
) -> list[Json]:
    """`document` is the spec as it was written, or for one that a default has placed, as it stands."""
    rows = []
    for name in sorted({*specs, *members, *(it.service_name or "" for it in found)}):
        own, (kind, _, identifier) = [it for it in found if it.service_name == name], name.partition(".")
        document: Any = specs[name].document if name in specs else None
        if not document and name in members:
            named = {"service_id": identifier} if identifier else {}
            document = {"service_type": kind, **named, "placement": {"hosts": members[name]}}
        counts = {"running": sum(it.status == 1 for it in own), "size": len(own)}
        unmanaged = specs[name].unmanaged if name in specs else name not in members
        row = {"service_name": name, **counts, "hosts": members.get(name, []), "unmanaged": unmanaged}
        rows.append(row | {"document": msgspec.json.decode(msgspec.json.encode(document))})
    return rows


def removals(snapshot: CephSnapshot) -> Iterator[Json]:
    for order in sorted(snapshot.orders[Removal].values(), key=lambda order: order.id):
        cause = "" if order.cancelled else objection(snapshot, order)
        if order.cancelled:
            state = "stopping"
        elif not snapshot.cluster:
            state = "unknown"
        else:
            state = "draining" if cause else "done draining"
        pgs = snapshot.cluster.osd_pgs.get(order.id) if snapshot.cluster else None
        flags = {"replace": order.replace, "force": order.force, "zap": order.zap}
        yield {"osd": order.id, "host": order.host, "state": state, "pgs": pgs, **flags, "reason": cause}


def upgrade(snapshot: CephSnapshot | None) -> UpgradeStatusSpec:
    if not snapshot or not (order := snapshot.orders.upgrade):
        return UpgradeStatusSpec(message="no upgrade is under way")
    behind = {type_of(name) for _, name in snapshot.outdated(order)}
    present = {type_of(daemon) for name, host in snapshot.eligible.items() for daemon in host.units(name)}
    steps, waits, follows = stage(snapshot, order)
    doing = f"waiting for {waits or follows or 'its end'}"
    if steps:
        names, hosts = dict.fromkeys(it.name for it in steps), dict.fromkeys(it.host for it in steps)
        doing = f"next: {steps[0].action} {listing(names)} on {listing(hosts)}"
    message = f"paused, as {order.paused}" if order.paused else doing
    complete = [kind for kind in DAEMON_TYPES if kind in present - behind]
    return UpgradeStatusSpec(True, complete, message, order.version, bool(order.paused))
