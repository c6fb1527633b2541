DOCUMENTATION = r"""
module: baremetal_node_info
short_description: List bare-metal nodes
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: "A name, an id or a pattern.", type: str, aliases: [node]}
notes:
  - Of C(openstack.cloud)'s options it refuses C(mac).
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_node_info: {cloud: mycloud}
"""

RETURN = r"""
nodes: {description: The records., type: list, elements: dict, returned: always}
baremetal_nodes: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class BaremetalNodeInfoModule(Info):
    collection = "nodes"
    returns = "nodes baremetal_nodes"


if __name__ == "__main__":
    BaremetalNodeInfoModule.main(DOCUMENTATION)
