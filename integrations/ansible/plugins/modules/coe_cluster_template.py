DOCUMENTATION = r"""
module: coe_cluster_template
short_description: Make, change or delete a template of container clusters
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  coe: {description: "Its engine, such as C(kubernetes). Needed to make one.", type: str}
  image_id: {description: Its image's name or id. Needed to make one., type: str}
  flavor_id: {description: The workers' flavor., type: str}
  master_flavor_id: {description: The masters' flavor., type: str}
  external_network_id: {description: The external network. It cannot change., type: str}
  labels: {description: "A mapping, or C(KEY=VALUE) with commas between. They cannot change.", type: raw}
  is_public: {description: Whether every project may use it., type: bool, aliases: [public]}
  keypair_id: {description: The key pair of the servers., type: str}
  server_type: {description: What the servers are., type: str, choices: [vm, bm]}
  fixed_network: {description: The network that they are on., type: str}
  fixed_subnet: {description: Its subnet., type: str}
  dns_nameserver: {description: Their name server., type: str}
  network_driver: {description: The containers' network driver., type: str}
  volume_driver: {description: Their volume driver., type: str}
  docker_storage_driver: {description: Their storage driver., type: str}
  docker_volume_size: {description: The GiB of each server's volume for containers., type: int}
  http_proxy: {description: The servers' proxy for HTTP., type: str}
  https_proxy: {description: Their proxy for HTTPS., type: str}
  no_proxy: {description: "What they reach without one, with commas between.", type: str}
  insecure_registry: {description: A registry that they use without TLS., type: str}
  is_floating_ip_enabled: {description: Whether they get floating IPs., type: bool, aliases: [floating_ip_enabled]}
  is_master_lb_enabled: {description: Whether masters get a load balancer., type: bool, aliases: [master_lb_enabled]}
  is_registry_enabled: {description: Whether a cluster gets a registry., type: bool, aliases: [registry_enabled]}
  is_tls_disabled: {description: Whether a cluster's API does without TLS., type: bool, aliases: [tls_disabled]}
"""

EXAMPLES = r"""
- moorage.moorage.coe_cluster_template:
    name: k8s
    coe: kubernetes
    image_id: fedora-coreos
    external_network_id: public
"""

RETURN = r"""
cluster_template: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Resource, pairs


class CoeClusterTemplateModule(Resource):
    collection = "cluster_templates"
    returns = "cluster_template"
    editable = """
        keypair_id server_type fixed_network fixed_subnet dns_nameserver network_driver volume_driver
        docker_storage_driver docker_volume_size http_proxy https_proxy no_proxy insecure_registry
        is_floating_ip_enabled is_master_lb_enabled is_registry_enabled is_tls_disabled
    """
    renamed = {f"{name}_id": name for name in ("image", "flavor", "master_flavor", "external_network")}

    def fields(self, options: Data) -> Data:
        if "labels" in options:
            options["labels"] = pairs("labels", options["labels"])
        return super().fields(options)


if __name__ == "__main__":
    CoeClusterTemplateModule.main(DOCUMENTATION)
