"""Made-up hosts of the shape in cephadm's published scale test: 24 spinning disks of 16 TB each."""

import json
from pathlib import Path

from msgspec.structs import replace

from moorage.ceph.drives.disk import Disk
from moorage.ceph.state import HostOsd, HostState, MappedOsd, Node
from tests.ceph.drives.support import TB, document, hdd, ssd
from tests.ceph.support import ADDRESSES, OSDS, RUNNING, World

OSDS_PER_HOST = 24
LETTERS = "bcdefghijklmnopqrstuvwxy"
SPECS = {
    # Each with the number of shared disks that a host has for it.
    "`all: true`": (document(data_devices={"all": True}), 0),
    "`rotational`, with DB disks": (document(data_devices={"rotational": 1}, db_devices={"rotational": 0}), 4),
    "`size` and `model`, with DB disks": (
        document(data_devices={"size": "10T:", "model": "ST"}, db_devices={"size": ":2T"}, db_slots=6),
        4,
    ),
}
# The rest of what ceph-volume 16.2 says of a disk.
_FACTS = {
    "removable": "0",
    "ro": "0",
    "rev": "E002",
    "sas_address": "",
    "sas_device_handle": "",
    "actuators": "",
    "support_discard": "0",
    "nr_requests": "256",
    "scheduler_mode": "mq-deadline",
    "sectors": 0,
    "sectorsize": "512",
    "type": "disk",
    "id_bus": "scsi",
}


def inventory(host: int, shared: int) -> str:
    devices = [ssd("sda", 480 * 10**9, rejected=["Has GPT headers", "Has partitions"], **_FACTS)]
    devices += [hdd(f"sd{letter}", 16 * TB, model="ST16000NM002G", **_FACTS) for letter in LETTERS]
    devices += [ssd(f"nvme{number}n1", 1600 * 10**9, **_FACTS) for number in range(shared)]
    return json.dumps([it | {"device_id": f"{host}-{it['device_id']}"} for it in devices])


def world(folder: Path, count: int, built: bool) -> World:
    """A site of `count` hosts with what their probes would answer: blank hosts, or a healthy cluster."""
    folder.mkdir()
    addresses = ADDRESSES | {f"n{it}": f"198.18.{it // 250}.{it % 250 + 1}" for it in range(count - len(ADDRESSES))}
    hosts = "hosts:\n" + "".join(f"  {name}: {{address: {at}, labels: [ceph]}}\n" for name, at in addresses.items())
    site = World(folder, hosts=hosts, osds=OSDS.replace("all: true", "rotational: true, size: '10T:'"))
    for name, at in addresses.items():
        disks = [Disk(f"/dev/sd{it}", f"wwn:naa.{name}{it}", 16 * TB, rotational=True) for it in LETTERS]
        site.hosts[name] = HostState(addresses=[at], disks=disks)
    if built:
        _build(site)
    return site


def _build(site: World) -> None:
    blank = {name: host.disks for name, host in site.hosts.items()}
    site.running()
    mapped, nodes = {}, {"default": Node("root")}
    for name, disks in blank.items():
        nodes[name], osds = Node("host", "default"), []
        for number, disk in enumerate(disks, len(mapped)):
            osds.append(HostOsd(f"uuid{number}", disk.identity, "osd.all", id=number, made=True, unit=RUNNING))
            mapped[f"uuid{number}"], nodes[f"osd.{number}"] = MappedOsd(number, True), Node("osd", name, "hdd")
        used = [replace(disk, osd=osd.uuid, unusable="it holds an OSD") for disk, osd in zip(disks, osds, strict=True)]
        site.change(name, osds=osds, disks=used)
    site.see(osds=mapped, nodes=nodes)
