"""Asking a cloud for our resources and for its catalogue. The number of requests does not grow with the servers."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from moorage.base.errors import InputError
from moorage.base.host import Host
from moorage.cloud import Ambiguous, Conflict, Forbidden, NotFound, NotOffered, Unavailable, marks
from moorage.hosts.calls import Here, host_call
from moorage.machines.clouds import connection, is_hidden, refusals
from moorage.machines.model import OF_SECURITY_GROUP, Place, Rule
from moorage.machines.remote import boot
from moorage.machines.state import (
    HOST,
    MORE_NETWORKS,
    NETWORK,
    OWN_GROUP,
    Account,
    BootState,
    Catalogue,
    CatalogueEntry,
    CloudState,
    Resource,
    Server,
)

if TYPE_CHECKING:
    from moorage.cloud import Cloud
    from moorage.cloud.network.security import SecurityGroup

T = TypeVar("T")
_BOOTED = host_call(boot.state, 20)()
_MISNAMED = (NotFound, Ambiguous, NotOffered, Conflict, InputError)


def look(here: Here, account: Account, pinned: list[str], spare: bool) -> CloudState:
    """Our resources in a cloud. A `spare` cloud has none yet, so after one outage it is not asked again in this run."""
    if spare and (outage := here.memory.get(f"outage {account.key}")):
        raise Unavailable(outage)
    try:
        return _look(connection(here, account), account, pinned, dict(refusals(here, account)))
    except Unavailable as error:
        here.memory[f"outage {account.key}"] = str(error)
        raise
    except InputError as error:
        if account.project:
            raise
        return CloudState(time.time(), unknown=str(error))


def _look(cloud: "Cloud", account: Account, pinned: list[str], refused: dict[str, str]) -> CloudState:
    cloud.forget()

    def ours(collection: Any) -> list[Any]:
        return [each for each in _offered(collection.list) if marks.belongs_to(each.mark, account.owner)]

    # Ports, addresses and volumes are listed before servers. Otherwise those of a brand-new server would seem orphaned.
    parts = {kind: ours(getattr(cloud, kind)) for kind in ("floating_ips", "ports", "volumes")}
    listed = cloud.servers.list()
    servers = {it.id: it for it in listed if marks.belongs_to(it.mark, account.owner) or it.id in pinned}
    # A list leaves out the servers of a cell that is down.
    servers |= {it: found for it in pinned if it not in servers and (found := cloud.servers.find(it))}
    skew = time.time() - cloud._transport.now()
    living = {marks.for_parts(account.owner, it.mark) for it in servers.values()}
    # Nothing is known of a server in a cell that is down, not even its mark.
    blind = any(not it.mark for it in servers.values()) or any(map(is_hidden, listed))
    own_ports = {port.id for port in parts["ports"]}
    orphans = [
        Resource(kind, it.id, it.name or getattr(it, "address", ""), it.mark, _moment(it, skew), _is_busy(kind, it))
        for kind, each in parts.items()
        for it in each
        if marks.is_part(it.mark) and it.mark not in living and not blind and not _is_in_use(it, own_ports)
    ]
    networks = _offered(cloud.networks.list)
    groups = _offered(cloud.security_groups.list)
    names = {it.id: it.name for it in (*networks, *groups)}
    lasting = (
        Resource(kind, it.id, it.name)
        for kind in ("floating_ips", "volumes")
        for it in parts[kind]
        if not marks.is_part(it.mark)
    )
    return CloudState(
        time.time(),
        cloud.project_id,
        tuple(_server(it, parts, names, skew) for it in servers.values()),
        tuple(orphans),
        tuple(_prerequisites(cloud, account, networks, groups, names)),
        bool(groups),
        any(network.external for network in networks),
        refused,
        region=cloud.region or "",
        names=names,
        namesakes=tuple(it.name for it in listed if it.id not in servers and HOST in it.metadata),
        lasting=tuple(lasting),
    )


def _offered(listing: Callable[[], list[T]]) -> list[T]:
    try:
        return listing()
    except NotOffered:
        return []


def _moment(record: Any, skew: float) -> float:
    return float(record.created_at.timestamp() + skew) if record.created_at else 0.0


def _is_busy(kind: str, part: Any) -> bool:
    return kind == "volumes" and part.status != "available" and not part.status.startswith("error")


def _is_in_use(part: Any, own_ports: set[str]) -> bool:
    """Whether someone uses it on another server, or on a port of their own such as a virtual address's."""
    users = (*getattr(part, "server_ids", ()), getattr(part, "server_id", ""), getattr(part, "device_id", ""))
    port = getattr(part, "port_id", "")
    return any(users) or bool(port and port not in own_ports)


