"""What becomes of every disk of some hosts under some specs."""

from collections.abc import Iterator, Mapping, Sequence

from moorage.base.errors import Faults, listing
from moorage.ceph.drives.allotment import Allotment, Share, allot
from moorage.ceph.drives.disk import Disk
from moorage.ceph.drives.division import LVM
from moorage.ceph.drives.model import DATA, DB, JOURNAL, WAL, Layout
from moorage.ceph.drives.selection import double_claim, filters_of, resolved, select
from moorage.ceph.model import Spec
from moorage.ceph.remote.blocks import by_name
from moorage.results.disks import OsdPreview, PreviewedOsd, SkippedDisk

_PLAIN = Layout()


def preview(
    specs: Mapping[str, list[Spec]],
    inventories: Mapping[str, Sequence[Disk]],
    faults: Faults,
    refused: Mapping[str, str] | None = None,
) -> OsdPreview:
    """Each disk ends up either in an OSD or among the skipped, with a reason.

    `specs` and `inventories` are by host. `refused` says why a site would not take a spec, by its name.
    """
    outcomes = {
        host: _host(host, specs.get(host, []), disks, faults, refused or {}) for host, disks in inventories.items()
    }
    osds: list[PreviewedOsd] = []
    skipped: list[SkippedDisk] = []
    contested = _contested({host: made for host, (made, _) in outcomes.items()}, inventories)
    for host, (made, reasons) in outcomes.items():
        if host in contested:
            made = _withheld(made, contested[host], reasons)
        osds += made
        skipped += (SkippedDisk(host=host, path=path, reason=reason) for path, reason in sorted(reasons.items()))
    _warn_of_twins(osds, inventories, specs, faults)
    return OsdPreview(osds=osds, skipped=skipped)


def _warn_of_twins(
    osds: list[PreviewedOsd], inventories: Mapping[str, Sequence[Disk]], specs: Mapping[str, list[Spec]], faults: Faults
) -> None:
    """Virtual machines repeat serial numbers, so only the hosts can tell whether they share a disk."""
    taken = {(osd.host, path) for osd in osds for path in _paths(osd)}
    takers: dict[str, dict[str, None]] = {}
    for host, disks in inventories.items():
        for disk in (it for it in disks if it.identity and (host, it.path) in taken):
            takers.setdefault(disk.identity, {})[host] = None
    if twins := {identity: list(hosts) for identity, hosts in takers.items() if len(hosts) > 1}:
        hosts = next(iter(twins.values()))
        message = f"several hosts, such as {listing(hosts)}, would take a disk with the device_id {listing(twins, 3)}"
        faults.warn(
            specs[hosts[0]][0].at, message, "if they share that disk, `apply` blocks it: give it to one of them"
        )


def _paths(osd: PreviewedOsd) -> list[str]:
    return [path for path in (osd.data, osd.wal, osd.db, osd.journal) if path]


def _contested(
    osds: dict[str, list[PreviewedOsd]], inventories: Mapping[str, Sequence[Disk]]
) -> dict[str, dict[str, str]]:
    """By host and path, what is said of a disk that several hosts would take."""
    takers: dict[str, dict[str, str]] = {}
    for host, disks in inventories.items():
        if worldwide := {disk.path: disk.identity for disk in disks if disk.is_worldwide}:
            for path in worldwide.keys() & {path for osd in osds[host] for path in _paths(osd)}:
                takers.setdefault(worldwide[path], {})[host] = path
    found: dict[str, dict[str, str]] = {}
    for paths in (paths for paths in takers.values() if len(paths) > 1):
        for host, path in paths.items():
            found.setdefault(host, {})[path] = f"{listing(paths)} see this same disk; give it to one of them"
    return found


def _withheld(osds: list[PreviewedOsd], contested: dict[str, str], reasons: dict[str, str]) -> list[PreviewedOsd]:
    """The OSDs that need no contested disk. What the others would have had is added to `reasons`."""
    kept = [osd for osd in osds if contested.keys().isdisjoint(_paths(osd))]
    unused = {path for osd in osds for path in _paths(osd)} - {path for osd in kept for path in _paths(osd)}
    reasons |= {path: contested.get(path, "its OSD needs a disk that another host sees too") for path in unused}
    return kept


