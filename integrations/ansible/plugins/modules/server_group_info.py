DOCUMENTATION = r"""
module: server_group_info
short_description: List server groups
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.server_group_info: {cloud: mycloud}
"""

RETURN = r"""
server_groups: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class ServerGroupInfoModule(Info):
    collection = "server_groups"


if __name__ == "__main__":
    ServerGroupInfoModule.main(DOCUMENTATION)
