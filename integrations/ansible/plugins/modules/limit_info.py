DOCUMENTATION = r"""
module: limit_info
short_description: List the absolute limits of compute and block storage
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.limit_info: {cloud: mycloud}
"""

RETURN = r"""
limits: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class LimitInfoModule(Info):
    collection = "limits"


if __name__ == "__main__":
    LimitInfoModule.main(DOCUMENTATION)
