"""Making, changing and deleting pools."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from moorage.base.errors import suggest
from moorage.ceph.model import AUTOSCALE_MODE, Pool
from moorage.ceph.planning import pool_settings, rules
from moorage.ceph.planning.pool_settings import Command
from moorage.ceph.planning.steps import Details, cluster_step, commands_call, pool_creation
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.remote import pools as remote_pools
from moorage.ceph.services.mds import service_for
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, PoolState, Rule
from moorage.engine.protocol import Step, Target
from moorage.engine.reasons import Settling, Wait


class _Placing(NamedTuple):
    """Where a pool's data is to go."""

    shape: Rule | None
    rule: str = ""
    """The rule to give the pool. It is empty if the pool has the right one, or gets the cluster's default."""
    making: tuple[Command, ...] = ()
    waits: str = ""
    blocked: str = ""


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
        if name in cluster.pools and cluster.pools[name].uninitialised:
            yield _initialise(snapshot, cluster, name)
    for name, found in cluster.pools.items():
        if name in declared:
            continue
        if name in snapshot.record.pools:
            yield _delete(snapshot, cluster, name, found)
        elif not waits and (short := rules.shortage(cluster, cluster.rules[found.rule], found.size)):
            cure = "add OSDs, or declare it under 'pools' with a size and failure_domain that fit"
            yield cluster_step(snapshot, f"pool {name}", "place", "its copies", blocked=f"{short}; {cure}")


def _delete(snapshot: CephSnapshot, cluster: ClusterState, name: str, found: PoolState) -> Step:
    delete = snapshot.cluster_call(remote_cluster.delete_pool)(name=name, number=found.id)
    gate: Details = {"destroys": Target(f"pool/{name}", f"ceph {snapshot.fsid} pool {found.id}", data=True)}
    for filesystem in (it for it, ids in cluster.data_pools.items() if found.id in ids):
        if filesystem in snapshot.record.filesystems and service_for(filesystem) not in snapshot.wanted.services:
            gate["waits"] = f"the file system {filesystem} to go"
        else:
            cure = f"declare it again, or move them and run `ceph fs rm_data_pool {filesystem} {name}`"
            gate["blocked"] = f"the file system {filesystem} may have files in it; {cure}"
    return cluster_step(snapshot, f"pool {name}", "delete", "with all its objects", delete, **gate)


def _initialise(snapshot: CephSnapshot, cluster: ClusterState, name: str) -> Step:
    """`rbd pool init` writes to the pool, and so would hang until its placement groups are active."""
    active = sum(count for state, count in cluster.pgs.items() if "active" in state.split("+"))
    ready = active >= sum(pool.pg_num for pool in cluster.pools.values())
    initialise = snapshot.cluster_call(remote_pools.initialise, 180)(name=name)
    unplaceable = any(rules.shortage(cluster, cluster.rules[it.rule], it.size) for it in cluster.pools.values())
    wait = Wait if unplaceable else Settling
    waits = "" if ready else wait("placement groups to be active")
    return cluster_step(snapshot, f"pool {name} for RBD", "prepare", "with `rbd pool init`", initialise, waits=waits)


def _placing(snapshot: CephSnapshot, cluster: ClusterState, pool: Pool, found: PoolState | None) -> _Placing:
    if pool.crush_rule:
        return _by_name(snapshot, cluster, pool, found)
    if found and not pool.failure_domain and not pool.device_class:
        return _Placing(cluster.rules[found.rule])
    usual = min(cluster.rules.keys() - cluster.erasure_rules, default=0)
    current = cluster.rules.get(found.rule if found else usual)
    base = current or Rule()
    shape = Rule(base.root, pool.failure_domain or base.level, pool.device_class or base.device_class)
    if shape == (current if found else base) and (found or not pool.erasure):
        return _Placing(shape)
    name = rules.shared_name(shape, pool.erasure)
    return _Placing(shape, name, tuple(rules.creation(name, shape, pool.erasure)))


def _by_name(snapshot: CephSnapshot, cluster: ClusterState, pool: Pool, found: PoolState | None) -> _Placing:
    name = pool.crush_rule
    declared = snapshot.wanted.cluster.rules
    if found and found.rule in rules.ids_of(cluster, name):
        return _Placing(cluster.rules[found.rule])
    if name in declared:
        waits = "" if rules.is_in_place(cluster, name, declared[name]) else f"rule {name}"
        return _Placing(rules.shape_of(declared[name]), name, waits=waits)
    if name not in cluster.rule_ids:
        cure = suggest(name, [*cluster.rule_ids, *declared], otherwise="declare it under 'crush_rules'")
        return _Placing(None, name, blocked=f"{pool.at}: there is no rule {name}; {cure}" if snapshot.cluster else "")
    if (cluster.rule_ids[name] in cluster.erasure_rules) != bool(pool.erasure):
        kind = "replicated" if pool.erasure else "erasure-coded"
        return _Placing(None, name, blocked=f"{pool.at}: {name} is a rule for {kind} pools; name another")
    return _Placing(cluster.rules[cluster.rule_ids[name]], name)


