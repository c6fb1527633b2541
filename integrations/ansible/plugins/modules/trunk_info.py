DOCUMENTATION = r"""
module: trunk_info
short_description: List trunks
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.trunk_info: {cloud: mycloud}
"""

RETURN = r"""
trunks: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class TrunkInfoModule(Info):
    collection = "trunks"


if __name__ == "__main__":
    TrunkInfoModule.main(DOCUMENTATION)
