DOCUMENTATION = r"""
module: baremetal_node_action
short_description: Deploy, undeploy or power a bare-metal node
description:
  - Deploy, undeploy or power a bare-metal node.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: Its name or id., type: str, required: true, aliases: [id, uuid]}
  state:
    description: C(present) deploys it, and C(absent) undeploys one that is deployed. Leaving the deployed state wipes
      it. C(on) and C(off) are the same as those two, and C(maintenance) only puts it into maintenance.
    type: str
    default: present
    choices: [present, absent, manageable, available, "on", "off", maintenance]
  deploy:
    description: With false, only C(power), C(maintenance) and C(instance_info) count.
    type: bool
    default: true
  instance_info: {description: "What to deploy, such as C(image_source). Other keys stay.", type: dict}
  maintenance:
    description: Whether it is in maintenance. While it is, it is neither deployed nor undeployed.
    type: bool
  power:
    description: Whether it is powered, afterwards. With C(maintenance) that stays as it is.
    type: str
    choices: [present, absent, "on", "off", maintenance]
  maintenance_reason: {description: Why it is in maintenance., type: str}
  config_drive: {description: "What a deployment gives it, as a URL, an encoded image or a mapping.", type: raw}
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_node_action:
    name: rack1-3
    instance_info: {image_source: 'https://images.example.org/debian-12.qcow2'}
- moorage.moorage.baremetal_node_action: {name: rack1-3, deploy: false, power: absent}
"""

RETURN = r"""
node: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Change, Refused, Result, Task

_DEPLOYED = ("active", "deploy failed", "error", "rescue", "rescue failed", "unrescue failed", "service failed")


def _deploys(method: str, body: Any) -> bool:
    return body == {"target": "active"}


class BaremetalNodeActionModule(Task):
    collection = "nodes"
    returns = "node"
    hidden = "instance_info config_drive"
    always_waits = True

    def work(self) -> list[Result]:
        nodes, options, node = self.items, self.options, self.items.get(self.name)
        if options["state"] == "maintenance" and not options.setdefault("maintenance", True):
            raise Refused("maintenance", "the state asks for it; keep one")
        if "maintenance_reason" in options and not options.get("maintenance"):
            raise Refused("maintenance_reason", "set maintenance too")
        fields = {name: options.get(name) for name in ("instance_info", "maintenance")}
        results = [nodes.ensure(node.id, dry_run=self.check, **fields), *self._give_reason(node)]
        if drive := options.get("config_drive"):
            nodes = self.native.amended(nodes, {}, {"configdrive": drive}, also=_deploys)
        undeployed = "available" if node.status in _DEPLOYED or node.task in ("active", "rescue") else None
        goals = {"present": "active", "on": "active", "absent": undeployed, "off": undeployed}
        goal = goals.get(options["state"], options["state"])
        if goal and options["deploy"] and not options.get("maintenance"):
            results.append(nodes.provision(node, goal, dry_run=self.check))
        if (power := options.get("power", "maintenance")) != "maintenance":
            results.append((nodes.start if power in ("present", "on") else nodes.stop)(node, dry_run=self.check))
        return results

    def _give_reason(self, node: Any) -> list[Result]:
        stored = self.native.json_of(node).get("maintenance_reason")
        if (reason := self.options.get("maintenance_reason", stored)) == stored:
            return []
        if not self.check:
            path = f"{self.native.path(self.items, node)}/maintenance"
            self.native.send(self.items, "PUT", path, json={"reason": reason})
        return [Result("updated", self.items.get(node), {"maintenance_reason": Change(stored, reason)})]


if __name__ == "__main__":
    BaremetalNodeActionModule.main(DOCUMENTATION)
