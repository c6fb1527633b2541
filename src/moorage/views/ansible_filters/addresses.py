"""The `ipaddr` filter of the collection ansible.utils, and its queries."""

import ipaddress
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from moorage.base.errors import suggest
from moorage.views.language.scope import spend

_BITS = {4: 32, 6: 128}
_MAPPED = 0xFFFF << 32
_NUMERIC = re.compile(r"([0-9]{1,39})(?:/([0-9]{1,3}))?")
_NOT_GLOBAL = """
0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16
198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10
"""
_GLOBAL_WITHIN_THOSE = "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28"


class Address(NamedTuple):
    """An address with the length of its network's prefix. `bare` says that it was written without one."""

    version: int
    number: int
    prefix: int
    bare: bool = False

    @property
    def bits(self) -> int:
        return _BITS[self.version]

    @property
    def size(self) -> int:
        return 1 << (self.bits - self.prefix)

    @property
    def first(self) -> int:
        return self.number & -self.size

    @property
    def last(self) -> int:
        return self.first + self.size - 1

    @property
    def usable(self) -> range:
        """The numbers that hosts can have."""
        if self.size <= 2:
            return range(self.first, self.last + 1) if self.size == 2 else range(0)
        return range(self.first + 1, self.last)

    @property
    def ip(self) -> str:
        return self.text(self.number)

    @property
    def netmask(self) -> str:
        return self.text((1 << self.bits) - self.size)

    @property
    def hostmask(self) -> str:
        return self.text(self.size - 1)

    @property
    def network(self) -> str:
        return self.cidr(self.first)

    def text(self, number: int) -> str:
        if self.version == 4:
            return str(ipaddress.IPv4Address(number))
        if number >> 32 == 0xFFFF or 0xFFFF < number < 1 << 32:
            return f"::{'ffff:' if number >> 32 else ''}{ipaddress.IPv4Address(number & 0xFFFFFFFF)}"
        return str(ipaddress.IPv6Address(number))

    def cidr(self, number: int) -> str:
        return f"{self.text(number)}/{self.prefix}"

    def holds(self, other: "Address") -> bool:
        return self.version == other.version and self.first <= other.first and other.last <= self.last

    def is_in(self, networks: str) -> bool:
        """Whether the address itself is in one of these, which spaces separate."""
        single = self._replace(prefix=self.bits)
        return any(required(network).holds(single) for network in networks.split())

    def __str__(self) -> str:
        return self.ip if self.bare else self.cidr(self.number)


@lru_cache(maxsize=4096)
def _parse(text: str, version: int | None) -> Address | None:
    if numeric := _NUMERIC.fullmatch(text):
        number = int(numeric[1])
        for candidate in (version,) if version and not numeric[2] else _BITS:
            prefix = int(numeric[2] or _BITS[candidate])
            if number < 1 << _BITS[candidate] and prefix <= _BITS[candidate]:
                return Address(candidate, number, prefix, not numeric[2])
        return None
    try:
        parsed = ipaddress.ip_interface(text)
    except ValueError:
        return None
    return None if "%" in text else Address(parsed.version, int(parsed), parsed.network.prefixlen, "/" not in text)


def parse(value: Any, version: int | None = None) -> Address | None:
    """A number is read as an address of this version, or else of the first that it fits."""
    spend(4)
    if not value or value is True or not isinstance(value, str | int) or len(text := str(value)) > 100:
        return None
    return _parse(text, version)


def required(value: Any) -> Address:
    if not (address := parse(value)):
        raise ValueError(f"'{value}' is not an address or a network")
    return address


def is_private(address: Address) -> bool:
    return address.is_in(_NOT_GLOBAL) and not address.is_in(_GLOBAL_WITHIN_THOSE)


def _is_multicast(address: Address) -> bool:
    return required("224.0.0.0/4").holds(address) or required("ff00::/8").holds(address)


def _is_public(address: Address) -> bool:
    zeros = (1 << address.bits) - address.number
    is_mask = not address.number & (address.number + 1) or not zeros & (zeros - 1)
    return not (is_private(address) or address.is_in("224.0.0.0/4 ff00::/8") or is_mask)


def _names_a_network(address: Address) -> bool:
    return address.size > 1 and address.number == address.first


def _ip(address: Address) -> str | None:
    # An IPv6 network has no broadcast address, and so its first is an ordinary one.
    if _names_a_network(address) and address.size > 2 and address.version == 4:
        return None
    return address.ip


def _host(address: Address) -> str | None:
    return None if _names_a_network(address) and address.size > 2 else address.cidr(address.number)


def _gateway(address: Address) -> str | bool:
    return address.cidr(address.number) if address.size <= 2 or address.number in address.usable else False


def _is_within_a_network(address: Address) -> bool:
    return address.size == 2 or address.number != address.first


def _usable(choose: Callable[[Address], int]) -> Callable[[Address], str | None]:
    def query(address: Address) -> str | None:
        if address.bare:
            raise ValueError(f"{address} is not a network, as it has no prefix")
        number = choose(address)
        return address.text(number) if number in address.usable else None

    return query


_first_usable = _usable(lambda address: address.usable.start)
_last_usable = _usable(lambda address: address.usable.stop - 1)


def _peer(address: Address) -> str:
    if address.size == 2:
        return address.text(address.number ^ 1)
    if address.size == 4 and address.number in address.usable:
        return address.text(address.number ^ 3)
    raise ValueError(f"{address} is not one end of a point-to-point network")


