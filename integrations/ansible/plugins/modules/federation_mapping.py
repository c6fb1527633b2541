DOCUMENTATION = r"""
module: federation_mapping
short_description: Make, change or delete a mapping of federated users
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its id., type: str, required: true, aliases: [id]}
  rules:
    description: All of its rules. Needed to make one.
    type: list
    elements: dict
    suboptions:
      local: {description: What such a user becomes., type: list, elements: dict, required: true}
      remote: {description: What the provider must say of the user., type: list, elements: dict, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.federation_mapping:
    name: campus
    rules: [{local: [{user: {name: "{0}"}}], remote: [{type: REMOTE_USER}]}]
"""

RETURN = r"""
mapping: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class FederationMappingModule(Resource):
    collection = "mappings"
    returns = "mapping"


if __name__ == "__main__":
    FederationMappingModule.main(DOCUMENTATION)
