"""File systems, and the daemons of the stateless services."""

from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.ceph.model import MDS, Spec
from moorage.ceph.orders import Dismissal, Rotation, Stop
from moorage.ceph.planning.steps import cluster_step, commands_call, control_call, pool_creation, start_step, step
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.remote import services as remote_services
from moorage.ceph.scene import Scene, type_of
from moorage.ceph.services import SERVICES
from moorage.ceph.services.base import Daemon, port_of
from moorage.ceph.services.mds import pools_of
from moorage.ceph.state import ClusterState, Deployed
from moorage.ceph.templates import keyring
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import host_call


def owned_filesystems(scene: Scene) -> list[str]:
    if not scene.cluster:
        return scene.record.filesystems
    there = (name for name in scene.record.filesystems if name in scene.cluster.filesystems or _orphans(scene, name))
    return sorted({*there, *scene.wanted.cluster.filesystems})


def owned_keys(scene: Scene) -> list[str]:
    kept = (entity for entity in scene.record.service_keys if not scene.cluster or entity in scene.cluster.keys)
    return sorted({*kept, *(daemon.entity for daemon in scene.wanted.daemons if not daemon.service.mapped)})


def _orphans(scene: Scene, name: str) -> dict[str, int]:
    """The pools of a file system whose making or deletion was cut short, each with its id."""
    if not scene.cluster or name in scene.cluster.filesystems or f"{MDS}.{name}" in scene.wanted.services:
        return {}
    unclaimed = scene.cluster.pools.keys() - scene.wanted.cluster.pools.keys() - set(scene.record.pools)
    return {pool: scene.cluster.pools[pool].id for pool in pools_of(name) if pool in unclaimed}


def plan(scene: Scene, waits: dict[str, str], storage: str) -> Iterator[Step]:
    """`waits` says, by host, what must come before a new daemon, and `storage` what must before a new pool."""
    wanted = {daemon.name: daemon for daemon in scene.daemons}
    for name, (spec, hosts) in scene.wanted.services.items():
        early = list(_set_up(scene, spec, hosts, storage))
        yield from early
        first, seen = early[0].name if early else _exported(scene, spec), [it for it in hosts if it in scene.fit]
        busy = [f"{name}.{host}" for host in seen if _is_starting(scene, host, f"{name}.{host}")]
        for host in seen:
            turn = f"{busy[0]} to come back" if busy and f"{name}.{host}" not in busy else ""
            for planned in _deploy(scene, wanted[f"{name}.{host}"], waits[host] or first, turn):
                if planned.action == "restart" and planned.name not in scene.orders[Stop]:
                    busy.append(planned.name)
                yield planned
    for host, state in scene.fit.items():
        for name in () if host in scene.staying else sorted(state.services.keys() - wanted.keys()):
            yield _remove(scene, host, name, state.services[name])
    yield from _forget_services(scene)
    yield from _delete_filesystems(scene)


def _forget_services(scene: Scene) -> Iterator[Step]:
    """A service's key goes with its daemons. If all their hosts are dead, it goes without them."""
    for entity in scene.record.service_keys if scene.cluster else ():
        service = entity.removeprefix("client.")
        unused = service not in scene.wanted.services and entity not in scene.entities
        if unused and scene.cluster and entity in scene.cluster.keys:
            remove = commands_call(scene, [{"prefix": "auth rm", "entity": entity}])
            target = None if service in scene.orders[Dismissal] else Target(service, f"ceph {scene.fsid} {entity}")
            yield cluster_step(scene, f"{service}.key", "remove", "from the cluster", remove, destroys=target)


def _delete_filesystems(scene: Scene) -> Iterator[Step]:
    for name, number in scene.cluster.filesystems.items() if scene.cluster else ():
        if name in scene.record.filesystems and f"{MDS}.{name}" not in scene.wanted.services:
            delete = scene.cluster_call(remote_changes.delete_filesystem)(name=name, number=number)
            target = Target(f"fs/{name}", f"ceph {scene.fsid} fs {number}", data=True)
            yield cluster_step(scene, f"fs {name}", "delete", "with all its files", delete, destroys=target)
    for name in scene.record.filesystems:
        for pool, number in _orphans(scene, name).items():
            delete = scene.cluster_call(remote_cluster.delete_pool)(name=pool, number=number)
            target = Target(f"fs/{name}", f"ceph {scene.fsid} pool {number}", data=True)
            yield cluster_step(scene, f"pool {pool}", "delete", "its file system has gone", delete, destroys=target)


def _is_starting(scene: Scene, host: str, name: str) -> bool:
    """One without a digest was cut off in the middle of a start, and gets another."""
    found = scene.hosts[host].services.get(name)
    return bool(found and (not found.digest or (found.unit.running and not scene.at_work(host, name))))


