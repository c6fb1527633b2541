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
      it.
    type: str
    default: present
    choices: [present, absent, manageable, available]
  deploy:
    description: With false, only C(power), C(maintenance) and C(instance_info) count.
    type: bool
    default: true
  instance_info: {description: "What to deploy, such as C(image_source). Other keys stay.", type: dict}
  maintenance:
    description: Whether it is in maintenance. While it is, it is neither deployed nor undeployed.
    type: bool
  power: {description: "Whether it is powered, afterwards.", type: str, choices: [present, absent, "on", "off"]}
notes:
  - Of C(openstack.cloud)'s options it refuses C(config_drive), C(maintenance_reason).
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


from ..module_utils.cloud import Result, Task

_DEPLOYED = ("active", "deploy failed", "error", "rescue", "rescue failed", "unrescue failed", "service failed")


class BaremetalNodeActionModule(Task):
    collection = "nodes"
    returns = "node"
    hidden = "instance_info"
    always_waits = True

    def work(self) -> list[Result]:
        nodes, options, node = self.items, self.options, self.items.get(self.name)
        fields = {name: options.get(name) for name in ("instance_info", "maintenance")}
        results = [nodes.ensure(node.id, dry_run=self.check, **fields)]
        undeployed = "available" if node.status in _DEPLOYED or node.task in ("active", "rescue") else None
        goal = {"present": "active", "absent": undeployed}.get(options["state"], options["state"])
        if goal and options["deploy"] and not options.get("maintenance"):
            results.append(nodes.provision(node, goal, dry_run=self.check))
        if power := options.get("power"):
            results.append((nodes.start if power in ("present", "on") else nodes.stop)(node, dry_run=self.check))
        return results


if __name__ == "__main__":
    BaremetalNodeActionModule.main(DOCUMENTATION)
