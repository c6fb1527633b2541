DOCUMENTATION = r"""
module: share_type_info
short_description: Read a type of shared file systems
description:
  - It fails if there is none of that name.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: Its name or id., type: str, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.share_type_info: {name: cephfs}
"""

RETURN = r"""
share_type: {description: "Its record, with C(optional_extra_specs).", type: dict, returned: success}
"""


from ..module_utils.cloud import Data, Info


class ShareTypeInfoModule(Info):
    collection = "share_types"
    returns = "share_type"

    def read(self) -> Data:
        found = self.show(self.items.get(self.name))
        required = found["required_extra_specs"] or {}
        optional = {key: value for key, value in found["extra_specs"].items() if key not in required}
        return found | {"optional_extra_specs": optional, "description": found["description"] or ""}


if __name__ == "__main__":
    ShareTypeInfoModule.main(DOCUMENTATION)
