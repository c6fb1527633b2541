"""What every end condition answers."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from moorage.base.host import Host
from moorage.ceph.model import Spec
from moorage.ceph.orders import Orders
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.status import SeenDaemon
from moorage.engine.protocol import Step
from moorage.orchestrator.errors import OrchestratorError


class Suspended(OrchestratorError):
    """What an operation waits for has been paused, and goes on once a person resumes it."""


class World(NamedTuple):
    """How things stand after a round."""

    hosts: Mapping[str, Host]
    specs: Mapping[str, Spec]
    orders: Orders
    snapshot: CephSnapshot | None
    library_daemons: Sequence[SeenDaemon] = ()
    """The daemons of the services that ordinary components carry out."""

    def is_silent(self, host: str) -> bool:
        """Whether it holds a part of the cluster, and was not seen."""
        return bool(self.snapshot and host in self.snapshot.record.hosts and host not in self.snapshot.hosts)


class Topic(NamedTuple):
    """What a condition is about, and so on which pages its operation is shown."""

    hosts: Collection[str] = ()
    name: str = ""
    """A daemon, a service, or `upgrade`."""


class Condition(Struct, frozen=True, tag=True, tag_field="condition"):
    """A subclass's name and fields are stored, and so must not change."""

    def left(self, world: World) -> Iterable[str]:
        """What has yet to happen, beyond the steps that concern it."""
        return ()

    def concerns(self, step: Step) -> bool:
        """Whether the condition can be met only after this step."""
        return False

    def topic(self) -> Topic:
        return Topic(self.needed_hosts())

    def is_tried_once(self, step: Step) -> bool:
        """Whether this step is the one attempt at the condition, so that its failure is final."""
        return False

    def stands(self, world: World) -> bool:
        """Whether the condition still applies. It does not once a later operation has superseded it."""
        return True

    def needed_hosts(self) -> Collection[str]:
        """The hosts that must answer, and be prepared."""
        return ()
