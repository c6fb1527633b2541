DOCUMENTATION = r"""
module: security_group_rule
short_description: Add a rule to a security group, or remove it
description:
  - A rule is known by what it means, however that is spelt.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  security_group: {description: Its group., type: str, required: true}
  description: {description: "Its description, which counts only when it is made.", type: str}
  direction: {description: Which way the traffic goes., type: str, default: ingress, choices: [ingress, egress]}
  ether_type:
    description: The default follows from C(remote_ip_prefix), else IPv4.
    type: str
    choices: [IPv4, IPv6]
    aliases: [ethertype]
  protocol: {description: A name or a number or C(any). An ingress rule with no remote needs one., type: str}
  port_range_min: {description: "The first port, or the ICMP type.", type: int}
  port_range_max: {description: "The last port, or the ICMP code.", type: int}
  remote_ip_prefix: {description: The network at the other end., type: str}
  remote_group: {description: The group at the other end., type: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
"""

EXAMPLES = r"""
- moorage.moorage.security_group_rule:
    security_group: web
    protocol: tcp
    port_range_min: 22
    port_range_max: 22
    remote_ip_prefix: 192.0.2.0/24
"""

RETURN = r"""
rule: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Resource


class SecurityGroupRuleModule(Resource):
    collection = "security_group_rules"
    returns = "rule"

    def find(self) -> Any:
        return self.items.match(**self.wanted())


if __name__ == "__main__":
    SecurityGroupRuleModule.main(DOCUMENTATION)
