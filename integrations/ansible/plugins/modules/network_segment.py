DOCUMENTATION = r"""
module: network_segment
short_description: Make, change or delete a network's segment
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  network: {description: Its network. Needed to make one., type: str}
  network_type: {description: "What carries it, such as C(vlan). Needed to make one, and it cannot change.", type: str}
  physical_network: {description: The physical network beneath it. It cannot change., type: str}
  segmentation_id: {description: Its VLAN or tunnel id. It cannot change., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.network_segment: {name: rack2, network: web, network_type: vlan, physical_network: rack2}
"""

RETURN = r"""
network_segment: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class NetworkSegmentModule(Resource):
    collection = "network_segments"
    returns = "network_segment"
    key = "name network"


if __name__ == "__main__":
    NetworkSegmentModule.main(DOCUMENTATION)
