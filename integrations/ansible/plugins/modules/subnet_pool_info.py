DOCUMENTATION = r"""
module: subnet_pool_info
short_description: List subnet pools
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.subnet_pool_info: {cloud: mycloud}
"""

RETURN = r"""
subnet_pools: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class SubnetPoolInfoModule(Info):
    collection = "subnet_pools"


if __name__ == "__main__":
    SubnetPoolInfoModule.main(DOCUMENTATION)