def _host(
    host: str, specs: list[Spec], disks: Sequence[Disk], faults: Faults, refused: Mapping[str, str]
) -> tuple[list[PreviewedOsd], dict[str, str]]:
    # A limit takes them in the order in which a host lists them.
    disks = sorted(disks, key=lambda disk: by_name(disk.path))
    links = {alias: disk.path for disk in disks for alias in disk.aliases}
    osds: list[PreviewedOsd] = []
    used: set[str] = set()
    claims: dict[str, Spec] = {}
    passed: dict[str, dict[str, str]] = {disk.path: {} for disk in disks}
    for spec in (resolved(spec, links) for spec in specs):
        if idle := refused.get(spec.name) or ("the spec is unmanaged" if spec.unmanaged else ""):
            for disk in disks:
                passed[disk.path][spec.name] = disk.unusable or idle
            continue
        selection = select(spec, disks, _made(spec, disks))
        allotment = allot(spec, selection, spec.layout.method or LVM)
        # With no OSD to make, a spec has no use for the shared disks that it matches.
        if allotment.osds or allotment.unserved:
            picked = [disk.path for some in selection.picked.values() for disk in some]
            _claim(host, spec, [*picked, *spec.layout.directories], claims, faults)
        osds += _described(host, spec, allotment.osds, links, faults)
        used.update(share.path for osd in allotment.osds for share in osd.values())
        for path, reason in (selection.passed | allotment.unserved | allotment.idle).items():
            passed.setdefault(path, {})[spec.name] = reason
        _warn(host, spec, disks, allotment, faults)
    unusable = {disk.path: disk.unusable for disk in disks}
    return osds, {
        path: _reason(by_spec, unusable.get(path, "")) for path, by_spec in passed.items() if path not in used
    }


def _warn(host: str, spec: Spec, disks: Sequence[Disk], allotment: Allotment, faults: Faults) -> None:
    for reason in dict.fromkeys(allotment.unserved.values()):
        paths = listing(path for path, its in allotment.unserved.items() if its == reason)
        faults.warn(spec.at, f"{host} gets no OSD on {paths}: {reason}", "correct the spec, or add a disk")
    for wanted in filters_of(spec).values():
        if absent := wanted.paths and sorted(wanted.paths.keys() - {disk.path for disk in disks}):
            cure = (
                "correct the path, or take it out; links such as /dev/disk/by-id resolve only on the host, "
                "and newer releases list partitions and logical volumes only with `inventory --list-all`"
            )
            faults.warn(wanted.at, f"the inventory of {host} has no {listing(absent)}", cure)
    if in_use := {disk.path for disk in disks if disk.volumes}:
        shared = in_use & {share.path for osd in allotment.osds for share in osd.values()}
        if shared:
            message = f"{listing(sorted(shared))} of {host} gets more volumes only if its OSDs are the site's"
            faults.warn(spec.at, message, "adopt the cluster first, if it was built by other means")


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


def _described(
    host: str, spec: Spec, osds: list[dict[str, Share]], links: dict[str, str], faults: Faults
) -> Iterator[PreviewedOsd]:
    layout = spec.layout
    classes = spec.data_devices.paths if spec.data_devices else {}
    host_ids = list(layout.host_ids.get(host, ()))
    disk_ids = {links.get(path, path): number for path, number in layout.disk_ids.items()}
    for shares in osds:
        data = shares[DATA]
        db = shares.get(DB)
        wal = shares.get(WAL)
        osd = PreviewedOsd(
            host=host,
            data=data.path,
            db=db.path if db else None,
            wal=wal.path if wal else None,
            db_size=db.size if db else None,
            wal_size=wal.size if wal else None,
            data_size=data.size,
            spec=spec.name,
            method=layout.method,
            objectstore="" if layout.objectstore == _PLAIN.objectstore else layout.objectstore,
            encrypted=layout.encrypted,
        )
        if JOURNAL in shares:
            osd.journal, osd.journal_size = shares[JOURNAL]
        osd.crush_device_class = classes.get(data.path) or spec.device_class
        if data.path in disk_ids or host_ids:
            osd.id = disk_ids.pop(data.path) if data.path in disk_ids else host_ids.pop(0)
        yield osd
    if unused := [*host_ids, *disk_ids.values()]:
        message = f"{host} gets no new OSD for the claimed id {listing(map(str, unused))}"
        faults.warn(spec.at, message, "check that its new disk is blank and matches the spec")
