"""How a server differs from what its group now declares."""

import hashlib
import itertools
from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.engine.protocol import Step
from moorage.machines.acting import volumes_of
from moorage.machines.model import Place
from moorage.machines.planning.steps import step
from moorage.machines.scene import Scene, call
from moorage.machines.state import FLAVOR, FLOATING, GROUPS, IMAGE, PUBLIC_IP, UNSECURED, Server

UNDECLARED = "it is no longer declared"


def cause_to_leave(scene: Scene, name: str) -> str | None:
    """Empty if its server stays, and None while that cannot be told."""
    if name not in scene.declared:
        return UNDECLARED
    group, cloud, server = scene.declared[name], scene.machines[name].cloud, scene.server(name)
    if not (place := group.place(cloud)):
        return f"cloud {cloud} is no longer listed"
    if not server or not server.mark:
        return None
    offer, causes = scene.offer(cloud, group.name), []
    if place.image not in (server.image, server.image_id, server.metadata.get(IMAGE)):
        causes.append(f"image {server.image or server.image_id} -> {place.image}")
    if place.flavor_text not in (server.flavor, server.metadata.get(FLAVOR)):
        if not offer and not causes:
            return None
        if offer and offer.flavor != server.flavor:
            causes.append(f"flavor {server.flavor} -> {offer.flavor or place.flavor_text}")
    return ", ".join(causes)


def may_differ(scene: Scene, name: str) -> bool:
    """Whether what the cloud has to offer bears on a server that exists."""
    place, server = scene.declared[name].place(scene.machines[name].cloud), scene.server(name)
    if not server or not server.mark:
        return False
    return not place or (
        place.image not in (server.image, server.image_id, server.metadata.get(IMAGE))
        or place.flavor_text not in (server.flavor, server.metadata.get(FLAVOR))
    )


def security_groups(scene: Scene, cloud: str, group: str, place: Place) -> list[str]:
    ours = [scene.accounts[cloud].security_group(it) for it in ("", group) if scene.cloud_states[cloud].secures]
    return [*ours, *place.security_groups]


def mending(scene: Scene, name: str, place: Place, server: Server, waits: str) -> Iterator[Step]:
    """What can be changed on a server as it runs. No volume is ever taken away."""
    fields: dict[str, Any] = {}
    notes, metadata = [], {}
    groups = security_groups(scene, place.key, scene.declared[name].name, place)
    # Those of the user's own may be given by id, and a server has only names.
    ours = set(groups) - set(place.security_groups)
    edited = bool(ours) and (not ours <= set(server.security_groups) or len(server.security_groups) != len(groups))
    if UNSECURED not in server.metadata and (edited or server.metadata.get(GROUPS) != groups_digest(place)):
        fields["security_groups"], metadata[GROUPS] = groups, groups_digest(place)
        notes.append("its security groups")
    # They are counted, since anyone may rename them.
    if missing := volumes_of(place)[len(server.volumes) :]:
        names = (f"{scene.server_name(name)}-{number}" for number in itertools.count(1))
        free = (it for it in names if it not in server.volumes)
        fields["volumes"] = [volume | {"name": next(free)} for volume in missing]
        notes.append(f"new volumes of {listing(str(volume['size']) for volume in missing)} GiB")
    floated = server.metadata.get(FLOATING) == "yes"
    if server.metadata.get(PUBLIC_IP) != str(place.public_ip) or (floated and not server.floating):
        metadata[PUBLIC_IP] = str(place.public_ip)
        if place.public_ip is not None or floated:
            fields["public_ip"] = place.public_ip is not False
        notes.append("its public address")
    if notes:
        update = call(
            "acting:update", account=scene.accounts[place.key], server=server.id, fields=fields, metadata=metadata
        )
        yield step(name, "server", "update", ", ".join(notes), update, waits=waits)


def groups_digest(place: Place) -> str:
    return hashlib.sha256(repr(sorted(place.security_groups)).encode()).hexdigest()[:16]


def warnings(name: str, place: Place, server: Server) -> Iterator[str]:
    wanted = sorted(volume.size for volume in place.volumes[: len(server.volumes)])
    if (sizes := sorted(server.volumes.values())) != wanted:
        yield f"{name} keeps its volumes of {listing(map(str, sizes))} GiB until its server is replaced"
