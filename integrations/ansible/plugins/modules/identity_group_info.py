DOCUMENTATION = r"""
module: identity_group_info
short_description: List groups of users
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  domain: {description: Its domain., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.identity_group_info: {cloud: mycloud}
"""

RETURN = r"""
groups: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class IdentityGroupInfoModule(Info):
    collection = "groups"


if __name__ == "__main__":
    IdentityGroupInfoModule.main(DOCUMENTATION)
