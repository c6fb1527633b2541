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
notes:
  - Of C(openstack.cloud)'s options it refuses C(dns_nameserver), C(docker_storage_driver), C(docker_volume_size),
    C(fixed_network), C(fixed_subnet), C(http_proxy), C(https_proxy), C(insecure_registry), C(is_floating_ip_enabled),
    C(is_master_lb_enabled), C(is_registry_enabled), C(is_tls_disabled), C(keypair_id), C(network_driver), C(no_proxy),
    C(server_type), C(volume_driver).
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
    renamed = {f"{name}_id": name for name in ("image", "flavor", "master_flavor", "external_network")}

    def fields(self, options: Data) -> Data:
        if "labels" in options:
            options["labels"] = pairs("labels", options["labels"])
        return super().fields(options)


if __name__ == "__main__":
    CoeClusterTemplateModule.main(DOCUMENTATION)
