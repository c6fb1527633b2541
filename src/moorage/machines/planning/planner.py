"""All of a site's machines: who comes, who goes, and in which order."""

from collections.abc import Iterator
from functools import cached_property

from moorage.base.errors import Fault, listing
from moorage.engine.protocol import Step
from moorage.machines.model import Network
from moorage.machines.planning import changes, choosing, fixtures, host_keys, leftovers, logins, servers
from moorage.machines.planning.steps import step
from moorage.machines.scene import Scene


def unbuilt(scene: Scene) -> list[str]:
    return [name for name in scene.declared if name not in scene.machines or not scene.machines[name].id]


def needing_offers(scene: Scene) -> set[str]:
    """The groups for which it matters what the clouds have to offer."""
    built = (name for name in scene.declared if name in scene.machines and scene.machines[name].id)
    wanting = [*unbuilt(scene), *(name for name in built if changes.may_differ(scene, name))]
    return {scene.declared[name].name for name in wanting if scene.covers(name)}


class Planner:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._built = {name: server for name in scene.machines if (server := scene.server(name))}
        causes = ((name, changes.cause_to_leave(scene, name)) for name in self._built)
        self._causes = {name: cause for name, cause in causes if cause}
        self._unbuilt = [name for name in unbuilt(scene) if scene.covers(name)]
        self._stale = [name for name in scene.declared if name in self._causes and scene.covers(name)]
        self._choices = choosing.choose(scene, [*self._unbuilt, *self._stale])

    @cached_property
    def steps(self) -> list[Step]:
        scene, found = self._scene, [*self._leftovers, *(it for each in self._fixtures.values() for it in each)]
        for name in dict.fromkeys((*scene.declared, *scene.machines)):
            # These come first, since a step in the cloud may take the server or its address away.
            found += self._access(name)
            if scene.covers(name) and not scene.has_failed(name):
                found += self._machine(name)
                found += [host_keys.foreseen(name)] if self._is_to_come(name) else []
        if scene.situation.selection.hosts is None or scene.situation.destroying:
            found += [it for cloud in scene.cloud_states for it in fixtures.removing(scene, cloud)]
        return found

    @cached_property
    def waiting(self) -> list[str]:
        scene, busy = self._scene, {it.host for it in self.steps if not it.destroys and it.lane != host_keys.LANE}
        late = [
            f"{name} to answer ({servers.lateness(scene, name, server)})"
            for name, server in self._built.items()
            if self._is_starting(name) and name not in busy and scene.covers(name) and not scene.has_failed(name)
        ]
        rekeying = (it for name in scene.tended if not scene.has_failed(name) for it in host_keys.awaited(scene, name))
        return [*leftovers.awaited(scene), *late, *rekeying]

    @property
    def faults(self) -> list[Fault]:
        """A quota is not plainly too small while something is about to give part of it back."""
        freeing = self._tidying or any(cause == changes.UNDECLARED for cause in self._causes.values())
        final = (choice for choice in self._choices.values() if not (freeing and choice.over_quota))
        return [fault for choice in final for fault in choice.faults]

    @property
    def warnings(self) -> Iterator[str]:
        scene = self._scene
        for cloud in scene.accounts.keys() - scene.touched.keys() - scene.cloud_states.keys():
            yield scene.silence(cloud)
        for name, server in self._built.items():
            if name not in self._causes and (place := scene.declared[name].place(scene.machines[name].cloud)):
                yield from changes.warnings(scene, name, place, server)
            if scene.machines[name].ready and server.status != "ACTIVE":
                yield f"the server of {name} is {server.status}"
            if scene.machines[name].troubled and any(it[1] == name for it in scene.situation.done):
                yield f"cloud-init met errors on {name}; see its /var/log/cloud-init-output.log"
        for name in scene.tended:
            yield from logins.warnings(scene, name, scene.machines[name])
        yield from leftovers.warnings(scene)
        for name, choice in self._choices.items():
            yield from (f"{name} passes over a cloud: {cause}" for cause in choice.passed if choice.place)
        for state in scene.cloud_states.values():
            yield from (
                f"{name or 'every server'} went to another cloud: {why}" for name, why in state.refusals.items()
            )

    def clouds_in_use(self) -> set[str]:
        """Those that hold something of ours, or are about to."""
        chosen = {choice.place.key for choice in self._choices.values() if choice.place}
        cloud_states = self._scene.cloud_states.items()
        chosen |= {machine.cloud for machine in self._scene.machines.values()}
        return chosen | {cloud for cloud, it in cloud_states if it.servers or it.orphans or it.fixtures or it.refusals}

    @cached_property
    def _leftovers(self) -> list[Step]:
        scene = self._scene
        found = [it for name in filter(scene.covers, scene.candidates) for it in leftovers.servers(scene, name)]
        return found + [it for cloud in scene.cloud_states for it in leftovers.parts(scene, cloud)]

    @cached_property
    def _tidying(self) -> bool:
        failed = self._scene.situation.failed
        steps = (it for it in self._leftovers if not it.destroys and it.id not in failed)
        return bool([*steps, *leftovers.awaited(self._scene)])

    @cached_property
    def _fixtures(self) -> dict[str, list[Step]]:
        scene, found = self._scene, {}
        for cloud, state in scene.cloud_states.items():
            coming = {name: it for name, it in self._choices.items() if it.place and it.place.key == cloud}
            staying = [name for name in self._built if scene.machines[name].cloud == cloud and name not in self._causes]
            groups = {scene.declared[name].name for name in (*coming, *staying) if scene.covers(name)}
            ordered = any(servers.uses_own_network(scene, choice) for choice in coming.values())
            needed = ordered or state.fixture("networks", scene.accounts[cloud].name)
            network = (scene.own_network(cloud) or Network()) if needed else None
            spare = not staying and all(choice.spare for choice in coming.values())
            if groups and "" not in state.refusals:
                found[cloud] = list(fixtures.making(scene, cloud, groups, network, spare))
        return found

    def _groundwork(self, cloud: str) -> str:
        steps = [it for it in self._fixtures.get(cloud, ()) if not it.destroys]
        return f"the {listing(dict.fromkeys(it.name.partition(' of ')[0] for it in steps))}" if steps else ""

    def _is_starting(self, name: str) -> bool:
        """One that is to go is waited for only if something on it must be released."""
        wanted = name not in self._causes or bool(self._scene.holders(name))
        return wanted and not self._scene.machines[name].ready and self._built[name].task != "deleting"

    def _machine(self, name: str) -> Iterator[Step]:
        scene = self._scene
        if name in self._unbuilt:
            choice = self._choices[name]
            # Another host's leftovers are in the way only where the quota is short.
            own = name in scene.candidates or any(it.orphans for it in scene.cloud_states.values())
            waits = (
                "the leftovers of an earlier try to be deleted" if self._tidying and (own or not choice.place) else ""
            )
            yield servers.create(
                scene, name, choice, waits or (self._groundwork(choice.place.key) if choice.place else "")
            )
        elif name not in self._built:
            if scene.machines[name].vanished and name in scene.declared:
                waits = f"{listing(scene.holders(name))} to give the old one up"
                yield step(name, "server", "create", "anew, as its server has vanished", waits=waits)
        elif self._built[name].task != "deleting":
            yield from self._existing(name)

    def _access(self, name: str) -> Iterator[Step]:
        """A key is taken off a server even if another step has failed there, or it waits to be replaced."""
        scene = self._scene
        if server := scene.tended.get(name):
            yield from logins.steps(scene, name, scene.machines[name])
            yield from host_keys.steps(scene, name, scene.machines[name], server)

    def _is_to_come(self, name: str) -> bool:
        """Whether its first login is still ahead."""
        if name in self._unbuilt:
            return True
        machine = self._scene.machines[name]
        return name in self._built and name not in self._causes and not machine.ready and not machine.rekeyed

    def _existing(self, name: str) -> Iterator[Step]:
        scene, server = self._scene, self._built[name]
        machine = scene.machines[name]
        if self._is_starting(name):
            yield from servers.starting(scene, name, machine, server)
        if name in self._stale:
            turn = {"waits": self._turn(name), "last": self._follows_another(name)} if machine.used else {}
            blocked = servers.obstacle(self._choices[name])
            yield from servers.leaving(scene, name, server, self._causes[name], blocked=blocked, **turn)
        elif name in self._causes:
            yield from servers.leaving(scene, name, server, self._causes[name])
        elif server.status == "ACTIVE" and not server.task and (place := scene.declared[name].place(machine.cloud)):
            yield from changes.mending(scene, name, place, server, self._groundwork(machine.cloud))

    def _turn(self, name: str) -> str:
        """Hosts are replaced one at a time, and only while no other is coming or going."""
        scene = self._scene
        going = [it for it, machine in scene.machines.items() if machine.leaving]
        going += [it for it in self._built if it not in scene.declared]
        unready = [it for it in scene.declared if it not in scene.machines or not scene.machines[it].ready]
        # One that is down and has to be replaced goes before those that are at work.
        first = min((it for it in self._stale if scene.machines[it].used), key=lambda it: it not in unready)
        before = [it for it in (*going, *unready) if it != name and (it in going or it not in self._stale)]
        return f"its turn, after {before[0] if before else first}" if before or first != name else ""

    def _follows_another(self, name: str) -> bool:
        """The next goes only when all is well with the last."""
        machines = self._scene.machines
        return any(machines[it].birth > machines[name].birth for it in self._built if it not in self._causes)
