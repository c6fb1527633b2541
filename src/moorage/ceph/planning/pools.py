"""Making, changing and deleting pools."""

from collections.abc import Iterator
from typing import Any

from moorage.ceph.model import BUCKET_TYPES, Pool
from moorage.ceph.planning.crush import domains
from moorage.ceph.planning.steps import Details, cluster_step, commands_call, pool_creation
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, PoolState, Rule
from moorage.engine.protocol import Step, Target

Command = dict[str, Any]

# These write in place, which an erasure-coded pool must be told to allow.
_OVERWRITING = ("rbd", "cephfs")


def owned(snapshot: CephSnapshot) -> list[str]:
    if not snapshot.cluster:
        return snapshot.record.pools
    return sorted(
        {*(name for name in snapshot.record.pools if name in snapshot.cluster.pools), *snapshot.wanted.cluster.pools}
    )


def owned_ids(snapshot: CephSnapshot) -> dict[str, int]:
    """The ids of our pools, for the ledger. A renamed pool's id is kept for as long as its old name is declared."""
    names = owned(snapshot)
    there = {name: pool.id for name, pool in snapshot.cluster.pools.items()} if snapshot.cluster else {}
    return {name: number for name, number in (snapshot.record.pool_ids | there).items() if name in names}


def _renamed_to(snapshot: CephSnapshot, cluster: ClusterState, name: str) -> str:
    """The new name of the pool that had this name, unless the site declares the new name too."""
    others = (other for other, pool in cluster.pools.items() if pool.id == snapshot.record.pool_ids.get(name))
    return next((other for other in others if other not in snapshot.wanted.cluster.pools), "")


def default_size(snapshot: CephSnapshot) -> int:
    sizes = {
        it.section: snapshot.wanted.text_of(it) for it in snapshot.wanted.options if it.name == "osd_pool_default_size"
    }
    size = sizes.get("mon") or sizes.get("global") or ""
    return int(size) if size.isdecimal() else 3


def plan(snapshot: CephSnapshot, waits: str) -> Iterator[Step]:
    """The steps for pools. `waits` names any work under way that changes where a pool's data can go."""
    cluster = snapshot.cluster or ClusterState()
    declared = snapshot.wanted.cluster.pools
    for name, pool in declared.items():
        if name in cluster.pools:
            yield from _update(snapshot, cluster, name, pool, waits)
        elif other := _renamed_to(snapshot, cluster, name):
            cure = f"declare it as {other}, or run `ceph osd pool rename {other} {name}`"
            cause = f"{pool.at}: the pool that had this name is now called {other}; {cure}"
            yield cluster_step(snapshot, f"pool {name}", "create", "an empty one", blocked=cause)
        else:
            yield _create(snapshot, cluster, name, pool, waits)
    for name, found in cluster.pools.items():
        if name in snapshot.record.pools and name not in declared:
            delete = snapshot.cluster_call(remote_cluster.delete_pool)(name=name, number=found.id)
            target = Target(f"pool/{name}", f"ceph {snapshot.fsid} pool {found.id}", data=True)
            yield cluster_step(snapshot, f"pool {name}", "delete", "with all its objects", delete, destroys=target)
        elif (
            name not in declared and not waits and (short := _shortage(cluster, cluster.rules[found.rule], found.size))
        ):
            cure = "add OSDs, or declare it under 'pools' with a size and failure_domain that fit"
            yield cluster_step(snapshot, f"pool {name}", "place", "its copies", blocked=f"{short}; {cure}")


def _shortage(cluster: ClusterState, rule: Rule | None, width: int) -> str:
    if not rule or (count := domains(cluster.nodes, rule)) >= width:
        return ""
    osds = f"{rule.device_class} OSDs" if rule.device_class else "OSDs"
    return f"it needs {osds} in {width} failure domains of type {rule.level}, and the cluster has {count}"


def _gated(snapshot: CephSnapshot, pool: Pool, short: str, waits: str) -> Details:
    if short and snapshot.cluster and not waits:
        return {"blocked": f"{pool.at}: {short}; add OSDs, or change its size or failure_domain"}
    return {"waits": waits if short else ""}


def _create(snapshot: CephSnapshot, cluster: ClusterState, name: str, pool: Pool, waits: str) -> Step:
    usual = cluster.rules.get(min(cluster.rules, default=0)) or Rule()
    rule = _rule(pool, usual)
    width = pool.width or default_size(snapshot)
    create = pool_creation(name)
    commands = _rule_commands(pool, rule) if pool.erasure or rule != usual else []
    if commands:
        create["rule"] = commands[-1]["name"]
    if pool.erasure:
        create |= {"pool_type": "erasure", "erasure_code_profile": commands[0]["name"]}
    else:
        create |= {"pool_type": "replicated"} | ({"size": pool.size} if pool.size else {})
    if pool.pg_num:
        create |= {"pg_num": pool.pg_num, "pgp_num": pool.pg_num, "autoscale_mode": "off"}
    fresh = PoolState(0, width, 0, 0, pool.pg_num, pool.pg_num, autoscaled=False)
    commands += [create, *_settings(name, pool, fresh).values()]
    shape = f"erasure-coded {pool.erasure.k}+{pool.erasure.m}" if pool.erasure else f"size {width}"
    summary = ", ".join(filter(None, (f"{shape} by {rule.level}", rule.device_class, pool.application)))
    gate = _gated(snapshot, pool, _shortage(cluster, rule, width), waits)
    return cluster_step(snapshot, f"pool {name}", "create", summary, commands_call(snapshot, commands, pool.at), **gate)


