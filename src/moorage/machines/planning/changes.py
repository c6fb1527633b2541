"""How a server differs from what its group now declares."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from moorage.base.errors import listing
from moorage.base.values import Pending, shown
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import controller_call
from moorage.machines import acting
from moorage.machines.model import Group, Network, Place
from moorage.machines.planning import disks, firewalls
from moorage.machines.planning.steps import step
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import (
    FLAVOR,
    FLOATING,
    GROUPS,
    IMAGE,
    MORE_NETWORKS,
    NETWORK,
    PUBLIC_IP,
    UNSECURED,
    USER_DATA,
    ZONE,
    CatalogueEntry,
    Server,
)
from moorage.machines.templates import user_data_of

UNDECLARED = "it is no longer declared"


class Lasting(NamedTuple):
    """What a host's server is to be given."""

    volume_ids: tuple[str, ...] = ()
    address_id: str = ""
    address: str = ""
    server_group_id: str = ""


class _Update(NamedTuple):
    summary: str
    fields: dict[str, Any]
    metadata: dict[str, str]
    task: str = ""
    destroys: Target | None = None


def cause_to_leave(snapshot: MachinesSnapshot, name: str) -> str | None:
    """Why a host's server has to go. It is empty if the server stays, and None while that is not known."""
    if name not in snapshot.declared:
        return UNDECLARED
    group = snapshot.declared[name]
    cloud = snapshot.machines[name].cloud
    server = snapshot.server(name)
    if not (place := group.place(cloud)):
        return f"cloud {cloud} is no longer listed"
    if not server or not server.mark:
        return None
    entry = snapshot.catalogue_entry(cloud, group.name)
    causes = _moves(snapshot, place, server) if _is_tracked(server) else []
    causes += _refits(snapshot, group, place, server)
    if place.image not in (server.image, server.image_id, server.metadata.get(IMAGE)):
        causes.append(f"image {server.image or server.image_id} -> {place.image}")
    if place.flavor_text not in (server.flavor, server.metadata.get(FLAVOR)):
        if not entry and not causes:
            return None
        if entry and entry.flavor != server.flavor:
            change = f"flavor {server.flavor} -> {entry.flavor or place.flavor_text}"
            if causes or not entry.flavor or not snapshot.machines[name].used:
                causes.append(change)
            elif server.image_id and entry.disk < server.disk:
                causes.append(f"{change}, whose disk is smaller")
    return ", ".join(causes)


def new_flavor(snapshot: MachinesSnapshot, name: str) -> CatalogueEntry | None:
    """The catalogue's entry for a host, if that has another flavor than its server."""
    group = snapshot.declared[name]
    cloud = snapshot.machines[name].cloud
    place = group.place(cloud)
    server = snapshot.server(name)
    if not place or not server or place.flavor_text in (server.flavor, server.metadata.get(FLAVOR)):
        return None
    entry = snapshot.catalogue_entry(cloud, group.name)
    return entry if entry and entry.flavor not in ("", server.flavor) else None


def may_differ(snapshot: MachinesSnapshot, name: str) -> bool:
    """Whether an existing server may differ from its group, so that the cloud's catalogue is needed to tell."""
    place = snapshot.declared[name].place(snapshot.machines[name].cloud)
    server = snapshot.server(name)
    if not server or not server.mark:
        return False
    if not place or (_is_tracked(server) and _moves(snapshot, place, server)):
        return True
    if _refits(snapshot, snapshot.declared[name], place, server):
        return True
    same_image = place.image in (server.image, server.image_id, server.metadata.get(IMAGE))
    same_flavor = place.flavor_text in (server.flavor, server.metadata.get(FLAVOR))
    return not (same_image and same_flavor)


def _is_tracked(server: Server) -> bool:
    """Whether the server's metadata records what was asked for.

    A server without that may have differed all along, and is not replaced for its zone, network or config drive.
    """
    return USER_DATA in server.metadata


