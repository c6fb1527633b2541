DOCUMENTATION = r"""
module: quota_info
short_description: List quotas and their use
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  project: {description: The project. The default is the login's own., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.quota_info: {name: compute.instances}
"""

RETURN = r"""
quotas: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class QuotaInfoModule(Info):
    collection = "quotas"


if __name__ == "__main__":
    QuotaInfoModule.main(DOCUMENTATION)
