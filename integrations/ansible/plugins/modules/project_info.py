DOCUMENTATION = r"""
module: project_info
short_description: List projects
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  domain: {description: Its domain., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.project_info: {cloud: mycloud}
"""

RETURN = r"""
projects: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class ProjectInfoModule(Info):
    collection = "projects"


if __name__ == "__main__":
    ProjectInfoModule.main(DOCUMENTATION)
