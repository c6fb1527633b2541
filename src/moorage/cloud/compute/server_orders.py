"""From what a caller asks of a new server to the request that makes it. Everything is looked up before that."""

from __future__ import annotations

import base64
import contextlib
import gzip
import hashlib
import zlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from moorage.base.errors import listing, refusal
from moorage.base.values import Secret, revealed
from moorage.cloud import marks
from moorage.cloud.compute.server_records import IMAGE_KEY
from moorage.cloud.compute.supplies import Flavor, least_sizes
from moorage.cloud.core.kind import Fields, ip, positive, reference, references
from moorage.cloud.core.records import Convert, FrozenMap, Raw, Record, boolean, several
from moorage.cloud.errors import Conflict, Forbidden, NotOffered
from moorage.cloud.network.topology import Network
from moorage.cloud.storage.images import Image
from moorage.cloud.storage.volumes import Volume

if TYPE_CHECKING:
    from moorage.cloud.cloud import Cloud

_MOST_USER_DATA = 65535
_USUAL_BOOT_GIB = 10
# Nova shows user data only to administrators, so a server bears its digest.
USER_DATA_KEY = marks.PRIVATE_PREFIX + "user_data"


def _flavor(value: Any) -> Any:
    return FrozenMap(least_sizes(value)) if isinstance(value, Mapping) else reference(value)


def _user_data(value: Any) -> Secret:
    """Encoded for nova. It often holds passwords, so no diff shows it."""
    if not isinstance(data := revealed(value), str | bytes):
        raise ValueError("text or bytes")
    data = data.encode() if isinstance(data, str) else data
    # cloud-init unpacks gzip, which fits several times as much under nova's limit.
    for form in (data, gzip.compress(data, mtime=0)):
        if len(encoded := base64.b64encode(form)) <= _MOST_USER_DATA:
            return Secret(encoded.decode())
    raise ValueError("less: nova takes 48 KiB, and this is more even when compressed")


def user_data_digest(encoded: Secret | None, mark: str) -> str:
    """Salted and slow, since the data may hold passwords and the whole project can read the digest."""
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


class Order(NamedTuple):
    """A volume is either one that exists, or the checked fields of one to make."""

    image: Image | None
    flavor: Flavor
    keypair: str
    server_group_id: str
    security_group_ids: tuple[str, ...]
    nics: tuple[Raw, ...]
    boot_volume: Volume | Fields | None
    volumes: tuple[Volume | Fields, ...]
    needs_floating_ip: bool


def place(cloud: Cloud, wanted: Fields) -> Order:
    if ("image" in wanted) == isinstance(wanted.get("boot_volume"), str | Record):
        raise refusal("a server boots from an image or from a volume that exists", "give image, or boot_volume=NAME")
    image = cloud.images._lookup(wanted["image"]) if "image" in wanted else None
    if image and image.status != "active":
        cloud.images._forget()
        raise Conflict(f"cloud {cloud.name}: image '{image.name}' is {image.status}, so nothing can boot from it")
    flavor = choose_flavor(cloud, wanted["flavor"], image)
    if zone := wanted.get("zone"):
        cloud.zones._lookup(zone.partition(":")[0])
    networks = networks_for(cloud, wanted)
    ports = [cloud.ports._owned(port) for port in wanted.get("ports", ())]
    groups = tuple(cloud.security_groups._lookup(group).id for group in wanted.get("security_groups", ()))
    # Nova puts the groups only on the ports that it makes.
    for port in ports:
        if "security_groups" in wanted and set(port.security_group_ids) != set(groups):
            message = f"port '{port.name or port.id}' has other security groups than those given, and would keep them"
            raise refusal(message, "give the port the same security_groups, or leave them out of the server")
    nics = [{"uuid": network.id, **({"fixed_ip": fixed} if fixed else {})} for network, fixed in networks]
    return Order(
        image,
        flavor,
        cloud.keypairs._lookup(wanted["keypair"]).name if "keypair" in wanted else "",
        cloud.server_groups._lookup(wanted["server_group"]).id if "server_group" in wanted else "",
        groups,
        (*nics, *({"port": port.id} for port in ports)),
        boot_from(cloud, wanted, image, flavor),
        tuple(_free(cloud, volume) for volume in data_volumes(cloud, wanted["name"], wanted)),
        floats(cloud, wanted, [network for network, _ in networks]),
    )


def choose_flavor(cloud: Cloud, asked: Any, image: Image | None = None) -> Flavor:
    if not isinstance(asked, Mapping):
        return cloud.flavors._lookup(asked)
    needs = {"ram": image.min_ram, "disk": image.least_disk} if image else {}
    return cloud.flavors.smallest(**{name: max(asked.get(name, 0), needs.get(name, 0)) for name in {*asked, *needs}})


