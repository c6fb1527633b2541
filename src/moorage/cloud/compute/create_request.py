"""The request that creates a server. Every name in the caller's fields is looked up before anything is made."""

import base64
import contextlib
import gzip
import hashlib
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from moorage.base.errors import listing, refusal
from moorage.base.values import Secret, revealed
from moorage.cloud import marks
from moorage.cloud.compute.flavors import Flavor, Flavors, least_sizes
from moorage.cloud.compute.keypairs import KeyPairs
from moorage.cloud.compute.server_groups import ServerGroups
from moorage.cloud.compute.server_reading import IMAGE_KEY
from moorage.cloud.compute.zones import Zones
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.records import Convert, FrozenMap, Raw, Record, boolean, several
from moorage.cloud.core.resource_api import Fields, ip, positive, reference, references
from moorage.cloud.errors import Conflict, Forbidden, NotOffered
from moorage.cloud.network.floating_ips import FloatingIPs
from moorage.cloud.network.networks import Networks, Ports
from moorage.cloud.network.security import SecurityGroups
from moorage.cloud.network.topology import Network
from moorage.cloud.storage.image_record import Image
from moorage.cloud.storage.images import Images
from moorage.cloud.storage.volumes import Volume, Volumes

_MOST_USER_DATA = 65535
_USUAL_BOOT_GIB = 10
# Nova shows user data only to administrators, so a server bears its digest.
USER_DATA_KEY = marks.PRIVATE_PREFIX + "user_data"


def _flavor(value: Any) -> Any:
    return FrozenMap(least_sizes(value)) if isinstance(value, Mapping) else reference(value)


def _user_data(value: Any) -> Secret:
    """User data, encoded for nova. It is a secret, since it often holds passwords."""
    if not isinstance(data := revealed(value), str | bytes):
        raise ValueError("text or bytes")
    data = data.encode() if isinstance(data, str) else data
    # cloud-init unpacks gzip, which fits several times as much under nova's limit.
    for form in (data, gzip.compress(data, mtime=0)):
        if len(encoded := base64.b64encode(form)) <= _MOST_USER_DATA:
            return Secret(encoded.decode())
    raise ValueError("less: nova takes 48 KiB, and this is more even when compressed")


def user_data_digest(encoded: Secret | None, mark: str) -> str:
    """A digest of the user data.

    It is salted and slow, since the data may hold passwords and the whole project can read it.
    """
    if not (data := base64.b64decode(revealed(encoded) or "")):
        return "none"
    # Compressors differ in what they make of the same data.
    with contextlib.suppress(OSError, EOFError, zlib.error):
        data = gzip.decompress(data)
    return hashlib.pbkdf2_hmac("sha256", data, mark.encode(), 50_000).hex()


def _public_ip(value: Any) -> Any:
    try:
        return value if isinstance(value, Record) else boolean(value)
    except ValueError:
        return reference(value)


def _boot_volume(value: Any) -> Any:
    if isinstance(value, bool):
        return value
    return positive(value) if str(value).lstrip("-").isdecimal() else reference(value)


def _entries(needed: str, keys: Mapping[str, Convert]) -> Convert:
    """A list whose items are references, or mappings with these keys."""

    def entry(item: Any) -> Any:
        if not isinstance(item, Mapping):
            return reference(item)
        if needed not in item or item.keys() - keys.keys():
            raise ValueError(f"names, or mappings with {needed} and perhaps {listing(sorted(keys.keys() - {needed}))}")
        return FrozenMap({key: keys[key](value) for key, value in item.items()})

    return lambda value: tuple(map(entry, several(value)))


INPUTS: Mapping[str, Convert] = {
    "image": reference,
    "flavor": _flavor,
    "keypair": reference,
    "user_data": _user_data,
    "server_group": reference,
    "security_groups": references,
    "networks": _entries("network", {"network": reference, "ip": lambda value: ip(str(value))}),
    "ports": references,
    "boot_volume": _boot_volume,
    "keep_boot_volume": boolean,
    "volumes": _entries("size", {"size": positive, "name": reference, "type": reference}),
    "public_ip": _public_ip,
    "ip_pool": reference,
    "reuse_ip": boolean,
}


class CreateRequest(NamedTuple):
    """A new server's fields, with every name resolved.

    A volume is one that exists, or the checked fields of one to make.
    """

    image: Image | None
    flavor: Flavor
    keypair: str
    server_group_id: str
    security_group_ids: tuple[str, ...]
    nics: tuple[Raw, ...]
    boot_volume: Volume | Fields | None
    volumes: tuple[Volume | Fields, ...]
    needs_floating_ip: bool


