DOCUMENTATION = r"""
module: router
short_description: Make, change or delete a router
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  network: {description: "The external network that its gateway is on, or an empty text for none.", type: str}
  external_fixed_ips:
    description: All of the gateway's addresses, for an administrator.
    type: list
    elements: dict
    suboptions:
      ip_address: {description: The address., type: str, aliases: [ip]}
      subnet_id: {description: The subnet that it comes from., type: str, aliases: [subnet]}
  enable_snat: {description: "Whether the gateway translates addresses, for an administrator.", type: bool}
  external_gateway_info:
    description: Another way to give those three.
    type: dict
    suboptions:
      network: {description: Its name or id., type: str, required: true}
      external_fixed_ips:
        description: All of the gateway's addresses, for an administrator.
        type: list
        elements: dict
        suboptions:
          ip_address: {description: The address., type: str, aliases: [ip]}
          subnet_id: {description: The subnet that it comes from., type: str, aliases: [subnet]}
      enable_snat: {description: "Whether the gateway translates addresses, for an administrator.", type: bool}
  interfaces:
    description: All of the subnets that it is plugged into. Each is a name, a mapping of C(subnet) and perhaps
      C(net), or a mapping of C(port).
    type: list
    elements: raw
  routes:
    description: All of its static routes.
    type: list
    elements: dict
    suboptions:
      destination: {description: A network., type: str, required: true}
      nexthop: {description: The address that leads there., type: str, required: true}
  is_admin_state_up: {description: Whether it carries traffic., type: bool, aliases: [admin_state_up]}
  tags: {description: All of its tags., type: list, elements: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
notes:
  - Of C(openstack.cloud)'s options it refuses C(portip) in C(interfaces).
"""

EXAMPLES = r"""
- moorage.moorage.router: {name: web, network: public, interfaces: [web]}
"""

RETURN = r"""
router: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, Refused, Resource


class RouterModule(Resource):
    collection = "routers"
    returns = "router"
    renamed = {"network": "external_network", "enable_snat": "snat"}
    exclusive = tuple(f"{name} external_gateway_info" for name in ("network", "external_fixed_ips", "enable_snat"))

    def fields(self, options: Data) -> Data:
        options |= options.pop("external_gateway_info", {})
        if (interfaces := options.pop("interfaces", None)) is not None and not self.absent:
            by_port = [each for each in interfaces if isinstance(each, dict) and each.keys() == {"port"}]
            options["subnets"] = [self._subnet(each) for each in interfaces if each not in by_port]
            options["ports"] = [each["port"] for each in by_port] or None
        if "external_fixed_ips" in options and not self.absent:
            options["external_fixed_ips"] = [*map(self._with_subnet_id, options["external_fixed_ips"])]
        return super().fields(options)

    def _with_subnet_id(self, fixed: Data) -> Data:
        return fixed | {"subnet_id": self.cloud.subnets.get(fixed["subnet_id"]).id} if "subnet_id" in fixed else fixed

    def _subnet(self, interface: Any) -> Any:
        if not isinstance(interface, dict):
            return interface
        for key in interface.keys() - {"net", "subnet"}:
            raise Refused(f"interfaces.{key}", "give a subnet, or a port that has that address")
        if "subnet" not in interface:
            raise Refused("interfaces", "give each a subnet")
        where = {"network": interface.get("net"), "project": self.options.get("project")}
        return self.cloud.subnets.match(interface["subnet"], **where) or interface["subnet"]


if __name__ == "__main__":
    RouterModule.main(DOCUMENTATION)
