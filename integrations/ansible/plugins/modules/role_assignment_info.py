DOCUMENTATION = r"""
module: role_assignment_info
short_description: List the roles that are granted
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  role: {description: The role., type: str}
  user: {description: The user who has it., type: str}
  group: {description: The group that has it., type: str}
  project: {description: The project on which it is held., type: str}
  domain: {description: The domain on which it is held., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.role_assignment_info: {project: web}
"""

RETURN = r"""
role_assignments: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class RoleAssignmentInfoModule(Info):
    collection = "grants"
    returns = "role_assignments"


if __name__ == "__main__":
    RoleAssignmentInfoModule.main(DOCUMENTATION)
