"""Replacing the host key from a server's user data with one that is generated on the server.

The new key is generated, accepted beside the old one, published in the metadata, given to sshd, and tried alone. Only
then is the old one dropped, so a run can end anywhere. The metadata serves a ledger that was lost or restored.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from moorage.base.host import Host
from moorage.engine.protocol import Probe, Step
from moorage.hosts.calls import Call, controller_call, host_call
from moorage.machines import acting, observing
from moorage.machines.planning.steps import step
from moorage.machines.remote import host_key as remote_host_key
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import OWN_HOST_KEY, BootState, HostKeys, Machine, Server

LANE = "host key"
_SUMMARY = "the one from its user data, with one that is made on the server"


def probes(snapshot: MachinesSnapshot, name: str, machine: Machine) -> Iterator[Probe]:
    if machine.rekeyed:
        return
    if snapshot.is_reachable(name):
        yield Probe(_look_key(name), name, host_call(remote_host_key.look)(), "looking at its host key")
    if _is_installed(snapshot, name, machine):
        ssh_probe = controller_call(observing.ssh_probe)(name=name, host=_accepting(machine.host, _next(machine)))
        yield Probe(_trial_key(name), name, ssh_probe, "trying its new host key", volatile=True)


def followed(snapshot: MachinesSnapshot, name: str, machine: Machine, server: Server) -> Machine:
    """The machine with the host keys to accept now. Once it has its own key, the metadata is no longer trusted."""
    if machine.rekeyed:
        return machine
    trial = snapshot.seen(_trial_key(name), BootState)
    seen = snapshot.seen(_look_key(name), HostKeys)
    if trial and not trial.silence:
        return replace(machine, host=_accepting(machine.host, _next(machine)), rekeyed=True)
    coming = (seen.prepared if seen else "") or _next(machine) or server.metadata.get(OWN_HOST_KEY, "")
    return replace(machine, host=_accepting(machine.host, _delivered(machine), coming))


def foreseen(name: str) -> Step:
    return _step(name, _SUMMARY, waits="its server")


def steps(snapshot: MachinesSnapshot, name: str, machine: Machine, server: Server) -> Iterator[Step]:
    if (
        machine.rekeyed
        or not (seen := snapshot.seen(_look_key(name), HostKeys))
        or _is_installed(snapshot, name, machine)
    ):
        return
    if not seen.prepared:
        yield _step(name, _SUMMARY, host_call(remote_host_key.prepare)())
    elif server.metadata.get(OWN_HOST_KEY) != seen.prepared:
        account = snapshot.accounts[machine.cloud]
        publish = controller_call(acting.note)(
            account=account, server=server.id, metadata={OWN_HOST_KEY: seen.prepared}
        )
        yield _step(name, "noting the new one in the server's metadata", publish)
    else:
        install = host_call(remote_host_key.install)(old=_delivered(machine), new=_next(machine))
        yield _step(name, "giving the new one to sshd", install)


def awaited(snapshot: MachinesSnapshot, name: str) -> Iterator[str]:
    if (trial := snapshot.seen(_trial_key(name), BootState)) and trial.silence:
        yield f"{name} to answer with its new host key ({trial.silence})"


def _step(name: str, summary: str, act: Call | None = None, waits: str = "") -> Step:
    return step(name, "host key", "replace", summary, act, waits=waits, lane=LANE)


def _is_installed(snapshot: MachinesSnapshot, name: str, machine: Machine) -> bool:
    seen = snapshot.seen(_look_key(name), HostKeys)
    return bool(seen and _next(machine) and seen == HostKeys(in_use=_next(machine)))


def _delivered(machine: Machine) -> str:
    return machine.host.ssh.host_key.partition("\n")[0]


def _next(machine: Machine) -> str:
    return machine.host.ssh.host_key.partition("\n")[2]


def _accepting(host: Host, *keys: str) -> Host:
    return replace(host, ssh=replace(host.ssh, host_key="\n".join(filter(None, keys))))


def _look_key(name: str) -> str:
    return f"host key of {name}"


def _trial_key(name: str) -> str:
    return f"new host key of {name}"
