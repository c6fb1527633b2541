DOCUMENTATION = r"""
module: project
short_description: Make, change or delete a project
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  domain: {description: Its domain. The default is the login's own., type: str, aliases: [domain_id]}
  parent: {description: The project that it is part of. It cannot change., type: str}
  is_enabled: {description: Whether it can be logged in to., type: bool, aliases: [enabled]}
  tags: {description: All of its tags., type: list, elements: str}
  extra_specs:
    description: Further keys for the service, under a result's names or its own.
    type: dict
    aliases: [properties]
"""

EXAMPLES = r"""
- moorage.moorage.project: {name: web, description: The web shop}
"""

RETURN = r"""
project: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import InDomain


class ProjectModule(InDomain):
    collection = "projects"
    returns = "project"
    passed_on = "extra_specs"
    key = "name domain parent"


if __name__ == "__main__":
    ProjectModule.main(DOCUMENTATION)
