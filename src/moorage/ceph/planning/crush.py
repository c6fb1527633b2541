"""Hosts' places in the CRUSH map, and how far a rule can spread data."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from moorage.ceph.model import BUCKET_TYPES
from moorage.ceph.planning import step_names
from moorage.ceph.planning.steps import cluster_step, commands_call
from moorage.ceph.scene import Scene
from moorage.ceph.state import ClusterState, Node, Rule
from moorage.engine.protocol import Step


def ancestry(host: str, location: dict[str, str]) -> list[tuple[str, str]]:
    """Levels and their buckets, from the host up to the root."""
    levels = {"root": "default", **location, "host": host}
    return [(level, levels[level]) for level in BUCKET_TYPES if level in levels]


def plan(scene: Scene) -> Iterator[Step]:
    """A host without a location is left wherever it is."""
    nodes = scene.cluster.nodes if scene.cluster else {}
    for host in sorted(scene.wanted.osds):
        location = scene.wanted.hosts[host].location
        chain = ancestry(host, location)
        if location.keys().isdisjoint(BUCKET_TYPES[1:]):
            continue
        commands: list[dict[str, Any]] = [
            {"prefix": "osd crush add-bucket", "name": name, "type": level}
            for level, name in chain
            if name not in nodes
        ]
        # From the top down, so that a host which holds data is never outside the root.
        for (parent_level, parent), (_, name) in pairwise(reversed(chain)):
            current = nodes[name].parent if name in nodes else ""
            undeclared = parent_level == "root" and "root" not in location and name != host
            if current != parent and not (current and undeclared):
                commands.append({"prefix": "osd crush move", "name": name, "args": [f"{parent_level}={parent}"]})
        if commands:
            summary = " ".join(f"{level}={name}" for level, name in chain[1:])
            action = "update" if host in nodes else "create"
            yield cluster_step(scene, step_names.location(host), action, summary, commands_call(scene, commands))


def shortfall(cluster: ClusterState, leaving: Iterable[int]) -> str:
    """With too few failure domains left, the data of these OSDs would have nowhere to go, and a drain no end."""
    out = (it.id for it in cluster.osds.values() if not it.taken_in)
    names = {f"osd.{number}" for number in (*leaving, *out)}
    nodes = {name: node for name, node in cluster.nodes.items() if name not in names}
    for name, pool in cluster.pools.items():
        rule = cluster.rules[pool.rule]
        if rule and (left := domains(nodes, rule)) < min(pool.size, domains(cluster.nodes, rule)):
            return f"pool {name} needs OSDs in {pool.size} of '{rule.level}', and {left} would be left"
    return ""


def domains(nodes: dict[str, Node], rule: Rule) -> int:
    """Over how many failure domains the rule can spread an object."""
    found: set[str] = set()
    for name, node in nodes.items():
        if node.type == "osd" and rule.device_class in ("", node.device_class):
            above = {}
            while name:
                above[name] = nodes[name].type
                name = nodes[name].parent
            if rule.root in above:
                found.update(bucket for bucket, level in above.items() if level == rule.level)
    return len(found)
