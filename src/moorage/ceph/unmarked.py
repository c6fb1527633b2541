"""The OSDs that the cluster has on a host which has no mark for them, as after the host was reinstalled."""

from collections.abc import Iterator

from moorage.ceph.orders import Removal
from moorage.ceph.remote import reactivation as remote_reactivation
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.protocol import Probe
from moorage.hosts.calls import host_call

RECORDS = "ceph records of unmarked OSDs"


def search_key(host: str) -> str:
    return f"ceph unmarked OSDs of {host}"


def unmarked(snapshot: CephSnapshot) -> dict[str, dict[str, int]]:
    """By host, the ids of those OSDs by their UUIDs. One that is being removed stays as it is."""
    if not snapshot.cluster:
        return {}
    marked = {osd.uuid for host in snapshot.eligible.values() for osd in host.osds if not osd.returning}
    leaving = {uuid for uuid, order in snapshot.orders[Removal].items() if not order.cancelled}
    found: dict[str, dict[str, int]] = {}
    for uuid in sorted(snapshot.cluster.osds.keys() - marked - leaving):
        if (osd := snapshot.cluster.osds[uuid]).host in snapshot.eligible:
            found.setdefault(osd.host, {})[uuid] = osd.id
    return found


def probes(snapshot: CephSnapshot) -> Iterator[Probe]:
    intact: dict[str, int] = {}
    for name, osds in unmarked(snapshot).items():
        if specs := snapshot.wanted.osds.get(name):
            directories = sorted({path for spec in specs for path in spec.layout.directories})
            look = host_call(remote_reactivation.look)(osds=osds, directories=directories)
            yield Probe(search_key(name), name, look, "looking for its OSDs on its disks")
        if search := snapshot.searches.get(name):
            intact |= {uuid: number for uuid, number in osds.items() if uuid in search.intact}
    if intact and (call := snapshot.cluster_call(remote_reactivation.records)(osds=intact)):
        yield Probe(RECORDS, snapshot.via, call, "asking Ceph's monitors for the keys of OSDs")
