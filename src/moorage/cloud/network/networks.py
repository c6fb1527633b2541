"""Networks, subnets and ports, and the record of a router."""

import builtins
import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from moorage.base.errors import listing, refusal
from moorage.cloud.core.collection import Collection, Diff, collection_of, parts_diff, without
from moorage.cloud.core.records import Raw, Record, Resource, Value, empty
from moorage.cloud.core.resource_api import Fields, ResourceApi, cidr, ip, one_of
from moorage.cloud.errors import Conflict, Forbidden, NotFound, NotOffered
from moorage.cloud.network.common import NOVA_PROXY, neutron
from moorage.cloud.network.subnet_pools import SubnetPools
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
    subnet_pool_id: str | None = None
    prefix_length: int = 0
    segment_id: str | None = None
    tags: tuple[str, ...] = ()


class Port(Resource, frozen=True, kw_only=True):
    """Most clouds show `binding_host`, `binding_profile` and `vif_type` only to an administrator."""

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
    dns_name: str = ""
    dns_domain: str = ""
    fqdn: str = ""
    vnic_type: str = "normal"
    binding_host: str = ""
    binding_profile: Mapping[str, Any] = empty()
    vif_type: str = ""
    qos_policy_id: str | None = None
    tags: tuple[str, ...] = ()


class Router(Resource, frozen=True, kw_only=True):
    """`subnet_ids` and `interface_port_ids` are of all its interfaces. `snat` is None if it has no gateway."""

    description: str = ""
    external_network_id: str | None = None
    external_ips: tuple[str, ...] = ()
    external_fixed_ips: tuple[FixedIP, ...] = ()
    snat: bool | None = None
    subnet_ids: tuple[str, ...] = ()
    interface_port_ids: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    enabled: bool = True
    tags: tuple[str, ...] = ()


# The fields that say what carries a network, with neutron's names for them.
_PROVIDER = {name: f"provider:{name}" for name in ("network_type", "physical_network", "segmentation_id")}


def _of_first_segment(key: str) -> Callable[[Raw], Any]:
    """Once a network has a second segment, neutron shows these fields only in the list of its segments."""
    return lambda raw: (raw.get("segments") or [raw])[0].get(key)


def _domain(name: str) -> str:
    return name and name.lower().removesuffix(".") + "."


def as_held(asked: Sequence[FixedIP], held: Sequence[FixedIP]) -> tuple[FixedIP, ...]:
    """The addresses asked for, each completed by a held one that agrees with its address or subnet."""
    free = list(held)
    met = {}
    # Those that name an address choose first.
    for place, entry in sorted(enumerate(asked), key=lambda pair: not pair[1].ip_address):
        for fixed in free:
            if entry.ip_address in ("", fixed.ip_address) and entry.subnet_id in ("", fixed.subnet_id):
                met[place] = fixed
                free.remove(fixed)
                break
    return tuple(met.get(place, entry) for place, entry in enumerate(asked))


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
            **_PROVIDER,
        },
        derived={name: _of_first_segment(key) for name, key in _PROVIDER.items()},
        refs={"qos_policy": "qos_policies"},
        canonical={"dns_domain": _domain},
        fixed="network_type physical_network segmentation_id",
        editable="name description external shared enabled port_security mtu dns_domain qos_policy_id",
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


def _range(value: str) -> str:
    """A bare address would be a subnet of that address alone."""
    if "/" not in value:
        raise ValueError("a network with its prefix length, such as 192.0.2.0/24")
    return cidr(value)


