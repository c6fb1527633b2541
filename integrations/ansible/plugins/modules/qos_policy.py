DOCUMENTATION = r"""
module: qos_policy
short_description: Make, change or delete a QoS policy
description:
  - Deleting one also deletes its rules.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  is_shared: {description: Whether every project may use it., type: bool, aliases: [shared]}
  is_default: {description: Whether its project's new networks get it., type: bool}
  tags: {description: All of its tags., type: list, elements: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
"""

EXAMPLES = r"""
- moorage.moorage.qos_policy: {name: gold, is_shared: true}
"""

RETURN = r"""
qos_policy: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class QosPolicyModule(Resource):
    collection = "qos_policies"
    returns = "qos_policy"


if __name__ == "__main__":
    QosPolicyModule.main(DOCUMENTATION)
