"""Machines behind the component protocol."""

from collections.abc import Iterator, Mapping
from typing import Any

from moorage.base.editor_schema import Schema
from moorage.base.errors import Faults
from moorage.base.host import Host
from moorage.base.values import Secret
from moorage.engine.disruption import Disruption, Phase
from moorage.engine.kind import Checkup, EditorSchema, Kind, Reach, Section, SiteFiles
from moorage.engine.protocol import ComponentPlan, Item, Leaving, Observation, PlanContext, Presence, Probe
from moorage.engine.recovery import Recovered, RecoveryContext
from moorage.hosts.calls import Request, controller_call
from moorage.machines import observing, site_keys, templates
from moorage.machines.model import COMPONENT
from moorage.machines.planning import host_keys, logins, records, resizing
from moorage.machines.planning.changes import cause_to_leave
from moorage.machines.planning.planner import Planner, needing_catalogues
from moorage.machines.planning.steps import server_target
from moorage.machines.snapshot import MachinesSnapshot, catalogue_key, cloud_key, machine_key, resource_key
from moorage.machines.state import Machine, Server
from moorage.resources.logins import may_give_settings
from moorage.resources.model import MACHINES_LOGIN, components_of
from moorage.store.intent import Intent
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.model import SITE, Template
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
    def held_clouds(cls, section: Section) -> list[str]:
        return [key.removeprefix(cloud_key("")) for key in section if key.startswith(cloud_key(""))]

    @classmethod
    def checkups(cls, intent: Intent) -> Iterator[Checkup]:
        """A login to each cloud that the site names outright."""
        places = {place.key: place for group in templates.groups_of(intent).values() for place in group.places}
        built = {name for name, it in components_of(intent).items() if may_give_settings(it.login["cloud"])}
        for place in (it for it in places.values() if it.cloud not in built):
            yield Checkup("cloud", place.key, Request(controller_call(observing.greet)(place=place), "logging in"))

    def declare(self, intent: Intent, faults: Faults) -> dict[str, Template]:
        return templates.templates(intent)

    def check(self, views: Views, reach: Reach, faults: Faults) -> None:
        templates.check(views, reach.rows if reach.values_only else None, faults)

    def presence(self, context: PlanContext, observation: Observation) -> Presence:
        snapshot = MachinesSnapshot(context, observation)
        presence = Presence({}, {}, resizing.Resizes(snapshot).phases())
        for name in dict.fromkeys((*snapshot.declared, *snapshot.machines)):
            machine = snapshot.machines.get(name)
            if not machine or not _is_reachable(snapshot, name, machine):
                presence.absent[name] = f"the server of {name}"
            if machine and machine.id and (leaving := _leaving(snapshot, name, machine)):
                presence.leaving[name] = leaving
        return presence

    def disruptions(self, context: PlanContext) -> Iterator[Disruption]:
        for host, leaving in context.presence.leaving.items():
            phase = Phase.DRAINING if leaving.begun else Phase.ASKED
            yield Disruption(host=host, purpose="release", phase=phase, erases=True, returns=leaving.returns)
        for host, phase in context.presence.restarting.items():
            yield Disruption(host=host, purpose=resizing.PURPOSE, phase=phase, reboots=True, heeds_terms=True)

    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        if not context.selection.covers(COMPONENT):
            return []
        snapshot = MachinesSnapshot(context, observation)
        planner = Planner(snapshot)
        # While all is quiet in the clouds, they are not asked again after each step on a host.
        volatile = bool(planner.waiting) or any(step.unhindered for step in planner.steps)
        looks = list(_looks(snapshot, volatile))
        # What servers need depends on where they go, and so on these answers.
        asked = (it for it in looks if not snapshot.unbuilt_cloud(it.cloud))
        if all(it.key in observation.values or it.key in observation.errors for it in asked):
            looks += filter(None, (it.probe(volatile=volatile) for it in planner.prerequisites.values()))
        return [*looks, *_ssh_probes(snapshot), *_access(snapshot)]

    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        """One plan for all groups, removed ones included, since they share clouds and quotas and are
        replaced in turn.
        """
        snapshot = MachinesSnapshot(context, observation)
        if not context.selection.covers(COMPONENT):
            return [ComponentPlan(component=COMPONENT, outputs=_addresses(snapshot))]
        planner = Planner(snapshot)
        owns = {machine_key(name): machine or REMOVED for name, machine in records.machines(snapshot, planner.resizes)}
        owns |= _resource_entries(snapshot, planner)
        used = planner.clouds_in_use()
        for cloud in snapshot.cloud_states:
            owns[cloud_key(cloud)] = snapshot.with_project(cloud).for_the_ledger if cloud in used else REMOVED
        outlasting = {name for account in snapshot.touched.values() for name in account.after}
        unseen = snapshot.touched.keys() - snapshot.cloud_states.keys()
        component_plan = ComponentPlan(
            component=COMPONENT,
            steps=planner.steps,
            waiting=planner.waiting,
            faults=planner.faults,
            waits_after_failure=True,
            unknown=bool(unseen) or any(it.is_unknown for it in planner.prerequisites.values()),
            before=tuple(sorted(name for name in outlasting if name not in context.views.templates)),
            owns=owns,
            outputs=_addresses(snapshot) | _logins(snapshot),
            items=list(_items(snapshot)),
            warnings=list(planner.warnings),
        )
        return [component_plan]

    def traces(self, context: RecoveryContext, observation: Observation) -> list[Probe]:
        from moorage.machines.recovery import probes

        return list(probes(context))

    def recover(self, context: RecoveryContext, observation: Observation) -> Recovered:
        from moorage.machines.recovery import recover

        return recover(context, observation)