def _addresses(server: Any, names: dict[str, str]) -> tuple[str, dict[str, str]]:
    """The address to connect to, and all by name. The private one is on its first network."""
    named = {"private": server.private_ip, "public": server.public_ip, "public_ipv6": server.public_ipv6}
    address: str = server.address
    if MORE_NETWORKS in server.metadata:
        fixed = sorted((it for it in server.addresses if not it.floating), key=lambda it: -it.version)
        by_network = {it.network: it.ip for it in fixed}
        first = server.metadata.get(NETWORK, "")
        private = by_network.pop(names.get(first, first), server.private_ip)
        address = private if address == server.private_ip else address
        named = by_network | named | {"private": private}
    return address, {name: it for name, it in named.items() if it}


def _server(server: Any, parts: dict[str, list[Any]], names: dict[str, str], skew: float) -> Server:
    address, addresses = _addresses(server, names)
    own = [it for it in parts["volumes"] if it.id in server.volume_ids and marks.is_part(it.mark)]
    floating = (it for it in parts["floating_ips"] if it.server_id == server.id and marks.is_part(it.mark))
    same = ("id", "name", "status", "task", "fault", "mark", "image", "image_id", "flavor", "ram", "vcpus", "disk")
    return Server(
        **{name: getattr(server, name) for name in (*same, "security_groups", "zone", "config_drive", "tags")},
        address=address,
        networks=tuple(sorted({each.network for each in server.addresses} - {""})),
        launched=bool(server.launched_at),
        created=_moment(server, skew),
        metadata=dict(server.metadata),
        addresses=addresses,
        floating=any(each.floating for each in server.addresses),
        volumes={it.name or it.id: it.size for it in own if not it.bootable},
        boot_volume=sum(it.size for it in own if it.bootable),
        volume_ids={it.name or it.id: it.id for it in own if not it.bootable},
        boot_volume_id=next((it.id for it in own if it.bootable), ""),
        attached=server.volume_ids,
        floating_id=next((it.id for it in floating), ""),
    )


def _prerequisites(
    cloud: "Cloud", account: Account, networks: list[Any], groups: "list[SecurityGroup]", names: dict[str, str]
) -> Iterator[Resource]:
    """What was made for the site's servers to stand on."""

    def ours(records: list[Any]) -> list[Any]:
        return [each for each in records if marks.belongs_to(each.mark, account.owner)]

    if networks := ours(networks):
        subnets = ours(cloud.subnets.list(name=account.name))
        for it in ours(_offered(lambda: cloud.routers.list(name=account.name))):
            yield Resource("routers", it.id, it.name, users=it.subnet_ids)
        yield from (Resource("subnets", it.id, it.name, cidr=it.cidr, dns_servers=it.dns_servers) for it in subnets)
        yield from (Resource("networks", it.id, it.name) for it in networks)
    yield from (
        Resource("security_groups", it.id, it.name, rules=tuple(sorted(_rules(it, names)))) for it in ours(groups)
    )
    # These cannot carry a mark. A key pair is known by its public key, and a server group by the account's name.
    pair = cloud.keypairs.find(account.name)
    if pair and " ".join(pair.public_key.split()[:2]) in (account.public_key, account.former_key):
        yield Resource("keypairs", pair.id, pair.name)
    with suppress(NotOffered, Forbidden):
        for it in (it for it in cloud.server_groups.list() if it.name.startswith(f"{account.name}-")):
            yield Resource("server_groups", it.id, it.name, users=it.server_ids)


def _rules(group: "SecurityGroup", names: dict[str, str]) -> Iterator[Rule]:
    for it in (rule for rule in group.rules if rule.direction == "ingress"):
        anyone = "::/0" if it.ethertype == "IPv6" else ""
        other = it.remote_group_id and OF_SECURITY_GROUP + names.get(it.remote_group_id, it.remote_group_id)
        remote = OWN_GROUP if it.remote_group_id == group.id else other or it.remote_cidr or anyone
        ports = tuple(port for port in (it.port_min, it.port_max) if port is not None)
        yield Rule(it.protocol.removeprefix("ipv6-"), ports, remote)


