"""Whether a disk has the properties that a filter asks for."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from moorage.ceph.drives.disk import Disk
from moorage.ceph.drives.model import DeviceFilter
from moorage.ceph.drives.sizes import figure, shown


def mismatch(wanted: DeviceFilter, disk: Disk) -> str:
    """Why the disk does not match, with the value that was compared. Empty if it matches."""
    misses = _misses(wanted, disk)
    if not wanted.either:
        return next(filter(None, misses), "")
    every = list(misses)
    return ", and ".join(every) if all(every) else ""


def _misses(wanted: DeviceFilter, disk: Disk) -> Iterator[str]:
    """One answer for each property that the filter has: empty where it matches."""
    if wanted.rotational is not None:
        if "rotational" in disk.unknown:
            yield "whether it is rotational is not known"
        elif disk.rotational != wanted.rotational:
            yield "it is rotational" if disk.rotational else "it is not rotational"
        else:
            yield ""
    if size := wanted.size:
        text = disk.listed_size or shown(disk.size)
        value = figure(text) or 0
        inside = size.low <= value and (size.high is None or value <= size.high)
        yield "" if inside else f"its size, {text}, does not match {size.text}"
    if wanted.model:
        yield "" if wanted.model in disk.model else _lacks("model", disk.model, wanted.model)
    if wanted.vendor:
        yield "" if wanted.vendor in disk.vendor else _lacks("vendor", disk.vendor, wanted.vendor)
    if wanted.id_model:
        matches = fnmatchcase(disk.model, wanted.id_model)
        yield "" if matches else f"its model, '{disk.model}', does not match '{wanted.id_model}'"
    if wanted.actuators is not None:
        found = "no known number of" if disk.actuators is None else disk.actuators
        yield "" if disk.actuators == wanted.actuators else f"it has {found} actuators, not {wanted.actuators}"


def _lacks(name: str, value: str, part: str) -> str:
    hint = " (which is no glob)" if "*" in part or "?" in part else ""
    return f"its {name}, '{value}', does not contain '{part}'{hint}" if value else f"it reports no {name}"
