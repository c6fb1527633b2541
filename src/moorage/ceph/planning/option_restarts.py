"""Restarting, a safe batch at a time, the daemons that read a changed option only when they start."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.option_changes import coming, owed_restarts
from moorage.ceph.orders import Restart, Rotation
from moorage.ceph.planning.rolling import Batch, next_batch, unsettled
from moorage.ceph.planning.steps import control_call, step
from moorage.ceph.planning.subjects import daemon, daemon_name
from moorage.ceph.restarts import Placed, for_options
from moorage.ceph.services.base import Daemon
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.disruption import Phase
from moorage.engine.protocol import Step
from moorage.engine.reasons import Settling, Wait


def plan(snapshot: CephSnapshot, others: list[Step]) -> Iterator[Step]:
    """A step for each daemon that is or will be owed a restart. `others` are the steps of the other planners."""
    if snapshot.wanted.cluster.manual_restarts or not (owed := owed_restarts(snapshot, foreseen=True)):
        return
    taken = {daemon_name(other.subject) for other in others}
    alone = _last_standing(snapshot)
    queue = [each for each in for_options(snapshot) if each.daemon not in taken and each.daemon not in alone]
    wait = _first(snapshot, others)
    batch = Batch() if wait or not queue else _next(snapshot, queue)
    if batch.waits:
        wait = Settling(batch.waits)
    elif batch.daemons:
        wait = Wait(f"the restart of {listing(each.daemon for each in batch.daemons)}")
    going = set(batch.daemons)
    for host, name, options in owed:
        if host in snapshot.eligible and name not in taken:
            restart = control_call(snapshot, "restart", name, forced=not snapshot.is_up(host, name))
            waits = "" if (host, name) in going else alone.get(name) or wait or "its host to be back in service"
            yield step(host, daemon(name, host), "restart", f"to read {listing(options)}", restart, waits=waits)


def _last_standing(snapshot: CephSnapshot) -> dict[str, Wait]:
    """The daemons that serve alone while the hosts of their service's others are away, and what they wait for."""
    services: dict[str, list[Daemon]] = {}
    for each in snapshot.daemons:
        services.setdefault(each.spec.name, []).append(each)
    found = {}
    for daemons in services.values():
        present = [each.name for each in daemons if each.host in snapshot.eligible]
        away = [each.name for each in daemons if each.host not in snapshot.eligible]
        if len(present) == 1 and away:
            found[present[0]] = Wait(f"{away[0]} to be back")
    return found


def _first(snapshot: CephSnapshot, others: list[Step]) -> Wait | None:
    """What comes before these restarts: a further change, and whatever else takes daemons down."""
    if keys := coming(snapshot):
        return Wait(f"option {min(keys)}")
    if any(it.phase > Phase.ASKED for it in snapshot.reboots.values()):
        return Wait("the reboot to end")
    if snapshot.orders.upgrade:
        return Wait("the upgrade to end")
    if any(isinstance(order, Restart | Rotation) for order in snapshot.orders):
        return Wait("the restarts that were requested")
    rivals = (it for it in others if it.action in ("stop", "restart") and it.unhindered and not it.destroys)
    return next((Wait(f"the {it.action} of {it.name}") for it in rivals), None)


def _next(snapshot: CephSnapshot, queue: list[Placed]) -> Batch:
    """The next batch. It waits until every daemon is up, so a value with which one cannot start goes no further."""
    if down := [each for each in queue if not snapshot.is_up(*each) and not _has_just_started(snapshot, each)]:
        # It may be the old value that keeps it from coming up.
        return Batch(down[:1])
    if cause := unsettled(snapshot):
        return Batch(waits=cause)
    return next_batch(snapshot, queue)


def _has_just_started(snapshot: CephSnapshot, placed: Placed) -> bool:
    return snapshot.hosts[placed.host].units(placed.host)[placed.daemon].just_started


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    if snapshot.wanted.cluster.manual_restarts and (owed := owed_restarts(snapshot, foreseen=True)):
        options = sorted({name for each in owed for name in each.options})
        daemons = listing(each.daemon for each in owed)
        yield f"{daemons} must restart to read {listing(options)}; run `moorage orch restart` for their services"