def catalogue(here: Here, account: Account, places: dict[str, Place], own_network: bool) -> Catalogue:
    cloud = connection(here, account)
    room = {}
    # Where quotas cannot be read, the cloud's refusal will tell.
    with suppress(Forbidden, NotFound, NotOffered):
        room = {quota.name: max(quota.limit - quota.used, 0) for quota in cloud.quotas.list() if quota.limit >= 0}
    return Catalogue({group: _catalogue_entry(cloud, place, own_network) for group, place in places.items()}, room)


def _catalogue_entry(cloud: "Cloud", place: Place, own_network: bool) -> CatalogueEntry:
    # It needs the extra `cloud`, which checking a site does not.
    from moorage.cloud.compute import create_request

    faults: dict[str, str] = {}

    def found(key: str, find: Callable[..., T], *args: Any) -> T | None:
        try:
            return find(*args)
        except _MISNAMED as error:
            faults.setdefault(key, str(error))
            return None

    image = found("image", cloud.images.get, place.image)
    if image and image.status != "active":
        faults["image"] = f"image '{place.image}' is {image.status} in cloud {place.key}, so nothing can boot from it"
    flavor = found("flavor", create_request.choose_flavor, cloud, place.flavor, image)
    if (
        image
        and flavor
        and (flavor.ram < image.min_ram or (0 < flavor.disk < image.least_disk and not place.boot_volume))
    ):
        needed = f"{image.min_ram} MiB of memory and a disk of {image.least_disk} GiB"
        faults["flavor"] = f"flavor {flavor.name} is too small for image {place.image}, which needs {needed}"
    for name in place.security_groups:
        found("security_groups", cloud.security_groups.get, name)
    for name in {volume.type for volume in place.volumes} - {""}:
        found("volumes", cloud.volume_types.get, name)
    if place.zone:
        found("zone", cloud.zones.get, place.zone.partition(":")[0])
    if not cloud.offers("block-storage"):
        lacking = (key for key in ("volumes", "boot_volume") if getattr(place, key))
        faults |= dict.fromkeys(lacking, f"cloud {place.key} does not offer volumes")
    if image and 0 < place.boot_volume < image.least_disk:
        faults["boot_volume"] = f"image {place.image} needs a volume of {image.least_disk} GiB or more"
    wanted: dict[str, Any] = {"name": "", "image": image, "flavor": place.flavor}
    if place.boot_volume:
        wanted["boot_volume"] = place.boot_volume
    if isinstance(place.network, str) and place.network:
        wanted["networks"] = [place.network]
    ours = own_network and "networks" not in wanted
    if ours and not cloud.offers("network"):
        faults["network"] = f"cloud {place.key} does not let its users make networks"
    networks = [] if ours else [it for it, _ in found("network", create_request.networks_for, cloud, wanted) or ()]
    secured = all(it.port_security for it in networks)
    for further in filter(None, [found("more_networks", cloud.networks.get, name) for name in place.more_networks]):
        if further.port_security != secured:
            cause = "a server on both could be in no security group"
            faults["more_networks"] = f"only one of {further.name} and the first network has port security, and {cause}"
    if faults or not image or not flavor:
        return CatalogueEntry(faults)
    floating = False
    try:
        is_wanted = place.public_ip is not False and not place.lasting_ip
        floating = is_wanted and create_request.floats(cloud, {"public_ip": True}, networks)
    except NotOffered as error:
        if place.public_ip:
            faults["public_ip"] = str(error)
    boot = create_request.boot_from(cloud, wanted, image, flavor)
    sizes = [*(volume.size for volume in place.volumes), *([boot["size"]] if isinstance(boot, dict) else [])]
    needs = {"compute.instances": 1, "compute.cores": flavor.vcpus, "compute.ram": flavor.ram}
    needs |= {"block-storage.volumes": len(sizes), "block-storage.gigabytes": sum(sizes)}
    needs |= {"network.floatingip": int(floating)}
    networked = bool(networks) or not cloud.offers("network")
    return CatalogueEntry(faults, image.id, flavor.name, networked, floating, needs, secured, flavor.disk)


def ssh_probe(here: Here, name: str, host: Host) -> BootState:
    reply = here.answers(name, host, _BOOTED)
    # The cure at the end of an error is for a host that has answered before, so it is cut off.
    return (
        msgspec.convert(reply.value, BootState) if reply.state == "done" else BootState(reply.error.rpartition("; ")[0])
    )


def greet(here: Here, place: Place) -> str:
    cloud = connection(here, Account(place.cloud, place.region, "default", "", ""))
    return f"project {cloud.project_id}, {len(cloud.flavors.list())} flavors"
