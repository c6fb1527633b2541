"""The last look at the hosts. It is renewed in the background, and only while somebody asks for it."""

import threading
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from moorage.base.host import Host
from moorage.ceph.model import COMPONENT
from moorage.ceph.observing import paths_of
from moorage.ceph.remote import host as remote_host
from moorage.ceph.state import HostState
from moorage.hosts.calls import host_call
from moorage.orchestrator.access import SiteAccess
from moorage.reconcile.ledger import JOURNAL
from moorage.server.console.status import Status, look
from moorage.server.problems import problem
from moorage.server.runtime import Runtime
from moorage.server.workspace import ServedWorkspace
from moorage.store.store import Root
from moorage.store.table import Table

OLDEST = 30.0
OLDEST_DISKS = 600.0
# Between two looks it rests for some times as long as one takes, so that watching never keeps a large site busy.
_REST, _LONGEST_REST = 3, 30.0
_IDLE_REST, _LONGEST_IDLE_REST = 10, 600.0
_PATIENCE = 10.0


class Disks(NamedTuple):
    """What is known of a host's disks. After a failure, `state` is what was seen before it, at `time`."""

    time: float = 0.0
    state: HostState | None = None
    paths: frozenset[str] = frozenset()
    """The paths for which it was asked where they lead."""
    tried: float = 0.0
    error: str = ""

    def resolving(self, paths: Collection[str]) -> HostState | None:
        """The state, unless the host must be asked where some of these lead."""
        own = {disk.path: disk.path for disk in self.state.disks} if self.state else {}
        if not self.state or not set(paths) <= self.paths.union(own):
            return None
        return replace(self.state, links={path: it for path, it in (own | self.state.links).items() if path in paths})


def _differs(old: Root, new: Root) -> bool:
    """Whether what is wanted has changed, or a run has done something."""
    if (old.id, old.head, old.fence, old.sweeps) != (new.id, new.head, new.fence, new.sweeps):
        return True
    sections = ((old.ledger.get(name, Table()), new.ledger.get(name, Table())) for name in (JOURNAL, COMPONENT))
    return old is not new and any(was.differences(now) for was, now in sections)


class StatusCache:
    def __init__(self, runtime: Runtime) -> None:
        self.status, self.error = Status(), ""
        self.disks: dict[str, Disks] = {}
        self._runtime, self._options = runtime, runtime.options
        self._lock = threading.Lock()
        self._basis: Root | None = None
        self._looking = self._asked = False
        self._ended = self._took = 0.0

    def renew(self, root: Root, *, anyway: bool = False) -> bool:
        """Begin a look if one is due, and say whether the last still holds."""
        basis = self._basis
        changed = basis is None or _differs(basis, root)
        with self._lock:
            self._asked |= anyway
            rested = time.monotonic() - self._ended
            outdated = changed and basis is self._basis and rested >= min(_REST * self._took, _LONGEST_REST)
            old = rested >= min(max(_IDLE_REST * self._took, OLDEST), _LONGEST_IDLE_REST)
            # After a long absence, what was last seen must not pass for the present.
            self._asked |= old and not self._looking and rested > 2 * OLDEST
            if (self._asked or outdated or old) and not (self._looking or self._runtime.stopping.is_set()):
                self._looking = True
                self._runtime.spawn(self._look)
            return not (changed or self._asked)

    def _look(self) -> None:
        began, asked, basis = time.monotonic(), self._asked, self._runtime.state.root
        try:
            self.status, self.error = look(self._workspace(), self._options), ""
            self._keep_disks(self.status)
        except Exception as error:
            self.error = problem(error, "looking at the hosts")["detail"]
        with self._lock:
            self._basis, self._looking, self._asked = basis, False, self._asked and not asked
            self._ended = time.monotonic()
            self._took = self._ended - began

    def _keep_disks(self, status: Status) -> None:
        if not status.snapshot:
            return
        for name, specs in status.snapshot.wanted.osds.items():
            if name in status.snapshot.eligible:
                self.disks[name] = Disks(
                    status.time, status.snapshot.eligible[name], frozenset(paths_of(specs)), status.time
                )
            elif name in status.unreachable:
                self._note_failure(name, status.unreachable[name])

    def _note_failure(self, name: str, error: str) -> None:
        self.disks[name] = self.disks.get(name, Disks())._replace(tried=time.time(), error=error)

    def look_at_disks(self, hosts: Mapping[str, Host], paths: list[str]) -> None:
        """Now, while the caller waits."""
        access = SiteAccess(self._workspace(), self._options._replace(patience=min(self._options.patience, _PATIENCE)))
        for name, reply in access.ask(hosts, host_call(remote_host.disks)(paths=paths), "looking at its disks").items():
            if reply.state == "done":
                now = time.time()
                self.disks[name] = Disks(now, msgspec.convert(reply.value, HostState), frozenset(paths), now)
            else:
                self._note_failure(name, reply.error)

    def _workspace(self) -> ServedWorkspace:
        return ServedWorkspace(self._runtime, None, lambda notice: None)
