"""Rotating daemons' keys: a new key in the cluster, then in each keyring with a restart, then the old one ends."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph import rotations
from moorage.ceph.model import MON
from moorage.ceph.orders import WHOLE, Rotation, Stop
from moorage.ceph.planning import ciphers
from moorage.ceph.planning.rolling import next_batch, unsettled
from moorage.ceph.planning.steps import cluster_step, step
from moorage.ceph.remote import auth as remote_auth
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import keyrings as remote_keyrings
from moorage.ceph.remote.auth import MONITORS
from moorage.ceph.remote.cephx import digest
from moorage.ceph.restarts import Placed
from moorage.ceph.scene import Scene, type_of
from moorage.ceph.state import ClusterState
from moorage.engine.protocol import Step
from moorage.hosts.calls import Call, host_call

STEP = "daemons' keys"


class Stage(NamedTuple):
    """The next steps, and what holds up the others."""

    steps: list[Step]
    waits: str = ""


def _unseen(scene: Scene) -> list[str]:
    return [name for name in scene.record.hosts if name not in scene.fit]


def orders(scene: Scene) -> Iterator[Rotation]:
    """Each request, with the key that it is about. One for all daemons becomes one for each entity."""
    if not (cluster := scene.cluster):
        return
    asked = scene.orders[Rotation]
    entities = [entity for entity, order in asked.items() if not order.old and entity in cluster.keys]
    if WHOLE in asked and not _unseen(scene):
        entities += [entity for entity in rotations.own_entities(scene, cluster) if entity not in asked]
    for entity in entities:
        yield replace(asked.get(entity, Rotation(entity)), old=digest(cluster.keys[entity]))


def finished(scene: Scene) -> Iterator[Rotation]:
    if not (cluster := scene.cluster) or not scene.orders[Rotation] or _unseen(scene):
        return
    busy = _in_progress(scene, cluster) | cluster.pending_keys.keys()
    for entity, order in scene.orders[Rotation].items():
        if entity not in cluster.keys or (order.old and entity not in busy):
            yield order


def _in_progress(scene: Scene, cluster: ClusterState) -> set[str]:
    """The entities whose new key is not yet made, or not yet in use everywhere."""
    begun = rotations.begun(scene)
    found = {entity for entity, order in begun.items() if not rotations.successor(cluster, order)}
    found |= {order.subject for _, order in rotations.lacking(scene, cluster)}
    for daemon in (daemon for daemon in scene.daemons if daemon.entity in begun):
        deployed = scene.fit[daemon.host].services.get(daemon.name) if daemon.host in scene.fit else None
        key = rotations.successor(cluster, begun[daemon.entity])
        if deployed and daemon.name not in scene.orders[Stop] and deployed.digest != daemon.digest(key):
            found.add(daemon.entity)
    return found


def stage(scene: Scene) -> Stage:
    if not (cluster := scene.cluster) or not scene.orders[Rotation]:
        return Stage([])
    if (upgrade := scene.orders.upgrade) and (upgrade.paused or (scene.outdated(upgrade) and not upgrade.cancelled)):
        return Stage([])
    if unseen := _unseen(scene):
        return Stage([], f"{listing(unseen)} to answer")
    if ciphers.is_about_to_prefer(scene, cluster):
        return Stage([])
    if queue := rotations.awaiting_restart(scene):
        return _restarting(scene, cluster, queue)
    return Stage(list(_without_restarts(scene, cluster)))


def _restarting(scene: Scene, cluster: ClusterState, queue: list[Placed]) -> Stage:
    """A daemon gets its key only in its turn, since without an overlap the old one ends at once."""
    begun = rotations.begun(scene)
    # One that is down may be so for want of its key, and goes first.
    down = [each for each in queue if not scene.at_work(*each)]
    if not down and (cause := unsettled(scene)):
        return Stage([], cause)
    queue = down or queue
    batch = next_batch(scene, queue)
    orders = {each: begun[rotations.entity_of(scene, each.daemon)] for each in batch.daemons}
    if unmade := [order for order in orders.values() if not rotations.successor(cluster, order)]:
        if type_of(queue[0].daemon) == MON and len(cluster.quorum) < len(cluster.mons):
            return Stage([], "every monitor to be in the quorum, as one that misses the new key cannot return")
        return Stage([_renew(scene, cluster, unmade)])
    return Stage(
        [_install(scene, cluster, each.host, order, each.daemon) for each, order in orders.items()], batch.waits
    )


def _without_restarts(scene: Scene, cluster: ClusterState) -> Iterator[Step]:
    """Stateless services restart by their own rule, once their key has changed."""
    begun = {entity: order for entity, order in rotations.begun(scene).items() if entity in cluster.keys}
    unmade = [order for order in begun.values() if not rotations.successor(cluster, order)]
    if unmade:
        yield _renew(scene, cluster, unmade)
        return
    for host, order in rotations.lacking(scene, cluster):
        yield _install(scene, cluster, host, order, "")
    if done := sorted((begun.keys() & cluster.pending_keys.keys()) - _in_progress(scene, cluster)):
        commit = scene.cluster_call(remote_auth.commit, 600)(entities=done)
        yield cluster_step(scene, STEP, "retire", f"the old key of {listing(done)}", commit)


def _renew(scene: Scene, cluster: ClusterState, orders: list[Rotation]) -> Step:
    old = {order.subject: order.old for order in orders}
    renew = scene.cluster_call(remote_auth.renew, 600)(old=old, overlap=rotations.can_overlap(cluster))
    return cluster_step(scene, STEP, "rotate", listing(old), renew)


def _install(scene: Scene, cluster: ClusterState, host: str, order: Rotation, daemon: str) -> Step:
    given = {"entity": order.subject, "key": rotations.successor(cluster, order), "daemon": daemon}
    install: Call | None = host_call(remote_keyrings.install, 600)(fsid=scene.fsid, **given)
    if order.subject == MONITORS and scene.at_work(host, daemon):
        install = scene.cluster_call(remote_changes.rekey_monitor, 600)(key=given["key"])
    if daemon:
        return step(host, daemon, "restart", "with a new key", install)
    return step(host, order.subject, "update", "its keyring", install)


def awaited(scene: Scene) -> Iterator[str]:
    if waits := stage(scene).waits:
        yield f"{waits}, to go on with the rotation of keys"


def warnings(scene: Scene) -> Iterator[str]:
    if queue := rotations.awaiting_restart(scene):
        yield f"to get new keys, these restart in turn: {listing(each.daemon for each in queue)}"
