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
    description: The domain on which it is held, and where the user or group is looked for first. Beside C(project), it
      is only where the user, group and project are looked for.
    type: str
  role_domain: {description: Where the role is looked for., type: str}
  user_domain: {description: Where the user is looked for., type: str}
  group_domain: {description: Where the group is looked for., type: str}
  project_domain: {description: Where the project is looked for., type: str}
  system: {description: Hold it on the whole cloud., type: str, choices: [all]}
"""

EXAMPLES = r"""
- moorage.moorage.role_assignment: {role: member, user: deploy, project: web}
"""

RETURN = r"""
role_assignment: {description: Its record., type: dict, returned: unless it is absent}
"""

import contextlib
from typing import Any

from ..module_utils.cloud import Change, Data, NotFound, Refused, Resource, Result


class RoleAssignmentModule(Resource):
    collection = "grants"
    returns = "role_assignment"
    exclusive = ("user group", "system project", "system domain")

    def fields(self, options: Data) -> Data:
        around = options.pop("domain", None) if "project" in options else None
        for kind in ("role", "user", "group", "project"):
            domain = options.pop(f"{kind}_domain", None if kind == "role" else around)
            if domain and kind in options:
                options[kind] = self.in_domain(kind, options[kind], domain)
            elif kind in ("user", "group") and options.keys() >= {kind, "domain"}:
                with contextlib.suppress(NotFound):
                    options[kind] = self.in_domain(kind, options[kind], options["domain"])
        return options

    def work(self) -> list[Result]:
        if "system" not in self.options:
            return super().work()
        try:
            path = self._path_on_the_system(self.wanted())
        except NotFound:
            if self.absent:
                return []
            raise
        held = False
        with contextlib.suppress(NotFound):
            held = bool(self.native.send(self.items, "HEAD", path))
        if held != self.absent:
            return []
        if not self.check:
            self.native.send(self.items, "DELETE" if held else "PUT", path)
        return [Result("updated", None, {"held": Change(held, not held)})]

    def _path_on_the_system(self, fields: Data) -> str:
        if not (holders := fields.keys() & {"user", "group"}):
            raise Refused("system", "give a user or a group too")
        steps = [f"{kind}s/{getattr(self.cloud, f'{kind}s').get(fields[kind]).id}" for kind in (*holders, "role")]
        return "/".join(("/system", *steps))

    def find(self) -> Any:
        return self.items.match(**self.wanted())


if __name__ == "__main__":
    RoleAssignmentModule.main(DOCUMENTATION)
