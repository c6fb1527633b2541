"""What a cloud's networks are for, and so which of a server's addresses is public. No I/O."""

import ipaddress
from collections.abc import Sequence
from typing import NamedTuple

from moorage.cloud.core.records import Resource
from moorage.cloud.server_record import Address
from moorage.cloud.settings.config import Config


class Network(Resource, frozen=True, kw_only=True):
    description: str = ""
    external: bool = False
    shared: bool = False
    enabled: bool = True
    port_security: bool = True
    mtu: int | None = None
    subnet_ids: tuple[str, ...] = ()
    network_type: str = ""
    physical_network: str = ""
    segmentation_id: int | None = None
    dns_domain: str = ""
    qos_policy_id: str | None = None
    tags: tuple[str, ...] = ()


class Topology(NamedTuple):
    """The roles of a cloud's networks. They are known by name here, as they are in a server's addresses."""

    # Whether a network's addresses of one IP version can be reached from outside, where that is known.
    routes: dict[tuple[str, int], bool]
    default: str = ""
    nat_destination: str = ""
    nat_source: str = ""
    prefer_private: bool = False
    prefer_ipv4: bool = False

    @classmethod
    def of(cls, networks: Sequence[Network], config: Config) -> "Topology":
        names = {network.id: network.name for network in networks}
        routes = {(network.name, version): True for network in networks if network.external for version in (4, 6)}
        chosen: dict[str, str] = {}
        for role in config.networks:
            name = names.get(role.name, role.name)
            routes[name, 4] = role.routes_ipv4_externally
            routes[name, 6] = role.routes_ipv6_externally
            chosen |= {
                flag: name for flag in ("default_interface", "nat_destination", "nat_source") if getattr(role, flag)
            }
        return cls(
            routes,
            chosen.get("default_interface", ""),
            chosen.get("nat_destination", ""),
            chosen.get("nat_source", ""),
            bool(config.flag("private")) or config.flag("use_external_network") is False,
            bool(config.flag("force_ipv4")),
        )

    def is_public(self, network: str, address: str, version: int) -> bool:
        if (known := self.routes.get((network, version))) is not None:
            return known
        # Where nothing can be asked of neutron, the name that nova-network gave is all there is.
        if network == "public":
            return True
        return not address.startswith(("10.", "192.168.")) and ipaddress.ip_address(address).is_global

    def choose(self, addresses: Sequence[Address]) -> tuple[str, str, str, str]:
        """The public IPv4 and IPv6 addresses, the private one, and the one to connect to."""
        floating = public = public6 = private = private6 = ""
        for each in addresses:
            if each.floating:
                floating = floating or each.ip
            elif each.public and each.version == 4:
                public = public or each.ip
            elif each.public:
                public6 = public6 or each.ip
            elif each.version == 6:
                private6 = private6 or each.ip
            elif not private or each.network == self.nat_destination:
                private = each.ip
        public = floating or public
        private = private or private6
        best = (self.prefer_private and private) or public or (not self.prefer_ipv4 and public6) or private
        if self.default and (on_default := [each for each in addresses if each.network == self.default]):
            best = min(on_default, key=lambda each: (each.version, each.floating == self.prefer_private)).ip
        return public, public6, private, best
