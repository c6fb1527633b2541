"""Each daemon in the state that its orders, its host and the monitors give it, with what can be ordered in that."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moorage.ceph.model import COMPONENT, MGR, MON, OSD
from moorage.ceph.orders import Maintenance, Removal, Restart, Stop
from moorage.ceph.planning.removals import why_not_safe_to_destroy
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import HostOsd, MappedOsd
from moorage.ceph.status import SeenDaemon, daemons, spec_of
from moorage.engine.status import AWAY, REMOVING, REPLACING, RESTARTING, STOPPED, STOPPING, UNSEEN, VACANT
from moorage.results.status import SeenUnit, UnitOffer

_GOING: tuple[UnitOffer, ...] = ("replace", "remove")


class _Standing(NamedTuple):
    state: str
    detail: str = ""
    offers: Sequence[UnitOffer] = ()


class _Osd(NamedTuple):
    """What is known of an OSD. For any other daemon it is nothing."""

    mapped: MappedOsd | None
    mark: HostOsd | None
    removal: Removal | None


def units_of(snapshot: CephSnapshot) -> list[SeenUnit]:
    mapped = {f"osd.{osd.id}": osd for osd in snapshot.cluster.osds.values()} if snapshot.cluster else {}
    marks = {f"osd.{osd.id}": osd for host in snapshot.eligible.values() for osd in host.osds}
    removals = {f"osd.{it.id}": it for it in snapshot.orders[Removal].values() if not it.cancelled}
    units = []
    for daemon in daemons(snapshot):
        osd = _Osd(mapped.get(daemon.name), marks.get(daemon.name), removals.get(daemon.name))
        state, detail, offers = _standing(snapshot, daemon, osd)
        unit = SeenUnit(
            kind=COMPONENT,
            service=daemon.service,
            host=daemon.host,
            name=daemon.name,
            state=state,
            detail=detail,
            version=daemon.version,
            offers=offers,
            disk=osd.mark.identity if osd.mark else "",
        )
        units.append(unit)
    return [*units, *_vacancies(snapshot, {unit.name for unit in units}, removals)]


def _vacancies(snapshot: CephSnapshot, present: set[str], removals: dict[str, Removal]) -> Iterator[SeenUnit]:
    """The ids that wait for a new disk. On a host with several specs, any of them may take one."""
    for number, host in sorted(snapshot.cluster.destroyed.items()) if snapshot.cluster else ():
        if (name := f"osd.{number}") in present:
            continue
        state, detail, offers = _vacancy(removals.get(name))
        yield SeenUnit(
            kind=COMPONENT,
            service=spec_of(snapshot, host),
            host=host,
            name=name,
            state=state,
            detail=detail,
            version=None,
            offers=offers,
        )


def _vacancy(order: Removal | None) -> _Standing:
    if not order:
        return _Standing(VACANT, "the next OSD that is made on its host gets this id", ["forget"])
    if order.replace:
        return _Standing(REPLACING, "it has left the cluster, and has yet to be taken off its host")
    return _Standing(REMOVING)


def _standing(snapshot: CephSnapshot, daemon: SeenDaemon, osd: _Osd) -> _Standing:
    if order := osd.removal:
        return _leaving(snapshot, order, osd)
    if daemon.host in snapshot.orders.away:
        return _Standing(AWAY, "for maintenance")
    if daemon.host not in snapshot.eligible:
        return _unseen(snapshot, daemon, osd)
    if maintenance := snapshot.orders[Maintenance].get(daemon.host):
        if maintenance.leaving:
            return _Standing("running" if daemon.state == "running" else AWAY, "its host is leaving maintenance")
        return _Standing(STOPPING if daemon.state == "running" else AWAY, "for maintenance")
    return _seen(snapshot, daemon, osd)


def _leaving(snapshot: CephSnapshot, order: Removal, osd: _Osd) -> _Standing:
    down = "it is down" if osd.mapped and not osd.mapped.up else ""
    detail = "; ".join(filter(None, (down, why_not_safe_to_destroy(snapshot, order))))
    return _Standing(REPLACING if order.replace else REMOVING, detail, ["keep"] if osd.mapped else ())


def _unseen(snapshot: CephSnapshot, daemon: SeenDaemon, osd: _Osd) -> _Standing:
    if daemon.state == "running":
        return _Standing(UNSEEN, "Ceph says that it is up, but its host cannot be seen")
    if snapshot.cluster and type_of(daemon.name) in (MON, MGR, OSD):
        offers: list[UnitOffer] = ["give up"] if osd.mapped else []
        return _Standing("down", "Ceph says that it is down, and its host cannot be seen", offers)
    return _Standing(UNSEEN, "its host cannot be seen")


def _seen(snapshot: CephSnapshot, daemon: SeenDaemon, osd: _Osd) -> _Standing:
    going = _GOING if snapshot.cluster and type_of(daemon.name) == OSD else ()
    if osd.mark and not osd.mark.made:
        return _Standing("unfinished", "it has its id, and its disk has yet to be formatted", going)
    if daemon.state == "absent" and osd.mapped:
        return _Standing("missing", "it is in the cluster, and no longer on its host", () if osd.mapped.up else going)
    if daemon.state == "absent":
        return _Standing(daemon.state, daemon.detail)
    if going and not osd.mapped:
        return _Standing("left over", "it is on its host, and no longer in the cluster", going)
    if daemon.name in snapshot.orders[Stop]:
        return _Standing(STOPPING if daemon.state == "running" else STOPPED, "", ["start", *going])
    if daemon.name in snapshot.orders[Restart]:
        return _Standing(RESTARTING, "on request", ["stop"])
    if daemon.state != "running":
        if osd.mark and not osd.mark.adopted and not snapshot.eligible[daemon.host].disk_of(osd.mark):
            return _Standing("failed", "its disk is gone or erased", going)
        return _Standing(daemon.state, "", ["start", *going])
    offers: list[UnitOffer] = ["restart", "stop", *going] if snapshot.cluster else []
    if snapshot.cluster and not snapshot.is_up(daemon.host, daemon.name):
        return _Standing("not up", "it runs, and the cluster does not hear from it", offers)
    out = osd.mapped and not osd.mapped.taken_in
    return _Standing("running", "it is out, so it is given no data" if out else "", offers)
