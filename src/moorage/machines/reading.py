"""Reading a group under `machines:`."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Network, ip_address, ip_network

from moorage.base.fields import Fields
from moorage.base.keys import (
    Boolean,
    Choice,
    Free,
    Integer,
    Listed,
    Named,
    Names,
    Raw,
    Seconds,
    Section,
    Text,
    TextOrChild,
)
from moorage.base.scalars import is_emptied, is_null
from moorage.machines.model import OF_MACHINES, OF_SECURITY_GROUP, USUAL_CIDR, Group, Network, Place, Rule, Volume
from moorage.views.model import Setting

HOST_KEYS = ("labels", "location", "ssh", "python")
"""The keys of a host that a group has too."""

_NAME = re.compile(r"[a-z](?:[a-z0-9-]{0,48}[a-z0-9])?")
_PORTS = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")
_PUBLIC_KEY = re.compile(r"(ssh|ecdsa|sk)-\S+ [A-Za-z0-9+/=]{20,}( .*)?")
_MOST_SERVERS = 1000
_POLICIES = ("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
# These are nova's limits.
_METADATA_KEY = re.compile(r"[A-Za-z0-9_:. -]{1,255}")
_LONGEST_VALUE = 255
_TAG = re.compile(r"[^,/]{1,60}")
_MOST_TAGS = 50


class FlavorKeys(Section):
    ram = Integer("The least memory, in MiB", least=1)
    vcpus = Integer("The fewest processors", least=1)
    disk = Integer("The least size of the root disk, in GiB", least=1)


class NetworkKeys(Section):
    cidr = Text("Its IPv4 addresses", USUAL_CIDR)
    dns_servers = Names("The addresses of its name servers")


class VolumeKeys(Section):
    size = Integer("Its size in GiB", 1, least=1, required=True, example="20")
    type = Text("The cloud's volume type")


class LastingVolumeKeys(VolumeKeys):
    zone = Text("The availability zone of the cloud's volumes")


class RuleKeys(Section):
    port = Raw("A port, or a range such as 8000-8080")
    protocol = Choice("The protocol", ("tcp", "udp", "icmp"), "tcp")
    from_ = Names("The networks that are let in; by default all, unless groups are named")
    from_machines = Names("The groups of machines that are let in")
    from_security_groups = Names("The security groups whose members are let in")


class UserDataKeys(Section):
    translator = Text("A Python class that writes the user data")


class PlaceKeys(Section):
    """The keys that a group may give once, or for each of its clouds."""

    region = Text("The cloud's region")
    image = Text("An image's name or id")
    flavor = TextOrChild("A flavor's name, or the least that it must offer", FlavorKeys)
    network = TextOrChild("A network's name, or one for the site to make", NetworkKeys)
    zone = Text("The availability zone")
    public_ip = Boolean("Whether to have a public address; by default if the cloud has any")
    security_groups = Names("Further security groups")
    volumes = Listed("Volumes to attach to each server", VolumeKeys, "a volume of {parent}")
    config_drive = Boolean("Whether user data comes on a config drive")
    more_networks = Names("Further networks, after `network`")
    boot_volume = Integer("The size in GiB of a volume to boot from", least=1)
    server_group = Choice("Whether the servers are kept on one hypervisor, or apart", _POLICIES)
    lasting_volumes = Named("Volumes that outlive each server, by name", LastingVolumeKeys, "the lasting volume {name}")
    lasting_ip = Boolean("Whether each host keeps its public address when its server is replaced")


class CloudKeys(PlaceKeys):
    name = Text("A name from clouds.yaml", required=True, example="mycloud")


_CLOUD_SCHEMA = CloudKeys.schema(or_scalar=True)
# Any mapping without a translator is cloud-init's own.
_USER_DATA_SCHEMA = {"if": {"required": ["translator"]}, "then": UserDataKeys.schema(or_scalar=True)}


class GroupKeys(PlaceKeys):
    borrowed = HOST_KEYS

    cloud = Raw(
        "A name from clouds.yaml or from `resources`, or a list of clouds",
        _CLOUD_SCHEMA | {"items": _CLOUD_SCHEMA},
        required=True,
        example="mycloud",
    )
    count = Integer("How many servers", 1, most=_MOST_SERVERS)
    ssh_from = Names("The networks that may reach SSH; by default all")
    allow_ = Listed("What else the firewall lets in", RuleKeys, "a rule of {parent}", short_for="port")
    isolated = Boolean("Whether the site's other machines are let in only by `allow`")
    metadata = Free("The servers' metadata")
    tags = Names("The servers' tags")
    authorized_keys = Names("Public keys that may log in besides the site's")
    user_data = Raw("Text or a mapping for cloud-init, or {translator: FILE.py:Class}", _USER_DATA_SCHEMA)
    boot_timeout = Seconds("How long a server may take to answer SSH and finish cloud-init", 600.0)


def read_group(name: str, group: GroupKeys, user_data: Setting | None) -> Group:
    if not _NAME.fullmatch(name):
        cure = "it goes into host names, so use up to 50 small letters, digits and -, starting with a letter"
        group.faults.add(group.at, f"a group of machines cannot be named '{name}'", cure)
    if "count" in group.data and "count" not in group:
        group.refuse_empty("count")
    return Group(
        group.at,
        name,
        group.count,
        group.place("count"),
        tuple(_places(group)),
        tuple(sorted({*_ssh_rules(group), *_rules(group)})),
        tuple(_public_keys(group)),
        user_data,
        group.boot_timeout,
        group.place("allow") if "allow" in group else None,
        group.isolated,
        dict(_metadata(group.metadata)),
        _tags(group),
    )


def _metadata(metadata: Fields) -> Iterator[tuple[str, str | None]]:
    for key, written in metadata.data.items():
        if not _METADATA_KEY.fullmatch(key) or key.startswith(("moorage:", "moorage_", "moorage-")):
            cure = "use up to 255 letters, digits, spaces and _:.-, and leave the prefix 'moorage' to Moorage"
            metadata.fault(key, f"'{key}' cannot be a key of {metadata.what}", cure)
        elif is_emptied(written):
            metadata.fault(key, f"'{key}' in {metadata.what} is empty", "give it a value, or null to remove it")
        elif is_null(written):
            yield str(key), None
        elif len(value := metadata.text(key)) > _LONGEST_VALUE:
            metadata.fault(key, f"'{key}' in {metadata.what} is too long", f"give up to {_LONGEST_VALUE} characters")
        else:
            yield str(key), value


def _tags(group: GroupKeys) -> tuple[str, ...] | None:
    if "tags" not in group:
        return None
    if len(group.tags) > _MOST_TAGS or not all(map(_TAG.fullmatch, group.tags)):
        group.wrong("tags", f"up to {_MOST_TAGS} tags of up to 60 characters, with no , or /", "[web, eu]")
    return tuple(sorted(group.tags))


def _places(group: GroupKeys) -> Iterator[Place]:
    if not group.complete:
        return
    entries = list(group.items("cloud")) if isinstance(group.cloud, list) else [(group.cloud, group.place("cloud"))]
    if not entries:
        group.wrong("cloud", "a name from clouds.yaml, or a list of them", "mycloud")
    seen: set[str] = set()
    for data, at in entries:
        written = {"name": data} if isinstance(data, str) else data
        cloud = CloudKeys(written, f"a cloud of {group.what}", at, group.faults)
        if cloud.complete:
            place = _place(cloud, group)
            if place.key in seen:
                group.faults.add(at, f"{group.what} lists cloud {place.key} twice", "remove one")
            seen.add(place.key)
            for key in (it for it in ("lasting_volumes", "lasting_ip") if getattr(place, it) and len(entries) > 1):
                message = f"{group.what} has '{key}' and several clouds, and these cannot follow a host to another"
                group.faults.add(place.lines[key], message, "make a group for each cloud")
            yield place


def _place(cloud: CloudKeys, group: GroupKeys) -> Place:
    """One cloud of a group. The cloud's own keys win over the group's."""
    holders: dict[str, PlaceKeys] = {key: cloud if key in cloud else group for key in PlaceKeys.declared}
    holders["image"].require("image", "debian-12")
    holders["flavor"].require("flavor", "{ram: 4096, vcpus: 2}")
    for holder, key in ((cloud, "name"), (holders["image"], "image"), (holders["flavor"], "flavor")):
        if holder.data.get(key) in ("", {}) and key in holder:
            holder.fault(key, f"'{key}' in {holder.what} is empty", "give it a value")
    if holders["more_networks"].more_networks and "network" not in holders["network"]:
        holders["more_networks"].fault("more_networks", f"{group.what} has no first network", "give 'network' too")
    if holders["lasting_ip"].lasting_ip and "public_ip" in holders["public_ip"] and not holders["public_ip"].public_ip:
        holders["lasting_ip"].fault("lasting_ip", f"{group.what} has no public address to keep", "remove one of them")
    return Place(
        cloud.name,
        holders["region"].region,
        holders["image"].image,
        _flavor(holders["flavor"].flavor),
        _network(holders["network"].network),
        holders["zone"].zone,
        holders["public_ip"].public_ip if "public_ip" in holders["public_ip"] else None,
        tuple(holders["security_groups"].security_groups),
        tuple(Volume(volume.size, volume.type) for volume in holders["volumes"].volumes if volume.complete),
        holders["config_drive"].config_drive,
        {"cloud": cloud.at} | {key: holder.place(key) for key, holder in holders.items()},
        tuple(holders["more_networks"].more_networks),
        holders["boot_volume"].boot_volume,
        holders["server_group"].server_group,
        dict(_lasting_volumes(holders["lasting_volumes"])),
        holders["lasting_ip"].lasting_ip,
    )


def _lasting_volumes(holder: PlaceKeys) -> Iterator[tuple[str, Volume]]:
    for name, volume in holder.lasting_volumes:
        if not _NAME.fullmatch(name):
            cure = "use up to 50 small letters, digits and -, starting with a letter"
            volume.faults.add(volume.at, f"a lasting volume cannot be named '{name}'", cure)
        elif volume.complete:
            yield str(name), Volume(volume.size, volume.type, volume.zone)


def _flavor(flavor: str | FlavorKeys) -> str | dict[str, int]:
    if isinstance(flavor, str):
        return flavor
    return {name: key.read(flavor) for name, key in flavor.declared.items() if name in flavor}


def _network(network: str | NetworkKeys) -> str | Network:
    if isinstance(network, str):
        return network
    try:
        cidr = IPv4Network(network.cidr)
    except ValueError:
        cidr = IPv4Network("0.0.0.0/32")
    if cidr.prefixlen > 29:
        network.wrong("cidr", "an IPv4 network of at least 8 addresses, with no host part", USUAL_CIDR)
    try:
        servers = tuple(str(ip_address(text)) for text in network.dns_servers)
    except ValueError:
        network.wrong("dns_servers", "a list of addresses", "[192.0.2.53]")
        servers = ()
    return Network(str(cidr), servers)


def _remotes(fields: Fields, key: Names) -> list[str]:
    """The networks that a rule lets in, spelt as a cloud reports them: an empty text is any IPv4 address."""
    try:
        networks = [ip_network(text) for text in key.read(fields)]
    except ValueError:
        fields.wrong(key.name, "a list of networks or addresses", "[192.0.2.0/24]")
        return []
    if key.name in fields.data and not networks:
        cure = "give networks, or remove it to let anyone in"
        fields.fault(key.name, f"'{key.name}' in {fields.what} is empty", cure)
    return ["" if str(it) == "0.0.0.0/0" else str(it) for it in networks] or ["", "::/0"]


def _ssh_rules(group: GroupKeys) -> Iterator[Rule]:
    return (Rule("tcp", (22, 22), remote) for remote in _remotes(group, GroupKeys.ssh_from))


def _rules(group: GroupKeys) -> Iterator[Rule]:
    for rule in group.allow_:
        protocol = rule.protocol
        ports = _ports(rule)
        if protocol == "icmp" and ports:
            rule.fault("port", "ICMP has no ports", "remove it")
        elif protocol == "icmp" or rule.require("port", "443"):
            yield from (Rule(protocol, ports, remote) for remote in _sources(rule))


def _sources(rule: RuleKeys) -> list[str]:
    groups = []
    for key, prefix in ((RuleKeys.from_machines, OF_MACHINES), (RuleKeys.from_security_groups, OF_SECURITY_GROUP)):
        groups += [prefix + name for name in key.read(rule)]
        if key.name in rule.data and not key.read(rule):
            rule.fault(key.name, f"'{key.name}' in {rule.what} is empty", "give names, or remove it")
    return groups + (_remotes(rule, RuleKeys.from_) if "from" in rule.data or not groups else [])


def _ports(rule: RuleKeys) -> tuple[int, ...]:
    if "port" not in rule:
        return ()
    match = _PORTS.fullmatch(str(rule.port))
    low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= low <= high <= 65535:
        rule.wrong("port", "a port or a range of them, from 1 to 65535", "8000-8080")
    return () if (low, high) == (1, 65535) else (low, high)


def _public_keys(group: GroupKeys) -> Iterator[str]:
    for key in group.authorized_keys:
        if _PUBLIC_KEY.fullmatch(key.strip()):
            yield key.strip()
        else:
            group.wrong("authorized_keys", "a list of the lines of .pub files", '["ssh-ed25519 AAAA… me"]')