def networks_for(cloud: Cloud, wanted: Fields) -> list[tuple[Network, str]]:
    if listed := wanted.get("networks"):
        entries = [entry if isinstance(entry, Mapping) else {"network": entry} for entry in listed]
        return [(cloud.networks._lookup(entry["network"]), entry.get("ip", "")) for entry in entries]
    if wanted.get("ports"):
        return []
    if default := cloud.networks._topology().default:
        return [(cloud.networks._lookup(default), "")]
    try:
        usable = [n for n in cloud.networks._all() if n.shared or not n.external or cloud.networks._is_own(n)]
    except (NotOffered, Forbidden):
        return []
    if cloud.networks._kind.service == "compute":
        # Through nova an external network looks like any other, except that it is also a pool.
        pools = set(cloud.floating_ips._pool_names()) if cloud.floating_ips._source == "nova" else set()
        usable = [network for network in usable if network.name not in pools]
    usable = [network for network in usable if cloud.networks._is_own(network)] or usable
    if len(usable) > 1:
        cure = "give networks, or flag one as default_interface in clouds.yaml"
        raise refusal(
            f"cloud {cloud.name} has several networks: {listing(sorted(n.name or n.id for n in usable))}", cure
        )
    return [(network, "") for network in usable]


def boot_from(cloud: Cloud, wanted: Fields, image: Image | None, flavor: Flavor) -> Volume | Fields | None:
    asked = wanted.get("boot_volume")
    if image is None:
        return _free(cloud, cloud.volumes._owned(wanted["boot_volume"]))
    if asked is False or (asked is None and (flavor.disk or not cloud.offers("block-storage"))):
        return None
    least = wanted["flavor"].get("disk", 0) if isinstance(wanted["flavor"], Mapping) else 0
    size = asked if type(asked) is int else max(image.least_disk, flavor.disk, least or _USUAL_BOOT_GIB)
    if size < image.least_disk:
        raise refusal(
            f"image '{image.name}' does not fit in {size} GiB", f"give boot_volume={image.least_disk} or more"
        )
    return _new_volume(cloud, {"name": f"{wanted['name']}-boot", "size": size, "image": image})


def data_volumes(cloud: Cloud, server: str, wanted: Fields) -> list[Volume | Fields]:
    return [
        _new_volume(cloud, {"name": f"{server}-{number}", **entry})
        if isinstance(entry, Mapping)
        else cloud.volumes._owned(entry)
        for number, entry in enumerate(wanted.get("volumes", ()), 1)
    ]


def _new_volume(cloud: Cloud, fields: Fields) -> Fields:
    cloud._transport.endpoint("block-storage")
    return cloud.volumes._complete(cloud.volumes._wanted(None, fields))


def _free(cloud: Cloud, volume: Volume | Fields) -> Volume | Fields:
    if isinstance(volume, Volume) and volume.status != "available" and not volume.multiattach:
        raise Conflict(f"{cloud.volumes._about(volume)} is {volume.status}, so a new server cannot have it")
    return volume


def floats(cloud: Cloud, wanted: Fields, networks: Sequence[Network]) -> bool:
    if not (asked := wanted.get("public_ip")):
        return False
    if asked is not True:
        if (chosen := cloud.floating_ips._owned(asked)).fixed_ip:
            raise Conflict(f"cloud {cloud.name}: floating IP {chosen.address} is in use; detach it first")
        return True
    routes = cloud.networks._topology().routes
    if not may_float(cloud, wanted, any(routes.get((network.name, 4)) for network in networks)):
        return False
    if cloud.floating_ips._pool_names() or "ip_pool" in wanted:
        cloud.floating_ips._pools(wanted.get("ip_pool"))
    return True


def may_float(cloud: Cloud, wanted: Fields, public_already: bool) -> bool:
    """Whether `public_ip=True` calls for a floating IP here."""
    required = cloud._transport.config.flag("requires_floating_ip")
    if "ip_pool" in wanted or required:
        return True
    return required is None and not public_already and cloud.floating_ips._source != "none"


def request(
    order: Order, wanted: Fields, mark: str, boot: Volume | None, volumes: Sequence[Volume], newer: bool
) -> Raw:
    """`newer` says that nova can be asked to find or make a network."""
    private = {marks.KEY: mark, **({IMAGE_KEY: order.image.name} if order.image and order.image.name else {})}
    private[USER_DATA_KEY] = user_data_digest(wanted.get("user_data"), mark)
    devices = [_device(volume, mark) for volume in volumes]
    if boot:
        devices.insert(0, {**_device(boot, mark), "boot_index": 0})
    elif devices and order.image:
        # Once there is a list of devices, the one to boot from must be in it.
        devices.insert(
            0, {"uuid": order.image.id, "source_type": "image", "destination_type": "local", "boot_index": 0}
        )
    server = {
        "name": wanted["name"],
        "flavorRef": order.flavor.id,
        "imageRef": order.image.id if order.image and not boot else None,
        "metadata": {**wanted.get("metadata", {}), **private},
        "description": wanted.get("description"),
        "key_name": order.keypair,
        "user_data": wanted.get("user_data"),
        "config_drive": wanted.get("config_drive"),
        "availability_zone": wanted.get("zone"),
        "security_groups": [{"name": group} for group in order.security_group_ids],
        "networks": order.nics or (newer and "auto"),
        "block_device_mapping_v2": devices,
    }
    hints = {"os:scheduler_hints": {"group": order.server_group_id}} if order.server_group_id else {}
    return {"server": {key: value for key, value in server.items() if value}, **hints}


def _device(volume: Volume, mark: str) -> Raw:
    ours = volume.mark == marks.for_parts("", mark)
    return {"uuid": volume.id, "source_type": "volume", "destination_type": "volume", "delete_on_termination": ours}
