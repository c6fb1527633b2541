"""Checking, starting, pausing and stopping an upgrade."""

from typing import Any

from msgspec.structs import replace

from moorage.base.errors import InputError, listing, refusal, suggest
from moorage.ceph.orders import WHOLE, Upgrade
from moorage.ceph.planning.rolling import pinned_pools, single_copy_pools
from moorage.ceph.planning.upgrade import health_awaited
from moorage.ceph.releases import LONGEST_UPGRADE, RELEASES, SUPPORTED, lacks_filestore, numbered, release_of
from moorage.ceph.versions import fits, major, numbers, upstream
from moorage.orchestrator.conditions.upgrades import Upgraded, UpgradePaused, UpgradeStopped
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.operation import Operation
from moorage.orchestrator.specs import Json, UpgradeSpec
from moorage.results.operations import UpgradeCheck


def _offers(draft: Draft) -> Json:
    return draft.observer.offers({name: draft.host(name) for name in draft.snapshot().record.hosts})


def _common(offers: Json) -> list[str]:
    """The versions that every host is offered, the newest first."""
    first = next(iter(offers.values()), {"offers": ()})
    return [version for version in first["offers"] if all(version in it["offers"] for it in offers.values())]


def _asked(target: Any) -> str:
    """The numbers of the target version, which may be given as those, as a package's version or as a release's name."""
    text = target.target_version if isinstance(target, UpgradeSpec) else target
    cure = "choose one from `moorage orch upgrade ls`"
    if not isinstance(text, str) or not text:
        raise refusal("an upgrade needs a version", cure)
    if not (version := upstream(numbered(text))):
        names = [release.name for release in RELEASES.values()]
        raise refusal(f"'{text}' is no version or release of Ceph's packages", suggest(text, names, otherwise=cure))
    return version


def _superseded(offers: Json, version: str) -> dict[str, str]:
    """By host, the packages that it has of this version, where a newer build of them is on offer."""
    same = {name: it for name, it in offers.items() if upstream(it["installed"]) == version}
    return {name: it["installed"] for name, it in same.items() if it["builds"][version] != it["installed"]}


def available(draft: Draft) -> list[str]:
    offers = _offers(draft)
    has = {upstream(it["installed"]) for it in offers.values()}
    return [version for version in _common(offers) if has != {version} or _superseded(offers, version)]


def report(draft: Draft, target: Any) -> UpgradeCheck:
    """What `upgrade check` says."""
    order, offers = _checked(draft, target)
    changes = [it["changes"][order.version] for it in offers.values()]
    return UpgradeCheck(
        target_version=order.version,
        needs_update=[name for _, name in draft.snapshot().outdated(order)],
        other_packages={key: sorted({name for it in changes for name in it[key]}) for key in ("upgraded", "removed")},
        interrupted_pools=single_copy_pools(draft.cluster()),
    )


def _checked(draft: Draft, target: Any) -> tuple[Upgrade, Json]:
    """The order, if the cluster can go there, and what the hosts have on offer."""
    asked = _asked(target)
    cluster = draft.cluster()
    snapshot = draft.snapshot()
    if cause := health_awaited(snapshot, cluster):
        raise refusal(f"the cluster is not fit for an upgrade: it would have to wait for {cause}", "fix that first")
    if pinned := pinned_pools(cluster):
        message = f"pool {listing(pinned)} has a min_size as high as its size, so no OSD of it could ever restart"
        raise refusal(message, "lower its min_size, or raise its size")
    if not release_of(asked):
        raise refusal(f"Moorage does not support Ceph {asked}", f"choose a release from {SUPPORTED}")
    offers = _offers(draft)
    pin = snapshot.wanted.cluster.release
    fitting = [it for it in _common(offers) if fits(it, asked)]
    if not fitting:
        raise _not_on_offer(asked, offers)
    if not (version := next((it for it in fitting if fits(it, pin)), "")):
        raise refusal(f"ceph.release is {pin}, and {fitting[0]} is not that", "change it, and run `moorage commit`")
    oldest = min(major(it) for each in cluster.versions.values() for it in each)
    if major(version) - oldest > LONGEST_UPGRADE:
        cure = f"go to {oldest + LONGEST_UPGRADE} first"
        raise refusal(f"Ceph cannot go from {oldest} to {major(version)} at once", cure)
    if hindered := [f"{name}: {it['offers'][version]}" for name, it in offers.items() if it["offers"][version]]:
        raise refusal("\n".join(hindered))
    stores = [osd.name for host in snapshot.eligible.values() for osd in host.osds if osd.objectstore == "filestore"]
    if stores and lacks_filestore(version):
        raise refusal(f"Ceph {major(version)} cannot run FileStore, which {listing(stores)} use", "replace those first")
    return Upgrade(WHOLE, version, "noout" not in cluster.flags, superseded=_superseded(offers, version)), offers


def _not_on_offer(asked: str, offers: Json) -> InputError:
    lacking = {name: it for name, it in offers.items() if not any(fits(each, asked) for each in it["offers"])} or offers
    for name, it in lacking.items():
        if numbers(it["installed"]) > numbers(asked) and not fits(upstream(it["installed"]), asked):
            message = f"{name} has Ceph {upstream(it['installed'])}, and Ceph cannot go back to {asked}"
            return refusal(message, "choose a version from `moorage orch upgrade ls`")
    said = (f"{name} is offered {listing(it['offers']) or 'none'} {it['trouble']}" for name, it in lacking.items())
    message = f"Ceph {asked} is not on offer to every host ({listing(map(str.strip, said), 4)})"
    return refusal(message, "give them a source that has it, as with ceph.repository")


def start(draft: Draft, target: Any) -> Operation:
    before = draft.ordered(Upgrade).get(WHOLE)
    if before and not before.cancelled:
        if not fits(before.version, _asked(target)):
            raise refusal(f"an upgrade to {before.version} is under way", "let it end, or stop it first")
        return resume(draft)
    order, _ = _checked(draft, target)
    if before:
        # The new upgrade takes over the noout flag and the MDS ranks that the stopped one has yet to restore.
        order = replace(order, noout=order.noout or before.noout, ranks=before.ranks)
    draft.order(order)
    return Operation(order.version, [Upgraded(order)], title=f"upgrade to {order.version}")


def _under_way(draft: Draft) -> Upgrade:
    if not (order := draft.ordered(Upgrade).get(WHOLE)):
        raise refusal("no upgrade is under way", "start one with `moorage orch upgrade start`")
    return order


def pause(draft: Draft) -> Operation:
    draft.order(order := replace(_under_way(draft), paused="an operator asked", held_since=0.0))
    return Operation(order.version, [UpgradePaused()])


def resume(draft: Draft) -> Operation:
    draft.order(order := replace(_under_way(draft), paused="", held_since=0.0, cancelled=False))
    return Operation(order.version, [Upgraded(order)])


def stop(draft: Draft) -> Operation:
    """Stop the upgrade. Nothing is rolled back."""
    draft.order(order := replace(_under_way(draft), paused="", cancelled=True))
    return Operation(order.version, [UpgradeStopped()])
