"""Checking, starting, pausing and stopping an upgrade."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing, refusal
from moorage.ceph.orders import WHOLE, Pause, Upgrade
from moorage.ceph.planning.upgrade import stage, unsteadiness
from moorage.ceph.versions import LAST_WITH_FILESTORE, major, upstream
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.errors import OrchestratorError
from moorage.orchestrator.goals import Goal, World
from moorage.orchestrator.specs import Json, UpgradeSpec

_LONGEST_JUMP = 2


def _offers(draft: Draft) -> Json:
    return draft.observer.offers({name: draft.host(name) for name in draft.scene().record.hosts})


def _common(offers: Json) -> list[str]:
    """The newest first."""
    first = next(iter(offers.values()), {"offers": ()})
    return [version for version in first["offers"] if all(version in it["offers"] for it in offers.values())]


def _means(asked: str, version: str) -> bool:
    return asked == version or f"{upstream(version)}.".startswith(f"{asked.removeprefix('v')}.")


def available(draft: Draft) -> list[str]:
    offers = _offers(draft)
    return [version for version in _common(offers) if any(it["installed"] != version for it in offers.values())]


def checked(draft: Draft, target: Any) -> str:
    """The version as apt writes it, if the cluster can go there."""
    asked = target.target_version if isinstance(target, UpgradeSpec) else target
    if not isinstance(asked, str) or not asked:
        raise refusal("an upgrade needs a version", "choose one from `moorage orch upgrade ls`")
    cluster, scene = draft.cluster(), draft.scene()
    if cause := unsteadiness(scene, cluster):
        raise refusal(f"the cluster is not fit for an upgrade: it would have to wait for {cause}", "mend that first")
    if cluster.ranked:
        cure = "set max_mds to 1 and allow_standby_replay to false with `ceph fs set`, until the upgrade is over"
        raise refusal(f"{listing(cluster.ranked)} has several MDS daemons at work, which must not differ", cure)
    offers = _offers(draft)
    fitting = [it for it in _common(offers) if _means(asked, it)]
    if not fitting:
        has = (f"{name} has {listing(it['offers']) or 'none'} {it['trouble']}".strip() for name, it in offers.items())
        message = f"Ceph {asked} is not on offer to every host, or is older than what it has ({listing(has, 4)})"
        raise refusal(message, "add an apt source that has it for the hosts' operating system")
    version, oldest = fitting[0], min(major(it) for each in cluster.versions.values() for it in each)
    if major(version) - oldest > _LONGEST_JUMP:
        raise refusal(
            f"Ceph cannot go from {oldest} to {major(version)} at once", f"go to {oldest + _LONGEST_JUMP} first"
        )
    if hindered := [f"{name}: {it['offers'][version]}" for name, it in offers.items() if it["offers"][version]]:
        raise refusal("\n".join(hindered))
    stores = [osd.name for host in scene.fit.values() for osd in host.osds if osd.objectstore == "filestore"]
    if stores and major(version) > LAST_WITH_FILESTORE:
        raise refusal(f"Ceph {major(version)} cannot run FileStore, which {listing(stores)} use", "replace those first")
    return version


def start(draft: Draft, target: Any) -> Goal:
    before = draft.ordered(Upgrade).get(WHOLE)
    asked = target.target_version if isinstance(target, UpgradeSpec) else target
    if before and not before.cancelled:
        if not _means(str(asked), before.version):
            raise refusal(f"an upgrade to {before.version} is under way", "let it end, or stop it first")
        return resume(draft)
    version = checked(draft, target)
    draft.order(Upgrade(WHOLE, version, noout=bool(before and before.noout) or "noout" not in draft.cluster().flags))
    return _goal(version)


def _goal(version: str) -> Goal:
    def left(world: World) -> Iterator[str]:
        if (order := world.orders.upgrade) and world.scene:
            if order.paused:
                raise OrchestratorError(
                    f"the upgrade is paused, as {order.paused}; `moorage orch upgrade resume` goes on"
                )
            yield "`moorage orch resume`" if world.orders[Pause] else stage(world.scene, order).waits or "the next step"
            yield from (f"{name} to restart" for _, name in world.scene.outdated(version))

    def stands(world: World) -> bool:
        if order := world.orders.upgrade:
            return order.version == version and not order.cancelled
        return not (world.scene and world.scene.outdated(version))

    return Goal(version, left, lambda step: step.name == "upgrade" or step.summary == f"to run {version}", stands)


def _under_way(draft: Draft) -> Upgrade:
    if not (order := draft.ordered(Upgrade).get(WHOLE)):
        raise refusal("no upgrade is under way", "start one with `moorage orch upgrade start`")
    return order


def pause(draft: Draft) -> Goal:
    draft.order(order := replace(_under_way(draft), paused="an operator asked", held_since=0.0))
    return Goal(order.version, stands=lambda world: bool(world.orders.upgrade and world.orders.upgrade.paused))


def resume(draft: Draft) -> Goal:
    draft.order(order := replace(_under_way(draft), paused="", held_since=0.0, cancelled=False))
    return _goal(order.version)


def stop(draft: Draft) -> Goal:
    """Nothing is rolled back."""
    draft.order(order := replace(_under_way(draft), paused="", cancelled=True))
    return Goal(
        order.version,
        lambda world: ["noout to be unset"] if world.orders.upgrade else [],
        lambda step: step.name == "upgrade",
        lambda world: not world.orders.upgrade or world.orders.upgrade.cancelled,
    )