def _set_up(scene: Scene, spec: Spec, hosts: list[str], storage: str) -> Iterator[Step]:
    """What the cluster must hold before a service's daemons start."""
    cluster, service = scene.cluster, SERVICES[spec.type]
    if spec.type == MDS and not (cluster and spec.id in cluster.filesystems):
        metadata, data = pools_of(spec.id)
        making = [pool_creation(pool) for pool in (metadata, data)]
        making.append({"prefix": "fs new", "fs_name": spec.id, "metadata": metadata, "data": data})
        create = commands_call(scene, making, spec.at)
        yield cluster_step(
            scene, f"{spec.name} file system", "create", f"on {metadata} and {data}", create, waits=storage
        )
        return
    commands = list(_key_commands(cluster or ClusterState(), [Daemon(service, spec, host) for host in hosts]))
    pool = spec.settings.get("pool")
    if pool and not (cluster and pool in cluster.pools and cluster.pools[pool].applications):
        if pool in scene.wanted.cluster.pools and not (cluster and pool in cluster.pools):
            storage = f"pool {pool}"
        commands.append(pool_creation(pool))
        commands.append({"prefix": "osd pool application enable", "pool": pool, "app": service.pool_application})
    options = service.options(spec)
    stale = [key for key, value in options.items() if not cluster or value not in cluster.options.get(key, ())]
    commands += [_option("set", key) | {"value": options[key]} for key in stale]
    before = {
        key
        for host in scene.fit.values()
        for it in host.services.values()
        if it.service == spec.name
        for key in it.options
    }
    commands += [_option("rm", key) for key in sorted(before - options.keys()) if cluster and key in cluster.options]
    if commands:
        change = scene.cluster_call(remote_changes.set_up_service, 600)(
            zone=service.zone(spec) if stale else {}, commands=commands
        )
        yield cluster_step(
            scene, f"{spec.name} keys and options", "set", "", change, waits=storage if port_of(spec) else ""
        )


def _key_commands(cluster: ClusterState, daemons: list[Daemon]) -> Iterator[dict[str, Any]]:
    for entity, caps in {daemon.entity: daemon.service.caps(daemon.spec) for daemon in daemons}.items():
        if cluster.caps.get(entity) != caps:
            words = [word for pair in caps.items() for word in pair]
            verb = "caps" if entity in cluster.keys else "get-or-create"
            yield {"prefix": f"auth {verb}", "entity": entity, "caps": words}


def _exported(scene: Scene, spec: Spec) -> str:
    names = SERVICES[spec.type].filesystems(spec)
    idle = sorted(names.difference(scene.cluster.served if scene.cluster else ()))
    return f"the file system {listing(idle)} to become active" if idle else ""


def _option(verb: str, key: str) -> dict[str, str]:
    section, name = key.split()
    return {"prefix": f"config {verb}", "who": section, "name": name}


def _deploy(scene: Scene, daemon: Daemon, waits: str, turn: str) -> Iterator[Step]:
    """`turn` is what a restart waits for, so that a service is never down everywhere at once."""
    found = scene.hosts[daemon.host].services.get(daemon.name)
    key = scene.cluster.keys.get(daemon.entity, "") if scene.cluster else ""
    rotating = daemon.entity in scene.orders[Rotation]
    if rotating and scene.cluster:
        key = scene.cluster.pending_keys.get(daemon.entity, key)
    service, parts = daemon.service, daemon.service.deployed_parts(daemon)
    made = {
        "service": daemon.spec.name,
        "entity": daemon.entity,
        "unit": service.unit(daemon),
        "keyring": service.keyring(daemon),
        "port": port_of(daemon.spec),
        "options": list(service.options(daemon.spec)),
        "digest": daemon.digest(key),
    }
    deploy = host_call(remote_services.deploy, 600)(
        fsid=scene.fsid, name=daemon.name, daemon=made, keyring=keyring(daemon.entity, key), parts=parts
    )
    if not found or not found.digest:
        yield step(daemon.host, daemon.name, "create", f"for {daemon.spec.name}", deploy, waits=waits)
    elif key and found.digest != made["digest"]:
        why = "with a new key" if rotating else "its options have changed"
        yield step(daemon.host, daemon.name, "restart", why, deploy, waits=waits or turn)
    elif not found.unit.sound:
        yield start_step(daemon.host, daemon.name, found.unit, deploy, waits=waits)


def _remove(scene: Scene, host: str, name: str, found: Deployed) -> Step:
    """It is stopped, then the cluster forgets it, then its host does. A service that is moving first arrives."""
    services, cluster = scene.wanted.services, scene.cluster
    omitted = found.service not in services and found.service not in scene.orders[Dismissal]
    gate: dict[str, Any] = {"destroys": Target(found.service, f"ceph {scene.fsid} {name}")} if omitted else {}
    coming = [
        each.name
        for each in scene.wanted.daemons
        if each.spec.name == found.service and not scene.at_work(each.host, each.name)
    ]
    if found.unit.live:
        stop, waits = control_call(scene, "stop", name), f"{coming[0]} to come up" if coming else ""
        return step(host, name, "stop", "it is no longer placed", stop, waits=waits, **gate)
    commands = []
    if cluster and name in cluster.up:
        commands += SERVICES[type_of(name)].unmapping(name)
    if cluster and found.entity in cluster.keys and all(found.entity != each.entity for each in scene.wanted.daemons):
        commands.append({"prefix": "auth rm", "entity": found.entity})
    if cluster and found.service not in services:
        commands += [_option("rm", key) for key in found.options if key in cluster.options]
    if commands or not cluster:
        return cluster_step(scene, name, "remove", "its key", commands_call(scene, commands), **gate)
    return step(
        host, name, "remove", "its files", host_call(remote_services.undeploy, 300)(fsid=scene.fsid, name=name), **gate
    )
