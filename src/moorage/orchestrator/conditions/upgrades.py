"""The ends of an upgrade, and of pausing and stopping one."""

from collections.abc import Iterator

from moorage.ceph.orders import Pause, Rotation, Upgrade
from moorage.ceph.planning import daemon_keys
from moorage.ceph.planning.subjects import OfDaemonKeys, OfKeyTypes, OfUpgrade
from moorage.ceph.planning.upgrade import stage
from moorage.engine.protocol import Step
from moorage.orchestrator.conditions.base import Condition, Suspended, Topic, World

_UPGRADE = "upgrade"


class Upgraded(Condition, frozen=True):
    asked: Upgrade

    def topic(self) -> Topic:
        return Topic(name=_UPGRADE)

    def left(self, world: World) -> Iterator[str]:
        if not (order := world.orders.upgrade) or not world.snapshot:
            return
        if order.paused:
            cure = "continue with `moorage orch upgrade resume`"
            raise Suspended(f"the upgrade is paused, as {order.paused}; {cure}")
        found = stage(world.snapshot, order)
        cause = found.waits or daemon_keys.stage(world.snapshot).waits or found.follows or "the next step"
        yield "`moorage orch resume`" if world.orders[Pause] else cause
        yield from (f"{name} to restart" for _, name in world.snapshot.outdated(order))
        yield from (rotation.title for rotation in world.orders[Rotation].values())

    def concerns(self, step: Step) -> bool:
        return isinstance(step.subject, OfUpgrade | OfDaemonKeys | OfKeyTypes) or step.action == "restart"

    def stands(self, world: World) -> bool:
        if order := world.orders.upgrade:
            return order.version == self.asked.version and not order.cancelled
        return not (world.snapshot and world.snapshot.outdated(self.asked))


class UpgradePaused(Condition, frozen=True):
    def topic(self) -> Topic:
        return Topic(name=_UPGRADE)

    def stands(self, world: World) -> bool:
        return bool(world.orders.upgrade and world.orders.upgrade.paused)


class UpgradeStopped(Condition, frozen=True):
    def topic(self) -> Topic:
        return Topic(name=_UPGRADE)

    def left(self, world: World) -> list[str]:
        return ["noout to be unset"] if world.orders.upgrade else []

    def concerns(self, step: Step) -> bool:
        return isinstance(step.subject, OfUpgrade)

    def stands(self, world: World) -> bool:
        return not world.orders.upgrade or world.orders.upgrade.cancelled
