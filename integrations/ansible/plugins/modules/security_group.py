DOCUMENTATION = r"""
module: security_group
short_description: Make, change or delete a security group
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  security_group_rules:
    description: All of its rules. A group with no egress rule lets nothing out.
    type: list
    elements: dict
    suboptions:
      description: {description: The rule's description., type: str}
      direction: {description: The default is ingress., type: str, choices: [ingress, egress]}
      ether_type:
        description: The default follows from C(remote_ip_prefix), else IPv4.
        type: str
        choices: [IPv4, IPv6]
      protocol: {description: A name or a number or C(any). An ingress rule with no remote needs one., type: str}
      port_range_min: {description: "The first port, or the ICMP type.", type: int}
      port_range_max: {description: "The last port, or the ICMP code.", type: int}
      remote_ip_prefix: {description: The network at the other end., type: str}
      remote_group: {description: "The group at the other end, which may be this one.", type: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
  stateful: {description: Whether replies to what it lets pass may pass too., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.security_group:
    name: web
    security_group_rules: [{protocol: tcp, port_range_min: 443, port_range_max: 443}]
"""

RETURN = r"""
security_group: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Change, Data, Resource, Result, in_library_words


class SecurityGroupModule(Resource):
    collection = "security_groups"
    returns = "security_group"
    editable = "stateful"

    def fields(self, options: Data) -> Data:
        if (rules := options.pop("security_group_rules", None)) is not None:
            options["rules"] = [in_library_words("security_group_rules", rule) for rule in rules]
        return super().fields(options)

    def ensure(self, fields: Data) -> list[Result]:
        results = super().ensure(fields)
        group = results[-1].resource
        if not group or "rules" not in fields or any(rule.get("direction") == "egress" for rule in fields["rules"]):
            return results
        # The library leaves the egress rules alone unless one is listed.
        if not (egress := [rule for rule in group.rules if rule.direction == "egress"]):
            return results
        for rule in [] if self.check else egress:
            self.cloud.security_group_rules.delete(rule)
        diff = {} if results[0].action == "created" else {"egress_rules": Change(egress, [])}
        return [*results, Result("updated", self.items.get(group), diff)]


if __name__ == "__main__":
    SecurityGroupModule.main(DOCUMENTATION)
