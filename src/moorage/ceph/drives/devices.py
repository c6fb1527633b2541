"""The devices of ceph-volume's inventory, judged as a plan would judge them on the host."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.base.scalars import as_boolean, as_number
from moorage.ceph.drives.disk import Disk, Volume
from moorage.ceph.drives.model import DATA
from moorage.ceph.drives.sizes import as_bytes, figure
from moorage.ceph.remote.blocks import DISK, MULTIPATH, NOT_DISKS, PARTITION, SMALLEST, SMALLEST_PART, VOLUME

Json = dict[str, Any]

_TOO_SMALL = "Insufficient space (<5GB)"
_MAPPER = "/dev/mapper/"
_VOLUME_PATH = re.compile(r"/dev/(?!mapper/|disk/)([^/]+)/([^/]+)")
_MAPPED_VOLUME = re.compile(r"/dev/mapper/((?:[^-]|--)+)-((?:[^-]|--)+)")


def disks_of(devices: list[Json]) -> list[Disk]:
    """The disks of an inventory. What a device does not report is unknown, and matches no filter that asks for it."""
    disks = [_disk(device) for device in devices]
    return _without_twins(_one_for_each_map(_with_parents(devices, disks)))


def _disk(device: Json) -> Disk:
    path = device["path"]
    facts = device.get("sys_api") or {}
    reasons = [str(reason) for reason in device.get("rejected_reasons") or ()]
    listed = _text(facts.get("human_readable_size"))
    listed = listed if figure(listed) else ""
    size = _number(facts.get("size")) or as_bytes(listed) or 0
    kind = _kind(path, facts)
    rotational = _truth(facts.get("rotational"))
    lvs = [lv for lv in device.get("lvs") or () if isinstance(lv, dict) and _text(lv.get("osd_id")) not in ("", "null")]
    volumes = tuple(map(_volume, lvs))
    if _truth(device.get("being_replaced")):
        unusable = "it is being replaced"
        volumes = ()
    elif volumes:
        unusable = _holding(volumes)
    else:
        unusable = _rejected(device, reasons) or _why_unusable(device, kind, size)
    # How much room someone else's volumes leave is not known.
    full = len(lvs) < len(device.get("lvs") or ()) or any("Insufficient space" in it for it in reasons)
    return Disk(
        path,
        _text(device.get("device_id")),
        size,
        unusable,
        rotational=bool(rotational),
        model=_text(facts.get("model")),
        vendor=_text(facts.get("vendor")),
        actuators=_number(facts.get("actuators")),
        unknown=("rotational",) if rotational is None else (),
        listed_size=listed,
        volumes=volumes,
        gaps=() if volumes and full else None,
        kind=kind,
        aliases=tuple(_aliases(path, kind, facts)) if kind != DISK else (),
    )


def _kind(path: str, facts: Json) -> str:
    """The kind of device. Old releases give no type, and list a logical volume only if they are asked about it."""
    if (named := _text(facts.get("type"))) in (DISK, MULTIPATH, PARTITION, VOLUME):
        return named
    if path.startswith(_MAPPER):
        return MULTIPATH
    return VOLUME if _VOLUME_PATH.fullmatch(path) else DISK


def _aliases(path: str, kind: str, facts: Json) -> Iterator[str]:
    if kind == MULTIPATH:
        nodes = facts.get("device_nodes")
        names = nodes if isinstance(nodes, list) else _text(nodes).split(",")
        found = (f"/dev/{name}" for name in map(_text, (*names, facts.get("devname"))) if name)
        yield from (node for node in found if node != path)
    elif kind == VOLUME and (named := _VOLUME_PATH.fullmatch(path)):
        yield _MAPPER + "-".join(name.replace("-", "--") for name in named.groups())
    elif kind == VOLUME and (named := _MAPPED_VOLUME.fullmatch(path)):
        yield "/dev/" + "/".join(name.replace("--", "-") for name in named.groups())


def _rejected(device: Json, reasons: list[str]) -> str:
    """Why ceph-volume rejects a device. Its rule on size is ignored, as we have our own."""
    if _truth(device.get("available")) or reasons == [_TOO_SMALL]:
        return ""
    if not reasons:
        return "the inventory does not call it available"
    return "it is attached by USB" if reasons == ["id_bus"] else f"ceph-volume rejects it: {', '.join(reasons)}"


def _why_unusable(device: Json, kind: str, size: int) -> str:
    """Why we do not take a device that some release of ceph-volume calls available."""
    facts = device.get("sys_api") or {}
    name = device["path"].removeprefix("/dev/")
    if kind in (DISK, PARTITION) and name.startswith(NOT_DISKS):
        return "it is a kind of device that Moorage does not take"
    if facts.get("partitions"):
        return "it has partitions"
    if kind != VOLUME and device.get("lvs"):
        return "it holds logical volumes"
    if _truth(facts.get("ro")):
        return "it is read-only"
    if facts.get("id_bus") == "usb":
        return "it is attached by USB"
    if not size:
        return "the inventory gives no size for it"
    if size < SMALLEST and kind in (DISK, MULTIPATH):
        return "it is smaller than 5 GB"
    return "it is smaller than 100 MB" if size < SMALLEST_PART else ""


def _with_parents(devices: list[Json], disks: list[Disk]) -> list[Disk]:
    """The disks, with partitions inheriting some of their parents' faults. A parent lists them, or their names tell."""
    parents: dict[str, tuple[Json, Disk]] = {}
    paths = sorted(disk.path for disk in disks)
    for device, disk in zip(devices, disks, strict=True):
        if disk.unusable and disk.kind != PARTITION:
            parents |= dict.fromkeys(_partitions(device, disk, paths), (device, disk))
    return [_part_of(disk, *parents[disk.path]) if disk.path in parents else disk for disk in disks]


