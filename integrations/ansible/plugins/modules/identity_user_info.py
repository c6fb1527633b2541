DOCUMENTATION = r"""
module: identity_user_info
short_description: List users
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  domain: {description: The user's domain., type: str}
  group: {description: Only the members of this group., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.identity_user_info: {cloud: mycloud}
"""

RETURN = r"""
users: {description: The records., type: list, elements: dict, returned: always}
"""

from typing import Any

from ..module_utils.cloud import Data, Info


class IdentityUserInfoModule(Info):
    collection = "users"

    def records(self, filters: Data) -> list[Any]:
        group = filters.pop("group", None)
        members = group and {user.id for user in self.cloud.groups.members(group)}
        return [user for user in super().records(filters) if not group or user.id in members]


if __name__ == "__main__":
    IdentityUserInfoModule.main(DOCUMENTATION)
