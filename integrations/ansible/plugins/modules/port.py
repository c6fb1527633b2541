DOCUMENTATION = r"""
module: port
short_description: Make, change or delete a port
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  network: {description: Its network. Needed to make one., type: str}
  description: {description: Its description., type: str}
  mac_address: {description: Its hardware address., type: str}
  fixed_ips:
    description: All of its addresses.
    type: list
    elements: dict
    suboptions:
      ip_address: {description: The address., type: str}
      subnet_id: {description: The subnet that it comes from., type: str}
  allowed_address_pairs:
    description: Further addresses that it may send from.
    type: list
    elements: dict
    suboptions:
      ip_address: {description: An address or a network., type: str, required: true}
  security_groups: {description: All of its security groups., type: list, elements: str}
  no_security_groups: {description: Have no security group., type: bool}
  is_port_security_enabled:
    description: Whether its traffic is filtered.
    type: bool
    aliases: [port_security_enabled]
  is_admin_state_up: {description: Whether it carries traffic., type: bool, aliases: [admin_state_up]}
  dns_name: {description: Its name in DNS., type: str}
  dns_domain: {description: The DNS zone that it is published in., type: str}
  binding_vnic_type: {description: "What kind of card it is, such as C(direct).", type: str, aliases: [vnic_type]}
  binding_host_id: {description: "The host that it is bound to, for an administrator.", type: str}
  binding_profile: {description: "What its host is told. Other keys stay, and a null removes one.", type: dict}
  qos_policy: {description: "Its QoS policy, or an empty text for none.", type: str}
  tags: {description: All of its tags., type: list, elements: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
notes:
  - Of C(openstack.cloud)'s options it refuses C(device_id), C(device_owner), C(extra_dhcp_opts).
"""

EXAMPLES = r"""
- moorage.moorage.port: {name: vip, network: web, fixed_ips: [{ip_address: 10.1.0.9}]}
"""

RETURN = r"""
port: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Refused, Resource


class PortModule(Resource):
    collection = "ports"
    returns = "port"
    parent = "network"

    def fields(self, options: Data) -> Data:
        if options.pop("no_security_groups", False) and options.setdefault("security_groups", []):
            raise Refused("no_security_groups", "security_groups is given too; keep one")
        if "allowed_address_pairs" in options:
            options["allowed_addresses"] = [each["ip_address"] for each in options.pop("allowed_address_pairs")]
        return super().fields(options)


if __name__ == "__main__":
    PortModule.main(DOCUMENTATION)
