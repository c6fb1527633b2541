DOCUMENTATION = r"""
module: address_scope
short_description: Make, change or delete an address scope
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  ip_version: {description: "Its IP version, which cannot change. The default is 4.", type: int, choices: [4, 6]}
  is_shared: {description: Whether every project may use it., type: bool, aliases: [shared]}
  project: {description: "The project that owns it, for an administrator.", type: str}
  extra_specs:
    description: Further keys for the service, under a result's names or its own.
    type: dict
"""

EXAMPLES = r"""
- moorage.moorage.address_scope: {name: campus, ip_version: 6}
"""

RETURN = r"""
address_scope: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class AddressScopeModule(Resource):
    collection = "address_scopes"
    returns = "address_scope"
    passed_on = "extra_specs"


if __name__ == "__main__":
    AddressScopeModule.main(DOCUMENTATION)
