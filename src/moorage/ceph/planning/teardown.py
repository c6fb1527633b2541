"""Taking a cluster off its hosts. Applying again undoes a stop; each loss of data needs its own grant."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.model import COMPONENT, MON
from moorage.ceph.planning.steps import PREPARING, step
from moorage.ceph.planning.subjects import FILES, SYSTEM, OfDaemon, OfOsd
from moorage.ceph.remote import host as remote_host
from moorage.ceph.remote import osds as remote_osds
from moorage.ceph.state import HostState
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import host_call


def plan(fsid: str, name: str, host: HostState) -> Iterator[Step]:
    # The ceph.conf and the keyring that came with an adopted cluster stay, and are an obstacle once the host has left.
    if host.holds_nothing:
        return
    if host.obstacle:
        yield step(name, SYSTEM, "remove", "the cluster", blocked=host.obstacle)
        return

    def target(shown: str, what: str, *, data: bool) -> Target:
        return Target(shown, f"ceph {fsid} {name} {what}", data)

    if live := [daemon for daemon, unit in host.units(name).items() if unit.live]:
        stop = host_call(remote_host.stop, 500)(fsid=fsid)
        stopping = target(COMPONENT, "daemons", data=False)
        yield step(name, "daemons", "stop", listing(live), stop, destroys=stopping, lane=PREPARING)
    waits = "the daemons to stop" if live else ""
    for osd in host.osds:
        disk = host.disk_of(osd)
        remove = host_call(remote_osds.remove, 300)(fsid=fsid, uuid=osd.uuid, identity=disk.identity if disk else None)
        action, summary = ("wipe", f"{disk.path}, {disk.identity}") if disk else ("remove", "its disk is not there")
        summary += "".join(f", and its {role} on {share.identity}" for role, share in osd.shares.items())
        lost = target(f"{name}:{disk.path if disk else osd.name}", osd.uuid, data=True)
        yield step(name, OfOsd(osd.name), action, summary, remove, destroys=lost, waits=waits)
    if MON in host.daemons:
        delete = host_call(remote_host.delete_monitor, 300)(fsid=fsid)
        lost = target(f"mon.{name}", MON, data=True)
        summary = "its store; without the monitors' stores, the OSDs cannot be read"
        yield step(name, OfDaemon(f"mon.{name}", name), "delete", summary, delete, destroys=lost, waits=waits)
    if host.member:
        waits = "the host's monitor and OSDs to go" if host.osds or MON in host.daemons else ""
        yield step(
            name,
            FILES,
            "remove",
            listing(host.written),
            host_call(remote_host.leave)(fsid=fsid),
            waits=waits,
            lane=PREPARING,
        )
