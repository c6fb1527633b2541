DOCUMENTATION = r"""
module: identity_domain
short_description: Make, change or delete a domain
description:
  - One that holds projects or users is deleted only if it was disabled first.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  is_enabled: {description: Whether its users can log in., type: bool, aliases: [enabled]}
"""

EXAMPLES = r"""
- moorage.moorage.identity_domain: {name: customers}
"""

RETURN = r"""
domain: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class IdentityDomainModule(Resource):
    collection = "domains"
    returns = "domain"


if __name__ == "__main__":
    IdentityDomainModule.main(DOCUMENTATION)
