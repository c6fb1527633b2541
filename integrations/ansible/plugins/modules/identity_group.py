DOCUMENTATION = r"""
module: identity_group
short_description: Make, change or delete a group of users
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  domain_id: {description: Its domain's name or id. The default is the login's own., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.identity_group: {name: operators}
"""

RETURN = r"""
group: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import InDomain


class IdentityGroupModule(InDomain):
    collection = "groups"
    returns = "group"
    renamed = {"domain_id": "domain"}


if __name__ == "__main__":
    IdentityGroupModule.main(DOCUMENTATION)
