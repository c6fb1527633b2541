DOCUMENTATION = r"""
module: compute_flavor_access
short_description: Let a project use a private flavor, or stop doing so
description:
  - Other projects' access stays as it is.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: The flavor., type: str, required: true}
  project: {description: The project., type: str, required: true}
  project_domain: {description: Where the project is looked for., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.compute_flavor_access: {name: large, project: shop}
"""

RETURN = r"""
access: {description: Its record., type: dict, returned: unless it is absent}
flavor: {description: The flavor's record., type: dict, returned: if it exists}
"""


from ..module_utils.cloud import ProjectAccess


class ComputeFlavorAccessModule(ProjectAccess):
    collection = "flavor_access"
    returns = "access"
    shared = "flavor"


if __name__ == "__main__":
    ComputeFlavorAccessModule.main(DOCUMENTATION)
