"""Networks, subnets and ports, and the record of a router."""

import builtins
import contextlib
from collections.abc import Sequence
from typing import Any

from moorage.base.errors import listing
from moorage.cloud.core.collection import Collection, Diff, collection_of, parts_diff
from moorage.cloud.core.records import Raw, Record, Resource, Value
from moorage.cloud.core.resource_api import Fields, ResourceApi, cidr, ip, one_of
from moorage.cloud.errors import Conflict, Forbidden, NotFound, NotOffered
from moorage.cloud.network.common import NOVA_PROXY, neutron
from moorage.cloud.network.topology import Network, Topology


class AddressRange(Value, frozen=True):
    start: str
    end: str


class Route(Value, frozen=True):
    destination: str
    nexthop: str


class FixedIP(Value, frozen=True, omit_defaults=True):
    ip_address: str = ""
    subnet_id: str = ""


class Subnet(Resource, frozen=True, kw_only=True):
    description: str = ""
    network_id: str = ""
    cidr: str = ""
    ip_version: int = 4
    gateway_ip: str | None = None
    dhcp: bool = True
    dns_servers: tuple[str, ...] = ()
    allocation_pools: tuple[AddressRange, ...] = ()
    routes: tuple[Route, ...] = ()
    ipv6_mode: str = ""


class Port(Resource, frozen=True, kw_only=True):
    description: str = ""
    network_id: str = ""
    mac: str = ""
    fixed_ips: tuple[FixedIP, ...] = ()
    security_group_ids: tuple[str, ...] = ()
    allowed_addresses: tuple[str, ...] = ()
    port_security: bool = True
    enabled: bool = True
    device_id: str = ""
    device_owner: str = ""


class Router(Resource, frozen=True, kw_only=True):
    description: str = ""
    external_network_id: str | None = None
    external_ips: tuple[str, ...] = ()
    subnet_ids: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    enabled: bool = True


def is_router_interface(port: Port) -> bool:
    return port.device_owner.startswith(("network:router_interface", "network:ha_router_replicated"))


class Networks(Collection[Network]):
    """Where users cannot reach neutron, networks can still be listed, through nova."""

    _declared = neutron(
        Network,
        "network",
        "network",
        wire={
            "external": "router:external",
            "subnet_ids": "subnets",
            "enabled": "admin_state_up",
            "port_security": "port_security_enabled",
            "network_type": "provider:network_type",
            "physical_network": "provider:physical_network",
            "segmentation_id": "provider:segmentation_id",
        },
        fixed="network_type physical_network segmentation_id",
        editable="name description external shared enabled port_security mtu",
        affects="subnets",
        holds="nothing",
        served_by="subnets",
    )
    _through_nova = ResourceApi(
        Network, "network", "compute", "/os-networks", "network", "networks",
        version=NOVA_PROXY, wire={"name": "label"}, queries="",
    )  # fmt: skip

    @property
    def _api(self) -> ResourceApi[Network]:
        return self._declared if self._transport.offers("network") else self._through_nova

    def _wanted(self, name: str | None, fields: Any) -> Fields:
        self._transport.endpoint("network")
        return super()._wanted(name, fields)

    def _topology(self) -> Topology:
        def fetch() -> Topology:
            try:
                return Topology.of(self._all(), self._transport.config)
            except (NotOffered, Forbidden):
                return Topology.of((), self._transport.config)

        return self._cache.get("topology", self._age(60), fetch)

    def _deleted_with(self, record: Network) -> Diff:
        subnets = self._cloud._of(Subnets)._matching({"network_id": record.id}, True) if record.subnet_ids else []
        ports = self._cloud._of(Ports)._matching({"network_id": record.id}, True)
        return parts_diff(subnets=subnets, router_interfaces=_routers_on(self, ports))

    def _request_removal(self, record: Network) -> None:
        _detach_routers(
            self, record, self._cloud._of(Ports)._matching({"network_id": record.id}, True), record.subnet_ids
        )
        super()._request_removal(record)


