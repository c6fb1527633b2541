DOCUMENTATION = r"""
module: lb_pool_info
short_description: List load balancers' pools
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.lb_pool_info: {cloud: mycloud}
"""

RETURN = r"""
pools: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info, ShowsPools


class LbPoolInfoModule(ShowsPools, Info):
    collection = "pools"


if __name__ == "__main__":
    LbPoolInfoModule.main(DOCUMENTATION)
