"""Reading what `ceph-volume inventory --format json` prints."""

import json
import re
from bisect import bisect_left
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Position, listing, refusal
from moorage.base.scalars import as_boolean, as_number
from moorage.ceph.drives.disk import Disk, Volume
from moorage.ceph.drives.model import DATA
from moorage.ceph.drives.sizes import as_bytes, figure

_CURE = "give the output of `ceph-volume inventory --format json`"
_SEPARATOR = re.compile(r"[\s,]*")
_SHAPES = {"sys_api": (dict, "a mapping"), "lvs": (list, "a list"), "rejected_reasons": (list, "a list")}


def read_inventory(text: str, file: str) -> list[Disk]:
    """A list of devices, or the one device that ceph-volume prints when it is given a path."""
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise refusal(f"this is not JSON: {error.msg}", _CURE, Position(file, error.lineno)) from None
    except (RecursionError, ValueError):
        raise refusal("this JSON is nested too deeply, or has too long a number", _CURE, Position(file, 1)) from None
    devices, paths = data if isinstance(data, list) else [data], set[str]()
    for index, device in enumerate(devices):
        if flaw := _flaw(device, paths):
            raise refusal(flaw, _CURE, Position(file, _line_of(text, index) if devices is data else 1))
        paths.add(device["path"])
    return disks_of(devices)


def _flaw(device: Any, paths: set[str]) -> str:
    if not isinstance(device, dict) or not isinstance(path := device.get("path"), str) or not path:
        return "this is not a device with a 'path'"
    if not path.isprintable():
        return f"{path!r} is not a device's path"
    if path in paths:
        return f"{path} is listed twice"
    for key, (shape, name) in _SHAPES.items():
        if device.get(key) is not None and not isinstance(device[key], shape):
            return f"'{key}' of {path} must be {name}"
    return ""


def _line_of(text: str, index: int) -> int:
    """Where an item of a valid JSON list starts."""
    start = end = text.index("[") + 1
    for _ in range(index + 1):
        separator = _SEPARATOR.match(text, end)
        assert separator
        start = separator.end()
        end = json.JSONDecoder().raw_decode(text, start)[1]
    return text.count("\n", 0, start) + 1


def disks_of(devices: list[dict[str, Any]]) -> list[Disk]:
    """What a device does not report is unknown, and matches no filter that asks for it."""
    disks = [_disk(device) for device in devices]
    # The kernel can take BlueStore's data for a partition table, and such a partition looks blank.
    parents, paths = dict[str, str](), sorted(disk.path for disk in disks)
    for device, disk in zip(devices, disks, strict=True):
        if "BlueStore" in disk.unusable and "Parent has" not in disk.unusable:
            listed = (device.get("sys_api") or {}).get("partitions")
            parents |= {f"/dev/{name}": disk.path for name in (listed if isinstance(listed, dict) else ())}
            pattern = re.escape(disk.path) + ("(p|-part)[0-9]+" if disk.path[-1].isdigit() else "(p|-part)?[0-9]+")
            alike = paths[bisect_left(paths, disk.path) + 1 : bisect_left(paths, disk.path + "~")]
            parents |= {path: disk.path for path in alike if re.fullmatch(pattern, path)}
    return [
        replace(disk, unusable=f"it is part of {parents[disk.path]}, which has a BlueStore label", volumes=())
        if disk.path in parents
        else disk
        for disk in disks
    ]


def _disk(device: dict[str, Any]) -> Disk:
    facts, reasons = device.get("sys_api") or {}, [str(reason) for reason in device.get("rejected_reasons") or ()]
    listed = _text(facts.get("human_readable_size"))
    listed = listed if figure(listed) else ""
    size = _number(facts.get("size")) or as_bytes(listed) or 0
    rotational, available = _truth(facts.get("rotational")), _truth(device.get("available"))
    lvs = [lv for lv in device.get("lvs") or () if isinstance(lv, dict) and _text(lv.get("osd_id")) not in ("", "null")]
    volumes = tuple(map(_volume, lvs))
    if _truth(device.get("being_replaced")):
        unusable, volumes = "it is being replaced", ()
    elif volumes:
        unusable = _holding(volumes)
    elif not available:
        silence = "the inventory does not call it available"
        unusable = f"ceph-volume rejects it: {', '.join(reasons)}" if reasons else silence
    else:
        unusable = "" if size else "the inventory gives no size for it"
    # How much room someone else's volumes leave is not known.
    full = len(lvs) < len(device.get("lvs") or ()) or any("Insufficient space" in it for it in reasons)
    return Disk(
        device["path"],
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
    )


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
