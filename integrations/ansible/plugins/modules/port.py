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
      mac_address: {description: The hardware address that goes with it. The default is the port's., type: str}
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
  device_id: {description: What uses it., type: str}
  device_owner: {description: What kind of thing that is., type: str}
  extra_dhcp_opts:
    description: All of its own DHCP options.
    type: list
    elements: dict
    suboptions:
      opt_name: {description: The option., type: str, required: true}
      opt_value: {description: Its value., type: str, required: true}
      ip_version: {description: The default is 4., type: int, choices: [4, 6]}
"""

EXAMPLES = r"""
- moorage.moorage.port: {name: vip, network: web, fixed_ips: [{ip_address: 10.1.0.9}]}
"""

RETURN = r"""
port: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Data, Further, Refused, Resource


def _has_macs(pairs: list[Data]) -> bool:
    return any("mac_address" in each for each in pairs)


def _dhcp_option(option: Data) -> tuple[str, int]:
    return option["opt_name"], option.get("ip_version", 4)


class PortModule(Resource):
    collection = "ports"
    returns = "port"
    editable = "device_id device_owner extra_dhcp_opts"
    parent = "network"

    def fields(self, options: Data) -> Data:
        if options.pop("no_security_groups", False) and options.setdefault("security_groups", []):
            raise Refused("no_security_groups", "security_groups is given too; keep one")
        if (pairs := options.pop("allowed_address_pairs", None)) is not None and not _has_macs(pairs):
            options["allowed_addresses"] = [each["ip_address"] for each in pairs]
        if "network" in options:
            options["network"] = self.network(options["network"])
        return super().fields(options)

    def further(self) -> Further:
        further = super().further()
        if _has_macs(pairs := self.options.get("allowed_address_pairs", [])):
            further.editable["allowed_address_pairs"] = [{key: it[key].lower() for key in it} for it in pairs]
        return further

    def update(self, record: Any, changes: Data) -> Any:
        if "extra_dhcp_opts" in changes:
            # Neutron keeps the options that an update leaves out, and removes one that has no value.
            listed = set(map(_dhcp_option, changes["extra_dhcp_opts"]))
            stored = self.native.json_of(record).get("extra_dhcp_opts") or ()
            gone = [each | {"opt_value": None} for each in stored if _dhcp_option(each) not in listed]
            changes = changes | {"extra_dhcp_opts": changes["extra_dhcp_opts"] + gone}
        return super().update(record, changes)


if __name__ == "__main__":
    PortModule.main(DOCUMENTATION)
