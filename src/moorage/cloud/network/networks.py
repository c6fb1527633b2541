"""Networks, subnets, ports and routers."""

import builtins
import contextlib
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.cloud.core.collection import Collection, Diff, going, outcome, without
from moorage.cloud.core.kind import Fields, Kind, cidr, ip, one_of
from moorage.cloud.core.records import Raw, Record, Resource, Result, Value
from moorage.cloud.errors import Conflict, Forbidden, NotFound, NotOffered
from moorage.cloud.network.common import NOVA_PROXY, narrowed, neutron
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


def _is_interface(port: Port) -> bool:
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
    )
    _through_nova = Kind(
        Network, "network", "compute", "/os-networks", "network", "networks",
        version=NOVA_PROXY, wire={"name": "label"}, queries="",
    )  # fmt: skip

    @property
    def _kind(self) -> Kind[Network]:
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

    def _going_along(self, record: Network) -> Diff:
        subnets = self._cloud.subnets._matching({"network_id": record.id}, True) if record.subnet_ids else []
        ports = self._cloud.ports._matching({"network_id": record.id}, True)
        return going(subnets=subnets, router_interfaces=_routers_on(self, ports))

    def _request_removal(self, record: Network) -> None:
        _vacate(self, record, self._cloud.ports._matching({"network_id": record.id}, True), record.subnet_ids)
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
    )

    def _shared(self, record: Subnet) -> bool:
        """Neutron shows that only on its network."""
        networks = self._cloud.networks
        return any(each.id == record.network_id and networks._shared(each) for each in networks._all())

    def _key(self, wanted: Fields) -> Fields:
        self._kind.check_complete(wanted, "name")
        return {name: wanted[name] for name in ("name", "network_id", "project_id") if name in wanted}

    def _body(self, wanted: Fields, mark: str) -> Raw:
        advertised = {"ipv6_ra_mode": wanted["ipv6_mode"]} if wanted.get("ipv6_mode") else {}
        return {**super()._body(wanted, mark), "ip_version": 6 if ":" in wanted["cidr"] else 4, **advertised}

    def _ports_on(self, subnet: Subnet) -> builtins.list[Port]:
        ports = self._cloud.ports._matching({"network_id": subnet.network_id}, True)
        return [port for port in ports if any(fixed.subnet_id == subnet.id for fixed in port.fixed_ips)]

    def _going_along(self, record: Subnet) -> Diff:
        return going(router_interfaces=_routers_on(self, self._ports_on(record)))

    def _request_removal(self, record: Subnet) -> None:
        _vacate(self, record, self._ports_on(record), [record.id])
        super()._request_removal(record)


def _routers_on(collection: Collection[Any], ports: Sequence[Port]) -> list[Record]:
    ids = {port.device_id for port in ports if _is_interface(port)}
    return [collection._cloud.routers._by_id(each) or Record(id=each) for each in ids]


def _vacate(collection: Collection[Any], record: Record, ports: Sequence[Port], subnet_ids: Sequence[str]) -> None:
    """Unplug routers, but only once it is clear that nothing else will block the delete."""
    cloud = collection._cloud
    if users := [port for port in ports if not port.device_owner.startswith("network:")]:
        names = [f"device {port.device_id}" if port.device_id else f"port {port.name or port.id}" for port in users]
        raise Conflict(f"{collection._about(record)} is used by {listing(names)}; delete those first")
    for port in filter(_is_interface, ports):
        for fixed in port.fixed_ips:
            if fixed.subnet_id in subnet_ids:
                cloud.routers._unplug(port.device_id, fixed.subnet_id)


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