def _resource_entries(snapshot: MachinesSnapshot, planner: Planner) -> dict[str, Any]:
    entries = {cloud: dict.fromkeys(owned) for cloud, owned in snapshot.resources.items() if snapshot.forgets(cloud)}
    entries |= {cloud: it.entries for cloud, it in planner.prerequisites.items()}
    return {
        resource_key(cloud, address): it or REMOVED for cloud, own in entries.items() for address, it in own.items()
    }


def _logins(snapshot: MachinesSnapshot) -> dict[str, dict[str, Any]]:
    """A login that a component gives is kept for as long as anything that was made with it."""
    stored = (kind for kind in snapshot.context.views.revision.outputs if kind.startswith(MACHINES_LOGIN))
    found: dict[str, Any] = {it: None for it in stored if it.removeprefix(MACHINES_LOGIN) not in snapshot.accounts}
    for cloud in snapshot.cloud_states:
        if settings := snapshot.accounts[cloud].settings:
            found[MACHINES_LOGIN + cloud] = Secret(settings)
        elif cloud in snapshot.places and MACHINES_LOGIN + cloud in snapshot.context.views.revision.outputs:
            found[MACHINES_LOGIN + cloud] = None
    return {kind: {SITE: login} for kind, login in found.items()}


def _is_reachable(snapshot: MachinesSnapshot, name: str, machine: Machine) -> bool:
    """Whether the machine is ready and its view has its address. After a crash the view may lag behind the ledger."""
    viewed = snapshot.context.views.hosts[name] if name in snapshot.declared else machine.host
    known = _login_details(viewed) == _login_details(machine.host)
    return (
        machine.ready and known and name not in snapshot.context.forgotten and not _is_in_doubt(snapshot, name, machine)
    )


def _login_details(host: Host) -> tuple[str, str, str, bool]:
    return host.address, host.ssh.host_key, host.ssh.user, host.ssh.own_identity


def _is_in_doubt(snapshot: MachinesSnapshot, name: str, machine: Machine) -> bool:
    """Whether the machine's address may belong to another server by now.

    The cloud is asked first. If it does not answer, the host key guards against reaching the wrong server.
    """
    if machine.cloud in snapshot.cloud_states:
        server = snapshot.server(name)
        return not server or server.status == "SHUTOFF" or server.address not in ("", machine.host.address)
    return snapshot.context.selection.covers(COMPONENT) and not snapshot.silence(machine.cloud)


def _leaving(snapshot: MachinesSnapshot, name: str, machine: Machine) -> Leaving | None:
    lost = machine.vanished or name in snapshot.context.forgotten
    context = snapshot.context
    if not (lost or machine.leaving or cause_to_leave(snapshot, name)):
        return None
    begun = lost or machine.leaving or context.destroying
    return Leaving(server_target(name, machine.id), begun, name in snapshot.declared, lost)


