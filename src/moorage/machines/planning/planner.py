"""The plan for all of a site's machines: which servers are created and deleted, and in which order."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from moorage.base.errors import Fault, listing
from moorage.engine.protocol import Last, Step
from moorage.machines.model import Network
from moorage.machines.planning import changes, choosing, host_keys, leftovers, logins, servers
from moorage.machines.planning.resizing import Resizes
from moorage.machines.planning.steps import Details, step
from moorage.machines.snapshot import MachinesSnapshot

if TYPE_CHECKING:
    from moorage.machines.planning.prerequisites import Prerequisites


def unbuilt(snapshot: MachinesSnapshot) -> list[str]:
    return [name for name in snapshot.declared if name not in snapshot.machines or not snapshot.machines[name].id]


def needing_catalogues(snapshot: MachinesSnapshot) -> set[str]:
    """The groups for which the clouds' catalogues are needed."""
    built = (name for name in snapshot.declared if name in snapshot.machines and snapshot.machines[name].id)
    wanting = [*unbuilt(snapshot), *(name for name in built if changes.may_differ(snapshot, name))]
    groups = {snapshot.declared[name].name for name in wanting if snapshot.covers(name)}
    return {group for group in groups if not snapshot.awaited[group]}


class Planner:
    def __init__(self, snapshot: MachinesSnapshot) -> None:
        self._snapshot = snapshot
        self._built = {name: server for name in snapshot.machines if (server := snapshot.server(name))}
        causes = ((name, changes.cause_to_leave(snapshot, name)) for name in self._built)
        self._causes = {name: cause for name, cause in causes if cause}
        self._unbuilt = [name for name in unbuilt(snapshot) if snapshot.covers(name)]
        self._stale = [name for name in snapshot.declared if name in self._causes and snapshot.covers(name)]
        self._choices = choosing.choose(snapshot, [*self._unbuilt, *self._stale])
        self.resizes = Resizes(snapshot, lambda name: self._missing_prerequisites(snapshot.machines[name].cloud, name))

    @cached_property
    def steps(self) -> list[Step]:
        snapshot = self._snapshot
        found = [*self._leftovers, *(it for each in self.prerequisites.values() for it in each.steps)]
        for name in dict.fromkeys((*snapshot.declared, *snapshot.machines)):
            # These come first, since a step in the cloud may take the server or its address away.
            found += self._access(name)
            if snapshot.covers(name) and not snapshot.has_failed(name):
                found += self._machine(name)
                if self._is_to_come(name):
                    found.append(host_keys.foreseen(name))
        return found

    @cached_property
    def waiting(self) -> list[str]:
        snapshot = self._snapshot
        busy = {it.host for it in self.steps if not it.destroys and it.lane != host_keys.LANE}
        late = [
            f"{name} to answer ({servers.why_not_ready(snapshot, name, server)})"
            for name, server in self._built.items()
            if self._is_starting(name) and name not in busy and snapshot.covers(name) and not snapshot.has_failed(name)
        ]
        rekeying = (
            it for name in snapshot.tended if not snapshot.has_failed(name) for it in host_keys.awaited(snapshot, name)
        )
        unfinished = (it for each in self.prerequisites.values() for it in each.waiting)
        return [*leftovers.awaited(snapshot), *unfinished, *late, *rekeying, *self.resizes.waiting()]

    @property
    def faults(self) -> list[Fault]:
        """The faults that refuse the site. A full quota is not one while a deletion is about to free part of it."""
        freeing = self._tidying or any(cause == changes.UNDECLARED for cause in self._causes.values())
        final = (choice for choice in self._choices.values() if not (freeing and choice.over_quota))
        refused = (fault for it in self.prerequisites.values() for fault in it.faults)
        return [*(fault for choice in final for fault in choice.faults), *refused, *self.resizes.faults]

    @property
    def warnings(self) -> Iterator[str]:
        snapshot = self._snapshot
        for cloud in sorted(snapshot.accounts.keys() - snapshot.cloud_states.keys()):
            if cloud not in snapshot.touched:
                yield from filter(None, [snapshot.silence(cloud)])
            elif awaited := snapshot.unbuilt_cloud(cloud):
                yield f"the machines in cloud {cloud} can be compared only after {awaited}"
        for name, server in self._built.items():
            if name not in self._causes and (place := snapshot.declared[name].place(snapshot.machines[name].cloud)):
                yield from changes.warnings(snapshot, name, place, server)
            if snapshot.machines[name].ready and server.status != "ACTIVE":
                yield f"the server of {name} is {server.status}"
            if snapshot.machines[name].troubled and any(it[1] == name for it in snapshot.context.done):
                yield f"cloud-init met errors on {name}; see its /var/log/cloud-init-output.log"
        theirs = {name for state in snapshot.cloud_states.values() for name in state.namesakes}
        if doubled := sorted(theirs.intersection(map(snapshot.server_name, self._unbuilt))):
            cure = "if that store is lost, run `moorage recover`, and not `apply`"
            yield f"another store has made servers named {listing(doubled)} already; {cure}"
        for name in snapshot.tended:
            yield from logins.warnings(snapshot, name, snapshot.machines[name])
        yield from leftovers.warnings(snapshot)
        for name, choice in self._choices.items():
            yield from (f"{name} passes over a cloud: {cause}" for cause in choice.passed if choice.place)
        for state in snapshot.cloud_states.values():
            yield from (
                f"{name or 'every server'} went to another cloud: {why}" for name, why in state.refusals.items()
            )

    def clouds_in_use(self) -> set[str]:
        """The clouds that hold something of ours, or are about to."""
        chosen = {choice.place.key for choice in self._choices.values() if choice.place}
        cloud_states = self._snapshot.cloud_states.items()
        chosen |= {machine.cloud for machine in self._snapshot.machines.values()}
        chosen |= {cloud for cloud, it in self.prerequisites.items() if it.holds_any}
        return chosen | {
            cloud for cloud, it in cloud_states if it.servers or it.orphans or it.prerequisites or it.refusals
        }

    @cached_property
    def _leftovers(self) -> list[Step]:
        snapshot = self._snapshot
        found = [
            it for name in filter(snapshot.covers, snapshot.candidates) for it in leftovers.servers(snapshot, name)
        ]
        return found + [it for cloud in snapshot.cloud_states for it in leftovers.parts(snapshot, cloud)]

    @cached_property
    def _tidying(self) -> bool:
        failed = self._snapshot.context.failed
        steps = (it for it in self._leftovers if not it.destroys and it.id not in failed)
        return bool([*steps, *leftovers.awaited(self._snapshot)])

    @cached_property
    def prerequisites(self) -> "dict[str, Prerequisites]":
        """By cloud, for those that have answered."""
        snapshot = self._snapshot
        found = {}
        for cloud, state in snapshot.cloud_states.items():
            if state.unknown or snapshot.forgets(cloud):
                continue
            from moorage.machines.planning.prerequisites import Prerequisites

            coming = {name: it for name, it in self._choices.items() if it.place and it.place.key == cloud}
            staying = [
                name for name in self._built if snapshot.machines[name].cloud == cloud and name not in self._causes
            ]
            hosts = [] if "" in state.refusals else sorted(filter(snapshot.covers, (*coming, *staying)))
            ordered = any(servers.uses_own_network(snapshot, choice) for choice in coming.values())
            needed = ordered or state.prerequisite("networks", snapshot.accounts[cloud].name)
            network = (snapshot.own_network(cloud) or Network()) if needed else None
            spare = not staying and all(choice.spare for choice in coming.values())
            found[cloud] = Prerequisites(snapshot, cloud, dict.fromkeys(hosts), network, spare=spare)
        return found

    def _missing_prerequisites(self, cloud: str, name: str) -> str:
        return self.prerequisites[cloud].missing(name) if cloud in self.prerequisites else ""

    def _lasting(self, cloud: str, name: str) -> changes.Lasting:
        return self.prerequisites[cloud].lasting(name) if cloud in self.prerequisites else changes.Lasting()

    def _awaited(self, name: str) -> str:
        return self._snapshot.awaited[self._snapshot.declared[name].name]

    def _is_starting(self, name: str) -> bool:
        """Whether the run waits for this server. One that is to go is waited for only if it must be released first."""
        wanted = name not in self._causes or bool(self._snapshot.holders(name))
        is_down = self._built[name].task == "deleting" or self._snapshot.is_down_for_resize(name)
        return wanted and not self._snapshot.machines[name].ready and not is_down

    def _machine(self, name: str) -> Iterator[Step]:
        snapshot = self._snapshot
        if name in self._unbuilt:
            choice = self._choices[name]
            # Another host's leftovers are in the way only where the quota is short.
            own = name in snapshot.candidates or any(it.orphans for it in snapshot.cloud_states.values())
            waits = self._awaited(name)
            if self._tidying and (own or not choice.place):
                waits = "the leftovers of an earlier try to be deleted"
            elif choice.place:
                waits = self._missing_prerequisites(choice.place.key, name)
            lasting = self._lasting(choice.place.key, name) if choice.place else changes.Lasting()
            yield servers.create(snapshot, name, choice, lasting, waits)
        elif name not in self._built:
            if snapshot.machines[name].vanished and name in snapshot.declared:
                waits = f"{listing(snapshot.holders(name))} to give the old one up"
                yield step(name, "server", "create", "anew, as its server has vanished", waits=waits)
        elif self._built[name].task != "deleting":
            yield from self._existing(name)

    def _access(self, name: str) -> Iterator[Step]:
        """The steps for logins and host keys. A key is revoked even if another step has failed on the server."""
        snapshot = self._snapshot
        if server := snapshot.tended.get(name):
            yield from logins.steps(snapshot, name, snapshot.machines[name])
            yield from host_keys.steps(snapshot, name, snapshot.machines[name], server)

    def _is_to_come(self, name: str) -> bool:
        """Whether its first login is still ahead."""
        if name in self._unbuilt:
            return True
        machine = self._snapshot.machines[name]
        return name in self._built and name not in self._causes and not machine.ready and not machine.rekeyed

    def _existing(self, name: str) -> Iterator[Step]:
        snapshot = self._snapshot
        server = self._built[name]
        machine = snapshot.machines[name]
        yield from self.resizes.confirmation(name, server)
        if self._is_starting(name):
            yield from servers.starting(snapshot, name, machine, server)
        if name in self._stale:
            gate: Details = {"blocked": servers.obstacle(self._choices[name])}
            if machine.used:
                gate["waits"] = self._turn(name)
                gate["timing"] = Last() if self._follows_another(name) else None
            if (place := self._choices[name].place) and not gate.get("waits"):
                # The old server stays until all is there for the new one.
                gate["waits"] = self._missing_prerequisites(place.key, name)
            if awaited := self._awaited(name):
                gate = {"waits": awaited}
            yield from servers.leaving(snapshot, name, server, self._causes[name], gate)
        elif name in self._causes:
            yield from servers.leaving(snapshot, name, server, self._causes[name], {})
        elif place := snapshot.declared[name].place(machine.cloud):
            if server.status == "ACTIVE" and not server.task and not snapshot.is_down_for_resize(name):
                waits = self._missing_prerequisites(machine.cloud, name) or self._awaited(name)
                yield from changes.updating(snapshot, name, place, server, self._lasting(machine.cloud, name), waits)
            yield from self.resizes.steps(name, server)

    def _turn(self, name: str) -> str:
        """What the replacement of this host waits for. Hosts are replaced one at a time, while no other
        comes or goes.
        """
        snapshot = self._snapshot
        going = [it for it, machine in snapshot.machines.items() if machine.leaving or machine.resize is not None]
        going += [it for it in self._built if it not in snapshot.declared]
        unready = [it for it in snapshot.declared if it not in snapshot.machines or not snapshot.machines[it].ready]
        # A host that is down is replaced before those that are running.
        first = min((it for it in self._stale if snapshot.machines[it].used), key=lambda it: it not in unready)
        before = [it for it in (*going, *unready) if it != name and (it in going or it not in self._stale)]
        if before:
            return f"its turn, after {before[0]}"
        return f"its turn, after {first}" if first != name else ""

    def _follows_another(self, name: str) -> bool:
        """Whether a newer server exists, in which case this one is replaced only once every component is complete."""
        machines = self._snapshot.machines
        return any(machines[it].birth > machines[name].birth for it in self._built if it not in self._causes)
