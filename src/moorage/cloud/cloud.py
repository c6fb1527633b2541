"""One region of one cloud."""

import logging
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

from moorage.base.errors import refusal
from moorage.cloud import compute, identity, marks, networks, objects, quotas, security, services, volumes
from moorage.cloud.cache import Cache
from moorage.cloud.catalog import Catalog
from moorage.cloud.config import Config, Setting
from moorage.cloud.errors import CloudWarning
from moorage.cloud.events import Exchange, Progress
from moorage.cloud.extras import balancers, clusters, databases, dns, nodes, shares, stacks
from moorage.cloud.floating_ips import FloatingIPs
from moorage.cloud.images import Images
from moorage.cloud.servers import Servers
from moorage.cloud.sweep import Orphan, Sweep
from moorage.cloud.transport import Transport
from moorage.cloud.wire import Reply


class Cloud:
    """Made by `connect`. Any number of threads may share one."""

    def __init__(
        self,
        config: Config,
        owner: str,
        timeout: float,
        poll_interval: float,
        on_request: Callable[[Exchange], None] | None,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self.name, self.region, self.regions = config.name, config.region, config.regions
        self.owner = marks.check_owner(owner)
        self._transport = Transport(config, on_request, timeout)
        self._poll_interval, self._on_progress = poll_interval, on_progress
        self._discovered = Cache(f"what cloud {config.name} offers")

        self.servers = Servers(self)
        self.flavors = compute.Flavors(self)
        self.keypairs = compute.KeyPairs(self)
        self.server_groups = compute.ServerGroups(self)
        self.zones = compute.Zones(self)
        self.quotas = quotas.Quotas(self)
        self.limits = quotas.Limits(self)
        self.images = Images(self)
        self.volumes = volumes.Volumes(self)
        self.volume_types = volumes.VolumeTypes(self)
        self.volume_snapshots = volumes.Snapshots(self)
        self.volume_backups = volumes.Backups(self)
        self.networks = networks.Networks(self)
        self.subnets = networks.Subnets(self)
        self.ports = networks.Ports(self)
        self.routers = networks.Routers(self)
        self.floating_ips = FloatingIPs(self)
        self.security_groups = security.SecurityGroups(self)
        self.security_group_rules = security.Rules(self)
        self.containers = objects.Containers(self)
        self.objects = objects.Objects(self)
        self.domains = identity.Domains(self)
        self.projects = identity.Projects(self)
        self.users = identity.Users(self)
        self.groups = identity.Groups(self)
        self.roles = identity.Roles(self)
        self.grants = identity.Grants(self)
        self.services = identity.Services(self)
        self.endpoints = identity.Endpoints(self)
        self.application_credentials = identity.ApplicationCredentials(self)
        self.stacks = stacks.Stacks(self)
        self.nodes = nodes.Nodes(self)
        self.shares = shares.Shares(self)
        self.dns_zones = dns.Zones(self)
        self.dns_records = dns.RecordSets(self)
        self.load_balancers = balancers.LoadBalancers(self)
        self.listeners = balancers.Listeners(self)
        self.pools = balancers.Pools(self)
        self.databases = databases.Databases(self)
        self.clusters = clusters.Clusters(self)
        self.cluster_templates = clusters.ClusterTemplates(self)

    def __repr__(self) -> str:
        return f"<cloud {self.name}{f', region {self.region}' if self.region else ''}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close idle connections. The object can still be used."""
        self._transport.close()

    @property
    def project_id(self) -> str:
        """The project that the login is for."""
        return self._transport.identity().project_id

    def settings(self) -> list[Setting]:
        """Every setting in force, and where it came from."""
        return self._transport.config.settings()

    def offers(self, service: str) -> bool:
        """Whether this user can reach a type of service, such as `block-storage`, in this region."""
        return self._transport.offers(services.official(service))

    def forget(self, *, login: bool = False) -> None:
        """Empty the caches. With `login`, also drop the token and the catalog."""
        for each in vars(self).values():
            if isinstance(each, Catalog):
                each._cache.clear()
        self._discovered.clear()
        if login:
            self._transport.refresh()

    def sweep(self, *, grace: float = 3600, dry_run: bool = False, timeout: float | None = None) -> list[Orphan]:
        """Remove this owner's orphans that have been idle for `grace` seconds, and return them."""
        if not grace >= 0:
            raise refusal(f"a period of grace cannot be {grace}", "give a number of seconds, zero or more")
        with self._transport.bounded(timeout):
            return Sweep(self, grace).run(dry_run)

    def request(
        self,
        service: str,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
        microversion: str | None = None,
        timeout: float | None = None,
        warn: bool = True,
    ) -> Reply:
        """Send any request, to a path below the service's versioned URL. Clouds differ in what comes back."""
        name, method = services.official(service), method.upper()
        version = services.parse_version(microversion)
        if not path.startswith("/") or (microversion and not version):
            raise refusal(
                "this request is not valid", "give a path that starts with /, and a microversion such as 2.60"
            )
        if warn:
            warnings.warn(
                "cloud.request() is outside the stable interface; pass warn=False to accept that", CloudWarning, 2
            )
        headers = {**(services.version_headers(name, version) if version else {}), **(headers or {})}
        try:
            with self._transport.bounded(timeout):
                return self._transport.request(name, method, path, query=query, json=json, headers=headers)
        finally:
            if method not in ("GET", "HEAD"):
                self.forget()

    def _report(self, progress: Progress) -> None:
        if self._on_progress:
            try:
                self._on_progress(progress)
            except Exception:
                logging.getLogger("moorage.cloud").exception("the on_progress hook failed")
