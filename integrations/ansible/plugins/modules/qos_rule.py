DOCUMENTATION = r"""
module: qos_rule
short_description: Make, change or delete a QoS policy's rule
description:
  - A rule is known by its policy, type and direction.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  qos_policy: {description: Its policy., type: str, required: true}
  type:
    description: What it does.
    type: str
    required: true
    choices: [bandwidth_limit, minimum_bandwidth, packet_rate_limit, minimum_packet_rate, dscp_marking]
  direction: {description: As a server sees it. The default is C(egress)., type: str, choices: [egress, ingress, any]}
  max_kbps: {description: The kilobits a second of a C(bandwidth_limit)., type: int}
  max_burst_kbps: {description: Its burst., type: int}
  min_kbps: {description: The kilobits a second of a C(minimum_bandwidth)., type: int}
  max_kpps: {description: The thousands of packets a second of a C(packet_rate_limit)., type: int}
  max_burst_kpps: {description: Its burst., type: int}
  min_kpps: {description: The thousands of packets a second of a C(minimum_packet_rate)., type: int}
  dscp_mark: {description: The mark of a C(dscp_marking)., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.qos_rule: {qos_policy: gold, type: bandwidth_limit, max_kbps: 100000}
"""

RETURN = r"""
qos_rule: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class QosRuleModule(Resource):
    collection = "qos_rules"
    returns = "qos_rule"
    key = "qos_policy type direction"


if __name__ == "__main__":
    QosRuleModule.main(DOCUMENTATION)
