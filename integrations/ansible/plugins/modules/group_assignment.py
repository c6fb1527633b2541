DOCUMENTATION = r"""
module: group_assignment
short_description: Put a user in a group, or take the user out
description:
  - Put a user in a group, or take the user out.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  group: {description: The group., type: str, required: true}
  user: {description: The user., type: str, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.group_assignment: {group: operators, user: deploy}
"""

RETURN = r"""
group: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Link, Result


class GroupAssignmentModule(Link):
    collection = "groups"
    returns = "group"

    def tie(self, group: str, user: str) -> Result:
        return self.items.add_user(group, user, dry_run=self.check)

    def untie(self, group: str, user: str) -> Result:
        return self.items.remove_user(group, user, dry_run=self.check)


if __name__ == "__main__":
    GroupAssignmentModule.main(DOCUMENTATION)
