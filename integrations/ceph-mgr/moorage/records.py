"""Moorage's answers, as the objects that Ceph's commands and its dashboard expect."""

from __future__ import annotations

from datetime import timedelta
from functools import partial
from types import SimpleNamespace
from urllib.parse import urlsplit

from ceph.deployment.inventory import Device, Devices
from ceph.deployment.service_spec import ServiceSpec
from ceph.utils import datetime_now
from orchestrator import (
    DaemonDescription,
    DaemonDescriptionStatus,
    HostSpec,
    InventoryHost,
    ServiceDescription,
    UpgradeStatusSpec,
)

from .releases import DISK_IN_USE
from .specs import Json, spec_of


def host(node: Json) -> HostSpec:
    return HostSpec(node["name"], node["addr"], node["labels"], node["status"])


def facts(found: Json) -> Json:
    """A host's facts, in the words of `cephadm gather-facts`."""
    system = found["system"]
    processors = found["processors"]
    described = {
        "hostname": found["hostname"],
        "operating_system": f"{system['distribution']} {system['version']}",
        "kernel": system["kernel"],
        "arch": system["architecture"],
        "cpu_model": processors["model"],
        "cpu_threads": processors["count"],
        "memory_total_kb": found["memory"]["bytes"] >> 10,
        "nic_count": len(found["interfaces"].keys() - {"lo"}),
    }
    for kind, rotates in (("hdd", True), ("flash", False)):
        sizes = [disk["bytes"] for disk in found["disks"] if disk["rotational"] == rotates]
        described.update({f"{kind}_count": len(sizes), f"{kind}_capacity_bytes": sum(sizes)})
    return described


def inventory(node: Json) -> InventoryHost:
    """A host's disks. A host that does not answer shows as a row that says so, and not as one without disks."""
    seen = datetime_now() - timedelta(seconds=node["age"] or 0)
    devices = [_device(device["extended"]) for device in node["devices"]]
    if node["error"]:
        devices.append(Device("(unknown)", available=False, rejected_reasons=[node["error"]], device_id=""))
    for device in devices:
        device.created = seen
    return InventoryHost(node["name"], Devices(devices), node["labels"], node["addr"])


def _device(record: Json) -> Device:
    # ceph-volume gives the ids as text. A raw OSD has no volume, and is shown as if it had.
    volumes = [{**it, "osd_id": str(it["osd_id"])} for it in record["lvs"] if it["osd_id"] is not None]
    volumes = volumes or [{"osd_id": str(number), "type": "block"} for number in record["osd_ids"]]
    return Device.from_json({**record, "lvs": volumes, DISK_IN_USE: bool(volumes)})


def daemon(found: Json) -> DaemonDescription:
    kind = found["service_type"]
    port = urlsplit(found["service_url"] or "").port
    return DaemonDescription(
        daemon_type=kind,
        daemon_id=found["service_instance"],
        hostname=found["nodename"],
        service_name=found["service_name"],
        osdspec_affinity=(found["service_name"].partition(".")[2] or None) if kind == "osd" else None,
        version=found["version"],
        status=DaemonDescriptionStatus(found["status"]),
        status_desc=found["status_desc"],
        ports=[port] if port else None,
    )


def service(row: Json) -> ServiceDescription:
    spec = spec_of(row)
    ports = [] if spec.service_type == "iscsi" else spec.get_port_start()
    # After it has restarted a gateway, the dashboard waits without end for `last_refresh` to change.
    return ServiceDescription(spec, size=row["size"], running=row["running"], ports=ports, last_refresh=datetime_now())


def upgrade(found: Json) -> UpgradeStatusSpec:
    status = UpgradeStatusSpec()
    status.target_image = found["target_version"]
    status.which = "every daemon"
    for name in ("in_progress", "services_complete", "message", "is_paused"):
        setattr(status, name, found[name])
    return status


def removal(row: Json) -> SimpleNamespace:
    """An OSD removal, which some callers read as cephadm's object and some as a mapping.

    It may be pickled for another module, so it is made of the standard library's parts alone.
    """
    count = -1 if row["pgs"] is None else row["pgs"]
    fields = {**row, "osd_id": row["osd"], "hostname": row["host"], "drain_status": row["state"], "pg_count": count}
    return SimpleNamespace(
        **fields,
        drain_started_at=None,
        drain_status_human=partial(str, row["state"]),
        get_pg_count=partial(int, count),
        get=fields.get,
        to_json=fields.copy,
    )


def service_preview(spec: ServiceSpec, plan: Json) -> Json:
    name = spec.service_name()

    def hosts(*actions: str) -> list[str]:
        steps = (it for it in plan["steps"] if it["task"].startswith(f"{name}.") and it["action"] in actions)
        return sorted({it["task"][len(name) + 1 :] for it in steps})

    moves = {"add": hosts("create"), "remove": hosts("stop", "remove")}
    return {"service_type": spec.service_type, "service_name": name, **moves}


def osd_preview(spec: ServiceSpec, osds: list[Json]) -> Json:
    hosts: Json = {}
    for osd in osds:
        tiers = {f"block_{role}": osd[role] for role in ("db", "wal") if osd[role]}
        (entry,) = hosts.setdefault(osd["host"], [{"osdspec": spec.service_id, "data": []}])
        entry["data"].append({"data": osd["data"], **tiers})
    return {"service_type": "osd", "service_name": spec.service_name(), "data": hosts}


def plan_text(plan: Json) -> str:
    """A plan as lines of text, since Ceph's tables have no room for most of it."""
    steps = [
        f"{it['host']}: {it['action']} {it['task']}"
        + "".join(f", {it[key]}" for key in ("summary", "reason") if it.get(key))
        for it in plan["steps"]
    ]
    lines = [*plan["changes"], *steps, *(f"Warning: {warning}" for warning in plan["warnings"])]
    return "".join(f"\n  {line}" for line in lines or ["nothing"])