def _moves(snapshot: MachinesSnapshot, place: Place, server: Server) -> list[str]:
    """The differences that only a new server can remove. A key that is left out accepts whatever the server has."""
    found = []
    zone = place.zone.partition(":")[0]
    if zone and server.zone not in ("", zone) and server.metadata.get(ZONE) != place.zone:
        found.append(f"zone {server.zone} -> {zone}")
    network = snapshot.accounts[place.key].name if isinstance(place.network, Network) else place.network
    named = snapshot.cloud_states[place.key].names.get(network, network)
    if network and server.networks and named not in server.networks and server.metadata.get(NETWORK) != network:
        found.append(f"network {listing(server.networks)} -> {named}")
    if place.config_drive and not server.config_drive and server.launched:
        found.append("it has no config drive")
    return found


def _refits(snapshot: MachinesSnapshot, group: Group, place: Place, server: Server) -> list[str]:
    """Further differences that only a new server can remove. These count for any server."""
    found = []
    if server.metadata.get(MORE_NETWORKS, "") != networks_digest(place):
        found.append(f"further networks -> {listing(place.more_networks) or 'none'}")
    if place.boot_volume and server.image_id:
        found.append("it does not boot from a volume")
    if place.server_group:
        name = snapshot.accounts[place.key].server_group(group.name, place)
        theirs = snapshot.cloud_states[place.key].prerequisite("server_groups", name)
        if not theirs or server.id not in theirs.users:
            found.append(f"it is in no server group with {place.server_group}")
    return found


def networks_digest(place: Place) -> str:
    return hashlib.sha256(repr(sorted(place.more_networks)).encode()).hexdigest()[:16] if place.more_networks else ""


def user_data_digest(given: Any) -> str:
    """A digest of the user data. Secrets are left out, since the whole project can read the digest."""
    return hashlib.sha256(json.dumps(shown(given), sort_keys=True, default=str).encode()).hexdigest()[:16]


def security_groups(snapshot: MachinesSnapshot, cloud: str, group: str, place: Place) -> list[str]:
    joined = (group,) if snapshot.groups[group].isolated else ("", group)
    ours = [snapshot.accounts[cloud].security_group(it) for it in joined if snapshot.cloud_states[cloud].secures]
    return [*ours, *place.security_groups]


def updating(
    snapshot: MachinesSnapshot, name: str, place: Place, server: Server, lasting: Lasting, waits: str
) -> Iterator[Step]:
    """The steps that change a running server in place. No volume is ever taken away."""
    yield from disks.growing(snapshot.accounts[place.key], name, place, server)
    found = [
        _regrouping(snapshot, name, place, server),
        _volumes(snapshot, name, place, server, lasting),
        _keeping_address(name, server, lasting) if place.lasting_ip else _readdressing(snapshot, name, place, server),
        _labelling(snapshot.declared[name], server),
        _noting_flavor(place, server),
    ]
    updates = [it for it in found if it]
    # An update that needs a grant gets a step of its own, so that it holds back no other.
    together = [it for it in updates if not it.destroys]
    for some in filter(None, [together, *([it] for it in updates if it.destroys)]):
        fields = {key: value for it in some for key, value in it.fields.items()}
        metadata = {key: value for it in some for key, value in it.metadata.items()}
        account = snapshot.accounts[place.key]
        first = some[0]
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


def _regrouping(snapshot: MachinesSnapshot, name: str, place: Place, server: Server) -> _Update | None:
    group = snapshot.declared[name].name
    names = snapshot.cloud_states[place.key].names
    groups = security_groups(snapshot, place.key, group, place)
    # The user's own groups may be given by id, and a server lists only names.
    ours = set(groups) - set(place.security_groups)
    edited = bool(ours) and (not ours <= set(server.security_groups) or len(server.security_groups) != len(groups))
    if UNSECURED in server.metadata or not (edited or server.metadata.get(GROUPS) != groups_digest(place)):
        return None
    update = _Update("its security groups", {"security_groups": groups}, {GROUPS: groups_digest(place)})
    if not (left := sorted(set(server.security_groups) - {names.get(it, it) for it in groups})):
        return update
    target = firewalls.target(group, f"server {server.id}", left)
    return update._replace(summary=f"it leaves {listing(left)}", task="security groups", destroys=target)


