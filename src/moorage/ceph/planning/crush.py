"""Hosts' places in the CRUSH map, and how far a rule can spread data."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from moorage.ceph.model import BUCKET_TYPES
from moorage.ceph.planning.steps import cluster_step, commands_call
from moorage.ceph.planning.subjects import OfLocation
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, Node, Rule
from moorage.engine.protocol import Step, Target


def ancestry(host: str, location: dict[str, str]) -> list[tuple[str, str]]:
    """Levels and their buckets, from the host up to the root."""
    levels = {"root": "default", **location, "host": host}
    return [(level, levels[level]) for level in BUCKET_TYPES if level in levels]


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    """The steps that put hosts at their declared locations. A host without a location is left where it is."""
    nodes = snapshot.cluster.nodes if snapshot.cluster else {}
    locations = {host: snapshot.wanted.hosts[host].location for host in sorted(snapshot.wanted.osds)}
    located = {host: it for host, it in locations.items() if not it.keys().isdisjoint(BUCKET_TYPES[1:])}
    changes = {host: _changes(nodes, host, location) for host, location in located.items()}
    moved = nodes | {name: node for changed in changes.values() for name, node in changed.items()}
    narrowed = _narrowed(snapshot.cluster, moved) if snapshot.cluster and any(changes.values()) else None
    for host, changed in changes.items():
        if not changed:
            continue
        summary = _described(ancestry(host, located[host])[1:])
        target = None
        if host in nodes:
            summary = f"{_described(_above(nodes, host)[1:])} → {summary}"
        if host in nodes and narrowed:
            summary += f"; {narrowed.cause}"
            target = Target(f"shrink/{narrowed.pool}", f"ceph {snapshot.fsid} location of {host}")
        move = commands_call(snapshot, _commands(nodes, changed, moved))
        action = "update" if host in nodes else "create"
        yield cluster_step(snapshot, OfLocation(host), action, summary, move, destroys=target)


def _changes(nodes: dict[str, Node], host: str, location: dict[str, str]) -> dict[str, Node]:
    """The buckets to make or move. From the top down, so that a host which holds data is never outside the root."""
    chain = ancestry(host, location)
    changed = {} if chain[-1][1] in nodes else {chain[-1][1]: Node("root")}
    for (parent_level, parent), (level, name) in pairwise(reversed(chain)):
        current = nodes[name].parent if name in nodes else ""
        undeclared = parent_level == "root" and "root" not in location and name != host
        if current != parent and not (current and undeclared):
            changed[name] = Node(level, parent)
    return changed


def _commands(nodes: dict[str, Node], changed: dict[str, Node], moved: dict[str, Node]) -> list[dict[str, Any]]:
    new = [(name, node) for name, node in reversed(changed.items()) if name not in nodes]
    making: list[dict[str, Any]] = [
        {"prefix": "osd crush add-bucket", "name": name, "type": it.type} for name, it in new
    ]
    return making + [
        {"prefix": "osd crush move", "name": name, "args": [f"{moved[node.parent].type}={node.parent}"]}
        for name, node in changed.items()
        if node.parent
    ]


def _described(chain: list[tuple[str, str]]) -> str:
    return " ".join(f"{level}={name}" for level, name in chain)


def _above(nodes: dict[str, Node], name: str) -> list[tuple[str, str]]:
    """Levels and their buckets, from this node up to its root."""
    chain: list[tuple[str, str]] = []
    while name and (nodes[name].type, name) not in chain:
        chain.append((nodes[name].type, name))
        name = nodes[name].parent
    return chain


class _Narrowed(NamedTuple):
    pool: str
    cause: str


def _narrowed(cluster: ClusterState, nodes: dict[str, Node]) -> _Narrowed | None:
    """The first pool for whose copies these nodes have too few failure domains, and fewer than now."""
    for name, pool in cluster.pools.items():
        rule = cluster.rules[pool.rule]
        if rule and (left := domains(nodes, rule)) < min(pool.size, domains(cluster.nodes, rule)):
            return _Narrowed(name, f"pool {name} needs OSDs in {pool.size} of '{rule.level}', and {left} would be left")
    return None


def shortfall(cluster: ClusterState, leaving: Iterable[int]) -> str:
    """Why these OSDs cannot be drained: a pool would have too few failure domains left, so the drain would
    never end.
    """
    out = (it.id for it in cluster.osds.values() if not it.taken_in)
    names = {f"osd.{number}" for number in (*leaving, *out)}
    narrowed = _narrowed(cluster, {name: node for name, node in cluster.nodes.items() if name not in names})
    return narrowed.cause if narrowed else ""


def domains(nodes: dict[str, Node], rule: Rule) -> int:
    """Over how many failure domains the rule can spread an object."""
    found: set[str] = set()
    for name, node in nodes.items():
        if node.type == "osd" and rule.device_class in ("", node.device_class):
            above = _above(nodes, name)
            if any(bucket == rule.root for _, bucket in above):
                found.update(bucket for level, bucket in above if level == rule.level)
    return len(found)
