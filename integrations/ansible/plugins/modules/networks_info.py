DOCUMENTATION = r"""
module: networks_info
short_description: List networks
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.networks_info: {filters: {is_router_external: true}}
"""

RETURN = r"""
networks: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class NetworksInfoModule(Info):
    collection = "networks"


if __name__ == "__main__":
    NetworksInfoModule.main(DOCUMENTATION)
