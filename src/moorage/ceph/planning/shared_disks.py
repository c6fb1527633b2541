"""Shared disks on a live host: what our OSDs have of them, and what room that leaves."""

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.drives.disk import Disk, Volume
from moorage.ceph.drives.division import GRAINS as GRAINS
from moorage.ceph.drives.division import LVM, RAW
from moorage.ceph.model import OSD, Spec
from moorage.ceph.remote.shares import gaps
from moorage.ceph.state import HostOsd, HostState


def method_of(spec: Spec, host: HostState) -> str:
    return spec.layout.method or (LVM if host.mapper else RAW)


def with_volumes(disk: Disk, host: HostState, method: str) -> Disk:
    """The disk with its volumes filled in, if it holds only our OSDs' shares of this method. Otherwise it
    is unchanged.
    """
    if disk.osd and not disk.osds:
        for osd in host.osds:
            if osd.uuid == disk.osd and disk.identity in osd.shared_disks:
                return _shared(disk, [(disk.role, osd, disk.size)], () if osd.made else (disk.size,))
    elif method == LVM and disk.group and disk.group.volumes and not disk.osds:
        osds = {osd.uuid: osd for osd in host.osds}
        if all(it.osd in osds for it in disk.group.volumes):
            parts = [(it.role, osds[it.osd], it.size) for it in disk.group.volumes]
            return _shared(disk, parts, (disk.group.free + sum(size for _, osd, size in parts if not osd.made),))
    elif method == RAW and disk.partitions:
        ours = {share.partition: (role, osd) for osd in host.osds for role, share in osd.shares.items()}
        if all(it.uuid in ours for it in disk.partitions):
            kept = [(it.start, it.size) for it in disk.partitions if ours[it.uuid][1].made]
            free = tuple(length for _, length in gaps(disk.size, kept))
            return _shared(disk, [(*ours[it.uuid], it.size) for it in disk.partitions], free)
    return disk


def _shared(disk: Disk, parts: list[tuple[str, HostOsd, int]], free: tuple[int, ...]) -> Disk:
    """A shared disk with its volumes. `free` includes the space of unfinished OSDs, which is allotted again."""
    volumes = tuple(Volume(role, str(osd.id) if osd.made else "", _affinity(osd), size) for role, osd, size in parts)
    names = (f"the {role} of {osd.name}" for role, osd, _ in parts)
    return replace(disk, unusable=f"it holds {listing(names, 4)}", volumes=volumes, gaps=free)


def _affinity(osd: HostOsd) -> str:
    """The id of the spec that an OSD's shares are tied to, since two specs never share a disk.

    An OSD that was created on request, or adopted, is tied to none.
    """
    return "" if osd.ordered or osd.adopted else osd.spec.removeprefix(OSD).removeprefix(".")


def shifted(spec: Spec, host: HostState) -> str:
    """A message if device names have shifted, so that the path of a shared disk may name one that nobody chose."""
    paths = {disk.identity: disk.path for disk in host.disks}
    for role, tier in spec.layout.tiers.items():
        named = {host.links.get(path) for path in tier.devices.paths}
        for osd in host.osds:
            share = osd.shares.get(role)
            now = paths.get(share.identity) if share and osd.made and share.named in tier.devices.paths else None
            if share and now and now not in named:
                return f"the {role} of {osd.name}, made on {share.named}, is now on {now}, so the names have shifted"
    return ""
