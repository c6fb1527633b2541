DOCUMENTATION = r"""
module: routers_info
short_description: List routers
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.routers_info: {cloud: mycloud}
"""

RETURN = r"""
routers: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class RoutersInfoModule(Info):
    collection = "routers"


if __name__ == "__main__":
    RoutersInfoModule.main(DOCUMENTATION)
