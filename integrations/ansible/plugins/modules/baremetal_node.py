DOCUMENTATION = r"""
module: baremetal_node
short_description: Enrol, change or delete a bare-metal node
description:
  - Ironic hides passwords, so one that is given is sent each time, and the task reports a change.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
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
notes:
  - Of C(openstack.cloud)'s options it refuses C(bios_interface), C(boot_interface), C(chassis_id),
    C(console_interface), C(deploy_interface), C(id), C(inspect_interface), C(management_interface),
    C(network_interface), C(nics), C(power_interface), C(raid_interface), C(rescue_interface),
    C(skip_update_of_masked_password), C(storage_interface), C(vendor_interface).
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_node: {name: rack1-3, driver: ipmi, driver_info: {ipmi_address: 192.0.2.33}}
"""

RETURN = r"""
node: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class BaremetalNodeModule(Resource):
    collection = "nodes"
    returns = "node"
    hidden = "driver_info"


if __name__ == "__main__":
    BaremetalNodeModule.main(DOCUMENTATION)
