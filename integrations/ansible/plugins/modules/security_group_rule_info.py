DOCUMENTATION = r"""
module: security_group_rule_info
short_description: List the rules of security groups
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  id: {description: Its id., type: str, aliases: [rule]}
  security_group: {description: Its group., type: str}
  description: {description: Its description., type: str}
  direction: {description: Which way the traffic goes., type: str, choices: [ingress, egress]}
  ether_type: {description: Its version of IP., type: str, choices: [IPv4, IPv6], aliases: [ethertype]}
  protocol: {description: Its protocol's name., type: str}
  port_range_min: {description: Its first port., type: int}
  port_range_max: {description: Its last port., type: int}
  remote_ip_prefix:
    description: The network at the other end. C(0.0.0.0/0) also finds rules that name none.
    type: str
  remote_group: {description: The group at the other end., type: str}
  project: {description: The project that owns it., type: str}
  revision_number: {description: How often it has changed., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.security_group_rule_info: {security_group: web, direction: ingress}
"""

RETURN = r"""
security_group_rules: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Data, Info


class SecurityGroupRuleInfoModule(Info):
    collection = "security_group_rules"

    def fields(self, options: Data) -> Data:
        if options.get("remote_ip_prefix", "").endswith("/0"):
            options["remote_ip_prefix"] = ""
        return super().fields(options)


if __name__ == "__main__":
    SecurityGroupRuleInfoModule.main(DOCUMENTATION)
