DOCUMENTATION = r"""
module: federation_idp_info
short_description: List identity providers
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: An id or a pattern., type: str, aliases: [id]}
"""

EXAMPLES = r"""
- moorage.moorage.federation_idp_info: {cloud: mycloud}
"""

RETURN = r"""
identity_providers: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class FederationIdpInfoModule(Info):
    collection = "identity_providers"


if __name__ == "__main__":
    FederationIdpInfoModule.main(DOCUMENTATION)
