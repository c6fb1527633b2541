"""Making, changing and deleting CRUSH rules."""

from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.ceph.model import BUCKET_TYPES, CrushRule, Erasure
from moorage.ceph.planning.crush import domains
from moorage.ceph.planning.steps import Details, cluster_step, commands_call, omission
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, Rule
from moorage.engine.protocol import Step, Target

Command = dict[str, Any]


def owned(snapshot: CephSnapshot) -> list[str]:
    """The rules that we have made or are about to, for the ledger. One that was there before is never deleted."""
    if not (cluster := snapshot.cluster):
        return snapshot.record.rules
    declared = snapshot.wanted.cluster.rules
    kept = (name for name in snapshot.record.rules if name in cluster.rule_ids or name in declared)
    return sorted({*kept, *(name for name in declared if not ids_of(cluster, name))})


def shape_of(rule: CrushRule) -> Rule:
    return Rule(rule.root, rule.failure_domain, rule.device_class)


def described(rule: Rule | None) -> str:
    if not rule:
        return "a rule of several steps"
    root = f"under {rule.root}" if rule.root != Rule().root else ""
    return " ".join(filter(None, (f"by {rule.level}", rule.device_class, root)))


def is_narrower(new: Rule | None, old: Rule | None) -> bool:
    """Whether copies may be closer together than before. Of a rule that we cannot read, that is not known."""
    return not new or not old or _height(new) < _height(old)


def _height(rule: Rule) -> int:
    """The rank of a rule's failure domain. A level that is not one of Ceph's usual ones counts as the widest."""
    levels = ("osd", *BUCKET_TYPES)
    return levels.index(rule.level) if rule.level in levels else len(levels)


def shortage(cluster: ClusterState, rule: Rule | None, width: int) -> str:
    if not rule or (count := domains(cluster.nodes, rule)) >= width:
        return ""
    osds = f"{rule.device_class} OSDs" if rule.device_class else "OSDs"
    osds += f" under {rule.root}" if rule.root != Rule().root else ""
    return f"it needs {osds} in {width} failure domains of type {rule.level}, and the cluster has {count}"


def shared_name(rule: Rule, erasure: Erasure | None) -> str:
    """The name of an erasure profile, and of the rule of the pools that name none."""
    coding = f"k{erasure.k}m{erasure.m}" if erasure else ""
    return "-".join(filter(None, ("moorage", coding, rule.root, rule.level, rule.device_class)))


def profile_command(rule: Rule, erasure: Erasure) -> Command:
    profile = [f"k={erasure.k}", f"m={erasure.m}", f"crush-root={rule.root}"]
    profile += [f"crush-failure-domain={rule.level}", f"crush-device-class={rule.device_class}"]
    return {"prefix": "osd erasure-code-profile set", "name": shared_name(rule, erasure), "profile": profile}


def creation(name: str, rule: Rule, erasure: Erasure | None) -> list[Command]:
    if erasure:
        create = {"prefix": "osd crush rule create-erasure", "name": name, "profile": shared_name(rule, erasure)}
        return [profile_command(rule, erasure), create]
    command = {"prefix": "osd crush rule create-replicated", "name": name, "root": rule.root, "type": rule.level}
    return [command | ({"class": rule.device_class} if rule.device_class else {})]


def _stand_ins(cluster: ClusterState, name: str) -> list[str]:
    """The rules that hold a rule's pools while it is made anew, since Ceph cannot edit one."""
    return [other for other in cluster.rule_ids if other.startswith(f"{name}.moorage-")]


def ids_of(cluster: ClusterState, name: str) -> set[int]:
    """The ids of a rule and of its stand-ins."""
    return {cluster.rule_ids[each] for each in (name, *_stand_ins(cluster, name)) if each in cluster.rule_ids}


def _pools_of(cluster: ClusterState, name: str) -> list[str]:
    ids = ids_of(cluster, name)
    return [pool for pool, found in cluster.pools.items() if found.rule in ids]


def is_in_place(cluster: ClusterState, name: str, rule: CrushRule) -> bool:
    number = cluster.rule_ids.get(name)
    if number is None or _stand_ins(cluster, name):
        return False
    return cluster.rules[number] == shape_of(rule) and (number in cluster.erasure_rules) == bool(rule.erasure)


def plan(snapshot: CephSnapshot, waits: str) -> Iterator[Step]:
    """The steps for named rules. `waits` names any work under way that changes where data can go."""
    cluster = snapshot.cluster or ClusterState()
    declared = snapshot.wanted.cluster.rules
    for name, rule in declared.items():
        if not is_in_place(cluster, name, rule):
            yield _make(snapshot, cluster, name, rule, waits)
    named = {pool.crush_rule for pool in snapshot.wanted.cluster.pools.values()}
    for name in snapshot.record.rules:
        if name in cluster.rule_ids and name not in declared and name not in named and not _pools_of(cluster, name):
            remove = commands_call(snapshot, [_removal(name)])
            summary = f"it was {described(cluster.rules[cluster.rule_ids[name]])}, and no pool uses it"
            yield cluster_step(snapshot, f"rule {name}", "remove", summary, remove, destroys=omission(snapshot, name))


def _make(snapshot: CephSnapshot, cluster: ClusterState, name: str, rule: CrushRule, waits: str) -> Step:
    """The step that creates a rule, or makes it anew. The old one goes first, so that the new one gets its id."""
    shape = shape_of(rule)
    pools = _pools_of(cluster, name)
    stand_ins = set(_stand_ins(cluster, name))
    commands: list[Command] = []
    summary = described(shape)
    if exists := name in cluster.rule_ids:
        stand_in = f"{name}.{shared_name(shape, rule.erasure)}"
        stand_ins.add(stand_in)
        commands += [*creation(stand_in, shape, rule.erasure), *_moves(pools, stand_in), _removal(name)]
        summary = f"{described(cluster.rules[cluster.rule_ids[name]])} → {summary}"
    commands += [*creation(name, shape, rule.erasure), *_moves(pools, name), *map(_removal, sorted(stand_ins))]
    summary += f", which moves the data of {listing(pools)}" if pools else ""
    gate = _gate(snapshot, cluster, name, rule, pools, waits)
    change = commands_call(snapshot, commands, rule.at)
    return cluster_step(snapshot, f"rule {name}", "update" if exists else "create", summary, change, **gate)


def _gate(
    snapshot: CephSnapshot, cluster: ClusterState, name: str, rule: CrushRule, pools: list[str], waits: str
) -> Details:
    shape = shape_of(rule)
    users = [cluster.pools[pool] for pool in pools]
    if any(user.erasure != rule.erasure for user in users):
        return {"blocked": f"{rule.at}: its erasure coding is not that of {listing(pools)}; correct 'erasure'"}
    gate: Details = {}
    if any(is_narrower(shape, cluster.rules[user.rule]) for user in users):
        gate["destroys"] = Target(f"shrink/{name}", f"ceph {snapshot.fsid} rule {name} {described(shape)}")
    if short := shortage(cluster, shape, max((user.size for user in users), default=1)):
        gate["waits"] = waits
        if snapshot.cluster and not waits:
            gate["blocked"] = f"{rule.at}: {short}; add OSDs, or correct the rule"
    return gate


def _moves(pools: list[str], rule: str) -> list[Command]:
    return [{"prefix": "osd pool set", "pool": pool, "var": "crush_rule", "val": rule} for pool in pools]


def _removal(name: str) -> Command:
    return {"prefix": "osd crush rule rm", "name": name}
