"""Machines behind the component protocol."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from moorage.base.editor_schema import Schema
from moorage.base.errors import Faults
from moorage.base.host import Host
from moorage.engine.kind import Checkup, EditorSchema, Kind, Section, SiteFiles
from moorage.engine.protocol import Item, Leaving, Observation, Outlook, Presence, Probe, Situation
from moorage.hosts.calls import Request, controller_call
from moorage.machines import looking, site_keys, templates
from moorage.machines.model import COMPONENT, cloud_host
from moorage.machines.planning import host_keys, logins, records
from moorage.machines.planning.changes import cause_to_leave
from moorage.machines.planning.planner import Planner, needing_offers
from moorage.machines.planning.steps import server_target
from moorage.machines.scene import Scene, cloud_key, machine_key, stock_key
from moorage.machines.state import Machine
from moorage.store.intent import Intent
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.model import Template
from moorage.views.stored import ADDRESSES, Views, outputs


class Machines(Kind):
    name = COMPONENT

    @classmethod
    def read(cls, files: SiteFiles) -> None:
        site_keys.read(files)

    @classmethod
    def editor_schema(cls, host_keys: Mapping[str, Schema]) -> EditorSchema:
        return site_keys.editor_schema(host_keys)

    @classmethod
    def login_seed(cls, revision: Revision) -> str:
        return templates.seed_of(revision)

    @classmethod
    def can_forget(cls, section: Section, name: str) -> bool:
        return name.replace("cloud:", "cloud ", 1) in section

    @classmethod
    def checkups(cls, intent: Intent) -> Iterator[Checkup]:
        """Only the clouds that the site names."""
        places = {place.key: place for group in templates.groups_of(intent).values() for place in group.places}
        for cloud, place in places.items():
            yield Checkup("cloud", cloud, Request(controller_call(looking.greet)(place=place), "logging in"))

    def declare(self, intent: Intent, faults: Faults) -> dict[str, Template]:
        return templates.templates(intent)

    def check(self, views: Views, hosts: Collection[str] | None, faults: Faults) -> None:
        templates.check(views, hosts, faults)

    def presence(self, situation: Situation, observation: Observation) -> Presence:
        scene, presence = Scene(situation, observation), Presence({}, {})
        for name in dict.fromkeys((*scene.declared, *scene.machines)):
            machine = scene.machines.get(name)
            if not machine or not _is_reachable(scene, name, machine):
                presence.absent[name] = f"the server of {name}"
            if machine and machine.id and (leaving := _leaving(scene, name, machine)):
                presence.leaving[name] = leaving
        return presence

    def observe(self, situation: Situation, observation: Observation) -> list[Probe]:
        if not situation.selection.covers(COMPONENT):
            return []
        scene = Scene(situation, observation)
        planner = Planner(scene)
        # While all is quiet in the clouds, they are not asked again after each step on a host.
        volatile = bool(planner.waiting) or any(not step.waits and not step.blocked for step in planner.steps)
        return [*_looks(scene, volatile), *_knocks(scene), *_access(scene)]

    def plan(self, situation: Situation, observation: Observation) -> list[Outlook]:
        """Groups that have gone are in the same outlook, since they share clouds, quotas and turns."""
        scene = Scene(situation, observation)
        if not situation.selection.covers(COMPONENT):
            return [Outlook(component=COMPONENT, outputs=_addresses(scene))]
        planner = Planner(scene)
        owns = {machine_key(name): machine or REMOVED for name, machine in records.machines(scene)}
        used = planner.clouds_in_use()
        owns |= {cloud_key(it): scene.with_project(it) if it in used else REMOVED for it in scene.cloud_states}
        outlook = Outlook(component=COMPONENT, steps=planner.steps, waiting=planner.waiting, faults=planner.faults)
        outlook.hopeful = True
        outlook.unknown = bool(scene.touched.keys() - scene.cloud_states.keys())
        outlook.owns, outlook.outputs = owns, _addresses(scene)
        outlook.items, outlook.warnings = list(_items(scene)), list(planner.warnings)
        return [outlook]


def _is_reachable(scene: Scene, name: str, machine: Machine) -> bool:
    """After a crash the ledger may know where a server is, and the views not yet. A host is reached by its view."""
    viewed = scene.situation.views.hosts[name] if name in scene.declared else machine.host
    known = _way_in(viewed) == _way_in(machine.host)
    return machine.ready and known and name not in scene.situation.forgotten and not _is_in_doubt(scene, name, machine)


def _way_in(host: Host) -> tuple[str, str, str]:
    return host.address, host.ssh.host_key, host.ssh.user


def _is_in_doubt(scene: Scene, name: str, machine: Machine) -> bool:
    """Its address may be another's by now, so the cloud is heard first. If the cloud is silent, the host key tells."""
    if machine.cloud in scene.cloud_states:
        server = scene.server(name)
        return not server or server.status == "SHUTOFF" or server.address not in ("", machine.host.address)
    return scene.situation.selection.covers(COMPONENT) and not scene.silence(machine.cloud)


