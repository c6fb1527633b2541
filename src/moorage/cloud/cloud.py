"""One region of one cloud."""

import logging
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Generic, Self, TypeVar

from moorage.base.errors import refusal
from moorage.cloud import marks
from moorage.cloud.account import identity
from moorage.cloud.account.quotas import Limits, Quotas
from moorage.cloud.compute import supplies
from moorage.cloud.compute.servers import Servers
from moorage.cloud.connection.cache import Cache
from moorage.cloud.connection.transport import Transport
from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.readable import Readable
from moorage.cloud.errors import CloudWarning
from moorage.cloud.events import Exchange, Progress
from moorage.cloud.extras import balancers, dns
from moorage.cloud.extras.clusters import Clusters, ClusterTemplates
from moorage.cloud.extras.databases import Databases
from moorage.cloud.extras.nodes import Nodes
from moorage.cloud.extras.shares import Shares
from moorage.cloud.extras.stacks import Stacks
from moorage.cloud.network import security
from moorage.cloud.network.floating_ips import FloatingIPs
from moorage.cloud.network.networks import Networks, Ports, Routers, Subnets
from moorage.cloud.settings.config import Config, Setting
from moorage.cloud.settings.services import official, parse_version, version_headers
from moorage.cloud.storage.images import Images
from moorage.cloud.storage.objects import Containers, Objects
from moorage.cloud.storage.volumes import Backups, Snapshots, Volumes, VolumeTypes
from moorage.cloud.sweep import Orphan, Sweep

C = TypeVar("C", bound=Readable[Any])


class _Of(Generic[C]):
    """A cloud's collection of one kind, made when it is first used."""

    def __init__(self, collection: type[C]) -> None:
        self.collection = collection

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, cloud: "Cloud", owner: type) -> C:
        # Of two threads that come at once, both get the one that was stored first.
        made: C = self if cloud is None else vars(cloud).setdefault(self._name, self.collection(cloud))
        return made


class Cloud:
    """Made by `connect`. Any number of threads may share one."""

    servers = _Of(Servers)
    flavors = _Of(supplies.Flavors)
    keypairs = _Of(supplies.KeyPairs)
    server_groups = _Of(supplies.ServerGroups)
    zones = _Of(supplies.Zones)
    quotas = _Of(Quotas)
    limits = _Of(Limits)
    images = _Of(Images)
    volumes = _Of(Volumes)
    volume_types = _Of(VolumeTypes)
    volume_snapshots = _Of(Snapshots)
    volume_backups = _Of(Backups)
    networks = _Of(Networks)
    subnets = _Of(Subnets)
    ports = _Of(Ports)
    routers = _Of(Routers)
    floating_ips = _Of(FloatingIPs)
    security_groups = _Of(security.SecurityGroups)
    security_group_rules = _Of(security.Rules)
    containers = _Of(Containers)
    objects = _Of(Objects)
    domains = _Of(identity.Domains)
    projects = _Of(identity.Projects)
    users = _Of(identity.Users)
    groups = _Of(identity.Groups)
    roles = _Of(identity.Roles)
    grants = _Of(identity.Grants)
    services = _Of(identity.Services)
    endpoints = _Of(identity.Endpoints)
    application_credentials = _Of(identity.ApplicationCredentials)
    stacks = _Of(Stacks)
    nodes = _Of(Nodes)
    shares = _Of(Shares)
    dns_zones = _Of(dns.Zones)
    dns_records = _Of(dns.RecordSets)
    load_balancers = _Of(balancers.LoadBalancers)
    listeners = _Of(balancers.Listeners)
    pools = _Of(balancers.Pools)
    databases = _Of(Databases)
    clusters = _Of(Clusters)
    cluster_templates = _Of(ClusterTemplates)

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
        return self._transport.offers(official(service))

    def forget(self, *, login: bool = False) -> None:
        """Empty the caches. With `login`, also drop the token and the catalog."""
        for each in list(vars(self).values()):
            if isinstance(each, Readable):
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
        name, method = official(service), method.upper()
        version = parse_version(microversion)
        if not path.startswith("/") or (microversion and not version):
            raise refusal(
                "this request is not valid", "give a path that starts with /, and a microversion such as 2.60"
            )
        if warn:
            warnings.warn(
                "cloud.request() is outside the stable interface; pass warn=False to accept that", CloudWarning, 2
            )
        headers = {**(version_headers(name, version) if version else {}), **(headers or {})}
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


COLLECTIONS: Mapping[str, type[Readable[Any]]] = {
    name: each.collection for name, each in vars(Cloud).items() if isinstance(each, _Of)
}
