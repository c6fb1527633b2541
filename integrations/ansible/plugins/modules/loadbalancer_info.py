DOCUMENTATION = r"""
module: loadbalancer_info
short_description: List load balancers
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.loadbalancer_info: {cloud: mycloud}
"""

RETURN = r"""
load_balancers: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class LoadbalancerInfoModule(Info):
    collection = "load_balancers"


if __name__ == "__main__":
    LoadbalancerInfoModule.main(DOCUMENTATION)
