DOCUMENTATION = r"""
module: federation_mapping_info
short_description: List mappings of federated users
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: An id or a pattern., type: str, aliases: [id]}
"""

EXAMPLES = r"""
- moorage.moorage.federation_mapping_info: {cloud: mycloud}
"""

RETURN = r"""
mappings: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class FederationMappingInfoModule(Info):
    collection = "mappings"


if __name__ == "__main__":
    FederationMappingInfoModule.main(DOCUMENTATION)
