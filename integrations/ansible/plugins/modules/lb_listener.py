DOCUMENTATION = r"""
module: lb_listener
short_description: Make, change or delete a load balancer's listener
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  load_balancer: {description: Its load balancer. Needed to make one., type: str, aliases: [loadbalancer]}
  protocol: {description: Its protocol. It cannot change., type: str, default: HTTP}
  protocol_port: {description: "Its port. Needed to make one, and it cannot change.", type: int}
  is_admin_state_up: {description: Whether it carries traffic., type: bool}
  default_tls_container_ref: {description: The secret that holds its certificate., type: str}
  sni_container_refs: {description: Those of its further certificates., type: list, elements: str}
  timeout_client_data: {description: The milliseconds for which a client may be silent., type: int}
  timeout_member_data: {description: The same for a member., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.lb_listener: {name: shop, load_balancer: shop, protocol: TCP, protocol_port: 443}
"""

RETURN = r"""
listener: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class LbListenerModule(Resource):
    collection = "listeners"
    returns = "listener"
    editable = "default_tls_container_ref sni_container_refs timeout_client_data timeout_member_data"
    parent = "load_balancer"


if __name__ == "__main__":
    LbListenerModule.main(DOCUMENTATION)
