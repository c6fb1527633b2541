"""How a server differs from what its group now declares."""

from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.engine.protocol import Step
from moorage.machines.acting import volumes_of
from moorage.machines.model import Place
from moorage.machines.planning.steps import step
from moorage.machines.scene import Scene, call
from moorage.machines.state import FLAVOR, FLOATING, PUBLIC_IP, UNSECURED, Server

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
    if place.image not in (server.image, server.image_id):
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
        place.image not in (server.image, server.image_id)
        or place.flavor_text not in (server.flavor, server.metadata.get(FLAVOR))
    )


def security_groups(scene: Scene, cloud: str, group: str, place: Place) -> list[str]:
    ours = [scene.grounds[cloud].security_group(it) for it in ("", group)] * scene.sights[cloud].secures
    return [*ours, *place.security_groups]


def mending(scene: Scene, name: str, place: Place, server: Server, waits: str) -> Iterator[Step]:
    """What can be changed on a server as it runs. No volume is ever taken away."""
    fields: dict[str, Any] = {}
    notes, metadata = [], {}
    groups = security_groups(scene, place.key, scene.declared[name].name, place)
    # Those of the user's own may be given by id, so only their number can be compared.
    ours = set() if UNSECURED in server.metadata else set(groups) - set(place.security_groups)
    if not ours <= set(server.security_groups) or (ours and len(server.security_groups) != len(groups)):
        fields["security_groups"] = groups
        notes.append("its security groups")
    if missing := [size for volume, size in _volumes(server, place) if volume not in server.volumes]:
        fields |= {"name": server.name, "volumes": volumes_of(place)}
        notes.append(f"new volumes of {listing(map(str, missing))} GiB")
    floated = server.metadata.get(FLOATING) == "yes"
    if server.metadata.get(PUBLIC_IP) != str(place.public_ip) or (floated and not server.floating):
        metadata[PUBLIC_IP] = str(place.public_ip)
        if place.public_ip is not None or floated:
            fields["public_ip"] = place.public_ip is not False
        notes.append("its public address")
    if notes:
        update = call(
            "acting:update", ground=scene.grounds[place.key], server=server.id, fields=fields, metadata=metadata
        )
        yield step(name, "server", "update", ", ".join(notes), update, waits=waits)


def _volumes(server: Server, place: Place) -> list[tuple[str, int]]:
    return [(f"{server.name}-{number}", volume.size) for number, volume in enumerate(place.volumes, 1)]


def warnings(name: str, place: Place, server: Server) -> Iterator[str]:
    wanted = dict(_volumes(server, place))
    for volume, size in sorted(server.volumes.items()):
        if volume not in wanted and not volume.endswith("-boot"):
            yield f"{name} keeps its volume {volume}, which is no longer declared, until its server is replaced"
        elif wanted.get(volume, size) != size:
            yield f"{name}'s volume {volume} stays at {size} GiB; a new size counts only for new volumes"
