DOCUMENTATION = r"""
module: coe_cluster_info
short_description: List container clusters
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.coe_cluster_info: {cloud: mycloud}
"""

RETURN = r"""
clusters: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class CoeClusterInfoModule(Info):
    collection = "clusters"


if __name__ == "__main__":
    CoeClusterInfoModule.main(DOCUMENTATION)
