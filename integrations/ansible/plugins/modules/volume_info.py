DOCUMENTATION = r"""
module: volume_info
short_description: List volumes
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  status: {description: "Its status, such as C(available).", type: str}
  details: {description: Either value gives whole records., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.volume_info: {cloud: mycloud}
"""

RETURN = r"""
volumes: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class VolumeInfoModule(Info):
    collection = "volumes"


if __name__ == "__main__":
    VolumeInfoModule.main(DOCUMENTATION)