class Subnets(Collection[Subnet]):
    """A new one needs a `cidr`, or a `subnet_pool` that chooses one of `prefix_length`."""

    _declared = neutron(
        Subnet,
        "subnet",
        "subnet",
        wire={
            "dhcp": "enable_dhcp",
            "dns_servers": "dns_nameservers",
            "routes": "host_routes",
            "ipv6_mode": "ipv6_address_mode",
            "subnet_pool_id": "subnetpool_id",
            "prefix_length": "prefixlen",
        },
        derived={"prefix_length": lambda raw: (raw.get("cidr") or "").partition("/")[2] or None},
        refs={"network": "networks", "subnet_pool": "subnet_pools", "segment": "network_segments"},
        canonical={
            "cidr": _range,
            "gateway_ip": ip,
            # Unlike other lists, this one's order matters.
            "dns_servers": lambda servers: tuple(map(ip, servers)),
            "ipv6_mode": one_of("", "slaac", "dhcpv6-stateful", "dhcpv6-stateless"),
        },
        fixed="network_id cidr ipv6_mode subnet_pool_id prefix_length",
        editable="name description gateway_ip dhcp dns_servers allocation_pools routes segment_id",
        required="name network_id",
        key="name network_id",
        queries="name network_id",
        affects="networks",
        holds="nothing",
        served_by="routers",
        not_imported="prefix_length",
    )

    def _shared(self, record: Subnet) -> bool:
        """Whether the subnet is shared, which neutron shows only on its network."""
        networks = self._cloud._of(Networks)
        return any(each.id == record.network_id and networks._shared(each) for each in networks._all())

    def _key(self, wanted: Fields) -> Fields:
        self._api.check_complete(wanted, "name")
        return {name: wanted[name] for name in ("name", "network_id", "project_id") if name in wanted}

    def _complete(self, wanted: Fields) -> Fields:
        if not wanted.get("subnet_pool_id"):
            self._api.check_complete(wanted, f"{self._api.required} cidr")
        if (
            "cidr" in wanted
            and "prefix_length" in wanted
            and not wanted["cidr"].endswith(f"/{wanted['prefix_length']}")
        ):
            raise refusal(
                f"{wanted['cidr']} does not have the prefix_length {wanted['prefix_length']}", "give one of them"
            )
        return super()._complete(wanted)

    def _body(self, wanted: Fields, mark: str) -> Raw:
        advertised = {"ipv6_ra_mode": wanted["ipv6_mode"]} if wanted.get("ipv6_mode") else {}
        if "cidr" in wanted:
            version = 6 if ":" in wanted["cidr"] else 4
            wanted = without(wanted, "prefix_length")
        else:
            version = self._cloud._of(SubnetPools)._lookup(wanted["subnet_pool_id"]).ip_version
        return {**super()._body(wanted, mark), "ip_version": version, **advertised}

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
            "vnic_type": "binding:vnic_type",
            "binding_host": "binding:host_id",
            "binding_profile": "binding:profile",
            "vif_type": "binding:vif_type",
        },
        derived={
            "allowed_addresses": lambda raw: [pair["ip_address"] for pair in raw.get("allowed_address_pairs", ())],
            "fqdn": lambda raw: next((each.get("fqdn") for each in raw.get("dns_assignment") or ()), None),
        },
        refs={"network": "networks", "security_groups": "security_groups", "qos_policy": "qos_policies"},
        canonical={"mac": lambda mac: mac.lower().replace("-", ":"), "dns_name": str.lower, "dns_domain": _domain},
        fixed="network_id",
        editable="name description mac fixed_ips security_group_ids allowed_addresses port_security enabled "
        "dns_name dns_domain vnic_type binding_host binding_profile qos_policy_id",
        required="network_id",
        queries="name network_id device_id",
        affects="floating_ips servers",
        not_imported="binding_host binding_profile",
    )

    def _body(self, wanted: Fields, mark: str) -> Raw:
        pairs = {"allowed_addresses": _pairs(wanted["allowed_addresses"])} if "allowed_addresses" in wanted else {}
        return super()._body(wanted | pairs, mark)

    def _diff(self, record: Port, wanted: Fields) -> Diff:
        filled = {"fixed_ips": as_held(wanted["fixed_ips"], record.fixed_ips)} if "fixed_ips" in wanted else {}
        return super()._diff(record, wanted | filled)

    def _after_create(self, record: Port, wanted: Fields) -> Port:
        self._check_dns(record, wanted)
        return super()._after_create(record, wanted)

    def _converge(self, record: Port, wanted: Fields, wait: bool, dry_run: bool) -> tuple[Port, Diff]:
        port, diff = super()._converge(record, wanted, wait, dry_run)
        if not dry_run:
            self._check_dns(port, wanted)
        return port, diff

    def _check_dns(self, port: Port, wanted: Fields) -> None:
        """A neutron that has no domain of its own accepts these fields, and drops them."""
        if any(wanted.get(name) and not getattr(port, name) for name in ("dns_name", "dns_domain")):
            raise self._transport.not_offered("DNS names for ports: its operator has not set neutron's dns_domain")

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
