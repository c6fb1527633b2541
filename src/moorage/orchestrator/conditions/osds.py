"""The ends of operations on OSDs and disks."""

from collections.abc import Collection, Iterator

from moorage.ceph.orders import Creation, Removal, Reservation, Zap
from moorage.ceph.planning.removals import why_not_safe_to_destroy
from moorage.ceph.planning.subjects import OfErasure, OfNewOsd, OfOsd
from moorage.engine.protocol import Step
from moorage.orchestrator.conditions.base import Condition, Topic, World
from moorage.orchestrator.errors import OrchestratorError


class OsdCreated(Condition, frozen=True):
    asked: Creation

    def topic(self) -> Topic:
        return Topic([self.asked.host], self.asked.service)

    def left(self, world: World) -> list[str]:
        snapshot = world.snapshot
        asked = self.asked
        if asked.subject in world.orders[Creation] or not snapshot or asked.host not in snapshot.hosts:
            return [f"an OSD on {asked.host}:{asked.path}"]
        osds = snapshot.hosts[asked.host].marked_on(asked.identity)
        return [f"{osd.name} to be up" for osd in osds if not snapshot.is_up(asked.host, osd.name)]

    def concerns(self, step: Step) -> bool:
        return (step.host, step.subject) == (self.asked.host, OfNewOsd(self.asked.path))

    def stands(self, world: World) -> bool:
        host = world.snapshot.hosts.get(self.asked.host) if world.snapshot else None
        if not host or self.asked.subject in world.orders[Creation]:
            return True
        return any(osd.made and osd.uuid not in self.asked.replaces for osd in host.marked_on(self.asked.identity))

    def needed_hosts(self) -> Collection[str]:
        return [self.asked.host]


class OsdRemoved(Condition, frozen=True):
    uuid: str
    id: int
    host: str = ""
    disk: str = ""
    """Its disk's identity, by which that can be found and pulled after the OSD has gone."""

    def topic(self) -> Topic:
        return Topic([self.host] if self.host else [], f"osd.{self.id}")

    def left(self, world: World) -> Iterator[str]:
        if order := world.orders[Removal].get(self.uuid):
            cause = world.snapshot and why_not_safe_to_destroy(world.snapshot, order)
            if world.is_silent(order.host) and not order.force:
                yield f"{order.host} to answer"
            yield f"osd.{self.id} to drain ({cause})" if cause else f"osd.{self.id} to go"

    def concerns(self, step: Step) -> bool:
        return step.subject == OfOsd(f"osd.{self.id}") and step.action != "start"

    def stands(self, world: World) -> bool:
        mapped = world.snapshot and world.snapshot.cluster and self.uuid in world.snapshot.cluster.osds
        order = world.orders[Removal].get(self.uuid)
        return not mapped or (order is not None and not order.cancelled)


class OsdRestored(Condition, frozen=True):
    id: int
    host: str = ""

    def topic(self) -> Topic:
        return Topic([self.host] if self.host else [], f"osd.{self.id}")

    def left(self, world: World) -> list[str]:
        return [f"osd.{self.id} to be restored" for _ in self._removals(world)]

    def concerns(self, step: Step) -> bool:
        return step.subject == OfOsd(f"osd.{self.id}")

    def stands(self, world: World) -> bool:
        return all(order.cancelled for order in self._removals(world))

    def _removals(self, world: World) -> list[Removal]:
        return [order for order in world.orders[Removal].values() if order.id == self.id]


class DiskErased(Condition, frozen=True):
    subject: str
    host: str
    path: str

    def left(self, world: World) -> list[str]:
        if self.subject in world.orders[Zap]:
            return [f"{self.path} to be erased"]
        if not world.orders[Reservation][self.subject].erased:
            raise OrchestratorError(f"{self.host}'s {self.path} has changed or gone, and was not erased; look again")
        return []

    def concerns(self, step: Step) -> bool:
        return (step.host, step.subject) == (self.host, OfErasure(self.path))

    def is_tried_once(self, step: Step) -> bool:
        return self.concerns(step)

    def stands(self, world: World) -> bool:
        return self.subject in world.orders[Reservation]

    def needed_hosts(self) -> Collection[str]:
        return [self.host]


class DiskReleased(Condition, frozen=True):
    subject: str
    host: str

    def topic(self) -> Topic:
        return Topic([self.host])

    def concerns(self, step: Step) -> bool:
        return step.host == self.host and isinstance(step.subject, OfNewOsd) and not step.blocked

    def stands(self, world: World) -> bool:
        return self.subject not in world.orders[Reservation]
