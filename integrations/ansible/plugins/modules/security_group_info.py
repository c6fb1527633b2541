DOCUMENTATION = r"""
module: security_group_info
short_description: List security groups
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  description: {description: Its description., type: str}
  project_id: {description: The project that owns it., type: str}
  revision_number: {description: How often it has changed., type: int}
  tags: {description: It has all of these tags., type: list, elements: str}
  any_tags: {description: It has one of these at least., type: list, elements: str}
  not_tags: {description: It lacks one of these at least., type: list, elements: str}
  not_any_tags: {description: It has none of these., type: list, elements: str}
"""

EXAMPLES = r"""
- moorage.moorage.security_group_info: {cloud: mycloud}
"""

RETURN = r"""
security_groups: {description: The records., type: list, elements: dict, returned: always}
"""


from typing import Any

from ..module_utils.cloud import Data, Info

_TAG_TESTS = {
    "tags": lambda asked, held: asked <= held,
    "any_tags": lambda asked, held: bool(asked & held),
    "not_tags": lambda asked, held: not asked <= held,
    "not_any_tags": lambda asked, held: not asked & held,
}


class SecurityGroupInfoModule(Info):
    collection = "security_groups"

    def records(self, filters: Data) -> list[Any]:
        tests = [(test, set(tags)) for name, test in _TAG_TESTS.items() if (tags := filters.pop(name, None))]
        return [each for each in super().records(filters) if all(test(tags, set(each.tags)) for test, tags in tests)]


if __name__ == "__main__":
    SecurityGroupInfoModule.main(DOCUMENTATION)
