DOCUMENTATION = r"""
module: stack_info
short_description: List heat stacks
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  status: {description: "Its status, such as C(CREATE_COMPLETE).", type: str}
notes:
  - Of C(openstack.cloud)'s options it refuses C(owner), C(project).
"""

EXAMPLES = r"""
- moorage.moorage.stack_info: {cloud: mycloud}
"""

RETURN = r"""
stacks: {description: The records., type: list, elements: dict, returned: always}
"""

from typing import Any

from ..module_utils.cloud import Data, Info


class StackInfoModule(Info):
    collection = "stacks"

    def records(self, filters: Data) -> list[Any]:
        return self.whole_records(filters)


if __name__ == "__main__":
    StackInfoModule.main(DOCUMENTATION)
