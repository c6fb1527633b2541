DOCUMENTATION = r"""
module: subnet
short_description: Make, change or delete a subnet
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  network: {description: Its network. Needed to make one., type: str, aliases: [network_name]}
  cidr: {description: "Its range of addresses. It cannot change. A new one needs this or a pool.", type: str}
  ip_version: {description: "It follows from C(cidr) or the pool, and must agree with it.", type: int, choices: [4, 6]}
  description: {description: Its description., type: str}
  gateway_ip: {description: Its router's address., type: str}
  disable_gateway_ip: {description: Have no gateway., type: bool, aliases: [no_gateway_ip]}
  is_dhcp_enabled: {description: Whether it has a DHCP server., type: bool, aliases: [enable_dhcp]}
  dns_nameservers: {description: "The name servers, in order.", type: list, elements: str}
  allocation_pool_start: {description: The first address that is handed out., type: str}
  allocation_pool_end: {description: The last address that is handed out., type: str}
  allocation_pools:
    description: Several such ranges.
    type: list
    elements: dict
    suboptions:
      start: {description: The first address., type: str, required: true}
      end: {description: The last address., type: str, required: true}
  host_routes:
    description: Routes that its servers are told.
    type: list
    elements: dict
    suboptions:
      destination: {description: A network., type: str, required: true}
      nexthop: {description: The address that leads there., type: str, required: true}
  ipv6_address_mode:
    description: How IPv6 addresses are assigned and advertised.
    type: str
    choices: [dhcpv6-stateful, dhcpv6-stateless, slaac]
  ipv6_ra_mode:
    description: How routers advertise it. The default is C(ipv6_address_mode).
    type: str
    choices: [dhcpv6-stateful, dhcpv6-stateless, slaac]
  subnet_pool: {description: The pool that its range comes from. It cannot change., type: str, aliases: [subnetpool]}
  use_default_subnet_pool:
    description: Take the range from the cloud's default pool.
    type: bool
    aliases: [use_default_subnetpool]
  prefix_length: {description: The length of the range that the pool chooses., type: int}
  segment: {description: "Its network's segment, for an administrator.", type: str}
  tags: {description: All of its tags., type: list, elements: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
  extra_attrs:
    description: Further keys for the service, under a result's names or its own.
    type: dict
    aliases: [extra_specs]
"""

EXAMPLES = r"""
- moorage.moorage.subnet: {name: web, network: web, cidr: 10.1.0.0/24, dns_nameservers: [192.0.2.53]}
"""

RETURN = r"""
subnet: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, Refused, Resource


class SubnetModule(Resource):
    collection = "subnets"
    returns = "subnet"
    fixed = "ipv6_ra_mode"
    passed_on = "extra_attrs"
    key = "name network project"
    exclusive = (
        "allocation_pools allocation_pool_start",
        "allocation_pools allocation_pool_end",
        "subnet_pool use_default_subnet_pool",
    )

    def fields(self, options: Data) -> Data:
        version = options.pop("ip_version", None)
        if version and "cidr" in options and (version == 6) != (":" in options["cidr"]):
            raise Refused("ip_version", f"{options['cidr']} is not IPv{version}")
        if options.pop("use_default_subnet_pool", False) and not self.absent:
            options["subnet_pool"] = self._default_pool(version or (6 if ":" in options.get("cidr", "") else 4))
        elif (
            version
            and "subnet_pool" in options
            and self.cloud.subnet_pools.get(options["subnet_pool"]).ip_version != version
        ):
            raise Refused("ip_version", f"the subnet pool is not IPv{version}")
        if "network" in options:
            options["network"] = self.network(options["network"])
        if options.pop("disable_gateway_ip", False) and options.setdefault("gateway_ip", ""):
            raise Refused("disable_gateway_ip", "gateway_ip is given too; keep one")
        if ends := {end: ip for end in ("start", "end") if (ip := options.pop(f"allocation_pool_{end}", None))}:
            options["allocation_pools"] = [ends]
        return super().fields(options)

    def _default_pool(self, version: int) -> Any:
        if not (pools := self.cloud.subnet_pools.list(all_projects=True, default=True, ip_version=version)):
            raise Refused("use_default_subnet_pool", f"the cloud has none for IPv{version}; give subnet_pool or cidr")
        return pools[0]


if __name__ == "__main__":
    SubnetModule.main(DOCUMENTATION)
