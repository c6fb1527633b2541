"""Which of a host's addresses its monitor, or another daemon, listens on."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_address, ip_network

from moorage.base.host import Host


def is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


def is_ipv6(text: str) -> bool:
    """Whether an address or a network is IPv6."""
    return ":" in text


def within(addresses: Iterable[str], networks: Sequence[str]) -> list[str]:
    """The addresses in one of the networks.

    With no networks, all but the local ones, and IPv6 only where there is no IPv4.
    """
    parsed = [ip_address(text) for text in addresses if is_address(text)]
    if networks:
        return [str(address) for address in parsed if any(address in ip_network(network) for network in networks)]
    ipv4 = [str(address) for address in parsed if address.version == 4 and not address.is_loopback]
    return ipv4 or routable(map(str, parsed))


def routable(addresses: Iterable[str]) -> list[str]:
    parsed = (ip_address(text) for text in addresses if is_address(text))
    return [str(address) for address in parsed if not (address.is_loopback or address.is_link_local)]


def listening_address(host: Host | None, has: Sequence[str], networks: Sequence[str], before: str = "") -> str:
    """Which of the addresses that a host `has` a daemon listens on, in the first network that has any.

    It is the one that the site gives, or else the one that the daemon has, or else the only one. Another could be a
    virtual address that moves. It is empty if there is none, or no way to choose.
    """
    first = [network for network in networks if within(has, [network])][:1]
    candidates = within(has, first) if first else []
    preferred = (declared_address(host, first) if host else "", before)
    only = candidates[0] if len(candidates) == 1 else ""
    return next((address for address in preferred if address in candidates), only)


def declared_address(host: Host, networks: Sequence[str]) -> str:
    """The address that the site gives for a host's monitor. It is empty if the host must be asked."""
    if len(networks) == 1 and (only := ip_network(networks[0])).num_addresses == 1:
        return str(only.network_address)
    others = host.addresses.values() if networks else ()
    return next(iter(within([host.addresses.get("public", ""), host.address, *others], networks)), "")
