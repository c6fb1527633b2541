DOCUMENTATION = r"""
module: baremetal_port_info
short_description: List bare-metal nodes' ports
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: A port's id., type: str, aliases: [uuid]}
  address: {description: Its MAC address., type: str}
  node: {description: Its node., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_port_info: {node: rack1-3}
"""

RETURN = r"""
ports: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class BaremetalPortInfoModule(Info):
    collection = "node_ports"
    returns = "ports"


if __name__ == "__main__":
    BaremetalPortInfoModule.main(DOCUMENTATION)
