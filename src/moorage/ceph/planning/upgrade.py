"""A rolling upgrade. Its progress is read from the hosts, so a crash loses nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph import rotations
from moorage.ceph.model import MON, OSD
from moorage.ceph.orders import Rotation, Stop, Upgrade
from moorage.ceph.planning import ciphers, ranks, workarounds
from moorage.ceph.planning.rolling import next_batch, unsettled
from moorage.ceph.planning.steps import PREPARING, cluster_step, commands_call, control_call, step
from moorage.ceph.planning.subjects import OfUpgrade, daemon
from moorage.ceph.remote import versions as remote_versions
from moorage.ceph.remote.cephx import AES256K, digest
from moorage.ceph.restarts import Placed
from moorage.ceph.services import filesystem_of
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState
from moorage.ceph.versions import upstream
from moorage.engine.protocol import Step
from moorage.hosts.calls import host_call

_RISKS = ("PG_AVAILABILITY", "PG_DEGRADED", "PG_DAMAGED", "OSD_FULL", "MON_DOWN", "FS_DEGRADED")
# An upgrade causes these errors itself, and they clear only if it goes on: old keys, and a manager whose files have
# changed.
_PASSING = ("AUTH_INSECURE_SERVICE_KEY_TYPE", "AUTH_INSECURE_SERVICE_TICKETS", "MGR_MODULE_ERROR")


class Stage(NamedTuple):
    """The next steps, or what holds them up. With none of these, the upgrade is over."""

    steps: Sequence[Step] = ()
    waits: str = ""
    follows: str = ""
    """Work of another planner that comes first. Waiting for it does not count towards pausing the upgrade."""


def stage(snapshot: CephSnapshot, order: Upgrade) -> Stage:
    if not (cluster := snapshot.cluster):
        return Stage(waits="the monitors to answer")
    if not order.cancelled and (rolling := _rolling(snapshot, cluster, order)) != Stage():
        return rolling
    if restoring := list(ranks.restoring(snapshot, cluster, order)):
        return Stage(restoring[:1])
    if order.noout and "noout" in cluster.flags:
        return _command_stage(snapshot, "unset", "noout", {"prefix": "osd unset", "key": "noout"})
    return Stage()


def _rolling(snapshot: CephSnapshot, cluster: ClusterState, order: Upgrade) -> Stage:
    old = [Placed(*each) for each in snapshot.outdated(order)]
    if not old and snapshot.orders[Rotation]:
        return Stage(follows="the daemons to get new keys")
    if cause := health_awaited(snapshot, cluster) or unsettled(snapshot):
        return Stage(waits=cause)
    if old:
        if "noout" not in cluster.flags and order.noout:
            return _command_stage(snapshot, "set", "noout", {"prefix": "osd set", "key": "noout"})
        return _renew(snapshot, cluster, order, old)
    if behind := snapshot.lacking_packages(order):
        return Stage([_install(snapshot, host, order) for host in behind])
    target = upstream(order.version)
    if others := sorted(kind for kind, each in cluster.versions.items() if {it.split()[0] for it in each} != {target}):
        return Stage(waits=f"every {listing(others)} to run {target} (upgrade by hand those that Moorage does not run)")
    release = cluster.versions[MON][0].split()[1]
    if cluster.osd_release != release and cluster.versions.get(OSD):
        command = {"prefix": "osd require-osd-release", "release": release}
        return _command_stage(snapshot, "require", f"{release} of every OSD", command)
    if _insecure(snapshot, cluster):
        return Stage(follows="the daemons to get new keys")
    if cluster.ciphers and cluster.ciphers.preferred == AES256K != cluster.ciphers.service:
        return Stage(follows="tickets to be made with the new type of key")
    return Stage()


def health_awaited(snapshot: CephSnapshot, cluster: ClusterState) -> str:
    """What the upgrade waits for before its next step: every host answering, every daemon up, and no risky check."""
    if unseen := [name for name in snapshot.record.hosts if name not in snapshot.eligible]:
        return f"{listing(unseen)} to answer"
    if down := [
        name for host in snapshot.eligible for name in snapshot.lagging(host) if name not in snapshot.orders[Stop]
    ]:
        return f"{listing(down)} to come up"
    risks = [code for code in cluster.checks if code in _RISKS or (code in cluster.errors and code not in _PASSING)]
    return f"{listing(risks)} to clear" if risks else ""


def _renew(snapshot: CephSnapshot, cluster: ClusterState, order: Upgrade, queue: list[Placed]) -> Stage:
    first = snapshot.eligible[queue[0].host].services.get(queue[0].daemon)
    if first and filesystem_of(first.service):
        if reducing := list(ranks.reducing(snapshot, cluster)):
            return Stage(reducing[:1])
        if cluster.ranked:
            return Stage(waits=f"{listing(cluster.ranked)} to be served by one MDS")
    batch = next_batch(snapshot, queue, inevitable=True)
    names = sorted({each.host for each in batch.daemons})
    # A host gets its packages only in its turn, so that a reboot cannot start a daemon too early.
    if behind := [name for name in snapshot.lacking_packages(order) if name in names]:
        return Stage([_install(snapshot, name, order) for name in behind])
    if unprepared := [name for name in names if not workarounds.are_in_place(snapshot, name)]:
        return Stage(follows=f"the files of {listing(unprepared)}")
    summary = f"to run {order.version}"
    steps = [
        step(host, daemon(it, host), "restart", summary, control_call(snapshot, "restart", it))
        for host, it in batch.daemons
    ]
    return Stage(steps, batch.waits)


def _install(snapshot: CephSnapshot, host: str, order: Upgrade) -> Step:
    install = host_call(remote_versions.upgrade, 3600)(fsid=snapshot.fsid, version=order.version)
    return step(host, OfUpgrade(), "install", f"Ceph {order.version}", install, lane=PREPARING)


def _command_stage(snapshot: CephSnapshot, action: str, summary: str, command: dict[str, str]) -> Stage:
    return Stage([cluster_step(snapshot, OfUpgrade(), action, summary, commands_call(snapshot, [command]))])


def _insecure(snapshot: CephSnapshot, cluster: ClusterState) -> list[str]:
    """The entities of our daemons whose keys are of a type that the new version reports as an error."""
    if not ciphers.daemons_know_aes256k(snapshot, cluster):
        return []
    return sorted(set(rotations.own_entities(snapshot, cluster)).intersection(cluster.aes_entities))


def key_orders(snapshot: CephSnapshot) -> Iterator[Rotation]:
    """The key rotations that the upgrade orders, once every daemon runs the new version."""
    order = snapshot.orders.upgrade
    cluster = snapshot.cluster
    if not order or not cluster or order.paused or snapshot.orders[Rotation] or snapshot.outdated(order):
        return
    if stage(snapshot, order).follows:
        for entity in _insecure(snapshot, cluster):
            yield Rotation(entity, digest(cluster.keys[entity]))


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    if (order := snapshot.orders.upgrade) and not order.paused:
        yield from stage(snapshot, order).steps


def awaited(snapshot: CephSnapshot) -> Iterator[str]:
    if (order := snapshot.orders.upgrade) and not order.paused and (cause := stage(snapshot, order).waits):
        yield f"{cause}, to go on with the upgrade"


def advanced(snapshot: CephSnapshot, order: Upgrade) -> Upgrade | None:
    """The order as it should now stand, or nothing once it is over. One that is held up for too long pauses."""
    if order.paused or not snapshot.cluster:
        return order
    now = snapshot.cluster.time
    found = stage(snapshot, order)
    if any(each.action == "reduce" for each in found.steps):
        order = replace(order, ranks=ranks.noted(snapshot.cluster, order))
    if not found.waits:
        return replace(order, held_since=0.0) if found.steps or found.follows else None
    if order.held_since and now - order.held_since > order.patience and not order.cancelled:
        return replace(order, paused=f"it waited {order.patience:g} s for {found.waits}", held_since=0.0)
    return replace(order, held_since=order.held_since or now)


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    if (order := snapshot.orders.upgrade) and order.paused:
        cure = "continue with `moorage orch upgrade resume`"
        yield f"the upgrade to {order.version} is paused, as {order.paused}; {cure}"
