DOCUMENTATION = r"""
module: endpoint_info
short_description: List the catalog's endpoints
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  service: {description: Its service., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.endpoint_info: {cloud: mycloud}
"""

RETURN = r"""
endpoints: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class EndpointInfoModule(Info):
    collection = "endpoints"


if __name__ == "__main__":
    EndpointInfoModule.main(DOCUMENTATION)