def _as_ipv4(address: Address) -> str | bool:
    if address.version == 4:
        return str(address)
    if address.number >> 32 not in (0, 0xFFFF) or address.prefix < 96:
        return False
    return str(Address(4, address.number & 0xFFFFFFFF, address.prefix - 96))


def _as_ipv6(address: Address) -> str:
    return str(address if address.version == 6 else Address(6, _MAPPED | address.number, address.prefix + 96))


def _six_to_four(address: Address) -> str | bool | None:
    if address.version == 6:
        inside = address.is_in("2002::/16") and (address.bare or not _names_a_network(address))
        return str(address) if inside else False
    if _names_a_network(address) or _is_multicast(address):
        return False
    return f"2002:{address.number >> 16:04x}:{address.number & 0xFFFF:04x}::1/48"


def _reverse_name(address: Address) -> str:
    if address.version == 4:
        return ".".join(reversed(address.ip.split("."))) + ".in-addr.arpa."
    return ".".join(reversed(f"{address.number:032x}")) + ".ip6.arpa."


def wrapped(address: Address) -> str:
    if address.version == 4:
        return str(address)
    return f"[{address.ip}]" if address.bare else f"[{address.ip}]/{address.prefix}"


def _only_if(holds: Callable[[Address], bool]) -> Callable[[Address], str | None]:
    return lambda address: str(address) if holds(address) else None


_QUERIES: dict[str, Callable[[Address], Any]] = {
    "": str,
    "6to4": _six_to_four,
    "bool": lambda a: True,
    "broadcast": lambda a: a.text(a.last) if a.size > 2 else None,
    "cidr": lambda a: a.cidr(a.number),
    "first_usable": _first_usable,
    "host": _host,
    "int": lambda a: a.number if a.bare else f"{a.number}/{a.prefix}",
    "ip/prefix": lambda a: a.cidr(a.number) if _is_within_a_network(a) else None,
    "ip_netmask": lambda a: f"{a.ip} {a.netmask}" if _is_within_a_network(a) else None,
    "last_usable": _last_usable,
    "link-local": _only_if(lambda a: a.is_in("169.254.0.0/16 fe80::/10")),
    "multicast": _only_if(_is_multicast),
    "net": lambda a: a.network if _names_a_network(a) else None,
    "netmask": lambda a: a.netmask,
    "network_netmask": lambda a: f"{a.text(a.first)} {a.netmask}",
    "network_wildcard": lambda a: f"{a.text(a.first)} {a.hostmask}",
    "next_usable": _usable(lambda a: a.number + 1),
    "peer": _peer,
    "prefix": lambda a: a.prefix,
    "previous_usable": _usable(lambda a: a.number - 1),
    "private": _only_if(is_private),
    "public": _only_if(_is_public),
    "range_usable": lambda a: _first_usable(a) and f"{_first_usable(a)}-{_last_usable(a)}",
    "revdns": _reverse_name,
    "size": lambda a: a.size,
    "size_usable": lambda a: a.usable.stop - a.usable.start,
    "type": lambda a: "network" if _names_a_network(a) else "address",
    "unicast": _only_if(lambda a: not _is_multicast(a)),
    "version": lambda a: a.version,
    "wrap": wrapped,
    "ipv4": _as_ipv4,
    "ipv6": _as_ipv6,
    **dict.fromkeys(("address", "ip"), _ip),
    **dict.fromkeys(("address/prefix", "gateway", "gw", "host/prefix", "hostnet", "router"), _gateway),
    **dict.fromkeys(("hostmask", "wildcard"), lambda a: a.hostmask),
    **dict.fromkeys(("lo", "loopback"), _only_if(lambda a: a.is_in("127.0.0.0/8 ::1"))),
    **dict.fromkeys(("network", "network_id"), lambda a: a.text(a.first)),
    **dict.fromkeys(("network/prefix", "subnet"), lambda a: a.network),
}


def _nth(address: Address, index: int) -> str | bool:
    if address.size == 1:
        return str(address)
    if not -address.size <= index < address.size:
        return False
    return address.cidr(address.first + index % address.size)


def _answer(value: Any, query: Any, version: int | None) -> Any:
    address = parse(value, version)
    if not address or address.version != (version or address.version):
        return False
    if str(value).isdecimal() and query in ("private", "public", "unicast", "multicast", "wrap", "ipv4", "ipv6"):
        address = address._replace(bare=False)
    if query in _QUERIES:
        return _QUERIES[query](address)
    if re.fullmatch("-?[0-9]+", str(query)):
        return _nth(address, int(query))
    if network := parse(query):
        return str(address) if network.holds(address) else None
    raise ValueError(f"ipaddr has no query '{query}'; {suggest(str(query), filter(None, _QUERIES))}")


def ipaddr(value: Any, query: Any = "", version: int | None = None) -> Any:
    """What is no address gives false, and is left out of a list."""
    if isinstance(value, list | tuple):
        answers = (ipaddr(item, query, version) for item in value if isinstance(item, str | int | list | tuple))
        return [answer for answer in answers if answer]
    if not isinstance(value, str | int):
        raise TypeError("ipaddr takes text, a number or a list")
    return _answer(value, query, version or None)


def ipwrap(value: Any, query: Any = "") -> Any:
    if isinstance(value, list | tuple):
        return [ipwrap(item, query) if isinstance(item, str) else item for item in value]
    if not isinstance(value, str | bool):
        raise TypeError("ipwrap takes text or a list")
    address = parse(_answer(value, query, None))
    return wrapped(address) if address else value
