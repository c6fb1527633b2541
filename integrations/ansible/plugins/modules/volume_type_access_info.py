DOCUMENTATION = r"""
module: volume_type_access_info
short_description: List the projects that may use private volume types
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  volume_type: {description: The volume type., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.volume_type_access_info: {volume_type: large}
"""

RETURN = r"""
volume_type_access: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class VolumeTypeAccessInfoModule(Info):
    collection = "volume_type_access"


if __name__ == "__main__":
    VolumeTypeAccessInfoModule.main(DOCUMENTATION)
