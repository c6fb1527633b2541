DOCUMENTATION = r"""
module: subnets_info
short_description: List subnets
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: "A name, an id or a pattern.", type: str, aliases: [subnet]}
"""

EXAMPLES = r"""
- moorage.moorage.subnets_info: {filters: {network: web}}
"""

RETURN = r"""
subnets: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class SubnetsInfoModule(Info):
    collection = "subnets"


if __name__ == "__main__":
    SubnetsInfoModule.main(DOCUMENTATION)
