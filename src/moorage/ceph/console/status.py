"""The cluster's part of the console's status."""

from collections import Counter
from collections.abc import Iterable, Iterator

from moorage.ceph.console.page import page_of
from moorage.ceph.console.units import units_of
from moorage.ceph.model import COMPONENT, OSD
from moorage.ceph.observing import silent_hosts
from moorage.ceph.orders import Departure, Maintenance, Removal, Restart, Stop
from moorage.ceph.planning.subjects import OfBucket, OfDaemon, OfErasure, OfUpgrade, daemon_name
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.status import removals, summary
from moorage.engine.protocol import Observation, Step, StepId
from moorage.engine.status import REMOVING, REPLACING, RESTARTING, STOPPING, UNSEEN, KindStatus
from moorage.results.status import SeenService, SeenUnit, UnitOffer

_SERVING = ("running", RESTARTING, STOPPING, REMOVING, REPLACING)


def cluster_status(snapshot: CephSnapshot, observation: Observation, steps: Iterable[Step]) -> KindStatus:
    units = units_of(snapshot)
    removing = list(removals(snapshot))
    return KindStatus(
        units=units,
        services=list(_services(snapshot, units)),
        cluster=summary(snapshot, len(removing)),
        cluster_hosts={*snapshot.wanted.hosts, *snapshot.record.hosts, *snapshot.wanted.drained},
        unreachable=silent_hosts(snapshot, observation),
        removals=removing,
        requested=set(_requested(snapshot, steps)),
        pages=[page_of(snapshot)],
        snapshot=snapshot,
    )


def _services(snapshot: CephSnapshot, units: list[SeenUnit]) -> Iterator[SeenService]:
    wanted = snapshot.wanted
    declared = (name for name in wanted.declared if name not in wanted.library_services)
    by_service: dict[str, list[SeenUnit]] = {name: [] for name in declared}
    for unit in (it for it in units if it.service):
        by_service.setdefault(unit.service, []).append(unit)
    for name, own in by_service.items():
        spec = wanted.declared.get(name)
        yield SeenService(
            kind=COMPONENT,
            name=name,
            wanted=len(own),
            running=sum(_serves(snapshot, unit) for unit in own),
            hosts=len({unit.host for unit in own}),
            versions=Counter(unit.version for unit in own if unit.version),
            unmanaged=bool(spec and spec.unmanaged),
            drive_group=bool(spec and spec.type == OSD),
            unseen=sum(unit.state == UNSEEN for unit in own),
            offers=_offers(snapshot, own),
        )


def _serves(snapshot: CephSnapshot, unit: SeenUnit) -> bool:
    return unit.state == "running" or (unit.state in _SERVING and snapshot.is_up(unit.host, unit.name))


def _offers(snapshot: CephSnapshot, units: list[SeenUnit]) -> list[UnitOffer]:
    """An order to a whole service is refused if it would reach a host on its way into or out of maintenance."""
    if any(unit.host in snapshot.orders[Maintenance] and unit.host in snapshot.eligible for unit in units):
        return []
    whole: tuple[UnitOffer, ...] = ("start", "restart")
    return [offer for offer in whole if any(offer in unit.offers for unit in units)]


def _requested(snapshot: CephSnapshot, steps: Iterable[Step]) -> Iterator[StepId]:
    orders = snapshot.orders
    daemons = {*orders[Stop], *orders[Restart], *(f"osd.{order.id}" for order in orders[Removal].values())}
    hosts = {*orders[Maintenance], *orders[Departure], *snapshot.wanted.drained}
    for step in steps:
        about = step.subject.host if isinstance(step.subject, OfDaemon) else step.host
        if (
            isinstance(step.subject, OfBucket | OfErasure | OfUpgrade)
            or daemon_name(step.subject) in daemons
            or about in hosts
            or (orders.upgrade and step.action == "restart")
        ):
            yield step.id
