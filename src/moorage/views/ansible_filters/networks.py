"""The rest of the `ipaddr` family: arithmetic on networks, hardware addresses, and the tests."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any

from moorage.views.ansible_filters.addresses import Address, is_private, parse, required
from moorage.views.language.scope import spend

_MAC = re.compile(r"\w\w?([:-])\w\w?(?:\1\w\w?){4}|\w{1,4}([.:-])\w{1,4}\2\w{1,4}|\w{6}[:-]?\w{6}", re.ASCII)
_MAC_STYLES = {
    "bare": (12, "", "012X"),
    "cisco": (4, ".", "04x"),
    "linux": (2, ":", "02x"),
    "unix": (2, ":", "x"),
    **dict.fromkeys(("eui48", "win"), (2, "-", "02X")),
    **dict.fromkeys(("pgsql", "postgresql", "psql"), (6, ":", "06x")),
}


def ipmath(value: Any, amount: int) -> str:
    address = required(value)
    return address.text(address.number + amount)


def nthhost(value: Any, query: Any = "") -> Any:
    if not (address := parse(value)) or query == "":
        return False
    index = int(query)
    return address.text(address.first + index % address.size) if -address.size <= index < address.size else False


def next_nth_usable(value: Any, offset: int) -> Any:
    if not (address := parse(value)):
        return False
    return address.text(address.number + offset) if address.number + offset in address.usable else None


def previous_nth_usable(value: Any, offset: int) -> Any:
    return next_nth_usable(value, -offset)


def ipsubnet(value: Any, query: Any = "", index: Any = None) -> Any:
    if not (address := parse(value)):
        return False
    if query == "":
        return address.network
    if not str(query).isdecimal():
        return _place_among_subnets(address, required(query))
    prefix = int(query)
    if prefix > address.bits:
        return False
    if address.size == 1:
        wider = range(prefix, address.bits)
        if index is None:
            return address._replace(prefix=prefix).network
        return address._replace(prefix=wider[int(index)]).network if -len(wider) <= int(index) < len(wider) else False
    if prefix < address.prefix:
        if index is not None:
            return False
        raise ValueError(f"a subnet of {address.network} needs a prefix of at least {address.prefix}")
    count = 1 << (prefix - address.prefix)
    if index is None:
        return str(count)
    if not -count <= int(index) < count:
        return False
    subnet = address._replace(prefix=prefix)
    return subnet.cidr(address.first + int(index) % count * subnet.size)


def _place_among_subnets(subnet: Address, network: Address) -> str:
    if not network.holds(subnet):
        raise ValueError(f"{subnet} is not in {network}")
    return str((subnet.first - network.first) // subnet.size + 1)


def network_in_network(value: Any, test: Any) -> bool:
    outer, inner = parse(value), parse(test)
    return bool(outer and inner and outer.holds(inner))


def network_in_usable(value: Any, test: Any) -> bool:
    outer, inner = parse(value), parse(test)
    if not outer or not inner or not outer.holds(inner):
        return False
    return outer.size == 1 or (inner.first in outer.usable and inner.last in outer.usable)


def reduce_on_network(value: list[Any], network: Any) -> list[Any]:
    return [item for item in value if network_in_network(network, item)]


def cidr_merge(value: list[Any], action: str = "merge") -> Any:
    if action not in ("merge", "span") or not isinstance(value, list | tuple):
        raise ValueError("cidr_merge takes a list, and the action 'merge' or 'span'")
    spend(20 * len(value))
    addresses = [required(item) for item in value]
    if action == "span":
        return _span(addresses) if addresses else None
    merged: list[str] = []
    for version in (4, 6):
        networks: list[Any] = [ipaddress.ip_network(each.network) for each in addresses if each.version == version]
        merged += map(str, ipaddress.collapse_addresses(networks))
    # A network that was merged with no other stays as it was written.
    written = {each.network: each.cidr(each.number) for each in addresses}
    return [written.get(network, network) for network in merged]


def _span(addresses: list[Address]) -> str:
    if len({each.version for each in addresses}) > 1:
        raise ValueError("no network spans both IPv4 and IPv6")
    if len(addresses) == 1:
        return addresses[0].cidr(addresses[0].number)
    differing = min(each.first for each in addresses) ^ max(each.last for each in addresses)
    return addresses[0]._replace(prefix=addresses[0].bits - differing.bit_length()).network


def ip4_hex(arg: str, delimiter: str = "") -> str:
    return delimiter.join(f"{byte:02x}" for byte in ipaddress.IPv4Address(arg).packed)


def _mac_number(value: Any) -> int | None:
    if not isinstance(value, str) or not _MAC.fullmatch(value) or not re.fullmatch("[0-9A-Fa-f.:-]+", value):
        return None
    parts = re.split("[.:-]", value)
    return int("".join(part.zfill(12 // len(parts)) for part in parts), 16)


def hwaddr(value: Any, query: str = "") -> Any:
    number = _mac_number(value)
    if number is None:
        if query not in ("", "bool"):
            raise ValueError(f"'{value}' is not a hardware address")
        return None
    if query == "bool":
        return True
    if query in ("", "int"):
        return number if query else value
    if query not in _MAC_STYLES:
        raise ValueError(f"a hardware address is written in one of the styles {', '.join(_MAC_STYLES)}")
    width, separator, style = _MAC_STYLES[query]
    digits = f"{number:012x}"
    return separator.join(format(int(digits[at : at + width], 16), style) for at in range(0, 12, width))


def slaac(value: Any, query: str = "") -> Any:
    network, mac = parse(value), _mac_number(query)
    if not network or network.version != 6 or mac is None:
        return False
    identifier = (mac >> 24 << 40 | 0xFFFE << 24 | mac & 0xFFFFFF) ^ 1 << 57
    return network.text(network.first + identifier)


def _test(holds: Callable[[Address], bool]) -> Callable[[Any], bool]:
    def test(ip: Any) -> bool:
        address = None if str(ip).isdecimal() else parse(ip)
        return address is not None and holds(address)

    return test


def _is_network(address: Address) -> bool:
    return address.number == address.first


def _in_network(ip: Any, network: Any) -> bool:
    outer, inner = parse(network), parse(ip)
    return bool(outer and inner and _is_network(outer) and _is_network(inner) and outer.holds(inner))


TESTS: dict[str, Callable[..., bool]] = {
    "ip": _test(_is_network),
    "ip_address": _test(lambda a: a.bare),
    "ipv4": _test(lambda a: a.version == 4 and _is_network(a)),
    "ipv4_address": _test(lambda a: a.version == 4 and a.bare),
    "ipv6": _test(lambda a: a.version == 6 and _is_network(a)),
    "ipv6_address": _test(lambda a: a.version == 6 and a.bare),
    "loopback": _test(lambda a: a.bare and a.is_in("127.0.0.0/8 ::1")),
    "multicast": _test(lambda a: a.bare and a.is_in("224.0.0.0/4 ff00::/8")),
    "private": _test(lambda a: a.bare and is_private(a) and not a.is_in("100.64.0.0/10")),
    "public": _test(lambda a: a.bare and not is_private(a)),
    "in_network": _in_network,
    "in_any_network": lambda ip, networks: any(_in_network(ip, network) for network in networks),
    "in_one_network": lambda ip, networks: sum(_in_network(ip, network) for network in networks) == 1,
    "subnet_of": _in_network,
    "supernet_of": lambda network_a, network_b: _in_network(network_b, network_a),
}
