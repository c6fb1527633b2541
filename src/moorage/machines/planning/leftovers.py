"""What an interrupted run or a failed build has left. Only what cannot hold data goes without a grant."""

import re
from collections.abc import Iterator

from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import controller_call
from moorage.machines import acting
from moorage.machines.planning.choosing import has_spare
from moorage.machines.planning.steps import cloud_step, server_target, step
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import BIRTH, Resource, Server

# A cloud's clock is known only to the second.
_SLACK = 3.0
_STUCK = 300.0
_NOUNS = {"floating_ips": "floating IP", "ports": "port", "volumes": "volume"}


def servers(snapshot: MachinesSnapshot, name: str) -> Iterator[Step]:
    """The steps that delete servers that were made for this host and are not the one in the ledger."""
    machine = snapshot.machines.get(name)
    for cloud, server in snapshot.candidates.get(name, ()):
        if (machine and server.id == machine.id) or server.task == "deleting":
            continue
        ordered = machine is not None and server.metadata.get(BIRTH) == str(machine.birth)
        if server.failed_to_build and ordered:
            yield _discard(snapshot, name, cloud, server)
        elif server.failed_to_build or (machine and machine.id):
            delete = controller_call(acting.delete)(
                account=snapshot.accounts[cloud], kind="servers", identifier=server.id
            )
            target = None if ordered else server_target(server.id, server.id)
            summary = f"{server.id} in cloud {cloud}, which is not the server of {name}"
            yield step(name, f"spare {server.id[:8]}", "delete", summary, delete, destroys=target, lane=server.id)


def _discard(snapshot: MachinesSnapshot, name: str, cloud: str, server: Server) -> Step:
    """The step that deletes a server that failed to build. If an earlier run created it, this run just tries again."""
    account = snapshot.accounts[cloud]
    summary = f"it failed to build in cloud {cloud}"
    ordered = [it for it in snapshot.context.done.values() if it.is_of(acting.boot) and it.args["host"] == name]
    if name not in snapshot.declared or not any(it.args["account"].key == cloud for it in ordered):
        delete = controller_call(acting.delete)(account=account, kind="servers", identifier=server.id)
        return step(name, "failed server", "delete", summary, delete)
    others = tuple(place for place in snapshot.declared[name].places if place.key != cloud)
    cause = f"its server failed to build in cloud {cloud}: {server.fault or 'no reason was given'}"
    spare = has_spare(snapshot, name, others)
    discard = controller_call(acting.discard)(account=account, host=name, server=server.id, cause=cause, spare=spare)
    return step(name, "failed server", "delete", summary, discard)


def parts(snapshot: MachinesSnapshot, cloud: str) -> Iterator[Step]:
    for part in (it for it in snapshot.cloud_states[cloud].orphans if not it.busy):
        account = snapshot.accounts[cloud]
        name = f"{_NOUNS[part.kind]} {part.name}"
        tidy = controller_call(acting.tidy)(account=account, kind=part.kind, identifier=part.id, mark=part.mark)
        target = None if _is_blank(snapshot, part) else Target(f"volume/{part.name}", f"volume {part.id}", data=True)
        summary = f"{part.id}, whose server {'is gone' if target else 'is not there'}"
        yield cloud_step(cloud, name, "delete", summary, tidy, destroys=target, lane=part.id)


def _is_blank(snapshot: MachinesSnapshot, part: Resource) -> bool:
    """Whether an orphan cannot hold data. A volume cannot if it was made for a pending server and never attached."""
    if part.kind != "volumes":
        return True
    for name, machine in snapshot.machines.items():
        if re.fullmatch(rf"{re.escape(snapshot.server_name(name))}-(\d+|boot)", part.name):
            return part.created >= machine.birth - _SLACK and not (machine.mark and part.mark.startswith(machine.mark))
    return False


def awaited(snapshot: MachinesSnapshot) -> Iterator[str]:
    for cloud, state in snapshot.cloud_states.items():
        fresh = (it for it in state.orphans if it.busy and snapshot.now - it.created < _STUCK)
        yield from (f"cloud {cloud} to finish with volume {it.name}" for it in fresh)
        yield from (f"cloud {cloud} to delete server {it.name}" for it in state.servers if it.task == "deleting")


def warnings(snapshot: MachinesSnapshot) -> Iterator[str]:
    for cloud, state in snapshot.cloud_states.items():
        stuck = (it for it in state.orphans if it.busy and snapshot.now - it.created >= _STUCK)
        yield from (
            f"volume {it.name} in cloud {cloud} has no server, and cannot be deleted while it is busy" for it in stuck
        )
