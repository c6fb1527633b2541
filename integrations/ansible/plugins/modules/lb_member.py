from __future__ import annotations

DOCUMENTATION = r"""
module: lb_member
short_description: Add a member to a load balancer's pool, change it or remove it
description:
  - The pool's other members stay, so many hosts can do this at once.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  pool: {description: The pool., type: str, required: true}
  name: {description: The member's name., type: str, required: true}
  address: {description: Its address., type: str}
  protocol_port: {description: Its port., type: int}
  weight: {description: Its share of the traffic., type: int}
notes:
  - Of C(openstack.cloud)'s options it refuses C(monitor_address), C(monitor_port), C(subnet_id).
"""

EXAMPLES = r"""
- moorage.moorage.lb_member: {pool: shop, name: web1, address: 10.1.0.11, protocol_port: 443}
"""

RETURN = r"""
pool: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Link, Refused, Result


class LbMemberModule(Link):
    collection = "pools"
    returns = "pool"
    always_waits = True

    def tie(self, pool: str, name: str, address: str = "", protocol_port: int = 0, weight: int | None = None) -> Result:
        if not (address and protocol_port):
            raise Refused("state", "a member that is present needs address and protocol_port")
        return self.items.set_member(pool, name, address=address, port=protocol_port, weight=weight, dry_run=self.check)

    def untie(self, pool: str, name: str, **unused: Any) -> Result:
        return self.items.remove_member(pool, name, dry_run=self.check)


if __name__ == "__main__":
    LbMemberModule.main(DOCUMENTATION)
