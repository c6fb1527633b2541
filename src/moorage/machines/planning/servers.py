"""One host's server: creating it, waiting for it, and deleting it."""

from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.base.values import Pending, revealed
from moorage.engine.protocol import Step
from moorage.hosts.calls import controller_call
from moorage.machines import acting
from moorage.machines.acting import volumes_of
from moorage.machines.planning.changes import Lasting, groups_digest, networks_digest, security_groups, user_data_digest
from moorage.machines.planning.choosing import Choice
from moorage.machines.planning.steps import Details, server_target, step
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import (
    BIRTH,
    FLAVOR,
    FLOATING,
    GROUPS,
    HOST,
    IMAGE,
    MORE_NETWORKS,
    NETWORK,
    PUBLIC_IP,
    UNSECURED,
    USER,
    USER_DATA,
    ZONE,
    Machine,
    Server,
)
from moorage.machines.templates import user_data_of

_USUAL_TIMEOUT = 600.0


def uses_own_network(snapshot: MachinesSnapshot, choice: Choice) -> bool:
    assert choice.place
    named = isinstance(choice.place.network, str) and choice.place.network
    return not named and (snapshot.own_network(choice.place.key) is not None or not choice.entry.networked)


def obstacle(choice: Choice) -> str:
    return "" if choice.place else "; ".join(map(str, choice.faults or choice.passed))


def create(snapshot: MachinesSnapshot, name: str, choice: Choice, lasting: Lasting, waits: str) -> Step:
    group = snapshot.declared[name]
    machine = snapshot.machines.get(name)
    place = choice.place
    entry = choice.entry
    again = ["anew, as its server has vanished"] if machine and machine.vanished else []
    if not place or not machine:
        return step(name, "server", "create", "".join(again), blocked="" if waits else obstacle(choice), waits=waits)
    account = snapshot.accounts[place.key]
    given = user_data_of(snapshot.context.views, group, name)
    user = snapshot.user(name)
    metadata = {HOST: name, USER: user, BIRTH: str(machine.birth), IMAGE: place.image, FLAVOR: place.flavor_text}
    metadata |= {PUBLIC_IP: str(place.public_ip), GROUPS: groups_digest(place)}
    if not entry.secured:
        metadata[UNSECURED] = "yes"
    network = account.name if uses_own_network(snapshot, choice) else place.network
    metadata |= {key: str(it) for key, it in ((ZONE, place.zone), (NETWORK, network)) if it}
    metadata[USER_DATA] = user_data_digest(given)
    if place.more_networks:
        metadata[MORE_NETWORKS] = networks_digest(place)
    metadata |= {key: value for key, value in group.metadata.items() if value is not None}
    fields: dict[str, Any] = {
        "image": entry.image_id,
        "flavor": place.flavor,
        "keypair": account.name,
        "security_groups": security_groups(snapshot, place.key, group.name, place) if entry.secured else [],
        "networks": [network, *place.more_networks] if network else [],
        "volumes": [*volumes_of(place), *lasting.volume_ids],
        "boot_volume": place.boot_volume,
        "server_group": lasting.server_group_id,
        "tags": group.tags,
        "zone": place.zone,
        "public_ip": lasting.address_id or entry.floating,
        "config_drive": place.config_drive,
        "metadata": metadata | {FLOATING: "yes" if entry.floating or place.lasting_ip else "no"},
    }
    login = {"given": revealed(given), "user": user, "authorized": [account.public_key, *group.authorized_keys]}
    login["seed"] = snapshot.seed
    boot = controller_call(acting.boot)(
        account=account,
        login=login,
        spare=choice.spare,
        host=name,
        name=snapshot.server_name(name),
        fields={key: it for key, it in fields.items() if it},
    )
    notes = [*again, f"in cloud {place.key}", place.image, entry.flavor, *(f"{it.size} GiB" for it in place.volumes)]
    if entry.floating:
        notes.append("a public address")
    notes += [f"its lasting volume {key}" for key in place.lasting_volumes]
    if place.lasting_ip:
        notes.append("its lasting address")
    waits = waits or (given.producer if type(given) is Pending else "")
    return step(name, "server", "create", ", ".join(notes), boot, waits=waits, fingerprint=snapshot.fingerprint(name))


def why_not_ready(snapshot: MachinesSnapshot, name: str, server: Server) -> str:
    """Why a server is not ready yet."""
    if ssh_probe := snapshot.ssh_probe(name):
        return ssh_probe.silence
    return f"it is {server.status}" + ("" if server.address else ", with no address")


def starting(snapshot: MachinesSnapshot, name: str, machine: Machine, server: Server) -> Iterator[Step]:
    account = snapshot.accounts[machine.cloud]
    timeout = snapshot.declared[name].boot_timeout if name in snapshot.declared else _USUAL_TIMEOUT
    if server.status == "SHUTOFF":
        yield step(
            name, "server", "start", "it is off", controller_call(acting.start)(account=account, server=server.id)
        )
    elif machine.since and snapshot.now - machine.since > timeout:
        cure = f"see the end of its console log; to try anew, delete server {server.id} and apply again"
        cause = f"it has not answered SSH in {timeout:g} s ({why_not_ready(snapshot, name, server)}); {cure}"
        give_up = controller_call(acting.give_up)(account=account, server=server.id, cause=cause)
        yield step(name, "ssh", "await", "its server, which is overdue", give_up)


def leaving(snapshot: MachinesSnapshot, name: str, server: Server, cause: str, gate: Details) -> Iterator[Step]:
    """The steps that release and delete a server. `gate` holds back the first, unless the release has begun."""
    machine = snapshot.machines[name]
    context = snapshot.context
    if machine.leaving and not gate.get("blocked"):
        gate = {}
    if (other := context.disruptions.get(name)) and not other.erases:
        gate = gate | {"waits": f"the end of its {other.purpose}"}
    always: Details = {"destroys": server_target(name, server.id), "disrupts": True}
    holders = context.clearances[name].draining if other and other.erases else snapshot.holders(name)
    if holders and not machine.leaving and not context.destroying:
        release = controller_call(acting.release)(server=server.id)
        yield step(name, "release", "release", f"from {listing(holders)}", release, **(gate | always))
    if holders:
        gate = {"waits": f"{listing(holders)} to release it"}
    delete = controller_call(acting.delete)(
        account=snapshot.accounts[machine.cloud], kind="servers", identifier=server.id
    )
    sizes = [size for size in (server.boot_volume, *server.volumes.values()) if size]
    volumes = f", with its volumes of {listing(map(str, sizes))} GiB" if sizes else ""
    action = "replace" if name in snapshot.declared else "delete"
    yield step(name, "old server", action, f"{server.id}{volumes}: {cause}", delete, **(gate | always))
