DOCUMENTATION = r"""
module: baremetal_inspect
short_description: Have ironic find out a node's hardware
description:
  - This happens every time. A node that was available is so again afterwards, and one that is deployed is refused.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: Its name or id., type: str, aliases: [id, uuid]}
  mac: {description: The address of one of its ports., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_inspect: {name: rack1-3}
"""

RETURN = r"""
node: {description: Its record., type: dict, returned: success}
"""


from typing import Any

from ..module_utils.cloud import Failed, Refused, Result, Task


class BaremetalInspectModule(Task):
    collection = "nodes"
    returns = "node"
    exclusive = ("name mac",)
    always_waits = True

    def work(self) -> list[Result]:
        if not self.options:
            raise Refused("name", "give it, or mac")
        node = self.items.wait(self.name or self.cloud.node_ports.get(self.options["mac"]).node_id)
        if node.server_id or node.status not in ("enroll", "manageable", "available", "inspect failed"):
            raise Refused("name", f"node '{node.name or node.id}' is {node.status} or in use; undeploy it first")
        return [self.act(node, "inspected", lambda: self._inspect(node))]

    def _inspect(self, node: Any) -> Any:
        self.items.provision(node, "manageable")
        path = f"{self.native.path(self.items, node)}/states/provision"
        self.native.send(self.items, "PUT", path, json={"target": "inspect"}, repeatable=False)
        if (now := self.items.wait(node)).status != "manageable":
            raise Failed(f"node '{node.name or node.id}' is {now.status}: {now.fault}")
        return self.items.provision(node, "available").resource if node.status == "available" else now


if __name__ == "__main__":
    BaremetalInspectModule.main(DOCUMENTATION)
