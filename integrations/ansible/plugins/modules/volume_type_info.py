DOCUMENTATION = r"""
module: volume_type_info
short_description: List volume types
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.volume_type_info: {cloud: mycloud}
"""

RETURN = r"""
volume_types: {description: The records., type: list, returned: success}
volume_type: {description: "The first of them, or null.", type: dict, returned: success}
"""


from ..module_utils.cloud import Data, Info


class VolumeTypeInfoModule(Info):
    collection = "volume_types"

    def read(self) -> list[Data]:
        found = super().read()
        self.extra = {"volume_type": next(iter(found), None)}
        return found


if __name__ == "__main__":
    VolumeTypeInfoModule.main(DOCUMENTATION)
