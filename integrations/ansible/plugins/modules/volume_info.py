DOCUMENTATION = r"""
module: volume_info
short_description: List volumes
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  status: {description: "Its status, such as C(available).", type: str}
  details: {description: "With false, every key but C(id) and C(name) is null.", type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.volume_info: {cloud: mycloud}
"""

RETURN = r"""
volumes: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Data, Info


class VolumeInfoModule(Info):
    collection = "volumes"

    def read(self) -> list[Data]:
        found = super().read()
        if self.options.get("details", True):
            return found
        return [dict.fromkeys(each) | {"id": each["id"], "name": each["name"]} for each in found]


if __name__ == "__main__":
    VolumeInfoModule.main(DOCUMENTATION)
