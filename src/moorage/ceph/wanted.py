"""The cluster that a revision asks for, as plain data."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from moorage.base.errors import Position
from moorage.base.host import Host
from moorage.base.values import Pending, revealed
from moorage.ceph import templates
from moorage.ceph.addresses import is_ipv6
from moorage.ceph.model import (
    ADMIN_LABEL,
    CLUSTER,
    COMPONENT,
    DRAIN_LABEL,
    FOUNDING_OPTIONS,
    MGR,
    MON,
    OSD,
    Cluster,
    Option,
    Spec,
)
from moorage.ceph.services import LIBRARY_SERVICES, SERVICES
from moorage.ceph.services.base import Daemon, slots_of
from moorage.ceph.services.ingress import proxies_of
from moorage.views.model import SITE
from moorage.views.stored import Views

RECLAIM = "auth_allow_insecure_global_id_reclaim"


class Wanted(Struct, frozen=True, kw_only=True, dict=True):
    cluster: Cluster
    implied: bool
    """Whether only service documents declare the cluster, with no `ceph:` key."""
    view: dict[str, Any]
    hosts: dict[str, Host]
    """The hosts that have a part in it."""
    mons: list[str]
    mgrs: list[str]
    osds: dict[str, list[Spec]]
    """The OSD specs of each host."""
    services: dict[str, tuple[Spec, list[str]]] = {}
    """The stateless services, each with its spec and hosts."""
    library_services: dict[str, tuple[Spec, list[str]]] = {}
    """The same of the services that ordinary components carry out. Their hosts need have no part in the cluster."""
    declared: dict[str, Spec] = {}
    drained: frozenset[str] = frozenset()
    proxies: dict[str, tuple[str, ...]] = {}
    """By service, the addresses from which an ingress uses the PROXY protocol."""

    @cached_property
    def daemons(self) -> list[Daemon]:
        """The daemons of the stateless services."""
        return [
            Daemon(SERVICES[spec.type], spec, host, self.ipv6, slot=slot)
            for spec, hosts in self.services.values()
            for host, slot in slots_of(spec, hosts, colocates=SERVICES[spec.type].colocates)
        ]

    @cached_property
    def ipv6(self) -> bool:
        return any(map(is_ipv6, self.known("mon_hosts") or self.cluster.public_network))

    @cached_property
    def modules(self) -> dict[str, Position]:
        """The manager's modules that are to be on, each with what asks for it."""
        specs = (spec for spec, _ in self.library_services.values())
        needed = {name: spec.at for spec in specs for name in LIBRARY_SERVICES[spec.type].manager_modules}
        of_mirroring = self.cluster.mirroring.modules if self.cluster.mirroring else {}
        return needed | of_mirroring | self.cluster.modules

    @cached_property
    def pool_names(self) -> set[str]:
        """The declared pools, and those that services make."""
        return {*self.cluster.pools, *(spec.settings.get("pool", "") for spec, _ in self.services.values())} - {""}

    def daemons_on(self, host: str) -> list[Daemon]:
        return self._by_host.get(host, [])

    @cached_property
    def _by_host(self) -> dict[str, list[Daemon]]:
        found: dict[str, list[Daemon]] = {}
        for daemon in self.daemons:
            found.setdefault(daemon.host, []).append(daemon)
        return found

    def known(self, setting: str) -> Any:
        """A setting's clear value, or None while it is pending."""
        value = self.view.get(setting)
        return None if type(value) is Pending else revealed(value)

    @property
    def options(self) -> list[Option]:
        """The options for the monitors' database, without those of OSD specs: the site's, and our one default."""
        options = [
            option
            for option in self.cluster.options
            if option.name not in FOUNDING_OPTIONS and not option.section.endswith(templates.OF_SPEC)
        ]
        if not any(option.name == RECLAIM and option.section in ("global", MON) for option in options):
            options.append(Option(self.cluster.at, MON, RECLAIM, "false"))
        return options

    def options_of_spec(self, name: str) -> list[Option]:
        return [option for option in self.cluster.options if option.section == name + templates.OF_SPEC]

    def sets(self, option: str) -> bool:
        return any(each.name == option for each in self.cluster.options)

    def text_of(self, option: Option) -> str | None:
        setting = templates.option_setting(option)
        value = self.known(setting) if setting in self.view or "{" in str(option.text) else revealed(option.text)
        if value is None:
            return None
        return str(value).lower() if isinstance(value, bool) else str(value)

    def without(self, hosts: Collection[str]) -> "Wanted":
        def staying(names: list[str]) -> list[str]:
            return [name for name in names if name not in hosts]

        return replace(
            self,
            hosts={name: host for name, host in self.hosts.items() if name not in hosts},
            mons=staying(self.mons),
            mgrs=staying(self.mgrs),
            osds={name: specs for name, specs in self.osds.items() if name not in hosts},
            services={name: (spec, staying(on)) for name, (spec, on) in self.services.items()},
        )

    def monitor_networks(self, host: str) -> tuple[str, ...]:
        return templates.monitor_networks(self.cluster, self.declared, host)

    def is_admin(self, host: str) -> bool:
        return host in self.mons or (host in self.hosts and ADMIN_LABEL in self.hosts[host].labels)


def repository_of(wanted: Wanted | None) -> dict[str, str] | None:
    repository = wanted.cluster.repository if wanted else None
    return asdict(repository) if repository else None


def wanted_of(views: Views) -> Wanted | None:
    intent = views.revision.intent
    if not (declared := templates.declarations(intent)):
        return None
    cluster, specs = declared
    mons, mgrs = (views.members(templates.placed(service)) for service in (MON, MGR))
    osds: dict[str, list[Spec]] = {}
    for spec in specs.values():
        if spec.type == OSD:
            for host in views.members(templates.placed(spec.name)):
                osds.setdefault(host, []).append(spec)
    services = {name: (it, views.members(templates.placed(name))) for name, it in specs.items() if it.type in SERVICES}
    placed = {*mons, *mgrs, *osds, *(host for _, hosts in services.values() for host in hosts)}
    library_services = {
        name: (it, views.members(templates.placed(name))) for name, it in specs.items() if it.type in LIBRARY_SERVICES
    }
    return Wanted(
        cluster=cluster,
        implied=COMPONENT not in intent.merged(CLUSTER, Cluster),
        view=views.view(COMPONENT, SITE) or {},
        hosts={
            name: host for name, host in sorted(views.hosts.items()) if name in placed or ADMIN_LABEL in host.labels
        },
        mons=mons,
        mgrs=mgrs,
        osds=osds,
        services=services,
        library_services=library_services,
        proxies=proxies_of(library_services.values(), views.hosts),
        declared=specs,
        drained=frozenset(name for name, host in views.hosts.items() if DRAIN_LABEL in host.labels),
    )
