"""The volumes of a running server. They are added and grown, and never taken away."""

import itertools
from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.engine.protocol import Step
from moorage.hosts.calls import controller_call
from moorage.machines import acting
from moorage.machines.model import Place
from moorage.machines.planning.steps import step
from moorage.machines.state import Account, Server


def missing(server_name: str, place: Place, server: Server) -> list[dict[str, Any]]:
    """The fields of the volumes that are yet to be made for it."""
    names = (f"{server_name}-{number}" for number in itertools.count(1))
    free = (it for it in names if it not in server.volumes)
    # Volumes are counted, not matched by name, since anyone may rename them.
    return [volume | {"name": next(free)} for volume in acting.volumes_of(place)[len(server.volumes) :]]


def _sizes(place: Place, server: Server) -> dict[str, int]:
    """The size that is declared for each volume, by name. One that has a declared size keeps it, in any order."""
    left = [volume.size for volume in place.volumes[: len(server.volumes)]]
    differing = []
    for name in sorted(server.volumes, key=lambda name: (len(name), name)):
        if server.volumes[name] in left:
            left.remove(server.volumes[name])
        else:
            differing.append(name)
    return dict(zip(differing, left, strict=False))


def growing(account: Account, host: str, place: Place, server: Server) -> Iterator[Step]:
    wanted = [
        (name, server.volume_ids.get(name, ""), server.volumes[name], it) for name, it in _sizes(place, server).items()
    ]
    if server.boot_volume:
        wanted.append(("to boot from", server.boot_volume_id, server.boot_volume, place.boot_volume))
    for name, identifier, had, size in wanted:
        if size > had:
            grow = controller_call(acting.grow)(account=account, volume=identifier, size=size)
            yield step(host, f"volume {name}", "grow", f"{had} -> {size} GiB", grow, lane=identifier)


def warnings(host: str, place: Place, server: Server) -> Iterator[str]:
    shrinking = any(size < server.volumes[name] for name, size in _sizes(place, server).items())
    if shrinking or len(server.volumes) > len(place.volumes):
        sizes = listing(map(str, sorted(server.volumes.values())))
        yield f"{host} keeps its volumes of {sizes} GiB until its server is replaced"
    if 0 < place.boot_volume < server.boot_volume:
        yield f"{host} keeps its boot volume of {server.boot_volume} GiB until its server is replaced"
