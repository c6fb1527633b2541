DOCUMENTATION = r"""
module: qos_policy_info
short_description: List QoS policies
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.qos_policy_info: {cloud: mycloud}
"""

RETURN = r"""
qos_policies: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class QosPolicyInfoModule(Info):
    collection = "qos_policies"


if __name__ == "__main__":
    QosPolicyInfoModule.main(DOCUMENTATION)
