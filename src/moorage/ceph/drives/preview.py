"""What becomes of every disk of some hosts under some specs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from moorage.base.errors import Faults, listing
from moorage.ceph.drives.allotment import Share, allot
from moorage.ceph.drives.disk import Disk
from moorage.ceph.drives.model import DATA, DB, JOURNAL, WAL, Layout
from moorage.ceph.drives.selection import double_claim, filters_of, select
from moorage.ceph.model import Spec

Json = dict[str, Any]

_OPTIONS = ("method", "objectstore", "osd_type", "encrypted", "tpm2")
_PLAIN, _NONE = Layout(), (None, None)


def preview(specs: Mapping[str, list[Spec]], inventories: Mapping[str, Sequence[Disk]], faults: Faults) -> Json:
    """Both are by host. Each disk ends up either in an OSD or among the skipped, with a reason."""
    osds, skipped = list[Json](), list[Json]()
    for host, disks in inventories.items():
        made, reasons = _host(host, specs.get(host, []), disks, faults)
        osds += made
        skipped += ({"host": host, "path": path, "reason": reason} for path, reason in sorted(reasons.items()))
    return {"osds": osds, "skipped": skipped}


def _host(host: str, specs: list[Spec], disks: Sequence[Disk], faults: Faults) -> tuple[list[Json], dict[str, str]]:
    osds, used, claims = list[Json](), set[str](), dict[str, Spec]()
    passed: dict[str, dict[str, str]] = {disk.path: {} for disk in disks}
    for spec in specs:
        if spec.unmanaged:
            for disk in disks:
                passed[disk.path][spec.name] = disk.unusable or "the spec is unmanaged"
            continue
        selection = select(spec, disks, _made(spec, disks))
        allotment = allot(spec, selection)
        # With no OSD to make, a spec has no use for the shared disks that it matches.
        if allotment.osds or allotment.unserved:
            picked = [disk.path for some in selection.picked.values() for disk in some]
            _claim(host, spec, [*picked, *spec.layout.directories], claims, faults)
        osds += _described(host, spec, allotment.osds, faults)
        used.update(share.path for osd in allotment.osds for share in osd.values())
        for path, reason in (selection.passed | allotment.unserved | allotment.idle).items():
            passed.setdefault(path, {})[spec.name] = reason
        for reason in dict.fromkeys(allotment.unserved.values()):
            paths = listing(path for path, its in allotment.unserved.items() if its == reason)
            faults.warn(spec.at, f"{host} gets no OSD on {paths}: {reason}", "correct the spec, or add a disk")
        for wanted in filters_of(spec).values():
            if absent := wanted.paths and sorted(wanted.paths.keys() - {disk.path for disk in disks}):
                cure = "correct the path, or take it out; links such as /dev/disk/by-id resolve only on the host"
                faults.warn(wanted.at, f"the inventory of {host} has no {listing(absent)}", cure)
    unusable = {disk.path: disk.unusable for disk in disks}
    return osds, {
        path: _reason(by_spec, unusable.get(path, "")) for path, by_spec in passed.items() if path not in used
    }


def _made(spec: Spec, disks: Sequence[Disk]) -> int:
    return sum(it.role == DATA and it.spec == spec.id for disk in disks for it in disk.volumes) if spec.id else 0


def _claim(host: str, spec: Spec, paths: list[str], claims: dict[str, Spec], faults: Faults) -> None:
    contested: dict[str, list[str]] = {}
    for path in paths:
        if (first := claims.setdefault(path, spec)) is not spec:
            contested.setdefault(double_claim(first, spec), []).append(path)
    for both, some in contested.items():
        faults.add(spec.at, f"{both} {listing(some)}", "narrow one of them", host=host)


def _reason(by_spec: dict[str, str], unusable: str) -> str:
    if len(set(by_spec.values())) > 1:
        return "; ".join(f"{name}: {reason}" for name, reason in by_spec.items())
    return next(iter(by_spec.values()), unusable or "no spec is placed on this host")


def _described(host: str, spec: Spec, osds: list[dict[str, Share]], faults: Faults) -> Iterator[Json]:
    layout, classes = spec.layout, spec.data_devices.paths if spec.data_devices else {}
    options = {name: value for name in _OPTIONS if (value := getattr(layout, name)) != getattr(_PLAIN, name)}
    host_ids, disk_ids = list(layout.host_ids.get(host, ())), dict(layout.disk_ids)
    for shares in osds:
        data, db, wal = shares[DATA], shares.get(DB, _NONE), shares.get(WAL, _NONE)
        osd = {"host": host, "data": data.path, "db": db[0], "wal": wal[0], "db_size": db[1], "wal_size": wal[1]}
        osd |= {"data_size": data.size, "spec": spec.name, **options}
        if JOURNAL in shares:
            osd["journal"], osd["journal_size"] = shares[JOURNAL]
        if device_class := classes.get(data.path) or spec.device_class:
            osd["crush_device_class"] = device_class
        if data.path in disk_ids or host_ids:
            osd["id"] = disk_ids.pop(data.path) if data.path in disk_ids else host_ids.pop(0)
        yield osd
    if unused := [*host_ids, *disk_ids.values()]:
        message = f"{host} gets no new OSD for the claimed id {listing(map(str, unused))}"
        faults.warn(spec.at, message, "check that its new disk is blank and matches the spec")
