"""Each OSD's `osd_memory_target` from its host's memory, by cephadm's rule."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from moorage.base.scalars import as_boolean
from moorage.ceph.drives.sizes import as_bytes
from moorage.ceph.model import MGR, MON, Option
from moorage.ceph.sections import applies, strength
from moorage.ceph.services import SERVICES
from moorage.ceph.state import HostState, Node
from moorage.ceph.wanted import Wanted

AUTOTUNE = "osd_memory_target_autotune"
_TARGET = "osd_memory_target"
_USUAL_RATIO = 0.7
_MIB = 1 << 20
_GIB = 1 << 30
_LOWEST = 896 * _MIB
_CEPHS_DEFAULT = 4 * _GIB
# A host's memory differs a little from one kernel to the next, which is no reason for a change.
_STEP = 64 * _MIB
_RESERVED = {MON: _GIB, MGR: 4 * _GIB}


class MemoryTarget(NamedTuple):
    host: str
    option: Option
    short: bool
    """Whether its share is below the lowest target that Ceph takes."""


class _Lookup:
    """The options that bear on memory, as a daemon gets them."""

    def __init__(self, wanted: Wanted, options: Mapping[str, Option], nodes: Mapping[str, Node]) -> None:
        self._wanted = wanted
        self._options = options
        self._nodes = nodes
        self._shared = sorted(wanted.options, key=lambda option: strength(option.section), reverse=True)

    def own(self, entity: str, name: str) -> Option | None:
        return self._options.get(f"{entity} {name}")

    def text(self, entity: str, host: str, name: str) -> str:
        shared = (it for it in self._shared if it.name == name and applies(it.section, entity, host, self._nodes))
        option = self.own(entity, name) or next(shared, None)
        return (option and self._wanted.text_of(option)) or ""

    def size(self, entity: str, host: str, name: str, default: int) -> int:
        return as_bytes(self.text(entity, host, name).removesuffix("i")) or default

    def is_tuned(self, osd: str, host: str) -> bool:
        text = self.text(osd, host, AUTOTUNE)
        return bool(as_boolean(text) or text == "1") and not self.own(osd, _TARGET)


def memory_targets(
    wanted: Wanted, options: Mapping[str, Option], hosts: Mapping[str, HostState], nodes: Mapping[str, Node]
) -> Iterator[MemoryTarget]:
    """The targets of the OSDs that are tuned. They share what the host's other daemons leave of Ceph's part."""
    if not wanted.sets(AUTOTUNE):
        return
    lookup = _Lookup(wanted, options, nodes)
    for name, host in hosts.items():
        osds = [f"osd.{osd.id}" for osd in host.osds if osd.id is not None]
        if not host.memory or not (tuned := [osd for osd in osds if lookup.is_tuned(osd, name)]):
            continue
        left = int(host.memory * (wanted.cluster.memory_ratio or _USUAL_RATIO)) - _reserved(wanted, lookup, name, host)
        left -= sum(lookup.size(osd, name, _TARGET, _CEPHS_DEFAULT) for osd in set(osds).difference(tuned))
        share = left // len(tuned) // _STEP * _STEP
        for osd in tuned:
            option = Option(wanted.cluster.at, osd, _TARGET, str(max(share, _LOWEST)))
            yield MemoryTarget(name, option, share < _LOWEST)


def _reserved(wanted: Wanted, lookup: _Lookup, name: str, host: HostState) -> int:
    """The memory of the daemons other than OSDs that a host has, or is to get."""
    placed = {kind for kind, hosts in ((MON, wanted.mons), (MGR, wanted.mgrs)) if name in hosts}
    total = sum(_RESERVED[kind] for kind in placed.union(host.daemons))
    entities = {daemon: found.entity for daemon, found in host.services.items()}
    entities |= {daemon.name: daemon.entity for daemon in wanted.daemons_on(name) if not daemon.spec.unmanaged}
    for daemon, entity in entities.items():
        service = SERVICES[daemon.partition(".")[0]]
        total += lookup.size(entity, name, service.memory_option, service.memory)
    return total