def _gated(snapshot: CephSnapshot, pool: Pool, placing: _Placing, short: str, waits: str) -> Details:
    if placing.blocked:
        return {"blocked": placing.blocked}
    if short and snapshot.cluster and not waits:
        return {"blocked": f"{pool.at}: {short}; add OSDs, or change its size or failure_domain"}
    return {"waits": waits if short else placing.waits}


def _create(snapshot: CephSnapshot, cluster: ClusterState, name: str, pool: Pool, waits: str) -> Step:
    placing = _placing(snapshot, cluster, pool, None)
    width = pool.width or default_size(snapshot)
    commands = list(placing.making)
    create = pool_creation(name) | ({"rule": placing.rule} if placing.rule else {})
    if pool.erasure:
        profile = rules.profile_command(placing.shape or Rule(), pool.erasure)
        commands = commands or [profile]
        create |= {"pool_type": "erasure", "erasure_code_profile": profile["name"]}
    else:
        create |= {"pool_type": "replicated"} | ({"size": pool.size} if pool.size else {})
    if pool.pg_num:
        create |= {"pg_num": pool.pg_num, "pgp_num": pool.pg_num}
    if pool.autoscale_mode:
        create["autoscale_mode"] = pool.autoscale_mode
    fresh = PoolState(0, width, 0, 0, pool.pg_num, pool.pg_num, settings={AUTOSCALE_MODE: pool.autoscale_mode})
    commands += [create, *chain.from_iterable(pool_settings.changes(name, pool, fresh).values())]
    gate = _gated(snapshot, pool, placing, rules.shortage(cluster, placing.shape, width), waits)
    make = commands_call(snapshot, commands, pool.at)
    return cluster_step(snapshot, f"pool {name}", "create", _described(pool, width, placing), make, **gate)


def _described(pool: Pool, width: int, placing: _Placing) -> str:
    coding = f"erasure-coded {pool.erasure.k}+{pool.erasure.m}" if pool.erasure else f"size {width}"
    if pool.crush_rule or not placing.shape:
        parts = [f"{coding} by rule {pool.crush_rule}"]
    else:
        parts = [f"{coding} by {placing.shape.level}", placing.shape.device_class]
    settings = (f"{setting} {pool_settings.shown_value(setting, value)}" for setting, value in pool.settings.items())
    return ", ".join(filter(None, (*parts, pool.application, *settings)))


def _update(snapshot: CephSnapshot, cluster: ClusterState, name: str, pool: Pool, waits: str) -> Iterator[Step]:
    found = cluster.pools[name]
    if pool.erasure != found.erasure:
        cause = f"{pool.at}: Ceph cannot change a pool's erasure coding; undo this, or declare a new pool"
        yield cluster_step(snapshot, f"pool {name}", "update", "its erasure coding", blocked=cause)
        return
    placing = _placing(snapshot, cluster, pool, found)
    changes = pool_settings.changes(name, pool, found)
    losing = list(pool_settings.losses(pool, found))
    if placing.rule:
        move = [*placing.making, pool_settings.setting_command(name, "crush_rule", placing.rule)]
        changes = {_move(cluster, pool, found, placing): move} | changes
        if rules.is_narrower(placing.shape, cluster.rules[found.rule]) and not placing.blocked:
            losing.append(f"by {pool.crush_rule or pool.failure_domain}")
    short = rules.shortage(cluster, placing.shape, pool.width or found.size)
    if changes or (short and not waits):
        change = commands_call(snapshot, list(chain.from_iterable(changes.values())), pool.at)
        gate = _gated(snapshot, pool, placing, short, waits)
        if losing:
            gate["destroys"] = Target(f"shrink/{name}", f"ceph {snapshot.fsid} pool {found.id} {', '.join(losing)}")
        summary = "; ".join(filter(None, (", ".join(changes), pool_settings.usage_note(pool, found))))
        yield cluster_step(snapshot, f"pool {name}", "update", summary, change, **gate)


def _move(cluster: ClusterState, pool: Pool, found: PoolState, placing: _Placing) -> str:
    if not pool.crush_rule:
        return f"{rules.described(cluster.rules[found.rule])} -> {rules.described(placing.shape)}"
    old = next((name for name, number in cluster.rule_ids.items() if number == found.rule), found.rule)
    return f"crush_rule {old} -> {pool.crush_rule}"
