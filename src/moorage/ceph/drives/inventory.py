"""Reading what `ceph-volume inventory --format json` and `ceph orch device ls --format json` print."""

import json
import re
from typing import Any, NamedTuple

from moorage.base.errors import Position, refusal
from moorage.ceph.drives.devices import disks_of
from moorage.ceph.drives.disk import Disk

_CURE = "give the output of `ceph-volume inventory --format json`, or of `ceph orch device ls --format json`"
_START = re.compile(r'^(\[\s*[{\]]|\{\s*")', re.MULTILINE)
_MORE = re.compile(r'\{\s*"')
_SEPARATOR = re.compile(r"[\s,]*")
_SHAPES = {"sys_api": (dict, "a mapping"), "lvs": (list, "a list"), "rejected_reasons": (list, "a list")}


class Inventory(NamedTuple):
    host: str
    """Empty where the file does not say."""
    disks: list[Disk]
    labels: tuple[str, ...] = ()


def read_inventories(text: str, file: str) -> list[Inventory]:
    """The inventory of each host that the orchestrator lists, or the one of ceph-volume."""
    text = _from_its_start(text)
    data = _parsed(text, file)
    items = data if isinstance(data, list) else [data]
    if not (items and isinstance(items[0], dict) and "devices" in items[0]):
        return [Inventory("", _disks(data, text, file))]
    found: dict[str, Inventory] = {}
    for index, item in enumerate(items):
        if flaw := _host_flaw(item, found):
            raise refusal(flaw, _CURE, Position(file, _line_of(text, index) if items is data else 1))
        found[item["name"]] = Inventory(item["name"], disks_of(item["devices"]), tuple(item.get("labels") or ()))
    return list(found.values())


def read_inventory(text: str, file: str) -> list[Disk]:
    """A list of devices, or the one device that ceph-volume prints when it is given a path."""
    text = _from_its_start(text)
    return _disks(_parsed(text, file), text, file)


def _from_its_start(text: str) -> str:
    """The text with empty lines in place of what cephadm, sudo or a shell printed before the JSON."""
    start = found.start() if (found := _START.search(text)) else 0
    return "\n" * text.count("\n", 0, start) + text[start:]


def _parsed(text: str, file: str) -> Any:
    """What follows the JSON, such as a prompt, is passed over unless it could be more of it."""
    try:
        data, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except json.JSONDecodeError as error:
        raise refusal(f"this is not JSON: {error.msg}", _CURE, Position(file, error.lineno)) from None
    except (RecursionError, ValueError):
        raise refusal("this JSON is nested too deeply, or has too long a number", _CURE, Position(file, 1)) from None
    if more := _MORE.search(text, end):
        at = Position(file, text.count("\n", 0, more.start()) + 1)
        raise refusal("more JSON follows the inventory here", "keep each inventory whole, in a file of its own", at)
    return data


def _disks(data: Any, text: str, file: str) -> list[Disk]:
    devices = data if isinstance(data, list) else [data]
    if found := _first_flaw(devices):
        index, flaw = found
        raise refusal(flaw, _CURE, Position(file, _line_of(text, index) if devices is data else 1))
    return disks_of(devices)


def _host_flaw(host: Any, earlier: dict[str, Inventory]) -> str:
    if not isinstance(host, dict) or not isinstance(name := host.get("name"), str) or not name:
        return "this is not a host with a 'name'"
    if not name.isprintable():
        return f"{name!r} is not a host's name"
    if name in earlier:
        return f"{name} is listed twice"
    labels = host.get("labels") or []
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        return f"'labels' of {name} must be a list of names"
    if not isinstance(host.get("devices"), list):
        return f"'devices' of {name} must be a list"
    found = _first_flaw(host["devices"])
    return f"device {found[0] + 1} of {name}: {found[1]}" if found else ""


def _first_flaw(devices: list[Any]) -> tuple[int, str] | None:
    paths = set[str]()
    for index, device in enumerate(devices):
        if flaw := _flaw(device, paths):
            return index, flaw
        paths.add(device["path"])
    return None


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
