DOCUMENTATION = r"""
module: volume_type_access
short_description: Let a project use a private volume type, or stop doing so
description:
  - Other projects' access stays as it is.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: The volume type., type: str, required: true}
  project: {description: The project., type: str, required: true}
  project_domain: {description: Where the project is looked for., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.volume_type_access: {name: large, project: shop}
"""

RETURN = r"""
access: {description: Its record., type: dict, returned: unless it is absent}
volume_type: {description: The volume type's record., type: dict, returned: if it exists}
"""


from ..module_utils.cloud import ProjectAccess


class VolumeTypeAccessModule(ProjectAccess):
    collection = "volume_type_access"
    returns = "access"
    shared = "volume_type"


if __name__ == "__main__":
    VolumeTypeAccessModule.main(DOCUMENTATION)
