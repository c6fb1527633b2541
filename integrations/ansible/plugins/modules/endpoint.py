DOCUMENTATION = r"""
module: endpoint
short_description: Add an endpoint to the catalog, change it or remove it
description:
  - An endpoint is known by its service, interface and region.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  service: {description: Its service., type: str, required: true}
  endpoint_interface: {description: Whom it is for., type: str, required: true, choices: [admin, public, internal]}
  url: {description: Its URL., type: str, required: true}
  region: {description: Its region., type: str}
  enabled: {description: Whether the catalog shows it., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.endpoint:
    service: swift
    endpoint_interface: public
    url: https://objects.example.org/v1
    region: north
"""

RETURN = r"""
endpoint: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class EndpointModule(Resource):
    collection = "endpoints"
    returns = "endpoint"
    renamed = {"endpoint_interface": "interface"}
    key = "service interface region"


if __name__ == "__main__":
    EndpointModule.main(DOCUMENTATION)
