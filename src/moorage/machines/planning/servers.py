"""One host's server: ordering it, waiting for it, and taking it away."""

from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.base.values import Pending, revealed
from moorage.engine.protocol import Step
from moorage.hosts.calls import controller_call
from moorage.machines import acting
from moorage.machines.acting import volumes_of
from moorage.machines.planning.changes import groups_digest, security_groups, user_data_digest
from moorage.machines.planning.choosing import Choice
from moorage.machines.planning.steps import server_target, step
from moorage.machines.scene import Scene
from moorage.machines.state import (
    BIRTH,
    FLAVOR,
    FLOATING,
    GROUPS,
    HOST,
    IMAGE,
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


def uses_own_network(scene: Scene, choice: Choice) -> bool:
    assert choice.place
    named = isinstance(choice.place.network, str) and choice.place.network
    return not named and (scene.own_network(choice.place.key) is not None or not choice.offer.networked)


def obstacle(choice: Choice) -> str:
    return "" if choice.place else "; ".join(map(str, choice.faults or choice.passed))


def create(scene: Scene, name: str, choice: Choice, waits: str) -> Step:
    group, machine, place, offer = scene.declared[name], scene.machines.get(name), choice.place, choice.offer
    again = ["anew, as its server has vanished"] if machine and machine.vanished else []
    if not place or not machine:
        return step(name, "server", "create", "".join(again), blocked="" if waits else obstacle(choice), waits=waits)
    account, given = scene.accounts[place.key], user_data_of(scene.situation.views, group, name)
    user = scene.user(name)
    metadata = {HOST: name, USER: user, BIRTH: str(machine.birth), IMAGE: place.image, FLAVOR: place.flavor_text}
    metadata |= {PUBLIC_IP: str(place.public_ip), GROUPS: groups_digest(place)}
    metadata |= {} if offer.secured else {UNSECURED: "yes"}
    network = account.name if uses_own_network(scene, choice) else place.network
    metadata |= {key: str(it) for key, it in ((ZONE, place.zone), (NETWORK, network)) if it}
    metadata[USER_DATA] = user_data_digest(given)
    fields: dict[str, Any] = {
        "image": offer.image_id,
        "flavor": place.flavor,
        "keypair": account.name,
        "security_groups": security_groups(scene, place.key, group.name, place) if offer.secured else [],
        "networks": [network] if network else [],
        "volumes": volumes_of(place),
        "zone": place.zone,
        "public_ip": offer.floating,
        "config_drive": place.config_drive,
        "metadata": metadata | {FLOATING: "yes" if offer.floating else "no"},
    }
    login = {"given": revealed(given), "user": user, "authorized": [account.public_key, *group.authorized_keys]}
    boot = controller_call(acting.boot)(
        account=account,
        login=login,
        spare=choice.spare,
        host=name,
        name=scene.server_name(name),
        fields={key: it for key, it in fields.items() if it},
    )
    notes = [*again, f"in cloud {place.key}", place.image, offer.flavor, *(f"{it.size} GiB" for it in place.volumes)]
    notes += ["a public address"] if offer.floating else []
    waits = waits or (given.producer if type(given) is Pending else "")
    return step(name, "server", "create", ", ".join(notes), boot, waits=waits, form=scene.form(name))


def lateness(scene: Scene, name: str, server: Server) -> str:
    """What a server that is not ready is at."""
    knock = scene.knock(name)
    return knock.silence if knock else f"it is {server.status}" + ("" if server.address else ", with no address")


def starting(scene: Scene, name: str, machine: Machine, server: Server) -> Iterator[Step]:
    account = scene.accounts[machine.cloud]
    timeout = scene.declared[name].boot_timeout if name in scene.declared else _USUAL_TIMEOUT
    if server.status == "SHUTOFF":
        yield step(
            name, "server", "start", "it is off", controller_call(acting.start)(account=account, server=server.id)
        )
    elif machine.since and scene.now - machine.since > timeout:
        cure = f"see the end of its console log; to try anew, delete server {server.id} and apply again"
        cause = f"it has not answered SSH in {timeout:g} s ({lateness(scene, name, server)}); {cure}"
        give_up = controller_call(acting.give_up)(account=account, server=server.id, cause=cause)
        yield step(name, "ssh", "await", "its server, which is overdue", give_up)


def leaving(scene: Scene, name: str, server: Server, cause: str, **gate: Any) -> Iterator[Step]:
    """`gate` holds back its first step. Once the release has begun, there is no reason to stop half way."""
    machine, holders = scene.machines[name], scene.holders(name)
    gate = {} if machine.leaving and not gate.get("blocked") else gate
    target = server_target(name, server.id)
    if holders and not machine.leaving and not scene.situation.destroying:
        release = controller_call(acting.release)(server=server.id)
        yield step(name, "release", "release", f"from {listing(holders)}", release, destroys=target, **gate)
    if holders:
        gate = {"waits": f"{listing(holders)} to release it"}
    delete = controller_call(acting.delete)(account=scene.accounts[machine.cloud], kind="servers", identifier=server.id)
    volumes = f", with its volumes of {listing(map(str, server.volumes.values()))} GiB" if server.volumes else ""
    action = "replace" if name in scene.declared else "delete"
    yield step(name, "old server", action, f"{server.id}{volumes}: {cause}", delete, destroys=target, **gate)
