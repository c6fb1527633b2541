DOCUMENTATION = r"""
module: network
short_description: Make, change or delete a network
description:
  - Deleting one also unplugs routers from it and deletes its subnets.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  shared: {description: Whether every project may use it., type: bool}
  external: {description: Whether routers may have their gateway on it., type: bool}
  admin_state_up: {description: Whether it carries traffic., type: bool}
  port_security_enabled: {description: Whether security groups apply to its new ports., type: bool}
  mtu: {description: Its largest packet in bytes., type: int, aliases: [mtu_size]}
  provider_network_type: {description: "What carries it, such as C(vlan). It cannot change.", type: str}
  provider_physical_network: {description: The physical network beneath it. It cannot change., type: str}
  provider_segmentation_id: {description: Its VLAN or tunnel id. It cannot change., type: int}
  dns_domain: {description: The DNS zone of its ports., type: str}
  qos_policy: {description: "Its QoS policy, or an empty text for none.", type: str}
  tags: {description: All of its tags., type: list, elements: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
  is_default: {description: Whether it is the external network of topologies that neutron makes., type: bool}
  is_vlan_transparent: {description: Whether it carries tagged frames. It cannot change., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.network: {cloud: mycloud, name: web}
"""

RETURN = r"""
network: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class NetworkModule(Resource):
    collection = "networks"
    returns = "network"
    editable = "is_default"
    fixed = "is_vlan_transparent"
    renamed = {"admin_state_up": "enabled", "port_security_enabled": "port_security"}


if __name__ == "__main__":
    NetworkModule.main(DOCUMENTATION)
