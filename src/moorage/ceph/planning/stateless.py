"""File systems, and the daemons of the stateless services."""

from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.ceph.addresses import within
from moorage.ceph.model import Spec
from moorage.ceph.orders import Departure, Rotation, ServiceRemoval, Stop
from moorage.ceph.planning import directories, filesystems
from moorage.ceph.planning.steps import (
    Details,
    cluster_step,
    commands_call,
    control_call,
    pool_creation,
    start_step,
    step,
)
from moorage.ceph.planning.subjects import OfDaemon, OfService, OfServiceKey
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.remote import services as remote_services
from moorage.ceph.services import SERVICES
from moorage.ceph.services.base import Daemon, port_of
from moorage.ceph.services.mds import pools_of, service_for
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import ClusterState, Deployed
from moorage.ceph.templates import keyring
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import host_call


def owned_filesystems(snapshot: CephSnapshot) -> list[str]:
    if not snapshot.cluster:
        return snapshot.record.filesystems
    there = (
        name for name in snapshot.record.filesystems if name in snapshot.cluster.filesystems or _orphans(snapshot, name)
    )
    return sorted({*there, *snapshot.wanted.cluster.filesystems})


def owned_keys(snapshot: CephSnapshot) -> list[str]:
    kept = (
        entity for entity in snapshot.record.service_keys if not snapshot.cluster or entity in snapshot.cluster.keys
    )
    return sorted({*kept, *(daemon.entity for daemon in snapshot.daemons if not daemon.service.mapped)})


def _orphans(snapshot: CephSnapshot, name: str) -> dict[str, int]:
    """The pools of a file system whose making or deletion was cut short, each with its id."""
    if not snapshot.cluster or name in snapshot.cluster.filesystems or service_for(name) in snapshot.wanted.services:
        return {}
    unclaimed = snapshot.cluster.pools.keys() - snapshot.wanted.cluster.pools.keys() - set(snapshot.record.pools)
    return {pool: snapshot.cluster.pools[pool].id for pool in pools_of(name) if pool in unclaimed}


def plan(snapshot: CephSnapshot, waits: dict[str, str], storage: str) -> Iterator[Step]:
    """The steps for stateless services.

    `waits` says, by host, what a new daemon has to wait for, and `storage` what a new pool has to.
    """
    wanted = {daemon.name: daemon for daemon in snapshot.daemons}
    for name, (spec, _) in snapshot.wanted.services.items():
        daemons = [daemon for daemon in snapshot.daemons if daemon.spec.name == name]
        if daemons or not spec.unmanaged:
            yield from _service(snapshot, spec, daemons, waits, storage)
    for host, state in snapshot.eligible.items():
        if host in snapshot.staying:
            continue
        for name in sorted(state.services.keys() - wanted.keys()):
            yield _remove(snapshot, host, name, state.services[name])
    yield from _forget_services(snapshot)
    yield from _delete_filesystems(snapshot)


def _service(
    snapshot: CephSnapshot, spec: Spec, daemons: list[Daemon], waits: dict[str, str], storage: str
) -> Iterator[Step]:
    early = list(_set_up(snapshot, spec, daemons, storage))
    yield from early
    yield from (folders := list(directories.plan(snapshot, spec)))
    missing = next((folder.name for folder in folders if folder.action == "create"), "")
    first = early[0].name if early else _exported(snapshot, spec) or missing
    seen = [daemon for daemon in daemons if daemon.host in snapshot.eligible]
    busy = [daemon.name for daemon in seen if _is_starting(snapshot, daemon.host, daemon.name)]
    for daemon in seen:
        if cause := why_no_address(snapshot, spec, daemon.host, daemon.address):
            action = "update" if snapshot.host_of(daemon.name) else "create"
            yield step(daemon.host, OfDaemon(daemon.name, daemon.host), action, f"for {spec.name}", blocked=cause)
            continue
        turn = f"{busy[0]} to come back" if busy and daemon.name not in busy else ""
        taken = _port_taken(snapshot, daemon)
        uncertified = "its certificate" if _lacks_certificate(daemon) else ""
        for planned in _deploy(snapshot, daemon, waits[daemon.host] or first or taken or uncertified, turn):
            if planned.action == "restart" and planned.name not in snapshot.orders[Stop] and not taken:
                busy.append(planned.name)
            yield planned


