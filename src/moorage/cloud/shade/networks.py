"""Networks, subnets, ports, routers and security groups."""

from typing import Any

from moorage.base.errors import refusal
from moorage.cloud.core.records import Raw
from moorage.cloud.errors import NotFound
from moorage.cloud.network.networks import Router
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import given, only, ref
from moorage.cloud.shade.results import Munch

_OF_A_PORT = (
    "name admin_state_up fixed_ips security_groups allowed_address_pairs extra_dhcp_opts device_owner device_id "
    "port_security_enabled binding:vnic_type"
)
_GATEWAY = "network:router_gateway"


def _gateway_ip(gateway_ip: str | None, disabled: bool | None) -> Raw:
    if gateway_ip and disabled:
        raise refusal("a subnet cannot have both gateway_ip and disable_gateway_ip", "give one")
    return {"gateway_ip": None} if disabled else given(gateway_ip=gateway_ip)


def _gateway(network_id: str | None, snat: bool | None, fixed_ips: Any) -> Raw:
    gateway = given(network_id=network_id, enable_snat=snat, external_fixed_ips=fixed_ips)
    return {"external_gateway_info": gateway} if gateway else {}


class Networks(Derived):
    def get_network_extensions(self) -> set[str]:
        return {each.alias for each in self._read("network", "/extensions").extensions}

    def create_network(
        self, name: str, shared: bool = False, admin_state_up: bool = True, external: bool = False,
        provider: Raw | None = None, project_id: str | None = None, availability_zone_hints: list[str] | None = None,
        port_security_enabled: bool | None = None, mtu_size: int | None = None,
    ) -> Munch:  # fmt: skip
        # Most clouds refuse a member who so much as names `shared` or `external`.
        return self._create(
            self.cloud.networks, given(availability_zone_hints=availability_zone_hints), name=name,
            shared=shared or None, external=external or None, enabled=admin_state_up, project_id=project_id,
            port_security=port_security_enabled, mtu=mtu_size or None,
            **only(provider or {}, "network_type physical_network segmentation_id"),
        )  # fmt: skip

    def create_subnet(
        self, network_name_or_id: Any, cidr: str | None = None, ip_version: int | str = 4, enable_dhcp: bool = False,
        subnet_name: str | None = None, tenant_id: str | None = None, allocation_pools: Any = None,
        gateway_ip: str | None = None, disable_gateway_ip: bool = False, dns_nameservers: Any = None,
        host_routes: Any = None, ipv6_ra_mode: str | None = None, ipv6_address_mode: str | None = None,
        use_default_subnetpool: bool = False,
    ) -> Munch:  # fmt: skip
        if cidr and use_default_subnetpool:
            raise refusal("a subnet cannot have both cidr and use_default_subnetpool", "give one")
        inside = given(ipv6_ra_mode=ipv6_ra_mode, ipv6_address_mode=ipv6_address_mode)
        return self._create(
            self.cloud.subnets, inside | _gateway_ip(gateway_ip, disable_gateway_ip), name=subnet_name,
            network=ref(network_name_or_id), cidr=cidr, dhcp=enable_dhcp, project_id=tenant_id,
            allocation_pools=allocation_pools, dns_servers=dns_nameservers, routes=host_routes,
            subnet_pool_id=self._default_pool_id(int(ip_version)) if use_default_subnetpool else None,
        )  # fmt: skip

    def _default_pool_id(self, version: int) -> str:
        for pool in self.cloud.subnet_pools.list(all_projects=True, default=True, ip_version=version):
            return pool.id
        raise NotFound(f"cloud {self.name} has no default subnet pool for IPv{version}")

    def update_subnet(
        self, name_or_id: Any, subnet_name: str | None = None, enable_dhcp: bool | None = None,
        gateway_ip: str | None = None, disable_gateway_ip: bool | None = None, allocation_pools: Any = None,
        dns_nameservers: Any = None, host_routes: Any = None,
    ) -> Munch:  # fmt: skip
        changes = given(name=subnet_name, enable_dhcp=enable_dhcp, allocation_pools=allocation_pools)
        changes |= given(dns_nameservers=dns_nameservers, host_routes=host_routes)
        return self._update(self.cloud.subnets, name_or_id, changes | _gateway_ip(gateway_ip, disable_gateway_ip))

    def create_port(self, network_id: Any, name: str | None = None, **keys: Any) -> Munch:
        inside = only(keys, f"mac_address subnet_id ip_address {_OF_A_PORT}")
        if fixed := {key: inside.pop(key) for key in ("subnet_id", "ip_address") if key in inside}:
            inside["fixed_ips"] = [*inside.get("fixed_ips", ()), fixed]
        return self._create(self.cloud.ports, inside, name=name, network=ref(network_id))

    def update_port(self, name_or_id: Any, **changes: Any) -> Munch:
        return self._update(self.cloud.ports, name_or_id, only(changes, _OF_A_PORT))

    def create_router(
        self, name: str | None = None, admin_state_up: bool = True, ext_gateway_net_id: str | None = None,
        enable_snat: bool | None = None, ext_fixed_ips: Any = None, project_id: str | None = None,
        availability_zone_hints: list[str] | None = None,
    ) -> Munch:  # fmt: skip
        inside = _gateway(ext_gateway_net_id, enable_snat, ext_fixed_ips)
        inside |= given(availability_zone_hints=availability_zone_hints)
        return self._create(self.cloud.routers, inside, name=name, enabled=admin_state_up, project_id=project_id)

    def update_router(
        self, name_or_id: Any, name: str | None = None, admin_state_up: bool | None = None,
        ext_gateway_net_id: str | None = None, enable_snat: bool | None = None, ext_fixed_ips: Any = None,
        routes: Any = None,
    ) -> Munch:  # fmt: skip
        changes = given(name=name, admin_state_up=admin_state_up, routes=routes)
        changes |= _gateway(ext_gateway_net_id, enable_snat, ext_fixed_ips)
        return self._update(self.cloud.routers, name_or_id, changes)

    def add_router_interface(self, router: Any, subnet_id: str | None = None, port_id: str | None = None) -> Munch:
        routers = self.cloud.routers
        record = self._router_with_interface(router, subnet_id, port_id)
        if port_id:
            routers.add_port(record, port_id)
        elif subnet_id:
            routers.add_interface(record, subnet_id)
        for port in self.list_router_interfaces(record.id, "internal"):
            subnet_ids = [fixed.subnet_id for fixed in port.fixed_ips]
            if port.id == port_id or (not port_id and subnet_id in subnet_ids):
                ids = {"port_id": port.id, "network_id": port.network_id, "subnet_id": subnet_id or subnet_ids[0]}
                return Munch(ids, id=record.id, subnet_ids=subnet_ids, tenant_id=record.project_id)
        raise NotFound(f"{routers._about(record)} has no interface with the id {port_id or subnet_id}")

    def remove_router_interface(self, router: Any, subnet_id: str | None = None, port_id: str | None = None) -> None:
        record = self._router_with_interface(router, subnet_id, port_id)
        if port_id:
            self.cloud.routers.remove_port(record, port_id)
        elif subnet_id:
            self.cloud.routers.remove_interface(record, subnet_id)

    def _router_with_interface(self, router: Any, subnet_id: str | None, port_id: str | None) -> Router:
        if not (subnet_id or port_id):
            raise refusal("a router's interface is known by its subnet or its port", "give subnet_id or port_id")
        return self.cloud.routers._owned(ref(router))

    def list_router_interfaces(self, router: Any, interface_type: str | None = None) -> list[Munch]:
        ports = self._results(self.cloud.ports, {"device_id": ref(router)})
        internal = [port for port in ports if "interface" in port.device_owner]
        external = [port for port in ports if port.device_owner == _GATEWAY]
        return {"internal": internal, "external": external}.get(interface_type or "", internal + external)

    def create_security_group(self, name: str, description: str, project_id: str | None = None) -> Munch:
        fields = given(name=name, description=description, project_id=project_id)
        return self._create(self.cloud.security_groups, {}, **fields)

    def update_security_group(self, name_or_id: Any, **changes: Any) -> Munch:
        groups = self.cloud.security_groups
        return self._shown(groups, groups.update(ref(name_or_id), **only(changes, "name description")))

    def create_security_group_rule(
        self, secgroup_name_or_id: Any, port_range_min: int | None = None, port_range_max: int | None = None,
        protocol: str | None = None, remote_ip_prefix: str | None = None, remote_group_id: str | None = None,
        direction: str = "ingress", ethertype: str = "IPv4", project_id: str | None = None,
    ) -> Munch:  # fmt: skip
        rules = self.cloud.security_group_rules
        fields = given(
            security_group=ref(secgroup_name_or_id), port_min=port_range_min, port_max=port_range_max,
            protocol=protocol, remote_cidr=remote_ip_prefix, remote_group=remote_group_id, direction=direction,
            ethertype=ethertype, project_id=project_id,
        )  # fmt: skip
        return self._shown(rules, rules.create(**fields))
