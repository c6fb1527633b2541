"""The services that keep no state of their own. Each is one module."""

from importlib import import_module

from moorage.ceph.model import MGR, MON, OSD
from moorage.ceph.services.base import Service

# Each is a module of this package and its class. Upgrades restart them in this order.
_REGISTRY = (
    "crash.Crash",
    "mds.Mds",
    "rgw.Rgw",
    "nfs.Nfs",
    "iscsi.Iscsi",
)


def _loaded(entry: str) -> Service:
    module, _, name = entry.partition(".")
    service: Service = getattr(import_module(f"{__name__}.{module}"), name)()
    return service


SERVICES: dict[str, Service] = {service.type: service for service in map(_loaded, _REGISTRY)}

AGENTS = tuple(name for name, service in SERVICES.items() if service.agent)
_SERVING = tuple(name for name in SERVICES if name not in AGENTS)
DAEMON_TYPES = (MON, MGR, *AGENTS, OSD, *_SERVING)
UPGRADE_ORDER = (MGR, MON, *AGENTS, OSD, *_SERVING)
"""Cephadm's order. Managers go first: a new quorum makes them respawn, which an old one cannot do on new files."""
SINGLETONS = (MON, MGR, *AGENTS)
"""A cluster has one service of each of these types, with no id."""


def filesystem_of(service: str) -> str:
    """The file system that the service of this name serves, if any."""
    kind, _, identifier = service.partition(".")
    return identifier if kind in SERVICES and SERVICES[kind].serves_filesystem else ""