def _update(snapshot: CephSnapshot, cluster: ClusterState, name: str, pool: Pool, waits: str) -> Iterator[Step]:
    found = cluster.pools[name]
    if pool.erasure != found.erasure:
        cause = f"{pool.at}: Ceph cannot change a pool's erasure coding; undo this, or declare a new pool"
        yield cluster_step(snapshot, f"pool {name}", "update", "its erasure coding", blocked=cause)
        return
    current = cluster.rules[found.rule]
    rule = _rule(pool, current or Rule()) if pool.failure_domain or pool.device_class else current
    changes = _settings(name, pool, found)
    commands = list(changes.values())
    summary = list(changes)
    if rule and rule != current:
        made = _rule_commands(pool, rule)
        commands = [*made, _set(name, "crush_rule", made[-1]["name"]), *commands]
        summary.append(" ".join(filter(None, (f"by {rule.level}", rule.device_class))))
    short = _shortage(cluster, rule, pool.width or found.size)
    if commands or (short and not waits):
        change = commands_call(snapshot, commands, pool.at)
        gate = _gated(snapshot, pool, short, waits)
        losing = _losses(pool, found, current, rule)
        target = Target(f"shrink/{name}", f"ceph {snapshot.fsid} pool {found.id} {losing}") if losing else None
        gate["destroys"] = target
        yield cluster_step(snapshot, f"pool {name}", "update", ", ".join(summary), change, **gate)


def _losses(pool: Pool, found: PoolState, current: Rule | None, rule: Rule | None) -> str:
    """What would be lower than it is: its copies, how far apart they are, or its placement groups."""
    lower = {
        f"size {pool.size}": 0 < pool.size < found.size,
        f"min_size {pool.min_size}": 0 < pool.min_size < found.min_size,
        f"pg_num {pool.pg_num}": 0 < pool.pg_num < found.pg_num_target,
        f"by {pool.failure_domain}": rule != current and (not current or _height(rule) < _height(current)),
    }
    return ", ".join(what for what, holds in lower.items() if holds)


def _height(rule: Rule | None) -> int:
    """The rank of a rule's failure domain. A level that is not one of Ceph's usual ones counts as the widest."""
    levels = ("osd", *BUCKET_TYPES)
    return levels.index(rule.level) if rule and rule.level in levels else len(levels)


def _rule(pool: Pool, base: Rule) -> Rule:
    return Rule(base.root, pool.failure_domain or base.level, pool.device_class or base.device_class)


def _rule_commands(pool: Pool, rule: Rule) -> list[Command]:
    """The commands that create a rule, which the last one names. Pools with the same placement share a rule."""
    coding = f"k{pool.erasure.k}m{pool.erasure.m}" if pool.erasure else ""
    name = "-".join(filter(None, ("moorage", coding, rule.root, rule.level, rule.device_class)))
    if not pool.erasure:
        command = {"prefix": "osd crush rule create-replicated", "name": name, "root": rule.root, "type": rule.level}
        return [command | ({"class": rule.device_class} if rule.device_class else {})]
    profile = [f"k={pool.erasure.k}", f"m={pool.erasure.m}", f"crush-root={rule.root}"]
    profile += [f"crush-failure-domain={rule.level}", f"crush-device-class={rule.device_class}"]
    return [
        {"prefix": "osd erasure-code-profile set", "name": name, "profile": profile},
        {"prefix": "osd crush rule create-erasure", "name": name, "profile": name},
    ]


def _set(pool: str, setting: str, value: object) -> Command:
    return {"prefix": "osd pool set", "pool": pool, "var": setting, "val": str(value)}


def _settings(name: str, pool: Pool, found: PoolState) -> dict[str, Command]:
    """The commands that are still needed, each under its description."""
    changes = {}
    resized = pool.size not in (0, found.size)
    if resized:
        changes[f"size {found.size} -> {pool.size}"] = _set(name, "size", pool.size)
    # A new size resets min_size.
    if pool.min_size and (resized or pool.min_size != found.min_size):
        changes[f"min_size {found.min_size} -> {pool.min_size}"] = _set(name, "min_size", pool.min_size)
    if pool.pg_num and found.autoscaled:
        changes["autoscaler off"] = _set(name, "pg_autoscale_mode", "off")
    if pool.pg_num not in (0, found.pg_num_target):
        changes[f"pg_num {found.pg_num_target} -> {pool.pg_num}"] = _set(name, "pg_num", pool.pg_num)
    if pool.erasure and pool.application in _OVERWRITING and not found.overwrites:
        changes["overwrites allowed"] = _set(name, "allow_ec_overwrites", "true")
    if pool.application and pool.application not in found.applications:
        enable = {"prefix": "osd pool application enable", "pool": name, "app": pool.application}
        changes[f"application {pool.application}"] = enable | {"yes_i_really_mean_it": True}
    return changes
