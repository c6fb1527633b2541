DOCUMENTATION = r"""
module: federation_idp
short_description: Make, change or delete an identity provider
description:
  - Deleting one also deletes its protocols.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its id., type: str, required: true, aliases: [id]}
  description: {description: Its description., type: str}
  domain_id: {description: The domain of its users. It cannot change. The default is a new one., type: str}
  is_enabled: {description: Whether its users can log in. The default is no., type: bool, aliases: [enabled]}
  remote_ids: {description: All of the names by which it calls itself., type: list, elements: str}
"""

EXAMPLES = r"""
- moorage.moorage.federation_idp: {name: campus, is_enabled: true, remote_ids: ["https://login.example.org"]}
"""

RETURN = r"""
identity_provider: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class FederationIdpModule(Resource):
    collection = "identity_providers"
    returns = "identity_provider"
    renamed = {"domain_id": "domain"}
    key = "name"


if __name__ == "__main__":
    FederationIdpModule.main(DOCUMENTATION)
