DOCUMENTATION = r"""
module: subnet_pool
short_description: Make, change or delete a subnet pool
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  prefixes: {description: "All of its prefixes. Needed to make one, and they cannot shrink.", type: list, elements: str}
  address_scope: {description: "Its address scope, or an empty text for none.", type: str}
  default_prefix_length: {description: The length of a subnet that asks for none., type: int}
  minimum_prefix_length: {description: The shortest prefix that a subnet may have., type: int}
  maximum_prefix_length: {description: The longest., type: int}
  default_quota: {description: How much of it one project may take., type: int}
  is_default: {description: Whether it is the cloud's default one., type: bool}
  is_shared: {description: Whether every project may use it. It cannot change., type: bool, aliases: [shared]}
  tags: {description: All of its tags., type: list, elements: str}
  project: {description: "The project that owns it, for an administrator.", type: str}
  extra_specs:
    description: Further keys for the service, under a result's names or its own.
    type: dict
"""

EXAMPLES = r"""
- moorage.moorage.subnet_pool: {name: campus, prefixes: [10.64.0.0/16], default_prefix_length: 24}
"""

RETURN = r"""
subnet_pool: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class SubnetPoolModule(Resource):
    collection = "subnet_pools"
    returns = "subnet_pool"
    passed_on = "extra_specs"


if __name__ == "__main__":
    SubnetPoolModule.main(DOCUMENTATION)
