DOCUMENTATION = r"""
module: lb_listener_info
short_description: List load balancers' listeners
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.lb_listener_info: {cloud: mycloud}
"""

RETURN = r"""
listeners: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class LbListenerInfoModule(Info):
    collection = "listeners"


if __name__ == "__main__":
    LbListenerInfoModule.main(DOCUMENTATION)
