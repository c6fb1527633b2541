DOCUMENTATION = r"""
module: volume_type
short_description: Make, change or delete a volume type
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  is_public: {description: Whether every project may use it. It cannot change., type: bool}
  extra_specs: {description: "Its properties. Other keys stay, and a null removes one.", type: dict}
"""

EXAMPLES = r"""
- moorage.moorage.volume_type: {name: fast, extra_specs: {volume_backend_name: ssd}}
"""

RETURN = r"""
volume_type: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class VolumeTypeModule(Resource):
    collection = "volume_types"
    returns = "volume_type"


if __name__ == "__main__":
    VolumeTypeModule.main(DOCUMENTATION)
