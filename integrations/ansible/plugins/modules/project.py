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
notes:
  - Of C(openstack.cloud)'s options it refuses C(extra_specs).
"""

EXAMPLES = r"""
- moorage.moorage.project: {name: web, description: The web shop}
"""

RETURN = r"""
project: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class ProjectModule(Resource):
    collection = "projects"
    returns = "project"
    key = "name domain parent"


if __name__ == "__main__":
    ProjectModule.main(DOCUMENTATION)
