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
  discovery_url: {description: Where etcd's members find each other. It cannot change., type: str}
  flavor_id: {description: The workers' flavor. It cannot change., type: str}
  master_flavor_id: {description: The masters' flavor. It cannot change., type: str}
  is_floating_ip_enabled:
    description: Whether its servers get floating IPs. It cannot change.
    type: bool
    aliases: [floating_ip_enabled]
  labels: {description: "A mapping, or C(KEY=VALUE) with commas between. They cannot change.", type: raw}
"""

EXAMPLES = r"""
- moorage.moorage.coe_cluster: {name: apps, cluster_template_id: k8s, node_count: 3}
"""

RETURN = r"""
cluster: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Further, Resource, pairs


class CoeClusterModule(Resource):
    collection = "clusters"
    returns = "cluster"
    renamed = {"cluster_template_id": "template"}
    fixed = "discovery_url flavor_id master_flavor_id is_floating_ip_enabled labels"

    def further(self) -> Further:
        further = super().further()
        if "labels" in further.fixed:
            labels = pairs("labels", further.fixed["labels"]).items()
            further.fixed["labels"] = {key: str(it).lower() if isinstance(it, bool) else str(it) for key, it in labels}
        return further


if __name__ == "__main__":
    CoeClusterModule.main(DOCUMENTATION)
