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
  files: {description: The text of files that the template names. Others are read from the disk., type: dict}
  parameters: {description: Its parameters. Others stay., type: dict}
  tags: {description: All of its tags., type: list, elements: str, aliases: [tag]}
  environment: {description: Its environment files., type: list, elements: path}
  rollback: {description: Whether heat undoes a change that fails., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.stack: {name: shop, template: shop.yaml, parameters: {size: 3}}
"""

RETURN = r"""
stack: {description: Its record., type: dict, returned: unless it is absent}
"""


from pathlib import Path
from typing import Any

from ..module_utils.cloud import Change, Data, Further, Resource, Result


class StackModule(Resource):
    collection = "stacks"
    returns = "stack"
    hidden = "parameters files"

    def find(self) -> Any:
        return self.items.match(self.name)

    def ensure(self, fields: Data) -> list[Result]:
        from moorage.cloud.extras.stack_files import StackFiles

        files = StackFiles(fields.get("files", {}))
        self._beside: Data = {}
        if "template" in fields:
            fields["template"] = files.document(Path(fields["template"]))
        if names := fields.pop("environment", None):
            self._beside["environment_files"] = [files.add(name, Path(), is_document=True) for name in names]
        if "rollback" in fields:
            self._beside["disable_rollback"] = not fields.pop("rollback")
        (result,) = super().ensure(fields | {"files": files.texts or None})
        # Their text often holds passwords.
        named = {"files": Change(None, sorted(files.texts))} if "files" in result.diff else {}
        return [Result(result.action, result.resource, {**result.diff, **named})]

    def further(self) -> Further:
        return Further(beside=self._beside, also=lambda method, body: method == "PATCH")


if __name__ == "__main__":
    StackModule.main(DOCUMENTATION)
