DOCUMENTATION = r"""
module: role_assignment
short_description: Grant a role, or revoke it
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  role: {description: The role., type: str, required: true}
  user: {description: The user who has it., type: str}
  group: {description: The group that has it., type: str}
  project: {description: The project on which it is held., type: str}
  domain:
    description: The domain on which it is held. Beside C(project), it is where the user, group and project are looked
      for.
    type: str
  role_domain: {description: Where the role is looked for., type: str}
  user_domain: {description: Where the user is looked for., type: str}
  group_domain: {description: Where the group is looked for., type: str}
  project_domain: {description: Where the project is looked for., type: str}
notes:
  - Of C(openstack.cloud)'s options it refuses C(system).
"""

EXAMPLES = r"""
- moorage.moorage.role_assignment: {role: member, user: deploy, project: web}
"""

RETURN = r"""
role_assignment: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, NotFound, Resource


class RoleAssignmentModule(Resource):
    collection = "grants"
    returns = "role_assignment"
    exclusive = ("user group",)

    def fields(self, options: Data) -> Data:
        around = options.pop("domain", None) if "project" in options else None
        for kind in ("role", "user", "group", "project"):
            domain = options.pop(f"{kind}_domain", None if kind == "role" else around)
            if domain and kind in options:
                items, name = getattr(self.cloud, f"{kind}s"), options[kind]
                # A namesake in another domain must not get the role.
                if not (found := [each for each in items.list(domain=domain) if name in (each.name, each.id)]):
                    raise NotFound(f"domain '{domain}' has no {kind} '{name}'")
                options[kind] = found[0]
        return options

    def find(self) -> Any:
        return self.items.match(**self.wanted())


if __name__ == "__main__":
    RoleAssignmentModule.main(DOCUMENTATION)
