"""Which of a host's addresses its monitor listens on."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network

from moorage.base.host import Host


def is_address(text: str) -> bool:
    try:
        IPv4Address(text)
    except ValueError:
        return False
    return True


def within(addresses: Iterable[str], networks: Sequence[str]) -> list[str]:
    """Those in one of the networks. With no networks, all but the loopback addresses."""
    parsed = [IPv4Address(text) for text in addresses if is_address(text)]
    if not networks:
        return [str(address) for address in parsed if not address.is_loopback]
    return [str(address) for address in parsed if any(address in IPv4Network(network) for network in networks)]


def declared_address(host: Host, networks: Sequence[str]) -> str:
    """Empty if the site does not say, so that the host must be asked."""
    if len(networks) == 1 and networks[0].endswith("/32"):
        return networks[0].removesuffix("/32")
    others = host.addresses.values() if networks else ()
    return next(iter(within([host.addresses.get("public", ""), host.address, *others], networks)), "")