class Routers(Collection[Router]):
    """`subnets` are its interfaces, and `external_network=True` stands for any of the cloud's."""

    _declared = neutron(
        Router,
        "router",
        "router",
        wire={"external_network_id": "external_gateway_info.network_id", "enabled": "admin_state_up"},
        derived={
            "external_ips": lambda raw: [
                fixed["ip_address"] for fixed in (raw.get("external_gateway_info") or {}).get("external_fixed_ips", ())
            ]
        },
        refs={"external_network": "networks", "subnets": "subnets"},
        editable="name description external_network_id subnet_ids routes enabled",
        later="subnet_ids routes",
        affects="ports",
    )

    def add_interface(self, ref: str | Router, /, subnet: str | Subnet, *, dry_run: bool = False) -> Result[Router]:
        """Plug the router into a subnet, leaving its other interfaces as they are."""
        with self._transport.bounded():
            router = self._owned(ref)
            return self._with_subnets(router, {*router.subnet_ids, self._cloud.subnets.get(subnet).id}, dry_run)

    def remove_interface(self, ref: str | Router, /, subnet: str | Subnet, *, dry_run: bool = False) -> Result[Router]:
        """Unplug the router from a subnet."""
        with self._transport.bounded():
            router = self._owned(ref)
            return self._with_subnets(router, set(router.subnet_ids) - {self._cloud.subnets.get(subnet).id}, dry_run)

    def _with_subnets(self, router: Router, subnet_ids: set[str], dry_run: bool) -> Result[Router]:
        return outcome(*self._converge(router, {"subnet_ids": tuple(sorted(subnet_ids))}, True, dry_run))

    def _wanted(self, name: str | None, fields: Any) -> Fields:
        return super()._wanted(name, fields) | {"_any_gateway": fields.get("external_network") is True}

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body(without(wanted, "_any_gateway"), mark)

    def _diff(self, record: Router, wanted: Fields) -> Diff:
        met = wanted.get("_any_gateway") and record.external_network_id
        return super()._diff(record, without(wanted, "external_network_id") if met else wanted)

    def _refer(self, ref: str, value: Any) -> Record:
        if ref == "external_network" and value is True:
            return Record(id=self._cloud.floating_ips._pools(None)[0])
        return super()._refer(ref, value)

    def _records(self, raws: Sequence[Raw]) -> builtins.list[Router]:
        routers, ports = super()._records(raws), self._cloud.ports
        subnets: dict[str, set[str]] = {}
        if routers:
            found = ports._records(ports._pages(narrowed("device_id", [router.id for router in routers])))
            for port in filter(_is_interface, found):
                subnets.setdefault(port.device_id, set()).update(fixed.subnet_id for fixed in port.fixed_ips)
        return [replace(router, subnet_ids=tuple(sorted(subnets.get(router.id, ())))) for router in routers]

    def _apply(self, record: Router, diff: Diff) -> None:
        # A route needs the interface to its next hop, so interfaces come first and go last.
        old, new = map(set, diff.get("subnet_ids", ((), ())))
        for subnet_id in sorted(new - old):
            self._plug(record, subnet_id)
        super()._apply(record, without(diff, "subnet_ids"))
        for subnet_id in sorted(old - new):
            self._unplug(record.id, subnet_id)

    def _plug(self, router: Router, subnet_id: str) -> None:
        path, body = f"{self._item(router)}/add_router_interface", {"subnet_id": subnet_id}
        self._act(
            router,
            lambda: self._send("PUT", path, json=body, repeatable=False),
            lambda now: subnet_id in now.subnet_ids,
        )

    def _unplug(self, router_id: str, subnet_id: str) -> None:
        with contextlib.suppress(NotFound):
            self._send("PUT", f"{self._kind.item(router_id)}/remove_router_interface", json={"subnet_id": subnet_id})

    def _going_along(self, record: Router) -> Diff:
        return going(interfaces=[self._cloud.subnets._by_id(each) or Record(id=each) for each in record.subnet_ids])

    def _request_removal(self, record: Router) -> None:
        # Read again, since a create that failed half way knows nothing of the interfaces that it added.
        if now := self._by_id(record.id):
            if used := [each.address for each in self._cloud.floating_ips._through(now.id)]:
                raise Conflict(f"{self._about(now)} carries {listing(used)}; detach those first")
            self._apply(now, self._kind.diff(now, {"subnet_ids": (), "routes": ()}))
            super()._request_removal(now)
