"""What the server knows of each host's disks."""

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from moorage.base.host import Host
from moorage.ceph.observing import paths_of
from moorage.ceph.orders import DiskOrder
from moorage.ceph.remote import host as remote_host
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import HostState
from moorage.hosts.calls import host_call
from moorage.orchestrator.access import SiteAccess
from moorage.server.console.status import LastSurvey
from moorage.server.runtime import Runtime
from moorage.server.workspace import ServedWorkspace
from moorage.views.stored import Views

OLDEST_DISKS = 600.0
MOST_LOOKED_AT = 32
_PATIENCE = 10.0


class KnownDisks(NamedTuple):
    """What is known of a host's disks. After a failure, `state` is what was seen before it, at `time`."""

    time: float = 0.0
    state: HostState | None = None
    paths: frozenset[str] = frozenset()
    """The paths for which it was asked where they lead."""
    tried: float = 0.0
    error: str = ""

    def resolving(self, paths: Collection[str]) -> HostState | None:
        """The state with the links of these paths, or None if the host must be asked where some of them lead."""
        own = {disk.path: disk.path for disk in self.state.disks} if self.state else {}
        if not self.state or not set(paths) <= self.paths.union(own):
            return None
        return replace(self.state, links={path: it for path, it in (own | self.state.links).items() if path in paths})


def ceph_snapshot(survey: LastSurvey) -> CephSnapshot | None:
    return next((kind.snapshot for kind in survey.kinds if isinstance(kind.snapshot, CephSnapshot)), None)


class DiskCache:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._known: dict[str, KnownDisks] = {}

    def of(self, host: str) -> KnownDisks:
        return self._known.get(host, KnownDisks())

    def items(self) -> list[tuple[str, KnownDisks]]:
        return list(self._known.items())

    def remember(self, survey: LastSurvey) -> None:
        """Keep the disks that a survey has seen, and look at those of the cluster's that it has passed over."""
        if not (snapshot := ceph_snapshot(survey)):
            return
        seen = {name for name, host in snapshot.eligible.items() if name in snapshot.wanted.osds or host.osds}
        for name in seen:
            paths = frozenset(paths_of(snapshot.wanted.osds.get(name, ())))
            self._known[name] = KnownDisks(survey.time, snapshot.eligible[name], paths, survey.time)
        for name in survey.unreachable.keys() & {*snapshot.wanted.osds, *self._known}:
            self._note_failure(name, survey.unreachable[name])
        self._follow(snapshot, seen | survey.unreachable.keys() | snapshot.orders.away)

    def _follow(self, snapshot: CephSnapshot, left_out: set[str]) -> None:
        """A host that has been drained, or has lost its drive group, still has disks to erase and to release."""
        ordered = (order.host for order in snapshot.orders if isinstance(order, DiskOrder))
        emptied = {*snapshot.wanted.drained, *ordered, *(self._known.keys() & snapshot.record.hosts)}
        hosts = Views.of(self._runtime.state.head).hosts.some(emptied - left_out)
        if due := sorted(hosts, key=lambda name: self.of(name).tried)[:MOST_LOOKED_AT]:
            self.refresh({name: hosts[name] for name in due}, [])

    def refresh(self, hosts: Mapping[str, Host], paths: list[str]) -> None:
        """Look at some hosts' disks now, while the caller waits."""
        options = self._runtime.options
        workspace = ServedWorkspace(self._runtime, None, lambda notice: None)
        access = SiteAccess(workspace, options._replace(patience=min(options.patience, _PATIENCE)))
        for name, reply in access.ask(hosts, host_call(remote_host.disks)(paths=paths), "looking at its disks").items():
            if reply.state == "done":
                now = time.time()
                self._known[name] = KnownDisks(now, msgspec.convert(reply.value, HostState), frozenset(paths), now)
            else:
                self._note_failure(name, reply.error)

    def _note_failure(self, name: str, error: str) -> None:
        self._known[name] = self.of(name)._replace(tried=time.time(), error=error)