def _looks(snapshot: MachinesSnapshot, volatile: bool) -> Iterator[Probe]:
    groups = needing_catalogues(snapshot)
    for cloud, account in snapshot.accounts.items():
        login = snapshot.site_logins.get(cloud)
        if snapshot.forgets(cloud) or (login and login.awaited):
            continue
        places = snapshot.places.get(cloud, {})
        spare = cloud not in snapshot.touched and all(len(snapshot.groups[name].places) > 1 for name in places)
        pinned = [machine.id for machine in snapshot.machines.values() if machine.cloud == cloud]
        look = controller_call(observing.look)(account=account, pinned=pinned, spare=spare)
        after = login.after if login else ()
        yield Probe(cloud_key(cloud), "", look, "looking at its servers", after, volatile, optional=spare, cloud=cloud)
        wanted = {name: place for name, place in places.items() if name in groups}
        if wanted and cloud in snapshot.cloud_states and not snapshot.cloud_states[cloud].unknown:
            catalogue = controller_call(observing.catalogue)(
                account=account, places=wanted, own_network=bool(snapshot.own_network(cloud))
            )
            yield Probe(
                catalogue_key(cloud),
                "",
                catalogue,
                "asking what it offers",
                volatile=volatile,
                optional=spare,
                cloud=cloud,
            )


def _ssh_probes(snapshot: MachinesSnapshot) -> Iterator[Probe]:
    for name, machine in snapshot.machines.items():
        server = snapshot.server(name)
        needed = (
            (name in snapshot.declared or snapshot.holders(name))
            and snapshot.covers(name)
            and (not snapshot.has_failed(name) or machine.resize == Phase.RETURNING)
            and not snapshot.is_down_for_resize(name)
        )
        if server and server.status == "ACTIVE" and machine.host.address and not machine.ready and needed:
            ssh_probe = controller_call(observing.ssh_probe)(name=name, host=machine.host)
            yield Probe(machine_key(name), name, ssh_probe, "waiting for SSH", volatile=True)


def _access(snapshot: MachinesSnapshot) -> Iterator[Probe]:
    for name in snapshot.tended:
        yield from logins.probes(snapshot, name, snapshot.machines[name])
        yield from host_keys.probes(snapshot, name, snapshot.machines[name])


def _addresses(snapshot: MachinesSnapshot) -> dict[str, dict[str, Any]]:
    found: dict[str, Any] = {}
    for name, known in outputs(snapshot.context.views.revision, ADDRESSES).items():
        if known:
            found[name] = None
    for name, machine in snapshot.machines.items():
        if name in snapshot.declared and (host := machine.host).address and not machine.vanished:
            found[name] = records.whereabouts(host)
    return {ADDRESSES: found} if found else {}


def _items(snapshot: MachinesSnapshot) -> Iterator[Item]:
    for name in filter(snapshot.covers, dict.fromkeys((*snapshot.declared, *snapshot.machines))):
        machine = snapshot.machines.get(name)
        server = snapshot.server(name)
        if machine and server:
            notes = [f"cloud {machine.cloud}", server.id, server.status, *server.addresses.values()]
            if machine.troubled:
                notes.append("cloud-init met errors")
            state = _state(snapshot, name, machine, server)
            yield Item(COMPONENT, name, "server", state, ", ".join(notes))
        elif machine and machine.id and machine.cloud not in snapshot.cloud_states:
            awaited = snapshot.unbuilt_cloud(machine.cloud)
            cause = f"is asked only after {awaited}" if awaited else "does not answer"
            yield Item(COMPONENT, name, "server", "unknown", f"cloud {machine.cloud} {cause}")
        elif name in snapshot.declared:
            yield Item(COMPONENT, name, "server", "vanished" if machine and machine.vanished else "pending")


def _state(snapshot: MachinesSnapshot, name: str, machine: Machine, server: Server) -> str:
    if name not in snapshot.declared:
        return "unwanted"
    if cause_to_leave(snapshot, name):
        return "drifted"
    if machine.ready:
        return "running"
    return "stopped" if server.status == "SHUTOFF" else "starting"
