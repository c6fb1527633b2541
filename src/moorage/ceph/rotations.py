"""How far the rotation of each daemon's key has come. Only the old key's digest is stored, in its order."""

from collections.abc import Iterator

from moorage.ceph.model import MGR, MON, OSD
from moorage.ceph.orders import WHOLE, Rotation
from moorage.ceph.releases import has_pending_keys
from moorage.ceph.remote.auth import ADMIN, MONITORS
from moorage.ceph.remote.cephx import digest
from moorage.ceph.restarts import Placed
from moorage.ceph.services import DAEMON_TYPES
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import ClusterState

_BOOTSTRAP = "client.bootstrap-"


def can_overlap(cluster: ClusterState) -> bool:
    """Whether the monitors keep an old key valid beside its successor."""
    versions = cluster.versions.get(MON, ())
    return bool(versions) and all(map(has_pending_keys, versions))


def is_own(snapshot: CephSnapshot, entity: str) -> bool:
    """Whether an entity's key is used only by the daemons that Moorage runs, or to create them."""
    return entity != ADMIN and (entity in snapshot.entities or entity.startswith(_BOOTSTRAP))


def own_entities(snapshot: CephSnapshot, cluster: ClusterState) -> list[str]:
    """The entities that `is_own` accepts. The monitors' is among them only where Ceph can change its key."""
    return sorted(entity for entity in cluster.keys if is_own(snapshot, entity))


def entity_of(snapshot: CephSnapshot, daemon: str) -> str:
    if type_of(daemon) == MON:
        return MONITORS
    service = snapshot.hosts[snapshot.host_of(daemon)].services.get(daemon)
    return service.entity if service else daemon


def begun(snapshot: CephSnapshot) -> dict[str, Rotation]:
    """The rotations whose old key has been recorded, by entity."""
    return {entity: order for entity, order in snapshot.orders[Rotation].items() if order.old and entity != WHOLE}


def successor(cluster: ClusterState, order: Rotation) -> str:
    """The new key, once there is one."""
    key = cluster.keys.get(order.subject, "")
    return cluster.pending_keys.get(order.subject) or (key if digest(key) != order.old else "")


def lacking(snapshot: CephSnapshot, cluster: ClusterState) -> Iterator[tuple[str, Rotation]]:
    """Each host whose keyring has yet to get an entity's new key. Stateless services follow their keys themselves."""
    if not (orders := begun(snapshot)):
        return
    for name, host in snapshot.eligible.items():
        for entity in host.keys.keys() & orders.keys() & cluster.keys.keys():
            if host.keys[entity] != digest(successor(cluster, orders[entity])):
                yield name, orders[entity]


def awaiting_restart(snapshot: CephSnapshot) -> list[Placed]:
    """The daemons that must restart to get a new key: monitors first, and the active manager after the standbys."""
    if not (cluster := snapshot.cluster):
        return []
    queue = [
        Placed(host, f"{MON}.{host}" if order.subject == MONITORS else order.subject)
        for host, order in lacking(snapshot, cluster)
        if type_of(order.subject) in (MON, MGR, OSD)
    ]
    active = f"{MGR}.{cluster.active_mgr}"
    return sorted(queue, key=lambda it: (DAEMON_TYPES.index(type_of(it.daemon)), it.daemon == active, it))