def _partitions(device: Json, disk: Disk, paths: list[str]) -> list[str]:
    listed = (device.get("sys_api") or {}).get("partitions")
    found = [f"/dev/{name}" for name in listed] if isinstance(listed, dict) else []
    if alike := paths[bisect_left(paths, disk.path) + 1 : bisect_left(paths, disk.path + "~")]:
        pattern = re.escape(disk.path) + ("(p|-part)[0-9]+" if disk.path[-1].isdigit() else "(p|-part)?[0-9]+")
        found += [path for path in alike if re.fullmatch(pattern, path)]
    return found


def _part_of(part: Disk, device: Json, parent: Disk) -> Disk:
    part = replace(part, kind=PARTITION)
    # The kernel can take BlueStore's data for a partition table, and such a partition looks blank.
    if "BlueStore" in parent.unusable and "Parent has" not in parent.unusable:
        return replace(part, unusable=f"it is part of {parent.path}, which has a BlueStore label", volumes=())
    if (device.get("sys_api") or {}).get("id_bus") == "usb":
        return replace(part, unusable="it is attached by USB", volumes=())
    return part


def _one_for_each_map(disks: list[Disk]) -> list[Disk]:
    """The disks without the single paths of multipath devices, which take over their paths' model and vendor."""
    maps = {alias: disk.path for disk in disks if disk.kind == MULTIPATH for alias in disk.aliases}
    if not maps:
        return disks
    drives = {maps[disk.path]: disk for disk in disks if disk.path in maps and disk.kind == DISK}
    kept = (disk for disk in disks if disk.path not in maps or disk.kind != DISK)
    return [
        replace(disk, model=drives[disk.path].model, vendor=drives[disk.path].vendor) if disk.path in drives else disk
        for disk in kept
    ]


def _without_twins(disks: list[Disk]) -> list[Disk]:
    """The disks, with those that share a device_id made unusable. NVMe namespaces are exempt, as they always do."""
    alike: dict[str, list[str]] = {}
    for disk in disks:
        if disk.identity and disk.kind == DISK and not disk.path.startswith("/dev/nvme"):
            alike.setdefault(disk.identity, []).append(disk.path)
    twins = {path: paths for paths in alike.values() if len(paths) > 1 for path in paths}

    def doubted(disk: Disk) -> Disk:
        other = next(path for path in twins[disk.path] if path != disk.path)
        reason = f"it has the same device_id as {other}, and only the host can tell whether they are one disk"
        return replace(disk, unusable=reason)

    return [doubted(disk) if disk.path in twins and not disk.unusable else disk for disk in disks]


def _volume(lv: dict[str, Any]) -> Volume:
    role = _text(lv.get("type"))
    return Volume(DATA if role in ("block", "") else role, _text(lv["osd_id"]), _text(lv.get("osdspec_affinity")))


def _holding(volumes: tuple[Volume, ...]) -> str:
    osds = (f"osd.{it.osd}" if it.role == DATA else f"the {it.role} of osd.{it.osd}" for it in volumes)
    specs = sorted({f"osd.{it.spec}" for it in volumes if it.spec})
    return f"it holds {listing(osds, 4)}" + (f", made for {listing(specs)}" if specs else "")


def _text(value: Any) -> str:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which could not be printed again.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return str(value) if type(value) is int else ""


def _truth(value: Any) -> bool | None:
    return value if isinstance(value, bool) else as_boolean(_text(value))


def _number(value: Any) -> int | None:
    number = as_number(value) if isinstance(value, str) else value
    return int(number) if type(number) in (int, float) and number is not None and 0 <= number < 1 << 70 else None