def _volumes(snapshot: MachinesSnapshot, name: str, place: Place, server: Server, lasting: Lasting) -> _Update | None:
    new = disks.missing(snapshot.server_name(name), place, server)
    loose = [it for it in lasting.volume_ids if it not in server.attached]
    notes = [f"new volumes of {listing(str(volume['size']) for volume in new)} GiB"] if new else []
    notes += ["its lasting volumes"] if loose else []
    return _Update(", ".join(notes), {"volumes": [*new, *loose]}, {}) if notes else None


def _labelling(group: Group, server: Server) -> _Update | None:
    changed = {key: value for key, value in group.metadata.items() if server.metadata.get(key) != value}
    notes = [
        f"metadata {key}: {server.metadata.get(key, 'none')} -> {'none' if value is None else value}"
        for key, value in changed.items()
    ]
    fields: dict[str, Any] = {"metadata": changed} if changed else {}
    if group.tags not in (None, server.tags):
        notes.append(f"tags {listing(server.tags) or 'none'} -> {listing(group.tags or ()) or 'none'}")
        fields["tags"] = group.tags
    return _Update(", ".join(notes), fields, {}) if fields else None


def _noting_flavor(place: Place, server: Server) -> _Update | None:
    """After a resize by hand, the flavor that was asked for before would still count as met."""
    if place.flavor_text != server.flavor or server.metadata.get(FLAVOR) in (None, place.flavor_text):
        return None
    return _Update(f"its note of the flavor {server.flavor}", {}, {FLAVOR: place.flavor_text})


def _keeping_address(name: str, server: Server, lasting: Lasting) -> _Update | None:
    had = server.addresses.get("public", "") if server.floating else ""
    if had and lasting.address in ("", had):
        return None
    update = _Update("its lasting address", {"public_ip": lasting.address_id}, {PUBLIC_IP: "lasting"})
    if not had:
        return update
    target = Target(f"address/{name}", f"address {had} of server {server.id}")
    return update._replace(summary=f"it gives up {had} for {lasting.address}", task="public address", destroys=target)


def _readdressing(snapshot: MachinesSnapshot, name: str, place: Place, server: Server) -> _Update | None:
    floated = server.metadata.get(FLOATING) == "yes"
    if server.metadata.get(PUBLIC_IP) == str(place.public_ip) and (server.floating or not floated):
        return None
    fields = {"public_ip": place.public_ip is not False} if place.public_ip is not None or floated else {}
    update = _Update("its public address", fields, {PUBLIC_IP: str(place.public_ip)})
    if place.public_ip is not False or not server.floating:
        return update
    address = server.addresses.get("public", "")
    target = Target(f"address/{snapshot.declared[name].name}", f"address {address} of server {server.id}")
    return update._replace(summary=f"it gives up {address}", task="public address", destroys=target)


def groups_digest(place: Place) -> str:
    return hashlib.sha256(repr(sorted(place.security_groups)).encode()).hexdigest()[:16]


def warnings(snapshot: MachinesSnapshot, name: str, place: Place, server: Server) -> Iterator[str]:
    given = user_data_of(snapshot.context.views, snapshot.declared[name], name)
    if not _is_tracked(server):
        yield from (f"{name} differs until its server is replaced: {it}" for it in _moves(snapshot, place, server))
    elif type(given) is not Pending and server.metadata[USER_DATA] != user_data_digest(given):
        yield f"{name} was made with other user data, which cloud-init runs only on a new server"
    yield from disks.warnings(name, place, server)
