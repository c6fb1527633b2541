"""Which daemons a section of Ceph's configuration applies to, and which of them read an option."""

from collections.abc import Collection, Mapping

from moorage.ceph.model import MGR, MON, OSD
from moorage.ceph.services import DAEMON_TYPES, SERVICES
from moorage.ceph.state import Node

_EVERYONE = "common"
_OF_THE_STORE = ("bluestore", "bluefs", "bdev", "filestore")


def applies(section: str, entity: str, host: str, nodes: Mapping[str, Node]) -> bool:
    """Whether a section, such as `osd`, `client.rgw.a` or `osd/class:ssd`, gives its options to an entity."""
    who, _, mask = section.partition("/")
    if who != "global" and not f"{entity}.".startswith(f"{who}."):
        return False
    level, _, value = mask.partition(":")
    if level == "class":
        return entity in nodes and nodes[entity].device_class == value
    while mask and host in nodes and host != value:
        host = nodes[host].parent
    return not mask or host == value


def strength(section: str) -> tuple[int, bool]:
    """Where several sections apply, the one with the greatest strength wins."""
    who, _, mask = section.partition("/")
    return (0 if who == "global" else len(who.split("."))), bool(mask)


def readers_of(option: str, services: Collection[str]) -> tuple[str, ...]:
    """The types of daemon that read an option. Ceph names `services` for some, and the rest go by their names."""
    running = [kind for kind in DAEMON_TYPES if kind not in SERVICES or not SERVICES[kind].agent]
    if not services:
        services = [_service_named_by(option)]
    if _EVERYONE in services:
        return tuple(running)
    return tuple(
        kind for kind in running if kind in services or (kind in SERVICES and SERVICES[kind].library in services)
    )


def _service_named_by(option: str) -> str:
    prefix = option.partition("_")[0]
    if prefix in _OF_THE_STORE:
        return OSD
    libraries = (service.library for service in SERVICES.values())
    named = prefix in (MON, MGR, OSD, *SERVICES, *libraries) and not option.startswith("mon_client_")
    return prefix if named else _EVERYONE
