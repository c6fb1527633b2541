"""The sites that the console is tried on. Their Ceph hosts are simulated, and `here` is this machine."""

import string

from msgspec.structs import replace

from moorage.ceph.drives.disk import Disk, Group, LogicalVolume
from moorage.ceph.state import Capacity, HostOsd, HostState, MappedOsd, Node
from moorage.store.drivers.urls import open_driver
from moorage.store.store import Store
from tests.ceph.support import ADDRESSES, RUNNING, World, pool
from tests.lab.console.simulation import Simulated, WorldFile

TB, GB = 10**12, 10**9
LETTERS = string.ascii_lowercase[1:]

CEPH = """\
ceph:
  clients:
    shop: {caps: {mon: profile rbd, osd: profile rbd}}
---
service_type: mon
placement: {hosts: [h1, h2, h3]}
---
service_type: osd
service_id: bulk
placement: {label: storage}
spec:
  data_devices: {rotational: true, size: "10T:"}
"""
SHOP = """\
components:
  db:
    version: "15"
    settings:
      port: {type: integer, default: 5432, minimum: 1024, maximum: 65535, description: Where PostgreSQL listens.}
      password: {type: string, secret: true, generate: password}
  cache:
    settings:
      megabytes: {type: integer, default: 512}
  app:
    version: "2.1"
    placement: {hosts: [here]}
    settings:
      workers: {type: integer, default: 4, minimum: 1, maximum: 64, description: How many requests run at once.}
      log_level: {enum: [debug, info, warn], default: info}
      tls: {type: boolean, default: true}
      motto: {type: string, default: Fair winds}
      limits: {type: object, default: {files: 1024, serial: 9007199254740993}}
      cache: {type: integer, link: "{{ cache.megabytes }}"}
      fsid: {type: string, link: "{{ ceph.fsid }}"}
      dsn: {type: string, link: "pg://app:{{ db.password }}@db:{{ db.port }}"}
    tasks:
      - name: config
        file:
          path: run/app.conf
          content: |
            workers = {{ app.workers }}
            log = {{ app.log_level }}
            motto = {{ app.motto }}
            dsn = {{ app.dsn }}
  front:
    placement: {hosts: [here]}
    after: [app]
    settings:
      slots: {type: integer, link: "{{ members('app') | sum(attribute='workers') }}"}
      db_port: {type: integer, link: "{{ db.port }}"}
    tasks:
      - name: config
        file: {path: run/front.conf, content: "slots = {{ front.slots }}\\n"}
  node:
    placement: {host_pattern: "*"}
    settings:
      ntp: {type: string, default: ntp.example.org}
      db_port: {type: integer, link: "{{ db.port }}"}
values:
  - {label: storage, set: {node.ntp: ntp.storage.example.org}}
"""


def _disk(host, name, size, model, **more):
    return Disk(f"/dev/{name}", f"wwn:naa.{host}-{name}", size, model=model, **more)


class Furnished(World):
    """`World`, over the revision of a real store, whose keys and fsid the simulated hosts must have."""

    def __init__(self, box, storage, osds_per_host):
        self.box, self.osds_per_host = box, osds_per_host
        super().__init__(box.path)
        self.hosts = {name: HostState(addresses=[address], mapper=True) for name, address in storage.items()}
        self.running()
        self.see(osds={}, nodes={"default": Node("root")} | dict.fromkeys(storage, Node("host", "default")))
        for name in storage:
            self._furnish(name)
        versions = {kind: ["16.2.15 pacific"] for kind in ("mon", "mgr", "osd")}
        data = pool(usage={"quota_max_bytes": 3 * TB, "quota_max_objects": 750_000}, available=9 * TB)
        self.see(versions=versions, osd_release="pacific", pools={"data": data}, pgs={"active+clean": 8})
        self.see(capacity=Capacity(9 * TB, 16 * TB * len(self.cluster.osds)))
        self.component_plan()

    def declare(self, **files):
        self.box.commit(message="Declare the site")
        self.store = Store(open_driver(".moorage/store.db", self.box.path))
        self.revision = self.store.revision()

    def _furnish(self, name):
        """OSDs on large disks, and beside them a system disk, two blank ones and one that was used."""
        osds, disks = [], [_disk(name, "sda", 480 * GB, "MZ7L3480", unusable="it has partitions", mounted=True)]
        for number, letter in enumerate(LETTERS[: self.osds_per_host], len(self.cluster.osds)):
            uuid, group = f"uuid{number}", Group(f"vg{number}", 16 * TB, 0)
            group = replace(group, volumes=(LogicalVolume("block", 16 * TB, uuid, "block"),))
            disk = _disk(name, f"sd{letter}", 16 * TB, "ST16000NM002G", rotational=True, group=group)
            disks.append(replace(disk, unusable="it holds an OSD"))
            osds.append(HostOsd(uuid, disk.identity, "osd.bulk", id=number, made=True, unit=RUNNING, method="lvm"))
            self.cluster.osds[uuid] = MappedOsd(number, True, host=name)
            self.cluster.nodes[f"osd.{number}"] = Node("osd", name, "hdd")
        disks += [_disk(name, f"nvme{n}n1", 3840 * GB, "PM9A3") for n in range(2)]
        disks.append(_disk(name, "sdz", 8 * TB, "ST8000NM017B", rotational=True, unusable="it holds xfs"))
        self.change(name, osds=osds, disks=disks, version="16.2.15+ds-0")


def simulate(box, *, hosts, storage, osds_per_host):
    """Write and commit a site with a healthy cluster. Gives the file that the simulation runs from."""
    names = [*ADDRESSES, *(f"h{number}" for number in range(len(ADDRESSES) + 1, hosts))]
    addresses = {name: f"198.18.{index // 250}.{index % 250 + 1}" for index, name in enumerate(names)} | ADDRESSES
    lines = [
        f"  {name}: {{address: {addresses[name]}, labels: [{'storage' if index < storage else 'compute'}, "
        f"rack{index // 40 + 1}]}}\n"
        for index, name in enumerate(names)
    ]
    box.write("site: {name: simulated}\nhosts:\n  here: {connection: local, labels: [web]}\n" + "".join(lines))
    box.write(CEPH, "ceph.yaml").write(SHOP, "shop.yaml")
    world = Furnished(box, {name: addresses[name] for name in names[:storage]}, osds_per_host)
    world.store.record({"ceph": world.ledger})
    world.store.close()
    file = box.path / "simulated.json"
    holding = {osd.id for osd in world.cluster.osds.values()}
    file.write_bytes(WorldFile.packed(Simulated(world.hosts, world.cluster, holding=holding)))
    return WorldFile(file)
