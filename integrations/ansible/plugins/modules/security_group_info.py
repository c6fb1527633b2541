DOCUMENTATION = r"""
module: security_group_info
short_description: List security groups
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  description: {description: Its description., type: str}
  project_id: {description: The project that owns it., type: str}
notes:
  - Of C(openstack.cloud)'s options it refuses C(any_tags), C(not_any_tags), C(not_tags), C(revision_number), C(tags).
"""

EXAMPLES = r"""
- moorage.moorage.security_group_info: {cloud: mycloud}
"""

RETURN = r"""
security_groups: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class SecurityGroupInfoModule(Info):
    collection = "security_groups"


if __name__ == "__main__":
    SecurityGroupInfoModule.main(DOCUMENTATION)
