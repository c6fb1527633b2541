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
  external_gateway_info:
    description: Another way to give that network.
    type: dict
    suboptions:
      network: {description: Its name or id., type: str, required: true}
  interfaces:
    description: All of the subnets that it is plugged into. Each is a name, or a mapping of C(subnet) and perhaps
      C(net).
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
  project: {description: "The project that owns it, for an administrator.", type: str}
notes:
  - Of C(openstack.cloud)'s options it refuses C(enable_snat), C(external_fixed_ips).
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
    renamed = {"network": "external_network"}
    exclusive = ("network external_gateway_info",)

    def fields(self, options: Data) -> Data:
        options |= options.pop("external_gateway_info", {})
        if (interfaces := options.pop("interfaces", None)) is not None and not self.absent:
            options["subnets"] = [self._subnet(each) for each in interfaces]
        return super().fields(options)

    def _subnet(self, interface: Any) -> Any:
        if not isinstance(interface, dict):
            return interface
        for key in interface.keys() - {"net", "subnet"}:
            raise Refused(f"interfaces.{key}", "an interface takes its subnet's gateway address; leave it out")
        if "subnet" not in interface:
            raise Refused("interfaces", "give each a subnet")
        where = {"network": interface.get("net"), "project": self.options.get("project")}
        return self.cloud.subnets.match(interface["subnet"], **where) or interface["subnet"]


if __name__ == "__main__":
    RouterModule.main(DOCUMENTATION)
