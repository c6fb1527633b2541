"""Checks of the fields that a server cannot change. `ensure` refuses another value for any of them."""

from collections.abc import Iterator

from moorage.base.errors import refusal
from moorage.cloud.compute.create_request import USER_DATA_KEY, networks_for, user_data_digest
from moorage.cloud.compute.server_groups import ServerGroups
from moorage.cloud.compute.server_parts import Parts
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.collection import collection_of
from moorage.cloud.core.records import Record
from moorage.cloud.core.resource_api import Fields
from moorage.cloud.network.floating_ips import FloatingIPs
from moorage.cloud.network.networks import Ports
from moorage.cloud.server_record import Server
from moorage.cloud.storage.volumes import Volumes


def check(cloud: BaseCloud, server: Server, wanted: Fields) -> None:
    for find in (_settings, _boot_disk, _interfaces, _pool):
        for difference in find(cloud, server, wanted):
            message = f"server '{server.name}' {difference}, which cannot be changed"
            raise refusal(message, "leave that out, or delete the server first")


def _settings(cloud: BaseCloud, server: Server, wanted: Fields) -> Iterator[str]:
    keypair = wanted.get("keypair", server.keypair)
    if (name := getattr(keypair, "name", keypair)) != server.keypair:
        yield f"has key pair {server.keypair or '(none)'} and not {name}"
    if server.zone and (zone := wanted.get("zone", "").partition(":")[0]) not in ("", server.zone):
        yield f"is in zone {server.zone} and not {zone}"
    if wanted.get("config_drive", server.config_drive) != server.config_drive:
        yield "has a config drive (a cloud may give every server one)" if server.config_drive else "has no config drive"
    if "user_data" in wanted:
        stored = ((collection_of(cloud, Server)._raw(server.id) or {}).get("metadata") or {}).get(USER_DATA_KEY)
        if stored and stored != user_data_digest(wanted["user_data"], server.mark):
            yield "was made with other user_data"
    if "server_group" in wanted:
        group = cloud._of(ServerGroups).get(wanted["server_group"])
        if server.id not in group.server_ids:
            yield f"is not in server group {group.name}"


def _boot_disk(cloud: BaseCloud, server: Server, wanted: Fields) -> Iterator[str]:
    if isinstance(boot := wanted.get("boot_volume"), str | Record):
        volume = cloud._of(Volumes)._owned(wanted["boot_volume"])
        if server.status != "BUILD" and volume.id not in server.volume_ids:
            yield f"does not boot from volume {volume.name or volume.id}"
    elif boot and server.image_id:
        yield "does not boot from a volume"
    elif boot is False and not server.image_id:
        yield "boots from a volume"
    elif "keep_boot_volume" in wanted and not server.image_id and server.status != "BUILD":
        yield from _boot_volume_retention(cloud, server, wanted["keep_boot_volume"])


def _boot_volume_retention(cloud: BaseCloud, server: Server, keep: bool) -> Iterator[str]:
    boot_name = f"{server.name}-boot"
    to_delete = Parts(cloud, server.mark, server.id).volumes_to_delete(server)
    goes = any(each.bootable or each.name == boot_name for each in to_delete if each.id in server.volume_ids)
    attached = map(cloud._of(Volumes)._by_id, server.volume_ids)
    if keep and goes:
        yield "has a boot volume that goes with it"
    elif not keep and not goes and any(each and each.name == boot_name for each in attached):
        yield "has a boot volume that outlives it"


def _pool(cloud: BaseCloud, server: Server, wanted: Fields) -> Iterator[str]:
    """A floating IP from another pool, if the server has one. It does not count if it is to be replaced or removed."""
    if wanted.get("ip_pool") and wanted.get("public_ip", True) is True:
        held = [cloud._of(FloatingIPs).get(each.ip) for each in server.addresses if each.floating]
        if held and not any(cloud._of(FloatingIPs)._is_from(each, wanted["ip_pool"]) for each in held):
            yield f"has its floating IP from the pool {held[0].pool}"


def _interfaces(cloud: BaseCloud, server: Server, wanted: Fields) -> Iterator[str]:
    if server.status == "BUILD" or not (wanted.get("networks") or wanted.get("ports")) or not cloud.offers("network"):
        return
    ports = cloud._of(Ports)._matching({"device_id": server.id})
    for port in map(cloud._of(Ports)._owned, wanted.get("ports", ())):
        if port.device_id != server.id:
            yield f"lacks port {port.name or port.id}"
    if not wanted.get("networks"):
        return
    for network, ip in networks_for(cloud, wanted):
        own = [port for port in ports if port.network_id == network.id]
        if not own:
            yield f"is not on network {network.name or network.id}"
        elif ip and ip not in (each.ip_address for port in own for each in port.fixed_ips):
            yield f"lacks the address {ip}"
