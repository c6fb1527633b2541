DOCUMENTATION = r"""
module: quota
short_description: Set or reset a project's quotas
description:
  - This takes an administrator. A limit of -1 means none.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: The project., type: str, required: true}
  state:
    description: With C(absent), all of its quotas go back to the cloud's usual ones.
    type: str
    default: present
    choices: [present, absent]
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
  fixed_ips: {description: "Fixed IPs, on a cloud without neutron.", type: int}
  injected_files: {description: Files that are put into a new server., type: int}
  injected_file_content_bytes: {description: Bytes in one of them., type: int, aliases: [injected_file_size]}
  injected_file_path_bytes: {description: Bytes in its path., type: int, aliases: [injected_path_size]}
  load_balancers: {description: Load balancers., type: int, aliases: [loadbalancer]}
  listeners: {description: Their listeners., type: int}
  pools: {description: Their pools., type: int, aliases: [pool]}
  members: {description: The members of those., type: int}
  health_monitors: {description: Health monitors., type: int}
  l7_policies: {description: Listeners' policies., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.quota: {name: web, instances: 20, volumes: 40}
"""

RETURN = r"""
quotas: {description: "The project's limits, by service.", type: dict, returned: success}
"""


from typing import NamedTuple

from ..module_utils.cloud import Change, Data, Refused, Result, Task


class _Service(NamedTuple):
    type: str
    # Where a project's quotas are, where the usual ones are, and the key around them.
    path: str
    defaults: str
    key: str
    # Its options. One that the service calls something else is written OPTION=NAME.
    options: str
    # Further keys of its part of the result, which are null unless it sends them.
    others: str

    @property
    def names(self) -> dict[str, str]:
        words = (word.partition("=") for word in self.options.split())
        return {option: name or option for option, _, name in words}


_SERVICES = {
    "compute": _Service(
        "compute", "/os-quota-sets/{}", "/os-quota-sets/{}/defaults", "quota_set",
        "instances cores ram key_pairs metadata_items server_groups server_group_members fixed_ips injected_files "
        "injected_file_content_bytes injected_file_path_bytes",
        "floating_ips force name networks reservation security_group_rules security_groups usage",
    ),
    "volume": _Service(
        "block-storage", "/os-quota-sets/{}", "/os-quota-sets/{}/defaults", "quota_set",
        "volumes gigabytes per_volume_gigabytes snapshots backups backup_gigabytes groups",
        "name reservation usage",
    ),
    "network": _Service(
        "network", "/quotas/{}", "/quotas/{}/default", "quota",
        "networks=network subnets=subnet subnet_pools=subnetpool ports=port routers=router floating_ips=floatingip "
        "security_groups=security_group security_group_rules=security_group_rule rbac_policies=rbac_policy",
        "check_limit health_monitors l7_policies listeners load_balancers name pools project_id tenant_id",
    ),
    "load_balancer": _Service(
        "load-balancer", "/lbaas/quotas/{}", "/lbaas/quotas/defaults", "quota",
        "load_balancers=load_balancer listeners=listener pools=pool members=member health_monitors=health_monitor "
        "l7_policies=l7policy",
        "name project_id",
    ),
}  # fmt: skip


class QuotaModule(Task):
    def work(self) -> list[Result]:
        self._project = self.project_id(self.name)
        offered = [service for service in _SERVICES.values() if self.cloud.offers(service.type)]
        stored = {service: self._read(service, service.path) for service in offered}
        if self.absent:
            wanted = {service: self._read(service, service.defaults) for service in offered}
        else:
            # Every name is checked before any limit is set.
            wanted = self._asked(stored)
        diff = {}
        for service, limits in wanted.items():
            changes = {name: limit for name, limit in limits.items() if stored[service].get(name, limit) != limit}
            diff |= {f"{service.type}.{name}": Change(stored[service][name], changes[name]) for name in changes}
            if changes and not self.check:
                self._write(service, changes)
                stored[service] = self._read(service, service.path)
        shown = {part: self._shown(it, stored[it]) for part, it in _SERVICES.items() if it in stored}
        self.extra = {"quotas": shown}
        return [Result("updated" if diff else "unchanged", None, diff)]

    def _asked(self, stored: dict[_Service, Data]) -> dict[_Service, Data]:
        given = dict(self.options.get("limits", {}))
        for service in _SERVICES.values():
            names = service.names
            given |= {f"{service.type}.{names[option]}": self.options[option] for option in names.keys() & self.options}
        known = {f"{service.type}.{name}": (service, name) for service, limits in stored.items() for name in limits}
        asked: dict[_Service, Data] = {}
        for quota, limit in given.items():
            if quota not in known:
                raise Refused(quota, f"cloud {self.cloud.name} has no such quota; quota_info lists those that it has")
            if not str(limit).removeprefix("-").isdecimal() or int(limit) < -1:
                raise Refused(quota, "give a whole number, or -1 for no limit")
            service, name = known[quota]
            asked.setdefault(service, {})[name] = int(limit)
        return asked

    def _send(self, service: _Service, method: str, path: str, body: Data | None = None) -> Data:
        # Later versions of nova's API lack the quotas of injected files, and before those of fixed IPs.
        last = (2, 35) if "fixed_ips" in self.options else (2, 56)
        version = last if service.type == "compute" else None
        return self.native.request(service.type, method, path.format(self._project), json=body, version=version).json()

    def _read(self, service: _Service, path: str) -> Data:
        sent = self._send(service, "GET", path)[service.key]
        return {name: limit for name, limit in sent.items() if name not in ("id", "project_id", "tenant_id")}

    def _write(self, service: _Service, changes: Data) -> None:
        if self.absent:
            self.native.request(service.type, "DELETE", service.path.format(self._project))
        else:
            self._send(service, "PUT", service.path, {service.key: changes})

    def _shown(self, service: _Service, limits: Data) -> Data:
        options = {name: option for option, name in service.names.items()}
        blank = dict.fromkeys((*service.names, *service.others.split()))
        project = {key: self._project for key in ("id", "project_id", "tenant_id") if key in ("id", *blank)}
        return {**blank, **project, **{options.get(name, name): limit for name, limit in limits.items()}}


if __name__ == "__main__":
    QuotaModule.main(DOCUMENTATION)
