"""Ceph's answer to `recover`. Each stage builds on what the site looks like with the earlier ones, so one is given at a
time: the keys, the hosts, the specs, their placements, and then the orders.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.errors import Faults, refusal
from moorage.ceph.observing import snapshot_of
from moorage.ceph.recovery import keys, note, orders, overrides
from moorage.ceph.recovery.keys import Told
from moorage.ceph.recovery.note import Noted
from moorage.ceph.services import components_of
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import RECORD, ClusterRecord
from moorage.ceph.templates import ADMIN_KEY, placed
from moorage.ceph.wanted import wanted_of
from moorage.engine.protocol import Observation
from moorage.engine.recovery import Recovered, RecoveryContext
from moorage.views.placement import place


def recover(context: RecoveryContext, observation: Observation) -> Recovered:
    if not (members := keys.members_in(context, observation)):
        return Recovered(unused=keys.unused(context, None))
    fsid = next(iter(members.values())).fsid
    if (known := context.owned.get(RECORD, {}).get("fsid", fsid)) != fsid:
        message = f"this store is of the cluster {known}, and the hosts are in {fsid}"
        raise refusal(message, "move this store away, and recover into an empty one")
    told = keys.told_by(context, members, observation)
    noted = note.newest(context.notes, fsid, told.mons) if told and not context.stored else None
    if RECORD not in context.owned or not told:
        record = ClusterRecord(fsid, formed=bool(told), mons=told.mons if told else {})
        found = Recovered(owns=_ledger(replace(record, hosts=list(members)), noted), found=[f"the Ceph cluster {fsid}"])
    else:
        found = _next_stage(context, told, noted)
    return replace(found, values=keys.values(members, told), unused=keys.unused(context, told))


def _ledger(record: ClusterRecord, noted: Noted | None) -> dict[str, Any]:
    if not noted:
        return {RECORD: msgspec.to_builtins(record)}
    record = replace(noted.record, mons=record.mons, hosts=sorted({*record.hosts, *noted.record.hosts}))
    # An order waits for the revision that it was written with, and this store counts anew.
    undated = {
        key: {name: it for name, it in entry.items() if name != "revision"} for key, entry in noted.ledger.items()
    }
    return undated | {RECORD: msgspec.to_builtins(record)}


def _next_stage(context: RecoveryContext, told: Told, noted: Noted | None) -> Recovered:
    assert context.seen
    intent = context.views.revision.intent
    if noted and (found := overrides.from_note(intent, noted)).overrides:
        return found
    if not context.stored and (found := overrides.hosts(context, told.mons)).overrides:
        return found
    if not (wanted := wanted_of(context.seen.context.views)):
        return overrides.cluster_of(told)
    snapshot = snapshot_of(wanted, *context.seen)
    if not snapshot.cluster:
        if wanted.known(ADMIN_KEY) != told.keys["client.admin"]:
            return Recovered()
        cause = snapshot.answer.silence or "no monitor of its own runs on a host that answers"
        raise refusal(f"the cluster does not answer ({cause})", "see `ceph status` on a monitor's host, and try again")
    stages = _Stages(context, snapshot, told, noted)
    return next((found for stage in stages if _adds(found := stage())), stages.what_is_left())


def _adds(found: Recovered) -> bool:
    return bool(found.overrides or found.owns or found.members)


class _Stages:
    """What the running cluster adds. With a note the overrides and the orders are known, and are not inferred."""

    def __init__(self, context: RecoveryContext, snapshot: CephSnapshot, told: Told, noted: Noted | None) -> None:
        assert snapshot.cluster
        self._context = context
        self._snapshot = snapshot
        self._cluster = snapshot.cluster
        self._told = told
        self._noted = noted
        self._among = [name for name, host in snapshot.eligible.items() if host.member and name not in context.settled]
        self._runs = overrides.running(snapshot, context.views.hosts)

    def __iter__(self) -> Iterator[Callable[[], Recovered]]:
        snapshot = self._snapshot
        yield from (self._hosts, self._record, self._members)
        if not self._noted:
            yield lambda: overrides.specs(snapshot, self._runs, self._among)
            yield lambda: overrides.placements(snapshot, self._runs, self._among)
            yield lambda: overrides.admin_labels(self._context.views.revision.intent, snapshot, self._among)
        if not self._noted and self._among:
            yield lambda: self._ordering(orders.inferred(snapshot, self._cluster, self._told, self._among))
        yield lambda: self._ordering(orders.reservations(snapshot, self._among))

    def _hosts(self) -> Recovered:
        if self._context.stored:
            return Recovered()
        addresses = {
            name: next(filter(None, map(self._told.addresses.get, daemons)), "")
            for name, daemons in overrides.daemons_by_host(self._snapshot).items()
        }
        return overrides.hosts(self._context, addresses | self._told.mons)

    def _record(self) -> Recovered:
        """The record with every host that has a daemon, so that those which no spec places are looked at too."""
        record = msgspec.convert(self._context.owned[RECORD], ClusterRecord)
        with_daemons = overrides.daemons_by_host(self._snapshot).keys() & self._context.views.hosts.keys()
        if with_daemons <= set(record.hosts) or self._context.stored:
            return Recovered()
        return Recovered(
            owns={RECORD: msgspec.to_builtins(replace(record, hosts=sorted({*record.hosts, *with_daemons})))}
        )

    def _members(self) -> Recovered:
        """The hosts of the services that a `count` would put elsewhere than where they run."""
        views = self._context.views
        members: dict[str, list[str]] = {}
        for service, on in (self._of_the_library() | self._runs).items():
            template = views.templates.get(placed(service))
            if template and template.placement and not self._context.stored:
                chosen = place("", template.placement, views.hosts.whole(), list(dict.fromkeys(on)), Faults())
                members |= {placed(service): chosen} if set(chosen) != set(views.members(placed(service))) else {}
        return Recovered(members=members)

    def _of_the_library(self) -> dict[str, list[str]]:
        """The hosts of the services that ordinary components carry out, as their marks show."""
        members = self._context.members
        return {
            service: [host for component in components_of(service) for host in members.get(component, ())]
            for service in self._snapshot.wanted.library_services
        }

    def _ordering(self, found: Iterable[orders.Found]) -> Recovered:
        new = [(order, told) for order, told in found if order.key not in self._context.owned]
        return Recovered(owns={order.key: msgspec.to_builtins(order) for order, _ in new}, found=[it for _, it in new])

    def what_is_left(self) -> Recovered:
        snapshot = self._snapshot
        missing = [*overrides.lacking(snapshot, self._runs, self._among)]
        missing += orders.lacking(snapshot, self._cluster, self._among)
        return Recovered(missing=missing, found=[it.title for it in snapshot.orders] if self._noted else [])