def why_no_address(snapshot: CephSnapshot, spec: Spec, host: str, address: str) -> str:
    """Why a host cannot run a daemon of a spec that has `networks`. `address` is the one that was chosen, if any."""
    if address or not spec.subnets:
        return ""
    networks = listing(spec.subnets)
    if several := within(snapshot.hosts[host].addresses, spec.subnets):
        return f"{spec.at}: {host} has {listing(several)} in {networks}; give it one of them under 'addresses'"
    return f"{spec.at}: {host} has no address in {networks}; correct 'networks', or place {spec.name} on other hosts"


def _port_taken(snapshot: CephSnapshot, daemon: Daemon) -> str:
    """What a daemon waits for if its port is still that of another of its service, as when all move up by one."""
    holder = _port_holder(snapshot, daemon)
    return holder and f"{holder} to leave port {daemon.port}"


def _port_holder(snapshot: CephSnapshot, daemon: Daemon) -> str:
    for name, other in snapshot.hosts[daemon.host].services.items():
        sibling = other.service == daemon.spec.name and name != daemon.name
        if sibling and other.unit.running and other.port and other.port == daemon.port:
            return name
    return ""


def _awaited(snapshot: CephSnapshot, name: str, service: str) -> str:
    """The daemon that must come up before this one of its service stops.

    One that needs the port of an adopted daemon cannot, so those change places one at a time, when all else is ready.
    """

    def predecessor(daemon: Daemon) -> str:
        keyed = snapshot.cluster and daemon.entity in snapshot.cluster.keys
        if daemon.host not in snapshot.eligible or not keyed or _lacks_certificate(daemon):
            return ""
        holder = _port_holder(snapshot, daemon)
        return holder if holder and snapshot.eligible[daemon.host].services[holder].adopted else ""

    coming = (it for it in snapshot.daemons if it.spec.name == service and not snapshot.is_up(it.host, it.name))
    first = min(coming, key=lambda daemon: bool(predecessor(daemon)), default=None)
    return first.name if first and predecessor(first) != name else ""


def _lacks_certificate(daemon: Daemon) -> bool:
    return bool(daemon.service.certificate(daemon.spec)) and not daemon.certificate


def _forget_services(snapshot: CephSnapshot) -> Iterator[Step]:
    """Remove the keys of services that have no daemon left to remove them with, as when all their hosts are dead."""
    if not snapshot.cluster:
        return
    for entity in snapshot.record.service_keys:
        service = entity.removeprefix("client.")
        unused = service not in snapshot.wanted.services and entity not in snapshot.entities
        if unused and entity in snapshot.cluster.keys:
            remove = commands_call(snapshot, [{"prefix": "auth rm", "entity": entity}])
            target = (
                None
                if service in snapshot.orders[ServiceRemoval]
                else Target(service, f"ceph {snapshot.fsid} {entity}")
            )
            yield cluster_step(snapshot, OfServiceKey(service), "remove", "from the cluster", remove, destroys=target)


def _delete_filesystems(snapshot: CephSnapshot) -> Iterator[Step]:
    present = snapshot.cluster.filesystems if snapshot.cluster else {}
    for name, number in present.items():
        if name in snapshot.record.filesystems and service_for(name) not in snapshot.wanted.services:
            delete = snapshot.cluster_call(remote_changes.delete_filesystem)(name=name, number=number)
            target = Target(f"fs/{name}", f"ceph {snapshot.fsid} fs {number}", data=True)
            yield cluster_step(snapshot, f"fs {name}", "delete", "with all its files", delete, destroys=target)
    for name in snapshot.record.filesystems:
        for pool, number in _orphans(snapshot, name).items():
            delete = snapshot.cluster_call(remote_cluster.delete_pool)(name=pool, number=number)
            target = Target(f"fs/{name}", f"ceph {snapshot.fsid} pool {number}", data=True)
            yield cluster_step(snapshot, f"pool {pool}", "delete", "its file system has gone", delete, destroys=target)


