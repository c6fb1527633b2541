DOCUMENTATION = r"""
module: baremetal_port
short_description: Make, change or delete a bare-metal node's port
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  address: {description: Its MAC address. Needed to make one., type: str}
  id: {description: "A port that exists, whose address may then change.", type: str, aliases: [uuid]}
  node: {description: "Its node. Needed to make one, and it cannot change.", type: str}
  is_pxe_enabled: {description: Whether the node may boot through it., type: bool, aliases: [pxe_enabled]}
  physical_network: {description: "The physical network that it is on, or an empty text for none.", type: str}
  local_link_connection: {description: "Where it is plugged in. Other keys stay, and a null removes one.", type: dict}
  extra: {description: "Anything else. Other keys stay, and a null removes one.", type: dict}
  port_group: {description: The group that it is bonded in., type: str, aliases: [portgroup]}
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_port: {node: rack1-3, address: "02:00:5e:00:53:01"}
"""

RETURN = r"""
port: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any
from urllib.parse import quote

from ..module_utils.cloud import Data, Further, Resource, Result


class BaremetalPortModule(Resource):
    collection = "node_ports"
    returns = "port"
    editable = "port_group"
    key = "mac"
    parent = "node"

    def further(self) -> Further:
        if not (group := self.options.get("port_group")):
            return Further()
        found = self.native.send(self.items, "GET", f"/portgroups/{quote(group, safe='')}").json()
        return Further({"portgroup_uuid": found["uuid"]})

    def find(self) -> Any:
        return self.items.find(self.options["id"]) if "id" in self.options else super().find()

    def ensure(self, fields: Data) -> list[Result]:
        if "id" not in fields:
            return super().ensure(fields)
        port = self.items.get(fields.pop("id"))
        # `ensure` knows a port by its address, so a new address comes last.
        results = super().ensure(fields | {"mac": port.mac})
        if "mac" in fields and self.items.match(mac=fields["mac"]) != results[0].resource:
            results.append(self.act(port, "readdressed", lambda: self.items.update(port, mac=fields["mac"])))
        return results


if __name__ == "__main__":
    BaremetalPortModule.main(DOCUMENTATION)
