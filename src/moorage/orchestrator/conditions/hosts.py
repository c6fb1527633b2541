"""The ends of operations on hosts."""

from collections.abc import Collection, Iterator

from moorage.ceph.model import DRAIN_LABEL
from moorage.ceph.orders import Departure, Maintenance, Stop
from moorage.ceph.planning.subjects import OfBucket, OfDaemon, OfLocation, OfNewOsd
from moorage.engine.protocol import Step
from moorage.orchestrator.conditions.base import Condition, Topic, World


def residents(world: World, host: str) -> Iterator[str]:
    if (snapshot := world.snapshot) and host in snapshot.hosts:
        yield from snapshot.hosts[host].units(host)
    elif snapshot and host in snapshot.record.hosts:
        yield "whatever it runs, as it does not answer"
    yield from (daemon.name for daemon in world.library_daemons if daemon.host == host)


def _is_about(step: Step, host: str) -> bool:
    """Whether it is a step on the host's own daemons, wherever it is taken."""
    match step.subject:
        case OfNewOsd():
            return step.host == host
        case OfDaemon(host=its_host) | OfBucket(its_host) | OfLocation(its_host):
            return its_host == host
    return False


class HostAnswers(Condition, frozen=True):
    host: str

    def topic(self) -> Topic:
        return Topic([self.host])

    def needed_hosts(self) -> Collection[str]:
        return [self.host]


class HostServes(HostAnswers, frozen=True):
    in_maintenance: bool

    def left(self, world: World) -> list[str]:
        lagging = world.snapshot.lagging(self.host) if world.snapshot and not self.in_maintenance else []
        return [f"{daemon} to be up" for daemon in lagging if daemon not in world.orders[Stop]]

    def concerns(self, step: Step) -> bool:
        return _is_about(step, self.host)

    def stands(self, world: World) -> bool:
        return self.host in world.hosts


class HostAddressed(HostServes, frozen=True):
    address: str

    def stands(self, world: World) -> bool:
        return self.host in world.hosts and world.hosts[self.host].address == self.address


class HostLabelled(HostServes, frozen=True):
    label: str
    wanted: bool

    def stands(self, world: World) -> bool:
        return self.host in world.hosts and (self.label in world.hosts[self.host].labels) == self.wanted

    def needed_hosts(self) -> Collection[str]:
        return ()


class HostDrained(HostAnswers, frozen=True):
    def left(self, world: World) -> list[str]:
        if world.is_silent(self.host):
            return [f"{self.host} to answer"]
        return [f"{daemon} to go" for daemon in residents(world, self.host)]

    def concerns(self, step: Step) -> bool:
        return _is_about(step, self.host)

    def stands(self, world: World) -> bool:
        return self.host in world.hosts and DRAIN_LABEL in world.hosts[self.host].labels


class HostRemoved(Condition, frozen=True):
    host: str

    def topic(self) -> Topic:
        return Topic([self.host])

    def left(self, world: World) -> list[str]:
        return [f"the cluster to forget {self.host}"] if self.host in world.orders[Departure] else []

    def concerns(self, step: Step) -> bool:
        return _is_about(step, self.host)

    def stands(self, world: World) -> bool:
        return self.host not in world.hosts


class MaintenanceEntered(HostAnswers, frozen=True):
    def left(self, world: World) -> list[str]:
        return [] if self.host in world.orders.away else [f"the daemons of {self.host} to stop"]

    def concerns(self, step: Step) -> bool:
        return (step.host, step.action) == (self.host, "stop") or step.subject == OfBucket(self.host)

    def stands(self, world: World) -> bool:
        order = world.orders[Maintenance].get(self.host)
        return order is not None and not order.leaving


class MaintenanceEnded(HostAnswers, frozen=True):
    def left(self, world: World) -> list[str]:
        return [f"the daemons of {self.host} to be up"] if self.host in world.orders[Maintenance] else []

    def concerns(self, step: Step) -> bool:
        return (step.host, step.action) == (self.host, "start") or step.subject == OfBucket(self.host)

    def stands(self, world: World) -> bool:
        order = world.orders[Maintenance].get(self.host)
        return order is None or order.leaving
