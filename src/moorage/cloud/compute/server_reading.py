"""Reading nova's JSON into a server's record. The code is written out for speed: lists of thousands are common."""

from collections.abc import Iterable, Mapping

from moorage.cloud import marks
from moorage.cloud.core.records import EMPTY, Raw, moment
from moorage.cloud.core.resource_api import without_private
from moorage.cloud.network.topology import Topology
from moorage.cloud.server_record import Address, Server

# What the image was called when the server was made. Providers put new images under old names.
IMAGE_KEY = marks.PRIVATE_PREFIX + "image"
_POWER = {1: "running", 3: "paused", 4: "stopped", 6: "crashed", 7: "suspended"}


# A server's floating addresses as their own service tells them, each with the fixed one that it points at.
Floating = Iterable[tuple[str, str | None]]


def fixed_ips(raw: Raw) -> list[str]:
    entries = (entry for entries in (raw.get("addresses") or EMPTY).values() for entry in entries)
    return [entry["addr"] for entry in entries if entry.get("OS-EXT-IPS:type") != "floating"]


def _addresses(raw: Raw, topology: Topology, floating: Floating | None) -> list[Address]:
    """A server's addresses. Nova's copy of the floating ones lags, so it is used only if `floating` is unknown."""
    found = []
    for network, entries in (raw.get("addresses") or EMPTY).items():
        for entry in entries:
            ip = entry["addr"]
            version = entry["version"]
            mac = entry.get("OS-EXT-IPS-MAC:mac_addr") or ""
            if entry.get("OS-EXT-IPS:type") != "floating":
                found.append(Address(ip, version, network, mac, False, topology.is_public(network, ip, version)))
            elif floating is None:
                found.append(Address(ip, version, network, mac, True, True))
    return with_floating(found, floating) if floating else found


def with_floating(addresses: Iterable[Address], floating: Floating) -> list[Address]:
    found = list(addresses)
    for ip, fixed in floating:
        behind = next((each for each in found if each.ip == fixed), None)
        found.append(Address(ip, 4, behind.network if behind else "", behind.mac if behind else "", True, True))
    return found


def read(raw: Raw, topology: Topology, floating: Floating | None, flavors: Mapping[str, Raw]) -> Server:
    """A server's record. `flavors` is for the microversions that give only a flavor's id."""
    get = raw.get
    flavor = get("flavor") or EMPTY
    stored = get("metadata") or EMPTY
    flavor = flavors.get(flavor["id"], EMPTY) if "id" in flavor else flavor
    addresses = _addresses(raw, topology, floating)
    public, public6, private, best = topology.choose(addresses)
    groups = get("security_groups")
    volumes = get("os-extended-volumes:volumes_attached")
    tags = get("tags")
    created = get("created")
    launched = get("OS-SRV-USG:launched_at")
    updated = get("updated")
    return Server(
        id=raw["id"],
        name=get("name") or "",
        status=get("status") or "",
        project_id=get("tenant_id"),
        created_at=moment(created) if created else None,
        mark=stored.get(marks.KEY, ""),
        description=get("description") or "",
        task=get("OS-EXT-STS:task_state") or "",
        power=_POWER.get(get("OS-EXT-STS:power_state") or 0, ""),
        fault=(get("fault") or EMPTY).get("message") or "",
        flavor=flavor.get("original_name", ""),
        ram=flavor.get("ram", 0),
        vcpus=flavor.get("vcpus", 0),
        disk=flavor.get("disk", 0),
        image=stored.get(IMAGE_KEY, ""),
        image_id=(get("image") or EMPTY).get("id", ""),
        keypair=get("key_name") or "",
        zone=get("OS-EXT-AZ:availability_zone") or "",
        config_drive=bool(get("config_drive")),
        security_groups=tuple(sorted({group["name"] for group in groups})) if groups else (),
        volume_ids=tuple([volume["id"] for volume in volumes]) if volumes else (),
        metadata=without_private(stored) if stored else EMPTY,
        tags=tuple(sorted(tags)) if tags else (),
        locked=bool(get("locked")),
        lock_reason=get("locked_reason") or "",
        addresses=tuple(addresses),
        address=best,
        public_ip=public,
        public_ipv6=public6,
        private_ip=private,
        host_id=get("hostId") or "",
        user_id=get("user_id") or "",
        launched_at=moment(launched) if launched else None,
        updated_at=moment(updated) if updated else None,
    )