def resolve(cloud: BaseCloud, wanted: Fields) -> CreateRequest:
    """Look up and check all that a new server's fields name. Nothing is made."""
    if ("image" in wanted) == isinstance(wanted.get("boot_volume"), str | Record):
        raise refusal("a server boots from an image or from a volume that exists", "give image, or boot_volume=NAME")
    image = cloud._of(Images)._lookup(wanted["image"]) if "image" in wanted else None
    if image and image.status != "active":
        cloud._of(Images)._forget()
        raise Conflict(f"cloud {cloud.name}: image '{image.name}' is {image.status}, so nothing can boot from it")
    flavor = choose_flavor(cloud, wanted["flavor"], image)
    if zone := wanted.get("zone"):
        cloud._of(Zones)._lookup(zone.partition(":")[0])
    networks = networks_for(cloud, wanted)
    ports = [cloud._of(Ports)._owned(port) for port in wanted.get("ports", ())]
    groups = tuple(cloud._of(SecurityGroups)._lookup(group).id for group in wanted.get("security_groups", ()))
    # Nova puts the groups only on the ports that it makes.
    for port in ports:
        if "security_groups" in wanted and set(port.security_group_ids) != set(groups):
            message = f"port '{port.name or port.id}' has other security groups than those given, and would keep them"
            raise refusal(message, "give the port the same security_groups, or leave them out of the server")
    nics = [{"uuid": network.id, **({"fixed_ip": fixed} if fixed else {})} for network, fixed in networks]
    return CreateRequest(
        image,
        flavor,
        cloud._of(KeyPairs)._lookup(wanted["keypair"]).name if "keypair" in wanted else "",
        cloud._of(ServerGroups)._lookup(wanted["server_group"]).id if "server_group" in wanted else "",
        groups,
        (*nics, *({"port": port.id} for port in ports)),
        boot_from(cloud, wanted, image, flavor),
        tuple(_free(cloud, volume) for volume in data_volumes(cloud, wanted["name"], wanted)),
        floats(cloud, wanted, [network for network, _ in networks]),
    )


def choose_flavor(cloud: BaseCloud, asked: Any, image: Image | None = None) -> Flavor:
    if not isinstance(asked, Mapping):
        return cloud._of(Flavors)._lookup(asked)
    needs = {"ram": image.min_ram, "disk": image.least_disk} if image else {}
    return cloud._of(Flavors).smallest(
        **{name: max(asked.get(name, 0), needs.get(name, 0)) for name in {*asked, *needs}}
    )


def networks_for(cloud: BaseCloud, wanted: Fields) -> list[tuple[Network, str]]:
    if listed := wanted.get("networks"):
        entries = [entry if isinstance(entry, Mapping) else {"network": entry} for entry in listed]
        return [(cloud._of(Networks)._lookup(entry["network"]), entry.get("ip", "")) for entry in entries]
    if wanted.get("ports"):
        return []
    if default := cloud._of(Networks)._topology().default:
        return [(cloud._of(Networks)._lookup(default), "")]
    try:
        usable = [n for n in cloud._of(Networks)._all() if n.shared or not n.external or cloud._of(Networks)._is_own(n)]
    except (NotOffered, Forbidden):
        return []
    if cloud._of(Networks)._api.service == "compute":
        # Through nova an external network looks like any other, except that it is also a pool.
        pools = set(cloud._of(FloatingIPs)._pool_names()) if cloud._of(FloatingIPs)._source == "nova" else set()
        usable = [network for network in usable if network.name not in pools]
    usable = [network for network in usable if cloud._of(Networks)._is_own(network)] or usable
    if len(usable) > 1:
        cure = "give networks, or flag one as default_interface in clouds.yaml"
        raise refusal(
            f"cloud {cloud.name} has several networks: {listing(sorted(n.name or n.id for n in usable))}", cure
        )
    return [(network, "") for network in usable]