class Subnets(Collection[Subnet]):
    _declared = neutron(
        Subnet,
        "subnet",
        "subnet",
        wire={
            "dhcp": "enable_dhcp",
            "dns_servers": "dns_nameservers",
            "routes": "host_routes",
            "ipv6_mode": "ipv6_address_mode",
        },
        refs={"network": "networks"},
        canonical={
            "cidr": cidr,
            "gateway_ip": ip,
            # Unlike other lists, this one's order matters.
            "dns_servers": lambda servers: tuple(map(ip, servers)),
            "ipv6_mode": one_of("", "slaac", "dhcpv6-stateful", "dhcpv6-stateless"),
        },
        fixed="network_id cidr ipv6_mode",
        editable="name description gateway_ip dhcp dns_servers allocation_pools routes",
        required="name network_id cidr",
        key="name network_id",
        queries="name network_id",
        affects="networks",
        holds="nothing",
        served_by="routers",
    )

    def _shared(self, record: Subnet) -> bool:
        """Whether the subnet is shared, which neutron shows only on its network."""
        networks = self._cloud._of(Networks)
        return any(each.id == record.network_id and networks._shared(each) for each in networks._all())

    def _key(self, wanted: Fields) -> Fields:
        self._api.check_complete(wanted, "name")
        return {name: wanted[name] for name in ("name", "network_id", "project_id") if name in wanted}

    def _body(self, wanted: Fields, mark: str) -> Raw:
        advertised = {"ipv6_ra_mode": wanted["ipv6_mode"]} if wanted.get("ipv6_mode") else {}
        return {**super()._body(wanted, mark), "ip_version": 6 if ":" in wanted["cidr"] else 4, **advertised}

    def _ports_on(self, subnet: Subnet) -> builtins.list[Port]:
        ports = self._cloud._of(Ports)._matching({"network_id": subnet.network_id}, True)
        return [port for port in ports if any(fixed.subnet_id == subnet.id for fixed in port.fixed_ips)]

    def _deleted_with(self, record: Subnet) -> Diff:
        return parts_diff(router_interfaces=_routers_on(self, self._ports_on(record)))

    def _request_removal(self, record: Subnet) -> None:
        _detach_routers(self, record, self._ports_on(record), [record.id])
        super()._request_removal(record)


def _routers_on(collection: Collection[Any], ports: Sequence[Port]) -> list[Record]:
    ids = {port.device_id for port in ports if is_router_interface(port)}
    return [collection_of(collection._cloud, Router)._by_id(each) or Record(id=each) for each in ids]


def _detach_routers(
    collection: Collection[Any], record: Record, ports: Sequence[Port], subnet_ids: Sequence[str]
) -> None:
    """Unplug routers, but only once it is clear that nothing else will block the delete."""
    cloud = collection._cloud
    if users := [port for port in ports if not port.device_owner.startswith("network:")]:
        names = [f"device {port.device_id}" if port.device_id else f"port {port.name or port.id}" for port in users]
        raise Conflict(f"{collection._about(record)} is used by {listing(names)}; delete those first")
    for port in filter(is_router_interface, ports):
        for fixed in port.fixed_ips:
            if fixed.subnet_id in subnet_ids:
                unplug(collection_of(cloud, Router), port.device_id, fixed.subnet_id)


def unplug(routers: Collection[Router], router_id: str, subnet_id: str) -> None:
    """Remove a router's interface on a subnet, if it has one."""
    with contextlib.suppress(NotFound):
        routers._send("PUT", f"{routers._api.item(router_id)}/remove_router_interface", json={"subnet_id": subnet_id})


class Ports(Collection[Port]):
    _declared = neutron(
        Port,
        "port",
        "port",
        wire={
            "mac": "mac_address",
            "security_group_ids": "security_groups",
            "port_security": "port_security_enabled",
            "enabled": "admin_state_up",
            "allowed_addresses": "allowed_address_pairs",
        },
        derived={
            "allowed_addresses": lambda raw: [pair["ip_address"] for pair in raw.get("allowed_address_pairs", ())]
        },
        refs={"network": "networks", "security_groups": "security_groups"},
        canonical={"mac": lambda mac: mac.lower().replace("-", ":")},
        fixed="network_id",
        editable="name description mac fixed_ips security_group_ids allowed_addresses port_security enabled",
        required="network_id",
        queries="name network_id device_id",
        affects="floating_ips servers",
    )

    def _body(self, wanted: Fields, mark: str) -> Raw:
        pairs = {"allowed_addresses": _pairs(wanted["allowed_addresses"])} if "allowed_addresses" in wanted else {}
        return super()._body(wanted | pairs, mark)

    def _diff(self, record: Port, wanted: Fields) -> Diff:
        # An entry that gives only the address, or only the subnet, is met by any that agrees with it.
        def met(asked: FixedIP) -> FixedIP:
            fitting = (
                fixed
                for fixed in record.fixed_ips
                if asked.ip_address in ("", fixed.ip_address) and asked.subnet_id in ("", fixed.subnet_id)
            )
            return next(fitting, asked)

        filled = {"fixed_ips": tuple(map(met, wanted["fixed_ips"]))} if "fixed_ips" in wanted else {}
        return super()._diff(record, wanted | filled)

    def _apply(self, record: Port, diff: Diff) -> None:
        if change := diff.get("allowed_addresses"):
            # The list is replaced whole, and a pair that is sent without its MAC address gets the port's.
            stored = (self._raw(record.id) or {}).get("allowed_address_pairs") or ()
            staying = [pair for pair in stored if pair["ip_address"] in change.new]
            added = [address for address in change.new if all(pair["ip_address"] != address for pair in staying)]
            diff = {**diff, "allowed_addresses": change._replace(new=staying + _pairs(added))}
        super()._apply(record, diff)


def _pairs(addresses: Sequence[str]) -> list[Raw]:
    return [{"ip_address": address} for address in addresses]
