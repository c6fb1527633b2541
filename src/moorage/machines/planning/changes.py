"""How a server differs from what its group now declares."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from moorage.base.errors import listing
from moorage.base.values import Pending, shown
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import controller_call
from moorage.machines import acting
from moorage.machines.acting import volumes_of
from moorage.machines.model import Network, Place
from moorage.machines.planning import firewalls
from moorage.machines.planning.steps import step
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import (
    FLAVOR,
    FLOATING,
    GROUPS,
    IMAGE,
    NETWORK,
    PUBLIC_IP,
    UNSECURED,
    USER_DATA,
    ZONE,
    Server,
)
from moorage.machines.templates import user_data_of

UNDECLARED = "it is no longer declared"


class _Mend(NamedTuple):
    summary: str
    fields: dict[str, Any]
    metadata: dict[str, str]
    task: str = ""
    destroys: Target | None = None


def cause_to_leave(snapshot: MachinesSnapshot, name: str) -> str | None:
    """Empty if its server stays, and None while that cannot be told."""
    if name not in snapshot.declared:
        return UNDECLARED
    group, cloud, server = snapshot.declared[name], snapshot.machines[name].cloud, snapshot.server(name)
    if not (place := group.place(cloud)):
        return f"cloud {cloud} is no longer listed"
    if not server or not server.mark:
        return None
    offer, causes = snapshot.offer(cloud, group.name), _moves(snapshot, place, server) if _is_tracked(server) else []
    if place.image not in (server.image, server.image_id, server.metadata.get(IMAGE)):
        causes.append(f"image {server.image or server.image_id} -> {place.image}")
    if place.flavor_text not in (server.flavor, server.metadata.get(FLAVOR)):
        if not offer and not causes:
            return None
        if offer and offer.flavor != server.flavor:
            causes.append(f"flavor {server.flavor} -> {offer.flavor or place.flavor_text}")
    return ", ".join(causes)


def may_differ(snapshot: MachinesSnapshot, name: str) -> bool:
    """Whether what the cloud has to offer bears on a server that exists."""
    place, server = snapshot.declared[name].place(snapshot.machines[name].cloud), snapshot.server(name)
    if not server or not server.mark:
        return False
    if not place or (_is_tracked(server) and _moves(snapshot, place, server)):
        return True
    return place.image not in (server.image, server.image_id, server.metadata.get(IMAGE)) or place.flavor_text not in (
        server.flavor,
        server.metadata.get(FLAVOR),
    )


def _is_tracked(server: Server) -> bool:
    """Its metadata says what it was asked to be. Any other may have differed all along, and is not replaced for it."""
    return USER_DATA in server.metadata


def _moves(snapshot: MachinesSnapshot, place: Place, server: Server) -> list[str]:
    """What only a new server can have. A key that is left out is met by whatever it has."""
    found, zone = [], place.zone.partition(":")[0]
    if zone and server.zone not in ("", zone) and server.metadata.get(ZONE) != place.zone:
        found.append(f"zone {server.zone} -> {zone}")
    network = snapshot.accounts[place.key].name if isinstance(place.network, Network) else place.network
    named = snapshot.cloud_states[place.key].names.get(network, network)
    if network and server.networks and named not in server.networks and server.metadata.get(NETWORK) != network:
        found.append(f"network {listing(server.networks)} -> {named}")
    if place.config_drive and not server.config_drive and server.launched:
        found.append("it has no config drive")
    return found


def user_data_digest(given: Any) -> str:
    """A secret is left out, since the whole project can read the digest."""
    return hashlib.sha256(json.dumps(shown(given), sort_keys=True, default=str).encode()).hexdigest()[:16]


def security_groups(snapshot: MachinesSnapshot, cloud: str, group: str, place: Place) -> list[str]:
    ours = [snapshot.accounts[cloud].security_group(it) for it in ("", group) if snapshot.cloud_states[cloud].secures]
    return [*ours, *place.security_groups]


def mending(snapshot: MachinesSnapshot, name: str, place: Place, server: Server, waits: str) -> Iterator[Step]:
    """What can be changed on a server as it runs. No volume is ever taken away."""
    found = [_regrouping(snapshot, name, place, server), _volumes(snapshot, name, place, server)]
    found.append(_readdressing(snapshot, name, place, server))
    mends = [it for it in found if it]
    # What needs a grant holds back nothing else.
    together = [it for it in mends if not it.destroys]
    for some in filter(None, [together, *([it] for it in mends if it.destroys)]):
        fields = {key: value for it in some for key, value in it.fields.items()}
        metadata = {key: value for it in some for key, value in it.metadata.items()}
        account, first = snapshot.accounts[place.key], some[0]
        update = controller_call(acting.update)(account=account, server=server.id, fields=fields, metadata=metadata)
        summary = ", ".join(it.summary for it in some)
        yield step(
            name,
            first.task or "server",
            "update",
            summary,
            update,
            lane=first.task,
            waits=waits,
            destroys=first.destroys,
        )


def _regrouping(snapshot: MachinesSnapshot, name: str, place: Place, server: Server) -> _Mend | None:
    group, names = snapshot.declared[name].name, snapshot.cloud_states[place.key].names
    groups = security_groups(snapshot, place.key, group, place)
    # Those of the user's own may be given by id, and a server has only names.
    ours = set(groups) - set(place.security_groups)
    edited = bool(ours) and (not ours <= set(server.security_groups) or len(server.security_groups) != len(groups))
    if UNSECURED in server.metadata or not (edited or server.metadata.get(GROUPS) != groups_digest(place)):
        return None
    mend = _Mend("its security groups", {"security_groups": groups}, {GROUPS: groups_digest(place)})
    if not (left := sorted(set(server.security_groups) - {names.get(it, it) for it in groups})):
        return mend
    target = firewalls.target(group, f"server {server.id}", left)
    return mend._replace(summary=f"it leaves {listing(left)}", task="security groups", destroys=target)


def _volumes(snapshot: MachinesSnapshot, name: str, place: Place, server: Server) -> _Mend | None:
    # They are counted, since anyone may rename them.
    if not (missing := volumes_of(place)[len(server.volumes) :]):
        return None
    names = (f"{snapshot.server_name(name)}-{number}" for number in itertools.count(1))
    free = (it for it in names if it not in server.volumes)
    summary = f"new volumes of {listing(str(volume['size']) for volume in missing)} GiB"
    return _Mend(summary, {"volumes": [volume | {"name": next(free)} for volume in missing]}, {})


def _readdressing(snapshot: MachinesSnapshot, name: str, place: Place, server: Server) -> _Mend | None:
    floated = server.metadata.get(FLOATING) == "yes"
    if server.metadata.get(PUBLIC_IP) == str(place.public_ip) and (server.floating or not floated):
        return None
    fields = {"public_ip": place.public_ip is not False} if place.public_ip is not None or floated else {}
    mend = _Mend("its public address", fields, {PUBLIC_IP: str(place.public_ip)})
    if place.public_ip is not False or not server.floating:
        return mend
    address = server.addresses.get("public", "")
    target = Target(f"address/{snapshot.declared[name].name}", f"address {address} of server {server.id}")
    return mend._replace(summary=f"it gives up {address}", task="public address", destroys=target)


def groups_digest(place: Place) -> str:
    return hashlib.sha256(repr(sorted(place.security_groups)).encode()).hexdigest()[:16]


def warnings(snapshot: MachinesSnapshot, name: str, place: Place, server: Server) -> Iterator[str]:
    given = user_data_of(snapshot.context.views, snapshot.declared[name], name)
    if not _is_tracked(server):
        yield from (f"{name} differs until its server is replaced: {it}" for it in _moves(snapshot, place, server))
    elif type(given) is not Pending and server.metadata[USER_DATA] != user_data_digest(given):
        yield f"{name} was made with other user data, which cloud-init runs only on a new server"
    wanted = sorted(volume.size for volume in place.volumes[: len(server.volumes)])
    if (sizes := sorted(server.volumes.values())) != wanted:
        yield f"{name} keeps its volumes of {listing(map(str, sizes))} GiB until its server is replaced"
