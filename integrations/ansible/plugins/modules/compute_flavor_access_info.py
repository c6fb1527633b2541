DOCUMENTATION = r"""
module: compute_flavor_access_info
short_description: List the projects that may use private flavors
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  flavor: {description: The flavor., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.compute_flavor_access_info: {flavor: large}
"""

RETURN = r"""
flavor_access: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class ComputeFlavorAccessInfoModule(Info):
    collection = "flavor_access"


if __name__ == "__main__":
    ComputeFlavorAccessInfoModule.main(DOCUMENTATION)