def _leaving(scene: Scene, name: str, machine: Machine) -> Leaving | None:
    lost, situation = machine.vanished or name in scene.situation.forgotten, scene.situation
    if not (lost or machine.leaving or cause_to_leave(scene, name)):
        return None
    begun = lost or machine.leaving or situation.destroying
    return Leaving(server_target(name, machine.id), begun, name in scene.declared, lost)


def _looks(scene: Scene, volatile: bool) -> Iterator[Probe]:
    groups = needing_offers(scene)
    for cloud, account in scene.accounts.items():
        if scene.forgets(cloud):
            continue
        places, host = scene.places.get(cloud, {}), cloud_host(cloud)
        spare = cloud not in scene.touched and all(len(scene.groups[name].places) > 1 for name in places)
        pinned = [machine.id for machine in scene.machines.values() if machine.cloud == cloud]
        look = controller_call(looking.look)(account=account, pinned=pinned, spare=spare)
        yield Probe(cloud_key(cloud), host, look, "looking at its servers", volatile=volatile, optional=spare)
        wanted = {name: place for name, place in places.items() if name in groups}
        if wanted and cloud in scene.cloud_states and not scene.cloud_states[cloud].unknown:
            stock = controller_call(looking.stock)(
                account=account, places=wanted, own_network=bool(scene.own_network(cloud))
            )
            yield Probe(stock_key(cloud), host, stock, "asking what it offers", volatile=volatile, optional=spare)


def _knocks(scene: Scene) -> Iterator[Probe]:
    for name, machine in scene.machines.items():
        server = scene.server(name)
        needed = (name in scene.declared or scene.holders(name)) and scene.covers(name) and not scene.has_failed(name)
        if server and server.status == "ACTIVE" and machine.host.address and not machine.ready and needed:
            knock = controller_call(looking.knock)(name=name, host=machine.host)
            yield Probe(machine_key(name), name, knock, "waiting for SSH", volatile=True)


def _access(scene: Scene) -> Iterator[Probe]:
    for name in scene.tended:
        yield from logins.probes(scene, name, scene.machines[name])
        yield from host_keys.probes(scene, name, scene.machines[name])


def _addresses(scene: Scene) -> dict[str, dict[str, Any]]:
    found: dict[str, Any] = {}
    for name, known in outputs(scene.situation.views.revision, ADDRESSES).items():
        found |= {name: None} if known else {}
    for name, machine in scene.machines.items():
        if name in scene.declared and (host := machine.host).address and not machine.vanished:
            found[name] = records.whereabouts(host)
    return {ADDRESSES: found} if found else {}


def _items(scene: Scene) -> Iterator[Item]:
    for name in filter(scene.covers, dict.fromkeys((*scene.declared, *scene.machines))):
        machine, server = scene.machines.get(name), scene.server(name)
        if machine and server:
            state = "running" if machine.ready else "stopped" if server.status == "SHUTOFF" else "starting"
            state = "unwanted" if name not in scene.declared else "drifted" if cause_to_leave(scene, name) else state
            notes = [f"cloud {machine.cloud}", server.id, server.status, *server.addresses.values()]
            notes += ["cloud-init met errors"] if machine.troubled else []
            yield Item(COMPONENT, name, "server", state, ", ".join(notes))
        elif machine and machine.id and machine.cloud not in scene.cloud_states:
            yield Item(COMPONENT, name, "server", "unknown", f"cloud {machine.cloud} does not answer")
        elif name in scene.declared:
            yield Item(COMPONENT, name, "server", "vanished" if machine and machine.vanished else "pending")
