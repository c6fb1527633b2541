"""Which cloud each new server goes to."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from moorage.base.errors import Fault, listing
from moorage.machines.model import Group, Place
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import CatalogueEntry, Server


class Choice(NamedTuple):
    """The cloud chosen for a new server. If there is none, `passed` says why."""

    place: Place | None
    entry: CatalogueEntry
    passed: list[str]
    """Why each cloud before it was passed over."""
    spare: bool = False
    """Whether there is a later cloud to try."""
    faults: tuple[Fault, ...] = ()
    over_quota: bool = False
    """Whether its fault is that no cloud's quota has room."""


def choose(snapshot: MachinesSnapshot, hosts: list[str]) -> dict[str, Choice]:
    """A cloud for each host, within the quotas. A host that is being replaced first gives back what its server uses."""
    room = {cloud: Counter(catalogue.room) for cloud, catalogue in snapshot.catalogues.items()}
    choices = {}
    for name in hosts:
        if (server := snapshot.server(name)) and (cloud := snapshot.machines[name].cloud) in room:
            room[cloud].update({quota: size for quota, size in _uses(server).items() if quota in room[cloud]})
        choice = choices[name] = _choice(snapshot, name, room)
        if choice.place:
            left = room[choice.place.key]
            left.subtract({quota: size for quota, size in choice.entry.needs.items() if quota in left})
    return choices


def _uses(server: Server) -> dict[str, int]:
    uses = {"compute.instances": 1, "compute.cores": server.vcpus, "compute.ram": server.ram}
    sizes = [size for size in (*server.volumes.values(), server.boot_volume) if size]
    uses |= {"block-storage.volumes": len(sizes), "block-storage.gigabytes": sum(sizes)}
    return uses | {"network.floatingip": int(server.floating)}


def _choice(snapshot: MachinesSnapshot, name: str, room: Mapping[str, Mapping[str, int]]) -> Choice:
    group = snapshot.declared[name]
    passed = []
    full = 0
    if snapshot.awaited[group.name]:
        return Choice(None, CatalogueEntry(), [])
    if faults := tuple(_misnamed(snapshot, group)):
        return Choice(None, CatalogueEntry(), list(map(str, faults)), faults=faults)
    for index, place in enumerate(group.places):
        if cause := closed(snapshot, place.key, name):
            passed.append(cause)
        elif short := _short(
            entry := snapshot.catalogue_entry(place.key, group.name) or CatalogueEntry(), room[place.key]
        ):
            passed.append(f"cloud {place.key} has too little left of {listing(short)}")
            full += 1
        else:
            return Choice(place, entry, passed, has_spare(snapshot, name, group.places[index + 1 :]))
    message = f"the quota cannot hold {group.count} of {group.name}: {'; '.join(passed)}"
    fault = Fault(group.counted, message, "lower the count, have the quota raised, or list another cloud")
    over_quota = full == len(group.places)
    return Choice(None, CatalogueEntry(), passed, faults=(fault,) if over_quota else (), over_quota=over_quota)


def closed(snapshot: MachinesSnapshot, cloud: str, name: str) -> str:
    """Why a cloud is not to be tried for a host."""
    if cloud not in snapshot.accounts:
        return f"the site needs its SSH key to begin in cloud {cloud}, and that was lost"
    if cloud not in snapshot.catalogues:
        return snapshot.silence(cloud) or f"cloud {cloud} has not been asked"
    refusals = snapshot.cloud_states[cloud].refusals
    return refusals.get(name) or refusals.get("", "")


def has_spare(snapshot: MachinesSnapshot, name: str, places: tuple[Place, ...]) -> bool:
    return any(not closed(snapshot, place.key, name) for place in places)


def _short(entry: CatalogueEntry, room: Mapping[str, int]) -> list[str]:
    return [quota for quota, size in entry.needs.items() if size > room.get(quota, size)]


def _misnamed(snapshot: MachinesSnapshot, group: Group) -> Iterator[Fault]:
    for place in group.places:
        entry = snapshot.catalogue_entry(place.key, group.name)
        if entry:
            yield from (Fault(place.lines[key], message) for key, message in entry.faults.items())
        if place.key in snapshot.cloud_states and (message := snapshot.cloud_states[place.key].unknown):
            yield Fault(place.lines["cloud"], message)
