"""The services that keep no state of their own. Each is one module."""

from importlib import import_module

from moorage.ceph.model import MGR, MON, OSD
from moorage.ceph.services.base import Service
from moorage.ceph.services.library import LibraryService, component_name

# Each is a module of this package and its class. Upgrades restart them in this order.
_REGISTRY = (
    "crash.Crash",
    "mds.Mds",
    "rgw.Rgw",
    "nfs.Nfs",
    "iscsi.Iscsi",
    "mirrors.RbdMirror",
    "mirrors.CephfsMirror",
)
# These are carried out by components of the bundled library.
_OF_THE_LIBRARY = (
    "node_exporter.NodeExporter",
    "prometheus.Prometheus",
    "alertmanager.Alertmanager",
    "ingress.Ingress",
)


def _loaded(entry: str) -> Service:
    module, _, name = entry.partition(".")
    service: Service = getattr(import_module(f"{__name__}.{module}"), name)()
    return service


SERVICES: dict[str, Service] = {service.type: service for service in map(_loaded, _REGISTRY)}
LIBRARY_SERVICES = {it.type: it for it in map(_loaded, _OF_THE_LIBRARY) if isinstance(it, LibraryService)}
ALL_SERVICES: dict[str, Service] = {**SERVICES, **LIBRARY_SERVICES}

AGENTS = tuple(name for name, service in SERVICES.items() if service.agent)
_SERVING = tuple(name for name in SERVICES if name not in AGENTS)
DAEMON_TYPES = (MON, MGR, *AGENTS, OSD, *_SERVING)
UPGRADE_ORDER = (MGR, MON, *AGENTS, OSD, *_SERVING)
"""Cephadm's order. Managers go first: a new quorum makes them respawn, which an old one cannot do on new files."""
SINGLETONS = (MON, MGR, *AGENTS, *(name for name, service in ALL_SERVICES.items() if service.single))
"""A cluster has one service of each of these types, with no id."""


def components_of(service: str) -> list[str]:
    """The components that may carry out the service of this name. Ceph's own services have none."""
    found = LIBRARY_SERVICES.get(service.partition(".")[0])
    return [component_name(part, service) for part in (*found.daemons, *found.helpers)] if found else []


def filesystem_of(service: str) -> str:
    """The file system that the service of this name serves, if any."""
    kind, _, identifier = service.partition(".")
    return identifier if kind in SERVICES and SERVICES[kind].serves_filesystem else ""
