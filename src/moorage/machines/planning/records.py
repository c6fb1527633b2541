"""Matching servers to hosts, and each machine's next record in the ledger."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from moorage.base.host import Host
from moorage.machines import acting
from moorage.machines.model import COMPONENT
from moorage.machines.planning import host_keys, logins
from moorage.machines.planning.changes import cause_to_leave
from moorage.machines.planning.resizing import Resizes
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import BIRTH, HOST_KEY, USER, Machine, Server
from moorage.views.stored import located


def machines(snapshot: MachinesSnapshot, resizes: Resizes) -> Iterator[tuple[str, Machine | None]]:
    """Each host's next entry in the ledger, or None to remove it."""
    for name in dict.fromkeys((*snapshot.declared, *snapshot.machines, *snapshot.candidates)):
        machine = snapshot.machines.get(name)
        if machine and machine.id:
            yield (
                name,
                _followed(snapshot, name, machine, resizes) if machine.cloud in snapshot.cloud_states else machine,
            )
        else:
            yield name, _awaited(snapshot, name, machine)


def _as_declared(snapshot: MachinesSnapshot, name: str, otherwise: Host) -> Host:
    return snapshot.as_declared(name) if name in snapshot.declared else otherwise


def _awaited(snapshot: MachinesSnapshot, name: str, order: Machine | None) -> Machine | None:
    host = located(_as_declared(snapshot, name, order.host if order else Host("", group="?")), None)
    for cloud, server in snapshot.candidates.get(name, ()):
        if not server.failed_to_build and server.task != "deleting" and HOST_KEY in server.metadata:
            # A server from another create request is one that the ledger has forgotten, as after a restore.
            ordered = order is not None and server.metadata.get(BIRTH) == str(order.birth)
            birth = order.birth if order and ordered else snapshot.now
            host = replace(
                host, ssh=replace(host.ssh, host_key=server.metadata[HOST_KEY], own_identity=snapshot.is_seed_lost)
            )
            host = host.logged_in_as(server.metadata.get(USER, host.ssh.user))
            return Machine(birth, host, cloud, server.id, server.mark, used=not ordered)
    if name in snapshot.declared:
        return order or (Machine(snapshot.now, host) if snapshot.now else None)
    # The record is kept while there are leftovers: it tells the blank volumes of an interrupted run from those with
    # data.
    unseen = snapshot.touched.keys() - snapshot.cloud_states.keys()
    return (
        order
        if unseen or name in snapshot.candidates or any(it.orphans for it in snapshot.cloud_states.values())
        else None
    )


def _followed(snapshot: MachinesSnapshot, name: str, machine: Machine, resizes: Resizes) -> Machine | None:
    if not (server := snapshot.server(name)):
        if snapshot.holders(name):
            return replace(machine, ready=False, vanished=True, resize=None)
        expected = (
            machine.leaving or not machine.used or any(step[:2] == (COMPONENT, name) for step in _deleted(snapshot))
        )
        host = located(machine.host, None)
        return (
            Machine(snapshot.now, host, vanished=not expected) if name in snapshot.declared and snapshot.now else None
        )
    if server.failed_to_build and not machine.used:
        return Machine(machine.birth, located(machine.host, None))
    released = snapshot.context.done.get((COMPONENT, name, "release"))
    leaving = machine.leaving or bool(released and released.args["server"] == server.id)
    # While the cloud cannot say whether its flavor is still the one, a release is not called off.
    staying = cause_to_leave(snapshot, name) == ""
    machine = replace(machine, host=_located(snapshot, name, machine, server), leaving=leaving and not staying)
    machine = host_keys.followed(snapshot, name, machine, server)
    if name in snapshot.declared:
        machine = logins.followed(snapshot, name, machine)
    return resizes.followed(name, _readiness(snapshot, name, replace(machine, vanished=False), server), server)


def _deleted(snapshot: MachinesSnapshot) -> Iterator[tuple[str, str, str]]:
    return (step for step, call in snapshot.context.done.items() if call.is_of(acting.delete))


def _located(snapshot: MachinesSnapshot, name: str, machine: Machine, server: Server) -> Host:
    """The host at its server's address. The user and host key stay as recorded, whatever files and metadata say."""
    known = machine.host if not server.address or server.status == "BUILD" else server
    place = {"address": known.address, "addresses": known.addresses}
    return located(_as_declared(snapshot, name, machine.host), whereabouts(machine.host) | place)


def whereabouts(host: Host) -> dict[str, Any]:
    """What is learned of a machine, and laid over its declaration."""
    login = {"host_key": host.ssh.host_key, "user": host.ssh.user}
    entry = {"own_identity": True} if host.ssh.own_identity else {}
    return {"address": host.address, "addresses": host.addresses, **login, **entry}


def _readiness(snapshot: MachinesSnapshot, name: str, machine: Machine, server: Server) -> Machine:
    if server.status == "SHUTOFF" or server.task == "deleting":
        return replace(machine, ready=False, since=0.0)
    if machine.ready:
        return machine
    if (ssh_probe := snapshot.ssh_probe(name)) and not ssh_probe.silence:
        return replace(machine, ready=True, used=True, since=0.0, troubled=ssh_probe.troubled)
    return replace(machine, since=machine.since or snapshot.now)
