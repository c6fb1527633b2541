DOCUMENTATION = r"""
module: qos_rule_info
short_description: List QoS policies' rules
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  qos_policy: {description: Their policy., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.qos_rule_info: {cloud: mycloud}
"""

RETURN = r"""
qos_rules: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class QosRuleInfoModule(Info):
    collection = "qos_rules"


if __name__ == "__main__":
    QosRuleInfoModule.main(DOCUMENTATION)
