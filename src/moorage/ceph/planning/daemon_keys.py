"""Rotating daemons' keys: a new key in the cluster, then in each keyring with a restart, then the old one ends."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph import rotations
from moorage.ceph.model import MON
from moorage.ceph.orders import WHOLE, Rotation, Stop
from moorage.ceph.planning import ciphers, subjects
from moorage.ceph.planning.rolling import next_batch, unsettled
from moorage.ceph.planning.steps import cluster_step, step
from moorage.ceph.planning.subjects import OfDaemonKeys
from moorage.ceph.remote import auth as remote_auth
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import keyrings as remote_keyrings
from moorage.ceph.remote.auth import MONITORS
from moorage.ceph.remote.cephx import digest
from moorage.ceph.restarts import Placed
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import ClusterState
from moorage.engine.protocol import Step
from moorage.hosts.calls import Call, host_call


class Stage(NamedTuple):
    """The next steps, and what holds up the others."""

    steps: list[Step]
    waits: str = ""


def _unseen(snapshot: CephSnapshot) -> list[str]:
    return [name for name in snapshot.record.hosts if name not in snapshot.eligible]


def orders(snapshot: CephSnapshot) -> Iterator[Rotation]:
    """The requested rotations, each with the digest of the key to replace. A request for all becomes one per entity."""
    if not (cluster := snapshot.cluster):
        return
    asked = snapshot.orders[Rotation]
    entities = [entity for entity, order in asked.items() if not order.old and entity in cluster.keys]
    if WHOLE in asked and not _unseen(snapshot):
        entities += [entity for entity in rotations.own_entities(snapshot, cluster) if entity not in asked]
    for entity in entities:
        yield replace(asked.get(entity, Rotation(entity)), old=digest(cluster.keys[entity]))


def finished(snapshot: CephSnapshot) -> Iterator[Rotation]:
    if not (cluster := snapshot.cluster) or not snapshot.orders[Rotation] or _unseen(snapshot):
        return
    busy = _in_progress(snapshot, cluster) | cluster.pending_keys.keys()
    for entity, order in snapshot.orders[Rotation].items():
        if entity not in cluster.keys or (order.old and entity not in busy):
            yield order


def _in_progress(snapshot: CephSnapshot, cluster: ClusterState) -> set[str]:
    """The entities whose new key is not yet made, or not yet in use everywhere."""
    begun = rotations.begun(snapshot)
    found = {entity for entity, order in begun.items() if not rotations.successor(cluster, order)}
    found |= {order.subject for _, order in rotations.lacking(snapshot, cluster)}
    for daemon in (daemon for daemon in snapshot.daemons if daemon.entity in begun):
        deployed = (
            snapshot.eligible[daemon.host].services.get(daemon.name) if daemon.host in snapshot.eligible else None
        )
        key = rotations.successor(cluster, begun[daemon.entity])
        if deployed and daemon.name not in snapshot.orders[Stop] and deployed.digest != daemon.digest(key):
            found.add(daemon.entity)
    return found


def stage(snapshot: CephSnapshot) -> Stage:
    if not (cluster := snapshot.cluster) or not snapshot.orders[Rotation]:
        return Stage([])
    if (upgrade := snapshot.orders.upgrade) and (
        upgrade.paused or (snapshot.outdated(upgrade) and not upgrade.cancelled)
    ):
        return Stage([])
    if unseen := _unseen(snapshot):
        return Stage([], f"{listing(unseen)} to answer")
    if ciphers.is_about_to_prefer(snapshot, cluster):
        return Stage([])
    if queue := rotations.awaiting_restart(snapshot):
        return _restarting(snapshot, cluster, queue)
    return Stage(list(_without_restarts(snapshot, cluster)))


def _restarting(snapshot: CephSnapshot, cluster: ClusterState, queue: list[Placed]) -> Stage:
    """The next stage of a rolling restart with new keys.

    A daemon's key is replaced only just before its restart, since without a pending key the old one ends at once.
    """
    begun = rotations.begun(snapshot)
    # A daemon may be down because it lacks its key, so those that are down go first.
    down = [each for each in queue if not snapshot.is_up(*each)]
    if not down and (cause := unsettled(snapshot)):
        return Stage([], cause)
    queue = down or queue
    batch = next_batch(snapshot, queue, inevitable=bool(snapshot.orders.upgrade))
    orders = {each: begun[rotations.entity_of(snapshot, each.daemon)] for each in batch.daemons}
    if unmade := [order for order in orders.values() if not rotations.successor(cluster, order)]:
        if type_of(queue[0].daemon) == MON and len(cluster.quorum) < len(cluster.mons):
            return Stage([], "every monitor to be in the quorum, as one that misses the new key cannot return")
        return Stage([_renew(snapshot, cluster, unmade)])
    return Stage(
        [_install(snapshot, cluster, each.host, order, each.daemon) for each, order in orders.items()], batch.waits
    )


def _without_restarts(snapshot: CephSnapshot, cluster: ClusterState) -> Iterator[Step]:
    """The steps of a rotation that restart nothing. Stateless services restart anyway once their key has changed."""
    begun = {entity: order for entity, order in rotations.begun(snapshot).items() if entity in cluster.keys}
    unmade = [order for order in begun.values() if not rotations.successor(cluster, order)]
    if unmade:
        yield _renew(snapshot, cluster, unmade)
        return
    for host, order in rotations.lacking(snapshot, cluster):
        yield _install(snapshot, cluster, host, order, "")
    if done := sorted((begun.keys() & cluster.pending_keys.keys()) - _in_progress(snapshot, cluster)):
        commit = snapshot.cluster_call(remote_auth.commit, 600)(entities=done)
        yield cluster_step(snapshot, OfDaemonKeys(), "retire", f"the old key of {listing(done)}", commit)


def _renew(snapshot: CephSnapshot, cluster: ClusterState, orders: list[Rotation]) -> Step:
    """The step that makes new keys.

    Only clients get a pending key: a manager that logs in with one can abort in MonClient::authenticate.
    """
    servers = [order for order in orders if type_of(order.subject) != "client"]
    old = {order.subject: order.old for order in servers or orders}
    renew = snapshot.cluster_call(remote_auth.renew, 600)(
        old=old, overlap=not servers and rotations.can_overlap(cluster)
    )
    return cluster_step(snapshot, OfDaemonKeys(), "rotate", listing(old), renew)


def _install(snapshot: CephSnapshot, cluster: ClusterState, host: str, order: Rotation, daemon: str) -> Step:
    key = rotations.successor(cluster, order)
    install: Call | None = host_call(remote_keyrings.install, 600)(
        fsid=snapshot.fsid, entity=order.subject, key=key, daemon=daemon
    )
    if order.subject == MONITORS and snapshot.is_up(host, daemon):
        install = snapshot.cluster_call(remote_changes.rekey_monitor, 600)(key=key)
    if daemon:
        return step(host, subjects.daemon(daemon, host), "restart", "with a new key", install)
    return step(host, subjects.OfKeyring(order.subject), "update", "its keyring", install)


def awaited(snapshot: CephSnapshot) -> Iterator[str]:
    if waits := stage(snapshot).waits:
        yield f"{waits}, to go on with the rotation of keys"


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    if queue := rotations.awaiting_restart(snapshot):
        yield f"to get new keys, these restart in turn: {listing(each.daemon for each in queue)}"
