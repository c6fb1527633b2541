"""The ends of operations on services."""

import hashlib
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from moorage.base.values import shown
from moorage.ceph.model import MGR, MON, OSD
from moorage.ceph.orders import ServiceRemoval, Stop
from moorage.ceph.planning.subjects import FILES, OfDaemon, OfModules, OfNewOsd, OfService, OfServiceKey
from moorage.ceph.services import LIBRARY_SERVICES, components_of, filesystem_of
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.engine.protocol import Step
from moorage.orchestrator.conditions.base import Condition, Topic, World


def digest_of(data: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(data, order="sorted", enc_hook=shown)).hexdigest()


def daemons_of(snapshot: CephSnapshot, service: str) -> dict[str, str]:
    """A service's daemons that exist, each with its host."""
    found: dict[str, str] = {}
    for name, host in snapshot.eligible.items():
        if service in host.daemons:
            found[f"{service}.{name}"] = name
        found |= {daemon: name for daemon, it in host.services.items() if it.service == service}
        found |= {osd.name: name for osd in host.osds if osd.made and osd.spec == service}
    return found


def _not_yet_up(snapshot: CephSnapshot | None, service: str) -> Iterator[str]:
    if not snapshot or not snapshot.cluster:
        yield "the cluster to answer"
        return
    kind = type_of(service)
    wanted = snapshot.wanted
    daemons = daemons_of(snapshot, service)
    if kind == OSD:
        mapped = {f"osd.{osd.id}" for osd in snapshot.cluster.osds.values()}
        daemons = {name: host for name, host in daemons.items() if name in mapped}
    elif kind in (MON, MGR):
        daemons |= {f"{service}.{host}": host for host in (wanted.mons if kind == MON else wanted.mgrs)}
    else:
        daemons |= {daemon.name: daemon.host for daemon in snapshot.daemons if daemon.spec.name == service}
    for name, host in daemons.items():
        if not snapshot.is_up(host, name) and name not in snapshot.orders[Stop] and host not in snapshot.orders.away:
            yield f"{name} to be up"
    filesystem = filesystem_of(service)
    stopped = daemons.keys() & snapshot.orders[Stop].keys()
    if filesystem and daemons and filesystem not in snapshot.cluster.served and not stopped:
        yield f"the file system {filesystem} to be active"


def _belongs_to(step: Step, service: str) -> bool:
    if step.component in components_of(service):
        return True
    return isinstance(step.subject, OfDaemon | OfService | OfServiceKey) and step.subject.service == service


class ServiceDeployed(Condition, frozen=True):
    service: str
    document: str
    """The digest of the service's spec."""
    hosts: tuple[str, ...]

    def topic(self) -> Topic:
        return Topic(self.hosts, self.service)

    def left(self, world: World) -> Iterator[str]:
        if not components_of(self.service):
            return _not_yet_up(world.snapshot, self.service)
        own = (it for it in world.library_daemons if it.service == self.service and it.host not in world.orders.away)
        return (f"{daemon.name} to be up" for daemon in own if daemon.state != "running")

    def concerns(self, step: Step) -> bool:
        if type_of(self.service) == OSD:
            return isinstance(step.subject, OfNewOsd) and step.host in self.hosts
        if isinstance(step.subject, OfModules):
            return self.service in LIBRARY_SERVICES and bool(LIBRARY_SERVICES[self.service].manager_modules)
        return _belongs_to(step, self.service) or (self.service == MON and step.subject == FILES)

    def stands(self, world: World) -> bool:
        return self.service in world.specs and digest_of(world.specs[self.service].document) == self.document

    def needed_hosts(self) -> Collection[str]:
        return self.hosts


class SpecWithdrawn(Condition, frozen=True):
    service: str

    def topic(self) -> Topic:
        return Topic(name=self.service)

    def stands(self, world: World) -> bool:
        return self.service not in world.specs


class PlacedByDefault(SpecWithdrawn, frozen=True):
    def left(self, world: World) -> Iterator[str]:
        return _not_yet_up(world.snapshot, self.service)


class ServiceRemoved(SpecWithdrawn, frozen=True):
    def left(self, world: World) -> list[str]:
        return [f"the daemons of {self.service} to go"] if self.service in world.orders[ServiceRemoval] else []

    def concerns(self, step: Step) -> bool:
        return _belongs_to(step, self.service)
