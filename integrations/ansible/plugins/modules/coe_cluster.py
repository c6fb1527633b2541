DOCUMENTATION = r"""
module: coe_cluster
short_description: Make, resize or delete a container cluster
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  cluster_template_id: {description: Its template's name or id. Needed to make one., type: str}
  node_count: {description: Its workers. Another number resizes it., type: int}
  master_count: {description: Its masters. This cannot change., type: int}
  keypair: {description: The key pair of its servers., type: str}
notes:
  - Of C(openstack.cloud)'s options it refuses C(discovery_url), C(flavor_id), C(is_floating_ip_enabled), C(labels),
    C(master_flavor_id).
"""

EXAMPLES = r"""
- moorage.moorage.coe_cluster: {name: apps, cluster_template_id: k8s, node_count: 3}
"""

RETURN = r"""
cluster: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class CoeClusterModule(Resource):
    collection = "clusters"
    returns = "cluster"
    renamed = {"cluster_template_id": "template"}


if __name__ == "__main__":
    CoeClusterModule.main(DOCUMENTATION)
