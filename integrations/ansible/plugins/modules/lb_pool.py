DOCUMENTATION = r"""
module: lb_pool
short_description: Make, change or delete a load balancer's pool
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  listener: {description: Its listener. Needed to make one., type: str}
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
notes:
  - Of C(openstack.cloud)'s options it refuses C(loadbalancer).
"""

EXAMPLES = r"""
- moorage.moorage.lb_pool: {name: shop, listener: shop, protocol: TCP}
"""

RETURN = r"""
pool: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class LbPoolModule(Resource):
    collection = "pools"
    returns = "pool"
    parent = "listener"


if __name__ == "__main__":
    LbPoolModule.main(DOCUMENTATION)