def _is_starting(snapshot: CephSnapshot, host: str, name: str) -> bool:
    """Whether a daemon is not up yet. One without a digest was interrupted while starting, and is deployed again."""
    found = snapshot.hosts[host].services.get(name)
    return bool(found and (not found.digest or (found.unit.running and not snapshot.is_up(host, name))))


def _set_up(snapshot: CephSnapshot, spec: Spec, daemons: list[Daemon], storage: str) -> Iterator[Step]:
    """What the cluster must hold before a service's daemons start."""
    cluster = snapshot.cluster
    service = SERVICES[spec.type]
    if service.serves_filesystem and not (cluster and spec.id in cluster.filesystems):
        metadata, data = pools_of(spec.id)
        making = [pool_creation(pool) for pool in (metadata, data)]
        making.append({"prefix": "fs new", "fs_name": spec.id, "metadata": metadata, "data": data})
        create = commands_call(snapshot, making, spec.at)
        yield cluster_step(
            snapshot, OfService(spec.name, "file system"), "create", f"on {metadata} and {data}", create, waits=storage
        )
        return
    if daemons and all(daemon.adopted_name for daemon in daemons):
        return
    daemons = [daemon for daemon in daemons if not daemon.adopted_name]
    commands = list(_key_commands(cluster or ClusterState(), daemons))
    pool = spec.settings.get("pool")
    if pool and not (cluster and pool in cluster.pools and cluster.pools[pool].applications):
        if pool in snapshot.wanted.cluster.pools and not (cluster and pool in cluster.pools):
            storage = f"pool {pool}"
        commands.append(pool_creation(pool))
        commands.append({"prefix": "osd pool application enable", "pool": pool, "app": service.pool_application})
    options = service.options(spec)
    # A daemon whose address is not known keeps the options that it has.
    unknown = {daemon.entity for daemon in daemons if spec.subnets and not daemon.address and service.mapped}
    for daemon in (daemon for daemon in daemons if daemon.entity not in unknown):
        options |= service.own_options(daemon)
    stale = [key for key, value in options.items() if not cluster or value not in cluster.options.get(key, ())]
    commands += [_option("set", key) | {"value": options[key]} for key in stale]
    before = {
        key
        for host in snapshot.eligible.values()
        for it in host.services.values()
        if it.service == spec.name
        for key in it.options
        if key.split()[0] not in unknown
    }
    commands += [_option("rm", key) for key in sorted(before - options.keys()) if cluster and key in cluster.options]
    if commands:
        change = snapshot.cluster_call(remote_changes.set_up_service, 600)(
            zone=service.zone(spec) if stale else {}, commands=commands
        )
        yield cluster_step(
            snapshot,
            OfService(spec.name, "keys and options"),
            "set",
            "",
            change,
            waits=storage if port_of(spec) else "",
        )


def _key_commands(cluster: ClusterState, daemons: list[Daemon]) -> Iterator[dict[str, Any]]:
    for entity, caps in {daemon.entity: daemon.service.caps(daemon.spec) for daemon in daemons}.items():
        if cluster.caps.get(entity) != caps:
            words = [word for pair in caps.items() for word in pair]
            verb = "caps" if entity in cluster.keys else "get-or-create"
            yield {"prefix": f"auth {verb}", "entity": entity, "caps": words}


def _exported(snapshot: CephSnapshot, spec: Spec) -> str:
    names = SERVICES[spec.type].filesystems(spec)
    idle = sorted(names.difference(snapshot.cluster.served if snapshot.cluster else ()))
    return f"the file system {listing(idle)} to become active" if idle else ""


