DOCUMENTATION = r"""
module: identity_role_info
short_description: List roles
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  domain_id: {description: The id of the domain that has it., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.identity_role_info: {cloud: mycloud}
"""

RETURN = r"""
roles: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class IdentityRoleInfoModule(Info):
    collection = "roles"


if __name__ == "__main__":
    IdentityRoleInfoModule.main(DOCUMENTATION)
