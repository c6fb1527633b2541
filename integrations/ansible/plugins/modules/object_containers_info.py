DOCUMENTATION = r"""
module: object_containers_info
short_description: List containers of objects
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: A name or a pattern., type: str, aliases: [container]}
  prefix: {description: What its name starts with., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.object_containers_info: {cloud: mycloud}
"""

RETURN = r"""
containers: {description: The records., type: list, elements: dict, returned: always}
"""

from typing import Any

from ..module_utils.cloud import Data, Info


class ObjectContainersInfoModule(Info):
    collection = "containers"

    def records(self, filters: Data) -> list[Any]:
        prefix = filters.pop("prefix", "")
        return [each for each in self.whole_records(filters) if each.name.startswith(prefix)]


if __name__ == "__main__":
    ObjectContainersInfoModule.main(DOCUMENTATION)
