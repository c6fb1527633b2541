"""Shared disks on a live host: what our OSDs have of them, and what room that leaves."""

from collections.abc import Mapping

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.drives.model import DeviceFilter
from moorage.ceph.model import OSD, Spec
from moorage.ceph.remote.shares import gaps
from moorage.ceph.state import Disk, HostState, Volume


def with_volumes(disk: Disk, host: HostState) -> Disk:
    """A disk all of whose partitions are our OSDs', with those as its volumes. Any other stays as it is."""
    if not disk.partitions:
        return disk
    ours = {share.partition: (role, osd) for osd in host.osds for role, share in osd.shares.items()}
    if any(it.uuid not in ours for it in disk.partitions):
        return disk
    volumes, names = [], []
    for partition in disk.partitions:
        role, osd = ours[partition.uuid]
        spec = osd.spec.removeprefix(OSD).removeprefix(".")
        volumes.append(Volume(role, str(osd.id) if osd.made else "", spec, partition.size))
        names.append(f"the {role} of {osd.name}")
    # The partition of an OSD that was never finished is cut again.
    kept = [(it.start, it.size) for it in disk.partitions if ours[it.uuid][1].made]
    free = tuple(length for _, length in gaps(disk.size, kept))
    return replace(disk, unusable=f"it holds {listing(names, 4)}", volumes=tuple(volumes), gaps=free)


def partitionable(disk: Disk) -> Disk:
    """The disk less what its table takes."""
    room = sum(length for _, length in gaps(disk.size, ()))
    return replace(disk, size=room, gaps=(room,) if disk.gaps is None else disk.gaps)


def resolved(spec: Spec, links: Mapping[str, str]) -> Spec:
    """The spec with the disks that its paths lead to."""

    def followed(wanted: DeviceFilter) -> DeviceFilter:
        return replace(wanted, paths={links.get(path, path): it for path, it in wanted.paths.items()})

    tiers = {role: replace(tier, devices=followed(tier.devices)) for role, tier in spec.layout.tiers.items()}
    data = spec.data_devices and followed(spec.data_devices)
    return replace(spec, data_devices=data, layout=replace(spec.layout, tiers=tiers))


def shifted(spec: Spec, host: HostState) -> str:
    """When letters shift at a boot, the path of a shared disk comes to name one that nobody chose."""
    paths = {disk.identity: disk.path for disk in host.disks}
    for role, tier in spec.layout.tiers.items():
        named = {host.links.get(path) for path in tier.devices.paths}
        for osd in host.osds:
            share = osd.shares.get(role)
            now = paths.get(share.identity) if share and osd.made and share.named in tier.devices.paths else None
            if share and now and now not in named:
                return f"the {role} of {osd.name}, made on {share.named}, is now on {now}, so the names have shifted"
    return ""
