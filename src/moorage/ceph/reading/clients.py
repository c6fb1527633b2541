"""Reading the list of clients that a gateway admits."""

import ipaddress
from collections.abc import Callable

from moorage.base.fields import Fields
from moorage.base.keys import (
    Names,
)


class Admitted(Names):
    """A list of addresses, networks, "*", and the texts that `also` accepts. `wanted` describes them for a message."""

    def __init__(
        self, meaning: str, wanted: str, also: Callable[[str], object] | None = None, *, required: bool = False
    ):
        super().__init__(meaning, required=required, example="[192.0.2.0/24]")
        self._wanted = wanted
        self._also = also

    def read(self, fields: Fields) -> list[str]:
        admitted = []
        for text in fields.names(self.name):
            if text == "*" or (self._also and self._also(text)):
                admitted.append(text)
                continue
            try:
                admitted.append(_spelled(ipaddress.ip_network(text, strict=False)))
            except ValueError:
                fields.wrong(self.name, self._wanted, self.example)
        return admitted


def _spelled(network: ipaddress.IPv4Network | ipaddress.IPv6Network) -> str:
    if not network.prefixlen:
        return "*"
    return str(network.network_address if network.num_addresses == 1 else network)
