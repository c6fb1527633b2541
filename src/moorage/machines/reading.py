"""Reading a group under `machines:`."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Network, ip_address, ip_network
from typing import Any

from moorage.base.fields import Fields
from moorage.machines.model import USUAL_CIDR, Group, Network, Place, Rule, Volume
from moorage.views.model import Setting

HOST_KEYS = ("labels", "location", "ssh", "python")
_PLACE_KEYS = (
    "region",
    "image",
    "flavor",
    "network",
    "zone",
    "public_ip",
    "security_groups",
    "volumes",
    "config_drive",
)
KEYS = ("cloud", "count", *_PLACE_KEYS, *HOST_KEYS, "allow", "ssh_from", "authorized_keys", "user_data", "boot_timeout")

_NAME = re.compile(r"[a-z](?:[a-z0-9-]{0,48}[a-z0-9])?")
_PORTS = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")
_PUBLIC_KEY = re.compile(r"(ssh|ecdsa|sk)-\S+ [A-Za-z0-9+/=]{20,}( .*)?")
_SIZES = ("ram", "vcpus", "disk")
_MOST_SERVERS = 1000


def read_group(name: str, fields: Fields, user_data: Setting | None) -> Group:
    fields.allow(KEYS)
    if not _NAME.fullmatch(name):
        cure = "it goes into host names, so use up to 50 small letters, digits and -, starting with a letter"
        fields.faults.add(fields.at, f"a group of machines cannot be named '{name}'", cure)
    if "count" in fields.data and "count" not in fields:
        fields.refuse_empty("count")
    return Group(
        fields.at,
        name,
        fields.integer("count", 1, 0, _MOST_SERVERS),
        fields.place("count"),
        tuple(_places(fields)),
        tuple(sorted({*_ssh_rules(fields), *_rules(fields)})),
        tuple(_public_keys(fields)),
        user_data,
        fields.seconds("boot_timeout", 600.0),
    )


def _places(group: Fields) -> Iterator[Place]:
    if not group.require("cloud", "mycloud"):
        return
    given = group.data["cloud"]
    entries = list(group.items("cloud")) if isinstance(given, list) else [(given, group.place("cloud"))]
    if not entries:
        group.wrong("cloud", "a name from clouds.yaml, or a list of them", "mycloud")
    seen: set[str] = set()
    for data, at in entries:
        written = {"name": data} if isinstance(data, str) else data
        own = Fields(written, f"a cloud of {group.what}", at, group.faults, ("name", *_PLACE_KEYS))
        if own.require("name", "mycloud"):
            place = _place(own, group)
            if place.key in seen:
                group.faults.add(at, f"{group.what} lists cloud {place.key} twice", "remove one")
            seen.add(place.key)
            yield place


def _place(own: Fields, group: Fields) -> Place:
    """A cloud's own keys win over the group's."""
    of = {key: own if key in own else group for key in _PLACE_KEYS}
    of["image"].require("image", "debian-12")
    of["flavor"].require("flavor", "{ram: 4096, vcpus: 2}")
    for holder, key in ((own, "name"), (of["image"], "image"), (of["flavor"], "flavor")):
        if holder.data.get(key) in ("", {}) and key in holder:
            holder.fault(key, f"'{key}' in {holder.what} is empty", "give it a value")
    return Place(
        own.text("name"),
        of["region"].text("region"),
        of["image"].text("image"),
        _flavor(of["flavor"]),
        _network(of["network"]),
        of["zone"].text("zone"),
        of["public_ip"].boolean("public_ip") if "public_ip" in of["public_ip"] else None,
        tuple(of["security_groups"].names("security_groups")),
        tuple(_volumes(of["volumes"])),
        of["config_drive"].boolean("config_drive"),
        {"cloud": own.at} | {key: holder.place(key) for key, holder in of.items()},
    )


def _flavor(fields: Fields) -> str | dict[str, int]:
    if not isinstance(fields.data.get("flavor"), dict):
        return fields.text("flavor")
    least = fields.child("flavor", _SIZES)
    return {name: least.integer(name, 1, 1) for name in _SIZES if name in least}


def _network(fields: Fields) -> str | Network:
    if not isinstance(fields.data.get("network"), dict):
        return fields.text("network")
    network = fields.child("network", ("cidr", "dns_servers"))
    try:
        cidr = IPv4Network(network.text("cidr", USUAL_CIDR))
    except ValueError:
        cidr = IPv4Network("0.0.0.0/32")
    if cidr.prefixlen > 29:
        network.wrong("cidr", "an IPv4 network of at least 8 addresses, with no host part", USUAL_CIDR)
    try:
        servers = tuple(str(ip_address(text)) for text in network.names("dns_servers"))
    except ValueError:
        network.wrong("dns_servers", "a list of addresses", "[192.0.2.53]")
        servers = ()
    return Network(str(cidr), servers)


def _volumes(fields: Fields) -> Iterator[Volume]:
    for data, at in fields.items("volumes"):
        volume = Fields(data, f"a volume of {fields.what}", at, fields.faults, ("size", "type"))
        if isinstance(data, dict) and volume.require("size", "20"):
            yield Volume(volume.integer("size", 1, 1), volume.text("type"))


def _remotes(fields: Fields, key: str) -> list[str]:
    """In the spelling that a cloud gives back."""
    try:
        networks = [ip_network(text) for text in fields.names(key)]
    except ValueError:
        fields.wrong(key, "a list of networks or addresses", "[192.0.2.0/24]")
        return []
    if key in fields.data and not networks:
        fields.fault(key, f"'{key}' in {fields.what} is empty", "give networks, or remove it to let anyone in")
    return ["" if str(it) == "0.0.0.0/0" else str(it) for it in networks] or ["", "::/0"]


def _ssh_rules(group: Fields) -> Iterator[Rule]:
    return (Rule("tcp", (22, 22), remote) for remote in _remotes(group, "ssh_from"))


def _rules(group: Fields) -> Iterator[Rule]:
    for data, at in group.items("allow"):
        written: Any = {"port": data} if isinstance(data, str) else data
        rule = Fields(written, f"a rule of {group.what}", at, group.faults, ("port", "protocol", "from"))
        protocol, ports = rule.choice("protocol", ("tcp", "udp", "icmp"), "tcp"), _ports(rule)
        if protocol == "icmp" and ports:
            rule.fault("port", "ICMP has no ports", "remove it")
        elif protocol == "icmp" or rule.require("port", "443"):
            yield from (Rule(protocol, ports, remote) for remote in _remotes(rule, "from"))


def _ports(rule: Fields) -> tuple[int, ...]:
    if "port" not in rule:
        return ()
    match = _PORTS.fullmatch(str(rule.data["port"]))
    low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= low <= high <= 65535:
        rule.wrong("port", "a port or a range of them, from 1 to 65535", "8000-8080")
    return () if (low, high) == (1, 65535) else (low, high)


def _public_keys(group: Fields) -> Iterator[str]:
    for key in group.names("authorized_keys"):
        if _PUBLIC_KEY.fullmatch(key.strip()):
            yield key.strip()
        else:
            group.wrong("authorized_keys", "a list of the lines of .pub files", '["ssh-ed25519 AAAA… me"]')
