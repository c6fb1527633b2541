"""Floating IPs, and what each network is for."""

from typing import Any

from moorage.cloud.errors import Conflict
from moorage.cloud.network.topology import Topology
from moorage.cloud.server_record import Server
from moorage.cloud.shade.choosing import filtered, named
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import ref, refs
from moorage.cloud.shade.results import Munch
from moorage.cloud.sweep import Sweep


class Addresses(Derived):
    def add_ips_to_server(
        self, server: Any, auto_ip: bool = True, ips: Any = None, ip_pool: str | None = None, wait: bool = True,
        timeout: float = 60, reuse: bool = False, fixed_address: str | None = None, nat_destination: Any = None,
    ) -> Munch:  # fmt: skip
        servers = self.cloud.servers
        with self.cloud._transport.bounded(timeout):
            record = servers.get(ref(server))
            fixed = fixed_address or self._fixed_address(record, nat_destination)
            wanted = refs(ips) or [True] * bool(ip_pool or (auto_ip and self._can_float()))
            for address in wanted:
                self._point(record, fixed, public_ip=address, ip_pool=ip_pool, reuse_ip=reuse)
            return self._shown(servers, servers.get(record))

    def add_ip_list(
        self, server: Any, ips: Any, wait: bool = False, timeout: float = 60, fixed_address: str | None = None
    ) -> Munch:
        return self.add_ips_to_server(server, False, ips, timeout=timeout, fixed_address=fixed_address)

    def add_auto_ip(self, server: Any, wait: bool = True, timeout: float = 60, reuse: bool = False) -> str:
        return str(self.add_ips_to_server(server, timeout=timeout, reuse=reuse).interface_ip)

    def _can_float(self) -> bool:
        ips = self.cloud.floating_ips
        return not self._topology().prefer_private and ips._source != "none" and bool(ips.pools())

    def _fixed_address(self, server: Server, network: Any) -> str:
        """The server's IPv4 address on a network. It is empty if no network is given."""
        if not network:
            return ""
        name = self.cloud.networks.get(ref(network)).name
        for each in server.addresses:
            if (each.network, each.version, each.floating) == (name, 4, False):
                return each.ip
        raise Conflict(f"cloud {self.name}: server '{server.name}' has no IPv4 address on network '{name}'")

    def _point(self, server: Server, fixed: str, **wanted: Any) -> None:
        servers = self.cloud.servers
        ips = self.cloud.floating_ips
        if wanted["public_ip"] is not True and not fixed:
            ips.attach(wanted["public_ip"], server)
        elif not fixed:
            servers.update(server, **wanted)
        elif not ips.list(server_id=server.id, fixed_ip=fixed):
            servers._parts(server)._point_at(ips._target_on(server, fixed), wanted, server)

    def create_floating_ip(
        self, network: Any = None, server: Any = None, fixed_address: str | None = None, nat_destination: Any = None,
        port: Any = None, wait: bool = False, timeout: float = 60,
    ) -> Munch:  # fmt: skip
        ips = self.cloud.floating_ips
        if server and not port and (fixed_address or nat_destination):
            record = self.cloud.servers.get(ref(server))
            fixed_address = fixed_address or self._fixed_address(record, nat_destination)
            port = ips._target_on(record, fixed_address).get("port_id")
        inside = {"fixed_ip_address": fixed_address} if port and fixed_address else {}
        target = {"port": ref(port)} if port else {"server": ref(server)}
        return self._create(ips, inside, pool=ref(network), timeout=timeout, **target)

    def available_floating_ip(self, network: Any = None, server: Any = None) -> Munch:
        ips = self.cloud.floating_ips
        return self._shown(ips, ips.create(pool=ref(network), reuse=True))

    def detach_ip_from_server(self, server_id: str, floating_ip_id: str) -> bool:
        address = self.cloud.floating_ips.find(floating_ip_id)
        return bool(address and address.server_id == server_id and self.cloud.floating_ips.detach(address).changed)

    def delete_unattached_floating_ips(self, retry: int = 1, *, grace: float = 600) -> int:
        """Unlike shade's, this releases only the addresses that bear our mark."""
        with self.cloud._transport.bounded():
            return len(Sweep(self.cloud, grace).run(dry_run=False, only=self.cloud.floating_ips))

    def list_floating_ip_pools(self) -> list[Munch]:
        return [Munch(id=name, name=name) for name in self.cloud.floating_ips.pools()]

    def search_floating_ip_pools(self, name: str | None = None, filters: Any = None) -> Any:
        return filtered(named(self.list_floating_ip_pools(), name), filters)

    def _topology(self) -> Topology:
        with self.cloud._transport.bounded():
            return self.cloud.networks._topology()

    def _networks(self, *versions: int, external: bool) -> list[Munch]:
        routes = self._topology().routes
        found = self._results(self.cloud.networks, own=True)
        return [each for each in found if any(routes.get((each.name, it), False) == external for it in versions)]

    def get_external_networks(self) -> list[Munch]:
        return self._networks(4, 6, external=True)

    def get_internal_networks(self) -> list[Munch]:
        return self._networks(4, 6, external=False)

    def get_external_ipv4_networks(self) -> list[Munch]:
        return self._networks(4, external=True)

    def get_internal_ipv4_networks(self) -> list[Munch]:
        return self._networks(4, external=False)

    def get_external_ipv6_networks(self) -> list[Munch]:
        return self._networks(6, external=True)

    def get_internal_ipv6_networks(self) -> list[Munch]:
        return self._networks(6, external=False)

    def get_external_ipv4_floating_networks(self) -> list[Munch]:
        source = self._topology().nat_source
        return [each for each in self._results(self.cloud.networks) if each.external and source in ("", each.name)]

    def get_default_network(self) -> Munch | None:
        name = self._topology().default
        return self._find(self.cloud.networks, name) if name else None

    def get_nat_destination(self) -> Munch | None:
        """The network that the settings name, or else the only internal one."""
        if name := self._topology().nat_destination:
            return self._find(self.cloud.networks, name)
        internal = self.get_internal_ipv4_networks()
        return internal[0] if len(internal) == 1 else None

    def use_external_network(self) -> bool:
        return self.cloud._transport.config.flag("use_external_network") is not False

    def use_internal_network(self) -> bool:
        return self.cloud._transport.config.flag("use_internal_network") is not False
