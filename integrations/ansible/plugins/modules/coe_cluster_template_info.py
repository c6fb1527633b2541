DOCUMENTATION = r"""
module: coe_cluster_template_info
short_description: List templates of container clusters
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.coe_cluster_template_info: {cloud: mycloud}
"""

RETURN = r"""
cluster_templates: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class CoeClusterTemplateInfoModule(Info):
    collection = "cluster_templates"


if __name__ == "__main__":
    CoeClusterTemplateInfoModule.main(DOCUMENTATION)
