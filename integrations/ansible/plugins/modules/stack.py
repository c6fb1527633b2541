DOCUMENTATION = r"""
module: stack
short_description: Make, update or delete a heat stack
description:
  - A new stack that fails is removed.
  - Heat never shows a hidden parameter, so one that is given updates the stack each time, and reports a change.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  template: {description: "The template's file, where the task runs.", type: path}
  files: {description: The text of each file that the template names. They are not read from the disk., type: dict}
  parameters: {description: Its parameters. Others stay., type: dict}
  tags: {description: All of its tags., type: list, elements: str, aliases: [tag]}
notes:
  - Of C(openstack.cloud)'s options it refuses C(environment), C(rollback).
"""

EXAMPLES = r"""
- moorage.moorage.stack: {name: shop, template: shop.yaml, parameters: {size: 3}}
"""

RETURN = r"""
stack: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class StackModule(Resource):
    collection = "stacks"
    returns = "stack"
    hidden = "parameters files"


if __name__ == "__main__":
    StackModule.main(DOCUMENTATION)
