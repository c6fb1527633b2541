"""The ends of operations on daemons, and of pausing and resuming all work."""

from collections.abc import Collection

from moorage.ceph.orders import Pause, Restart, Rotation, Stop
from moorage.ceph.planning.readiness import daemons_awaited
from moorage.ceph.planning.subjects import OfDaemonKeys, OfKeyring, daemon_name
from moorage.engine.protocol import Step
from moorage.orchestrator.conditions.base import Condition, Topic, World


class DaemonStopped(Condition, frozen=True):
    daemon: str
    host: str

    def topic(self) -> Topic:
        return Topic([self.host], self.daemon)

    def left(self, world: World) -> list[str]:
        snapshot = world.snapshot
        stopped = snapshot and self.host in snapshot.hosts and self.daemon not in snapshot.stopping().get(self.host, ())
        return [] if stopped else [f"{self.daemon} to stop"]

    def concerns(self, step: Step) -> bool:
        return daemon_name(step.subject) == self.daemon

    def stands(self, world: World) -> bool:
        return self.daemon in world.orders[Stop]

    def needed_hosts(self) -> Collection[str]:
        return [self.host]


class DaemonRunning(Condition, frozen=True):
    daemon: str
    host: str
    action: str

    def topic(self) -> Topic:
        return Topic([self.host], self.daemon)

    def left(self, world: World) -> list[str]:
        running = world.snapshot and world.snapshot.is_up(self.host, self.daemon)
        return [] if running and self.daemon not in world.orders[Restart] else [f"{self.daemon} to {self.action}"]

    def concerns(self, step: Step) -> bool:
        return daemon_name(step.subject) == self.daemon

    def is_tried_once(self, step: Step) -> bool:
        return self.action != "start" and step.action == "restart" and self.concerns(step)

    def stands(self, world: World) -> bool:
        snapshot = world.snapshot
        gone = snapshot and self.host in snapshot.eligible and snapshot.host_of(self.daemon) != self.host
        return self.daemon not in world.orders[Stop] and self.host in world.hosts and not gone

    def needed_hosts(self) -> Collection[str]:
        return [self.host]


class KeyRotated(Condition, frozen=True):
    daemon: str
    host: str
    entity: str

    def topic(self) -> Topic:
        return Topic([self.host], self.daemon)

    def left(self, world: World) -> list[str]:
        back = world.snapshot and (world.snapshot.is_up(self.host, self.daemon) or self.daemon in world.orders[Stop])
        return [] if back and self.entity not in world.orders[Rotation] else [f"{self.daemon} to get its new key"]

    def concerns(self, step: Step) -> bool:
        return daemon_name(step.subject) == self.daemon or step.subject in (OfDaemonKeys(), OfKeyring(self.entity))

    def needed_hosts(self) -> Collection[str]:
        return [self.host]


class Paused(Condition, frozen=True):
    def stands(self, world: World) -> bool:
        return bool(world.orders[Pause])


class Idle(Condition, frozen=True):
    """The condition that every operation has been carried out."""

    def left(self, world: World) -> list[str]:
        return [*world.orders.unfinished(), *(daemons_awaited(world.snapshot) if world.snapshot else ())]

    def concerns(self, step: Step) -> bool:
        return not step.blocked and not step.destroys


class Resumed(Idle, frozen=True):
    def stands(self, world: World) -> bool:
        return not world.orders[Pause]