def _option(verb: str, key: str) -> dict[str, str]:
    section, name = key.split()
    return {"prefix": f"config {verb}", "who": section, "name": name}


def _deploy(snapshot: CephSnapshot, daemon: Daemon, waits: str, turn: str) -> Iterator[Step]:
    """The step that creates, restarts or starts a daemon.

    `turn` is what a restart waits for, so that a service is never down everywhere at once.
    """
    found = snapshot.hosts[daemon.host].services.get(daemon.name)
    key = snapshot.cluster.keys.get(daemon.entity, "") if snapshot.cluster else ""
    rotating = daemon.entity in snapshot.orders[Rotation]
    if rotating and snapshot.cluster:
        key = snapshot.cluster.pending_keys.get(daemon.entity, key)
    service = daemon.service
    parts = daemon.service.deployed_parts(daemon)
    made = daemon.mark(key)
    deploy = host_call(remote_services.deploy, 600)(
        fsid=snapshot.fsid, name=daemon.name, daemon=made, keyring=keyring(daemon.entity, key), parts=parts
    )
    subject = OfDaemon(daemon.name, daemon.host, daemon.spec.name if daemon.adopted_name else "")
    if not found or not found.digest:
        yield step(daemon.host, subject, "create", f"for {daemon.spec.name}", deploy, waits=waits)
    elif key and found.digest != made["digest"]:
        changed = "its options or its certificate" if service.certificate(daemon.spec) else "its options"
        why = "with a new key" if rotating else f"{changed} have changed"
        yield step(daemon.host, subject, "restart", why, deploy, waits=waits or turn)
    elif not found.unit.sound:
        yield start_step(daemon.host, subject, found.unit, deploy, waits=waits)


def _remove(snapshot: CephSnapshot, host: str, name: str, found: Deployed) -> Step:
    """The next step of a daemon's removal: stop it, remove it from the cluster, then remove its files.

    If its service is moving, the stop waits until the new daemons are up.
    """
    services = snapshot.wanted.services
    cluster = snapshot.cluster
    emptying = host in snapshot.wanted.drained or host in snapshot.orders[Departure]
    unplaced = found.service not in services or not (services[found.service][1] or emptying)
    omitted = unplaced and found.service not in snapshot.orders[ServiceRemoval]
    target = Target(found.service, f"ceph {snapshot.fsid} {name}") if omitted else None
    subject = OfDaemon(name, host, found.service if found.adopted else "")
    if found.unit.live:
        coming = _awaited(snapshot, name, found.service)
        replaced = found.adopted and any((it.spec.name, it.host) == (found.service, host) for it in snapshot.daemons)
        why = "its spec has changed, so a new daemon takes its place" if replaced else "it is no longer placed"
        stop = control_call(snapshot, "stop", name)
        gate: Details = {"waits": f"{coming} to come up" if coming else "", "destroys": target}
        gate.update(filesystems.before_stopping(snapshot, found.service, on_purpose=emptying))
        return step(host, subject, "stop", why, stop, **gate)
    commands = []
    if cluster and name in cluster.up:
        commands += SERVICES[type_of(name)].unmapping(name)
    if cluster and found.entity in cluster.keys and all(found.entity != each.entity for each in snapshot.daemons):
        commands.append({"prefix": "auth rm", "entity": found.entity})
    if cluster:
        mapped = SERVICES[type_of(name)].mapped
        own = (
            key for key in found.options if found.service not in services or (mapped and key.split()[0] == found.entity)
        )
        commands += [_option("rm", key) for key in own if key in cluster.options]
    if commands or not cluster:
        return cluster_step(snapshot, subject, "remove", "its key", commands_call(snapshot, commands), destroys=target)
    return step(
        host,
        subject,
        "remove",
        "its files",
        host_call(remote_services.undeploy, 300)(fsid=snapshot.fsid, name=name),
        destroys=target,
    )
