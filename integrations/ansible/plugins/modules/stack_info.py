DOCUMENTATION = r"""
module: stack_info
short_description: List heat stacks
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  status: {description: "Its status, such as C(CREATE_COMPLETE).", type: str}
  owner: {description: The stack that it is nested in., type: str, aliases: [owner_id]}
  project: {description: The project that owns it., type: str, aliases: [project_id]}
"""

EXAMPLES = r"""
- moorage.moorage.stack_info: {cloud: mycloud}
"""

RETURN = r"""
stacks: {description: The records., type: list, elements: dict, returned: always}
"""

from typing import Any

from ..module_utils.cloud import Data, Info, agrees, is_named, plain


class StackInfoModule(Info):
    collection = "stacks"
    renamed = {"owner": "parent_stack"}

    def records(self, filters: Data) -> list[Any]:
        query = {}
        if parent := filters.pop("parent_stack", None):
            query |= {"owner_id": self.items.get(parent).id, "show_nested": True}
        if project := filters.pop("project", None):
            query["tenant"] = self.project_id(project)
        if not query:
            return self.whole_records(filters)
        name = filters.pop("name", "*")
        whole = filter(None, map(self.items.find, self.native.listed(self.items, query)))
        return [each for each in whole if is_named(each, name) and agrees(plain(each), filters)]


if __name__ == "__main__":
    StackInfoModule.main(DOCUMENTATION)
