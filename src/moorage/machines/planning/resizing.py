"""Giving servers another flavor, one at a time. A resize reboots the host, so every kind must be able to spare it."""

from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec.structs import replace

from moorage.base.errors import Fault, listing
from moorage.engine.disruption import Clearance, Phase
from moorage.engine.protocol import Step
from moorage.hosts.calls import controller_call
from moorage.machines import acting
from moorage.machines.model import COMPONENT
from moorage.machines.planning.changes import cause_to_leave, new_flavor
from moorage.machines.planning.steps import step
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import CatalogueEntry, Machine, Server

PURPOSE = "a resize"
_NAME = "flavor"


def _due(snapshot: MachinesSnapshot) -> dict[str, CatalogueEntry]:
    """By host, in their order, the flavor that each staying server is yet to get."""
    built = (name for name in snapshot.declared if name in snapshot.machines and snapshot.server(name))
    wanting = ((name, new_flavor(snapshot, name)) for name in built)
    return {name: entry for name, entry in wanting if entry and cause_to_leave(snapshot, name) == ""}


class Resizes:
    """`missing` says what a host's server waits for in its cloud. A volume that is growing cannot be moved."""

    def __init__(self, snapshot: MachinesSnapshot, missing: Callable[[str], str] = lambda _: "") -> None:
        self._snapshot = snapshot
        self._missing = missing
        self._due = _due(snapshot)
        self._first = next(iter(self._due), "")

    def phases(self) -> dict[str, Phase]:
        """The hosts that are being resized, or else the one that is next."""
        found = {name: it.resize for name, it in self._snapshot.machines.items() if it.resize is not None}
        return found or ({self._first: Phase.ASKED} if self._first and not self._turn(self._first) else {})

    def _turn(self, name: str) -> str:
        """What a resize waits for before it is asked of the other kinds."""
        snapshot = self._snapshot
        if not self._sees_everything:
            return "a run that covers the whole site"
        machines = snapshot.machines
        before = [it for it, machine in machines.items() if machine.resize is not None or machine.leaving]
        before += [it for it in snapshot.declared if it not in machines or not machines[it].ready]
        if before or name != self._first:
            return f"its turn, after {before[0] if before else self._first}"
        return "the next run, as a step has failed on it" if snapshot.has_failed(name) else ""

    @property
    def _sees_everything(self) -> bool:
        """A narrowed run cannot tell whether the other hosts and components can spare a host."""
        selection = self._snapshot.selection
        return selection.components is None and selection.hosts is None

    def _clearance(self, name: str) -> Clearance | None:
        """It is None unless the host is wanted for its resize, and for nothing else."""
        context = self._snapshot.context
        is_ours = name in context.disruptions and context.disruptions[name].purpose == PURPOSE
        return context.clearances[name] if is_ours else None

    def followed(self, name: str, machine: Machine, server: Server) -> Machine:
        """The machine in its next phase. Only a run that applies takes a host towards being down."""
        snapshot = self._snapshot
        clearance = self._clearance(name)
        may_go_on = snapshot.context.applying and self._sees_everything and not self.faults
        if machine.resize == Phase.OUT:
            is_busy = bool(server.task) or "RESIZE" in server.status
            is_undecided = cause_to_leave(snapshot, name) is None
            if is_busy or is_undecided or (name in self._due and not snapshot.has_failed(name)):
                return machine
            return replace(machine, resize=Phase.RETURNING, since=0.0)
        if machine.resize == Phase.RETURNING:
            is_back = machine.ready and not (clearance and clearance.recovering)
            return replace(machine, resize=None) if is_back or cause_to_leave(snapshot, name) else machine
        if name not in self._due:
            return replace(machine, resize=None)
        if not (may_go_on and clearance) or clearance.vetoes or self._missing(name):
            return machine
        if machine.resize is None:
            return replace(machine, resize=Phase.DRAINING)
        return replace(machine, resize=Phase.OUT, ready=False) if clearance.may_act and machine.ready else machine

    def confirmation(self, name: str, server: Server) -> Iterator[Step]:
        """The end of a resize that was cut off. A host that is to go needs it too, in order to be released."""
        machine = self._snapshot.machines[name]
        if machine.resize == Phase.OUT and server.status == "VERIFY_RESIZE" and not server.task:
            account = self._snapshot.accounts[machine.cloud]
            confirm = controller_call(acting.confirm_resize)(account=account, server=server.id)
            yield step(name, _NAME, "confirm", f"its resize to {server.flavor}", confirm, lane=_NAME)

    def steps(self, name: str, server: Server) -> Iterator[Step]:
        snapshot = self._snapshot
        machine = snapshot.machines[name]
        account = snapshot.accounts[machine.cloud]
        if name in self._due and "RESIZE" not in server.status:
            flavor = self._due[name].flavor
            place = snapshot.places[machine.cloud][snapshot.declared[name].name]
            resize = controller_call(acting.resize)(
                account=account, server=server.id, flavor=flavor, asked=place.flavor_text
            )
            summary = f"{server.flavor} -> {flavor}, which reboots it"
            waits = self._awaited(name, machine, server)
            yield step(name, _NAME, "resize", summary, resize, waits=waits, disrupts=True, lane=_NAME)

    def _awaited(self, name: str, machine: Machine, server: Server) -> str:
        if machine.resize == Phase.OUT:
            return f"the cloud to finish with it ({server.task})" if server.task else ""
        if machine.resize != Phase.DRAINING and (turn := self._turn(name)):
            return turn
        context = self._snapshot.context
        if not (clearance := self._clearance(name)):
            return f"the end of its {context.disruptions[name].purpose}" if name in context.disruptions else "its turn"
        if self.faults:
            return "room in the quota"
        if missing := self._missing(name):
            return missing
        return ("; ".join(clearance.awaited) or "the others to spare it") if context.applying else ""

    def waiting(self) -> Iterator[str]:
        """What passes by itself. So may a veto, soon after another host has been down."""
        snapshot = self._snapshot
        follows_another = any(it[0] == COMPONENT and it[2] == _NAME for it in snapshot.context.done)
        for name, phase in self.phases().items():
            clearance = self._clearance(name)
            server = snapshot.server(name)
            if not server or not snapshot.covers(name) or snapshot.has_failed(name):
                continue
            if phase == Phase.OUT and (server.task or server.status in ("RESIZE", "REVERT_RESIZE")):
                yield f"the cloud to resize {name}"
            elif not clearance:
                continue
            elif phase == Phase.RETURNING and clearance.recovering:
                yield f"{name} to be at work again after its resize ({listing(clearance.awaited)})"
            elif phase == Phase.DRAINING and not clearance.vetoes and clearance.draining:
                yield f"{name} to be ready for its resize ({listing(clearance.awaited)})"
            elif clearance.vetoes and follows_another:
                yield f"{name} to be spared for its resize ({clearance.vetoes[0].cause})"

    @cached_property
    def faults(self) -> list[Fault]:
        """The first group for whose larger flavor a quota has no room."""
        snapshot = self._snapshot
        needed: dict[tuple[str, str], int] = {}
        for name, entry in self._due.items():
            cloud = snapshot.machines[name].cloud
            server = snapshot.server(name)
            assert server
            for quota, had in (("compute.cores", server.vcpus), ("compute.ram", server.ram)):
                total = needed[cloud, quota] = needed.get((cloud, quota), 0) + entry.needs.get(quota, had) - had
                if total > (left := snapshot.catalogues[cloud].room.get(quota, total)):
                    group = snapshot.declared[name].name
                    message = (
                        f"the quota cannot hold {group} as {entry.flavor}: cloud {cloud} has {left} of {quota} left"
                    )
                    at = snapshot.places[cloud][group].lines["flavor"]
                    return [Fault(at, message, "choose a smaller flavor, or have the quota raised")]
        return []
