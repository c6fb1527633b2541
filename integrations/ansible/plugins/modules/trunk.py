DOCUMENTATION = r"""
module: trunk
short_description: Make, change or delete a trunk
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  port: {description: The port that carries it. Needed to make one., type: str}
  is_admin_state_up: {description: "Whether its subports may change, and it may be deleted.", type: bool}
  tags: {description: All of its tags., type: list, elements: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
  sub_ports:
    description: All of its subports.
    type: list
    elements: dict
    suboptions:
      port: {description: The port., type: str, required: true}
      segmentation_type: {description: The default is C(vlan)., type: str, choices: [vlan, inherit]}
      segmentation_id: {description: "Its VLAN, unless that is inherited.", type: int}
"""

EXAMPLES = r"""
- moorage.moorage.trunk: {name: fw, port: fw, sub_ports: [{port: fw-web, segmentation_id: 101}]}
"""

RETURN = r"""
trunk: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class TrunkModule(Resource):
    collection = "trunks"
    returns = "trunk"
    parent = "port"


if __name__ == "__main__":
    TrunkModule.main(DOCUMENTATION)
