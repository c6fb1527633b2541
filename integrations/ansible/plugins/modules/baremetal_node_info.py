DOCUMENTATION = r"""
module: baremetal_node_info
short_description: List bare-metal nodes
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: "A name, an id or a pattern.", type: str, aliases: [node]}
  mac: {description: The address of one of its ports., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_node_info: {cloud: mycloud}
"""

RETURN = r"""
nodes: {description: The records., type: list, elements: dict, returned: always}
baremetal_nodes: {description: The records., type: list, elements: dict, returned: always}
"""


from typing import Any

from ..module_utils.cloud import Data, Info


class BaremetalNodeInfoModule(Info):
    collection = "nodes"
    returns = "nodes baremetal_nodes"

    def records(self, filters: Data) -> list[Any]:
        if not (mac := filters.pop("mac", None)):
            return super().records(filters)
        port = self.cloud.node_ports.match(mac=mac)
        return super().records(filters | {"id": port.node_id}) if port else []


if __name__ == "__main__":
    BaremetalNodeInfoModule.main(DOCUMENTATION)
