DOCUMENTATION = r"""
module: lb_pool
short_description: Make, change or delete a load balancer's pool
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  listener: {description: Its listener. A new one needs this or C(loadbalancer)., type: str}
  protocol: {description: Its protocol. It cannot change., type: str, default: HTTP}
  lb_algorithm: {description: How a member is chosen. The default is C(ROUND_ROBIN)., type: str}
  members:
    description: All of its members. To add one at a time, use C(lb_member).
    type: list
    elements: dict
    suboptions:
      address: {description: Its address., type: str, required: true}
      port: {description: Its port., type: int, required: true}
      weight: {description: Its share of the traffic., type: int}
  is_admin_state_up: {description: Whether it carries traffic., type: bool}
  loadbalancer: {description: "Its load balancer, if it has no listener.", type: str}
"""

EXAMPLES = r"""
- moorage.moorage.lb_pool: {name: shop, listener: shop, protocol: TCP}
"""

RETURN = r"""
pool: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Data, Further, Resource, Result, ShowsPools


class LbPoolModule(ShowsPools, Resource):
    collection = "pools"
    returns = "pool"
    parent = "listener"
    exclusive = ("listener loadbalancer",)

    def further(self) -> Further:
        if not (named := self.options.get("loadbalancer")):
            return Further()
        return Further(unseen={"loadbalancer_id": self.cloud.load_balancers.get(named).id}, optional=("listener_id",))

    def ensure(self, fields: Data) -> list[Result]:
        if named := fields.pop("loadbalancer", None):
            self.check_fixed(self.find(), {"loadbalancers": [{"id": self.cloud.load_balancers.get(named).id}]})
        return super().ensure(fields)

    def is_under_its_parent(self, record: Any) -> bool:
        if not (named := self.options.get("loadbalancer")):
            return super().is_under_its_parent(record)
        balancer = self.cloud.load_balancers.find(named)
        return bool(balancer) and {"id": balancer.id} in self.native.json_of(record)["loadbalancers"]


if __name__ == "__main__":
    LbPoolModule.main(DOCUMENTATION)
