DOCUMENTATION = r"""
module: identity_role
short_description: Make, change or delete a role
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  domain_id: {description: The name or id of the one domain that has it., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.identity_role: {name: auditor}
"""

RETURN = r"""
role: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class IdentityRoleModule(Resource):
    collection = "roles"
    returns = "role"
    renamed = {"domain_id": "domain"}


if __name__ == "__main__":
    IdentityRoleModule.main(DOCUMENTATION)
