"""Which daemons are waiting to be restarted, and which of them may go together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moorage.ceph.model import BUCKET_TYPES, OSD
from moorage.ceph.option_changes import owed_restarts
from moorage.ceph.orders import Maintenance, OptionChange, Restart
from moorage.ceph.services import AGENTS
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import ClusterState


class Placed(NamedTuple):
    host: str
    daemon: str


def requested(snapshot: CephSnapshot) -> list[Placed]:
    """The restarts that were asked for, of daemons that can be seen."""
    orders = snapshot.orders[Restart].values()
    return [Placed(order.host, order.subject) for order in orders if snapshot.host_of(order.subject) == order.host]


def for_options(snapshot: CephSnapshot) -> list[Placed]:
    """The daemons that Moorage is to restart for a changed option, on hosts that are in service."""
    if snapshot.wanted.cluster.manual_restarts or not snapshot.orders[OptionChange]:
        return []
    serving = snapshot.eligible.keys() - snapshot.orders[Maintenance].keys()
    return [Placed(each.host, each.daemon) for each in owed_restarts(snapshot) if each.host in serving]


def candidates(snapshot: CephSnapshot, queue: Sequence[Placed]) -> Iterator[list[Placed]]:
    """The batches that the first daemon could go in, the largest first.

    Agents, such as crash collectors, go together. For an OSD, the largest is what waits in its failure domain.
    Then come the buckets below that, and then halves of its host. Any other daemon goes alone.
    """
    first = queue[0]
    if type_of(first.daemon) in AGENTS:
        yield [each for each in queue if type_of(each.daemon) in AGENTS]
        return
    if type_of(first.daemon) != OSD or not snapshot.cluster or not snapshot.is_up(*first):
        yield [first]
        return
    osds = [each for each in queue if type_of(each.daemon) == OSD]
    for bucket in failure_domains(snapshot.cluster, first.host):
        hosts = {host for host in {each.host for each in osds} if bucket in _ancestors(snapshot.cluster, host)}
        yield [each for each in osds if each.host in hosts]
    batch = [each for each in osds if each.host == first.host]
    while batch:
        yield batch
        batch = batch[: len(batch) // 2]


def _ancestors(cluster: ClusterState, host: str) -> list[str]:
    found = []
    while host in cluster.nodes and (host := cluster.nodes[host].parent):
        found.append(host)
    return found


def failure_domains(cluster: ClusterState, host: str) -> list[str]:
    """The buckets above a host, the widest first, that hold no more than one copy of any pool's data."""
    rules = (cluster.rules.get(pool.rule) for pool in cluster.pools.values())
    narrowest = min((_height(rule.level) if rule else 0 for rule in rules), default=0)
    above = reversed(_ancestors(cluster, host))
    return [bucket for bucket in above if 0 < _height(cluster.nodes[bucket].type) <= narrowest]


def _height(level: str) -> int:
    return BUCKET_TYPES.index(level) if level in BUCKET_TYPES else 0
