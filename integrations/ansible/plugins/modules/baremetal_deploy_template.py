DOCUMENTATION = r"""
module: baremetal_deploy_template
short_description: Make, change or delete a template of steps for deploying nodes
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: "Its name, which is a trait's. Needed to make one.", type: str}
  id: {description: Its id., type: str, aliases: [uuid]}
  steps: {description: All of its steps. Needed to make one., type: list, elements: dict}
  extra: {description: "Anything else. Other keys stay, and a null removes one.", type: dict}
"""

EXAMPLES = r"""
- moorage.moorage.baremetal_deploy_template:
    name: CUSTOM_RESET
    steps: [{interface: bios, step: factory_reset, args: {}, priority: 150}]
"""

RETURN = r"""
template: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Data, Refused, Resource, Result


class BaremetalDeployTemplateModule(Resource):
    collection = "deploy_templates"
    returns = "template"
    fixed = "id"

    def find(self) -> Any:
        if not (ref := self.options.get("id", self.name)):
            raise Refused("name", "give it, or an id")
        return self.items.find(ref)

    def ensure(self, fields: Data) -> list[Result]:
        if not (template := self.find()):
            return super().ensure(fields)
        results = super().ensure(fields | {"name": template.id})
        renaming = {"name": self.name} if self.name and "id" in self.options else {}
        return results + self.set_keys(results[-1].resource, renaming)


if __name__ == "__main__":
    BaremetalDeployTemplateModule.main(DOCUMENTATION)
