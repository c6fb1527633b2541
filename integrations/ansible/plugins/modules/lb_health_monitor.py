DOCUMENTATION = r"""
module: lb_health_monitor
short_description: Make, change or delete a pool's health monitor
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  pool: {description: Its pool. Needed to make one., type: str}
  type: {description: How it asks. It cannot change., type: str, default: HTTP}
  delay: {description: The seconds between two checks. The default is 10., type: int}
  health_monitor_timeout:
    description: The seconds that it waits for an answer. The default is 5.
    type: int
    aliases: [resp_timeout]
  max_retries: {description: The good answers after which a member is up. The default is 3., type: int}
  max_retries_down: {description: The bad ones after which it is down., type: int}
  http_method: {description: The method of an HTTP check., type: str}
  url_path: {description: Its path., type: str}
  expected_codes: {description: "The statuses that are good, such as C(200-204).", type: str}
  is_admin_state_up: {description: Whether it checks., type: bool, aliases: [admin_state_up]}
  tags: {description: All of its tags., type: list, elements: str}
"""

EXAMPLES = r"""
- moorage.moorage.lb_health_monitor: {name: shop, pool: shop, url_path: /health}
"""

RETURN = r"""
health_monitor: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class LbHealthMonitorModule(Resource):
    collection = "health_monitors"
    returns = "health_monitor"
    parent = "pool"
    renamed = {"health_monitor_timeout": "reply_timeout"}


if __name__ == "__main__":
    LbHealthMonitorModule.main(DOCUMENTATION)
