DOCUMENTATION = r"""
module: loadbalancer
short_description: Make, change or delete a load balancer
description:
  - Deleting one deletes its listeners and pools.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  vip_subnet: {description: "The subnet of its address. A new one needs this, a network or a port.", type: str}
  vip_address: {description: That address. It cannot change., type: str}
  provider: {description: Its driver. It cannot change., type: str}
  is_admin_state_up: {description: Whether it carries traffic., type: bool}
  assign_floating_ip:
    description: Give it a floating IP. Either of the next two options implies this.
    type: bool
    default: false
    aliases: [auto_public_ip]
  floating_ip_address: {description: That floating IP., type: str, aliases: [public_ip_address]}
  floating_ip_network: {description: The external network that it comes from., type: str, aliases: [public_network]}
  delete_floating_ip:
    description: Release its floating IPs when it is deleted or is assigned none.
    type: bool
    default: false
    aliases: [delete_public_ip]
  vip_network: {description: The network that its address is on. It cannot change., type: str}
  vip_port: {description: The port that has its address. It cannot change., type: str}
  flavor: {description: Its flavor. It cannot change., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.loadbalancer: {name: shop, vip_subnet: web, assign_floating_ip: true}
"""

RETURN = r"""
load_balancer: {description: Its record., type: dict, returned: success}
floating_ip: {description: "The record of its floating IP, if one was asked for.", type: dict, returned: success}
"""

from typing import Any

from ..module_utils.cloud import Data, Further, NotFound, Resource, Result


class LoadbalancerModule(Resource):
    collection = "load_balancers"
    returns = "load_balancer"
    fixed = "vip_network vip_port flavor"
    renamed = {"vip_subnet": "subnet"}

    def ensure(self, fields: Data) -> list[Result]:
        ips, drop = self.cloud.floating_ips, fields.pop("delete_floating_ip")
        address, pool = fields.pop("floating_ip_address", None), fields.pop("floating_ip_network", None)
        public = fields.pop("assign_floating_ip") or address or pool
        (result,) = super().ensure(fields)
        if not (result.resource and public):
            return [result, *(self._release(self._floating(result.resource)) if drop and result.resource else [])]
        # A port's address can have only one.
        others = [each for each in self._floating(result.resource) if address not in (None, each.address)]
        moved = self._release(others) if drop else [ips.detach(each, dry_run=self.check) for each in others]
        port = result.resource.port_id
        floating = ips.ensure(port=port, address=address, pool=pool, reuse=True, dry_run=self.check)
        self.extra = {"floating_ip": floating.resource and self.show(floating.resource, "floating_ips")}
        return [result, *moved, floating]

    def further(self) -> Further:
        fixed = {}
        if named := self.options.get("vip_network"):
            fixed["vip_network_id"] = self.cloud.networks.get(self.network(named)).id
        if named := self.options.get("vip_port"):
            fixed["vip_port_id"] = self.cloud.ports.get(named).id
        if named := self.options.get("flavor"):
            fixed["flavor_id"] = self._flavor_id(named)
        return Further(fixed=fixed, optional=("subnet_id",) if fixed.keys() - {"flavor_id"} else ())

    def _flavor_id(self, named: str) -> str:
        for flavor in self.native.pages(self.items, "/lbaas/flavors", "flavors"):
            if named in (flavor["id"], flavor["name"]):
                return flavor["id"]
        raise NotFound(f"cloud {self.cloud.name} has no load balancer flavor '{named}'")

    def delete(self, record: Any) -> list[Result]:
        floating = self._floating(record) if self.options["delete_floating_ip"] else []
        return super().delete(record) + self._release(floating)

    def _floating(self, balancer: Any) -> list[Any]:
        return self.cloud.floating_ips.list(port_id=balancer.port_id) if balancer.port_id else []

    def _release(self, addresses: list[Any]) -> list[Result]:
        return [self.cloud.floating_ips.delete(each, dry_run=self.check) for each in addresses]


if __name__ == "__main__":
    LoadbalancerModule.main(DOCUMENTATION)
