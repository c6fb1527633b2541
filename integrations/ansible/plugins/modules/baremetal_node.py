DOCUMENTATION = r"""
module: baremetal_node
short_description: Enrol, change or delete a bare-metal node
description:
  - Ironic hides passwords, so one that is given is sent each time, and the task reports a change.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id. Needed to enrol one., type: str}
  description: {description: Its description., type: str}
  driver: {description: Its hardware type. Needed to enrol one., type: str}
  driver_info: {description: "How its controller is reached. Other keys stay, and a null removes one.", type: dict}
  resource_class: {description: The class by which flavors ask for it., type: str}
  properties:
    description: Its hardware.
    type: dict
    suboptions:
      cpu_arch: {description: Its architecture., type: str}
      cpus: {description: Its processors., type: raw}
      memory_mb: {description: Its memory in MiB., type: raw, aliases: [ram]}
      local_gb: {description: Its disk in GiB., type: raw, aliases: [disk_size]}
      capabilities: {description: What else it can do., type: str}
      root_device: {description: How its root disk is found., type: dict}
  extra: {description: "Anything else. Other keys stay, and a null removes one.", type: dict}
  id: {description: Its id., type: str, aliases: [uuid]}
  chassis_id: {description: Its chassis., type: str, aliases: [chassis_uuid]}
  bios_interface: {description: Its driver's bios interface., type: str}
  boot_interface: {description: Its driver's boot interface., type: str}
  console_interface: {description: Its driver's console interface., type: str}
  deploy_interface: {description: Its driver's deploy interface., type: str}
  inspect_interface: {description: Its driver's inspect interface., type: str}
  management_interface: {description: Its driver's management interface., type: str}
  network_interface: {description: Its driver's network interface., type: str}
  power_interface: {description: Its driver's power interface., type: str}
  raid_interface: {description: Its driver's raid interface., type: str}
  rescue_interface: {description: Its driver's rescue interface., type: str}
  storage_interface: {description: Its driver's storage interface., type: str}
  vendor_interface: {description: Its driver's vendor interface., type: str}
  nics:
    description: Ports that it is to have. Its others stay.
    type: list
    elements: dict
    suboptions:
      mac: {description: A port's MAC address., type: str, required: true}
  skip_update_of_masked_password: {description: Do not send a password that ironic has and hides., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_node: {name: rack1-3, driver: ipmi, driver_info: {ipmi_address: 192.0.2.33}}
"""

RETURN = r"""
node: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Data, Refused, Resource, Result


class BaremetalNodeModule(Resource):
    collection = "nodes"
    returns = "node"
    hidden = "driver_info"
    editable = """
        chassis_id bios_interface boot_interface console_interface deploy_interface inspect_interface
        management_interface network_interface power_interface raid_interface rescue_interface storage_interface
        vendor_interface
    """
    fixed = "id"

    def find(self) -> Any:
        refs = [self.options[option] for option in ("id", "name") if option in self.options]
        if not refs:
            raise Refused("name", "give it, or an id")
        # Only what has that id is deleted. Otherwise a namesake is found too, and refused for its other id.
        return next(filter(None, map(self.items.find, refs[:1] if self.absent else refs)), None)

    def ensure(self, fields: Data) -> list[Result]:
        nics, skip = fields.pop("nics", []), fields.pop("skip_update_of_masked_password", False)
        node = self.find()
        if node and skip and "driver_info" in fields:
            hidden = [key for key, value in self.native.json_of(node)["driver_info"].items() if value == "******"]
            fields["driver_info"] = {key: it for key, it in fields["driver_info"].items() if key not in hidden}
        results = super().ensure(fields | {"name": node.id} if node else fields)
        if node and "id" in self.options and self.name not in ("", node.name, node.id):
            results.append(self.act(node, "renamed", lambda: self.items.update(node, name=self.name)))
        if node := results[0].resource:
            ports = [self.cloud.node_ports.ensure(mac=nic["mac"], node=node, dry_run=self.check) for nic in nics]
            if results[0].action != "created":
                results += ports
        return results


if __name__ == "__main__":
    BaremetalNodeModule.main(DOCUMENTATION)
