DOCUMENTATION = r"""
module: compute_flavor
short_description: Make, change or delete a flavor
description:
  - Its sizes cannot change. Other sizes are an error, and the flavor stays.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  ram: {description: Memory in MiB., type: int}
  vcpus: {description: Processors., type: int}
  disk: {description: The root disk in GiB., type: int}
  ephemeral: {description: The second disk in GiB., type: int}
  is_public: {description: Whether every project may use it., type: bool}
  extra_specs: {description: "Its properties. Other keys stay, and a null removes one.", type: dict}
notes:
  - Of C(openstack.cloud)'s options it refuses C(id), C(rxtx_factor), C(swap).
"""

EXAMPLES = r"""
- moorage.moorage.compute_flavor: {name: small, ram: 2048, vcpus: 1, disk: 20}
"""

RETURN = r"""
flavor: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class ComputeFlavorModule(Resource):
    collection = "flavors"
    returns = "flavor"


if __name__ == "__main__":
    ComputeFlavorModule.main(DOCUMENTATION)
