"""Making the managers, and keeping them running."""

from collections.abc import Iterator

from moorage.ceph.addresses import within
from moorage.ceph.model import MGR
from moorage.ceph.planning.stateless import why_no_address
from moorage.ceph.planning.steps import start_step, step
from moorage.ceph.planning.subjects import OfDaemon
from moorage.ceph.remote import daemons as remote_daemons
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.protocol import Step
from moorage.hosts.calls import host_call


def plan(snapshot: CephSnapshot, waits: dict[str, str]) -> Iterator[Step]:
    """The steps that create and start managers. `waits` says, by host, what a new daemon has to wait for."""
    for name, host in snapshot.eligible.items():
        daemon = f"mgr.{name}"
        unit = host.daemons.get(MGR)
        if name not in snapshot.wanted.mgrs:
            continue
        if not unit and (cause := _why_unfit(snapshot, name)):
            yield step(name, OfDaemon(daemon, name), "create", "a manager", blocked=cause)
        elif not unit:
            create = snapshot.cluster_call(remote_daemons.make_manager, 300, bootstrap=MGR)()
            yield step(name, OfDaemon(daemon, name), "create", "a manager", create, waits=waits[name])
        elif not unit.sound:
            start = host_call(remote_daemons.start, 200)(fsid=snapshot.fsid, kind=MGR)
            # A manager that finds no monitor gives up, and uses up one of its few starts.
            yield start_step(name, OfDaemon(daemon, name), unit, start, waits=waits[name])


def _why_unfit(snapshot: CephSnapshot, host: str) -> str:
    """A manager listens on the public network, so its spec's `networks` only say which hosts may have one."""
    spec = snapshot.wanted.declared.get(MGR)
    if not spec or within(snapshot.hosts[host].addresses, spec.subnets):
        return ""
    return why_no_address(snapshot, spec, host, "")
