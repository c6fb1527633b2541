DOCUMENTATION = r"""
module: quota
short_description: Set a project's quotas
description:
  - This takes an administrator. A limit of -1 means none.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: The project., type: str, required: true}
  state: {description: Quotas can be set but not reset., type: str, default: present, choices: [present]}
  instances: {description: Servers., type: int}
  cores: {description: Processors., type: int}
  ram: {description: Memory in MiB., type: int}
  key_pairs: {description: Key pairs of each user., type: int}
  metadata_items: {description: Keys in a server's metadata., type: int}
  server_groups: {description: Server groups., type: int}
  server_group_members: {description: Servers in one group., type: int}
  volumes: {description: Volumes., type: int}
  gigabytes: {description: GiB in volumes and snapshots., type: int}
  per_volume_gigabytes: {description: GiB in one volume., type: int}
  snapshots: {description: Snapshots of volumes., type: int}
  backups: {description: Backups of volumes., type: int}
  backup_gigabytes: {description: GiB in backups., type: int}
  groups: {description: Groups of volumes., type: int}
  networks: {description: Networks., type: int, aliases: [network]}
  subnets: {description: Subnets., type: int, aliases: [subnet]}
  subnet_pools: {description: Pools of subnets., type: int, aliases: [subnetpool]}
  ports: {description: Ports., type: int, aliases: [port]}
  routers: {description: Routers., type: int, aliases: [router]}
  floating_ips:
    description: Floating IPs.
    type: int
    aliases: [floatingip, compute_floating_ips, network_floating_ips]
  security_groups: {description: Security groups., type: int, aliases: [security_group]}
  security_group_rules: {description: Their rules., type: int, aliases: [security_group_rule]}
  rbac_policies: {description: Policies that share networks., type: int, aliases: [rbac_policy]}
  limits: {description: "Any quotas, by the names that C(quota_info) gives.", type: dict}
notes:
  - Of C(openstack.cloud)'s options it refuses C(fixed_ips), C(health_monitors), C(injected_file_content_bytes),
    C(injected_file_path_bytes), C(injected_files), C(l7_policies), C(listeners), C(load_balancers), C(members),
    C(pools).
"""

EXAMPLES = r"""
- moorage.moorage.quota: {name: web, instances: 20, volumes: 40}
"""

RETURN = r"""
quotas: {description: "The project's limits, under compute, volume and network.", type: dict, returned: success}
"""


from ..module_utils.cloud import Result, Task

_COMPUTE = "instances cores ram key_pairs metadata_items server_groups server_group_members"
_VOLUME = "volumes gigabytes per_volume_gigabytes snapshots backups backup_gigabytes groups"
_NETWORK = {
    "networks": "network", "subnets": "subnet", "subnet_pools": "subnetpool", "ports": "port", "routers": "router",
    "floating_ips": "floatingip", "security_groups": "security_group", "security_group_rules": "security_group_rule",
    "rbac_policies": "rbac_policy",
}  # fmt: skip


class QuotaModule(Task):
    collection = "quotas"
    renamed = {
        **{name: f"compute.{name}" for name in _COMPUTE.split()},
        **{name: f"block-storage.{name}" for name in _VOLUME.split()},
        **{option: f"network.{name}" for option, name in _NETWORK.items()},
    }

    def work(self) -> list[Result]:
        limits = self.wanted()
        project = self.project_id(limits.pop("name"))
        limits |= limits.pop("limits", {})
        # Every name is checked before any limit is set.
        planned = [
            self.items.ensure(name, limit=limit, project=project, dry_run=True) for name, limit in limits.items()
        ]
        changes = {each.resource.name: each.diff["limit"] for each in planned if each.changed}
        for name, change in {} if self.check else changes.items():
            self.items.ensure(name, limit=change.new, project=project)
        options, quotas = {name: option for option, name in self.renamed.items()}, {}
        for quota in self.items.list(project=project):
            service = quotas.setdefault(quota.service.replace("block-storage", "volume"), {})
            service[options.get(quota.name, quota.name.partition(".")[2])] = quota.limit
        self.extra = {"quotas": quotas}
        return [Result("updated" if changes else "unchanged", None, changes)]


if __name__ == "__main__":
    QuotaModule.main(DOCUMENTATION)
