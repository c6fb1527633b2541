"""Reading the list of clients that a gateway admits."""

import ipaddress
from collections.abc import Callable

from moorage.base.fields import Fields


def read_admitted(fields: Fields, key: str, wanted: str, also: Callable[[str], object]) -> list[str]:
    """Addresses, networks, "*", and the texts that `also` accepts. `wanted` describes them for a message."""
    admitted = []
    for text in fields.names(key):
        try:
            network = None if text == "*" or also(text) else ipaddress.ip_network(text, strict=False)
        except ValueError:
            fields.wrong(key, wanted, "[192.0.2.0/24]")
        else:
            admitted.append(_spelled(network) if network else text)
    return admitted


def _spelled(network: ipaddress.IPv4Network | ipaddress.IPv6Network) -> str:
    if not network.prefixlen:
        return "*"
    return str(network.network_address if network.num_addresses == 1 else network)