def boot_from(cloud: BaseCloud, wanted: Fields, image: Image | None, flavor: Flavor) -> Volume | Fields | None:
    asked = wanted.get("boot_volume")
    if image is None:
        return _free(cloud, cloud._of(Volumes)._owned(wanted["boot_volume"]))
    if asked is False or (asked is None and (flavor.disk or not cloud.offers("block-storage"))):
        return None
    least = wanted["flavor"].get("disk", 0) if isinstance(wanted["flavor"], Mapping) else 0
    size = asked if type(asked) is int else max(image.least_disk, flavor.disk, least or _USUAL_BOOT_GIB)
    if size < image.least_disk:
        raise refusal(
            f"image '{image.name}' does not fit in {size} GiB", f"give boot_volume={image.least_disk} or more"
        )
    return _new_volume(cloud, {"name": f"{wanted['name']}-boot", "size": size, "image": image})


def data_volumes(cloud: BaseCloud, server: str, wanted: Fields) -> list[Volume | Fields]:
    return [
        _new_volume(cloud, {"name": f"{server}-{number}", **entry})
        if isinstance(entry, Mapping)
        else cloud._of(Volumes)._owned(entry)
        for number, entry in enumerate(wanted.get("volumes", ()), 1)
    ]


def _new_volume(cloud: BaseCloud, fields: Fields) -> Fields:
    cloud._transport.endpoint("block-storage")
    return cloud._of(Volumes)._complete(cloud._of(Volumes)._wanted(None, fields))


def _free(cloud: BaseCloud, volume: Volume | Fields) -> Volume | Fields:
    if isinstance(volume, Volume) and volume.status != "available" and not volume.multiattach:
        raise Conflict(f"{cloud._of(Volumes)._about(volume)} is {volume.status}, so a new server cannot have it")
    return volume


def floats(cloud: BaseCloud, wanted: Fields, networks: Sequence[Network]) -> bool:
    """Whether a new server on these networks needs a floating IP."""
    if not (asked := wanted.get("public_ip")):
        return False
    if asked is not True:
        if (chosen := cloud._of(FloatingIPs)._owned(asked)).fixed_ip:
            raise Conflict(f"cloud {cloud.name}: floating IP {chosen.address} is in use; detach it first")
        return True
    routes = cloud._of(Networks)._topology().routes
    if not may_float(cloud, wanted, any(routes.get((network.name, 4)) for network in networks)):
        return False
    if cloud._of(FloatingIPs)._pool_names() or "ip_pool" in wanted:
        cloud._of(FloatingIPs)._pools(wanted.get("ip_pool"))
    return True


def may_float(cloud: BaseCloud, wanted: Fields, public_already: bool) -> bool:
    """Whether `public_ip=True` calls for a floating IP here."""
    required = cloud._transport.config.flag("requires_floating_ip")
    if "ip_pool" in wanted or required:
        return True
    return required is None and not public_already and cloud._of(FloatingIPs)._source != "none"


def body(
    request: CreateRequest, wanted: Fields, mark: str, boot: Volume | None, volumes: Sequence[Volume], newer: bool
) -> Raw:
    """The JSON that creates the server. `newer` says that nova can be asked to find or make a network."""
    private = {marks.KEY: mark, **({IMAGE_KEY: request.image.name} if request.image and request.image.name else {})}
    private[USER_DATA_KEY] = user_data_digest(wanted.get("user_data"), mark)
    devices = [_device(volume, mark) for volume in volumes]
    if boot:
        devices.insert(0, {**_device(boot, mark), "boot_index": 0})
    elif devices and request.image:
        # Once there is a list of devices, the one to boot from must be in it.
        devices.insert(
            0, {"uuid": request.image.id, "source_type": "image", "destination_type": "local", "boot_index": 0}
        )
    server = {
        "name": wanted["name"],
        "flavorRef": request.flavor.id,
        "imageRef": request.image.id if request.image and not boot else None,
        "metadata": {**wanted.get("metadata", {}), **private},
        "description": wanted.get("description"),
        "tags": sorted(set(wanted.get("tags", ()))),
        "key_name": request.keypair,
        "user_data": wanted.get("user_data"),
        "config_drive": wanted.get("config_drive"),
        "availability_zone": wanted.get("zone"),
        "security_groups": [{"name": group} for group in request.security_group_ids],
        "networks": request.nics or (newer and "auto"),
        "block_device_mapping_v2": devices,
    }
    hints = {"os:scheduler_hints": {"group": request.server_group_id}} if request.server_group_id else {}
    return {"server": {key: value for key, value in server.items() if value}, **hints}


def _device(volume: Volume, mark: str) -> Raw:
    ours = volume.mark == marks.for_parts("", mark)
    return {"uuid": volume.id, "source_type": "volume", "destination_type": "volume", "delete_on_termination": ours}
