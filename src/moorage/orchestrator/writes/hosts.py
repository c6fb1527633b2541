"""Adding, labelling, draining and removing hosts, and putting them in maintenance."""

from collections.abc import Sequence

from msgspec.structs import replace

from moorage.base.errors import Fault, Position, listing, refusal
from moorage.base.host import Host
from moorage.ceph.model import DRAIN_LABEL, OSD
from moorage.ceph.orders import Creation, Departure, DiskOrder, Maintenance
from moorage.ceph.services import AGENTS, components_of
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.loader.hosts import WORD
from moorage.orchestrator.conditions.base import World
from moorage.orchestrator.conditions.hosts import (
    HostAddressed,
    HostDrained,
    HostLabelled,
    HostRemoved,
    HostServes,
    MaintenanceEnded,
    MaintenanceEntered,
    residents,
)
from moorage.orchestrator.conditions.services import daemons_of
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.operation import Operation, together
from moorage.orchestrator.writes import removals, services


def _label(label: str) -> str:
    if not isinstance(label, str) or not WORD.fullmatch(label):
        raise refusal(f"{label!r} cannot be a label", "use letters, digits and _.:/=+@-")
    return label


def declare(draft: Draft, name: str, given: Host) -> Operation:
    """Declare a host. One that exists keeps how it is reached, and whatever else the document does not say."""
    labels = tuple(map(_label, given.labels))
    if old := draft.hosts.get(name):
        address = old.address if given.address == name else given.address
        merged = tuple(dict.fromkeys((*old.labels, *labels)))
        draft.hosts[name] = replace(old, address=address, labels=merged, location=old.location | given.location)
    else:
        draft.hosts[name] = given.over(draft.filed.defaults)
    draft.withdraw(Departure, name)
    draft.forgotten.discard(name)
    return Operation(name, [HostServes(name, draft.has(Maintenance, name))])


def add(draft: Draft, name: str, address: str | None, labels: Sequence[str]) -> Operation:
    name, host = services.read(
        draft, {"service_type": "host", "hostname": name, "addr": address, "labels": labels or None}
    )
    assert isinstance(host, Host)
    return declare(draft, name, host)


def set_address(draft: Draft, name: str, address: str) -> Operation:
    old = draft.host(name)
    # The address is checked as a document's would be, in which an empty one would mean none.
    _, given = services.read(draft, {"service_type": "host", "hostname": "h", "addr": address or " "})
    assert isinstance(given, Host)
    if old.group:
        raise refusal(f"{name} is a machine, whose address its cloud gives", "leave it as it is")
    draft.hosts[name] = replace(old, address=given.address)
    return Operation(name, [HostAddressed(name, draft.has(Maintenance, name), address)])


def label(draft: Draft, name: str, word: str, wanted: bool) -> Operation:
    host = draft.host(name)
    if not wanted and (causes := [own for own in host.labels if word in draft.labels.implied_by(own)]):
        cure = f"remove {listing(causes)}, or change 'labels' in the site's files"
        raise refusal(f"{name} has the label {word} because {causes[0]} implies it", cure)
    if (_label(word) in host.labels) != wanted:
        labels = (*host.labels, word) if wanted else tuple(it for it in host.labels if it != word)
        draft.hosts[name] = replace(host, labels=labels)
    return Operation(name, [HostLabelled(name, draft.has(Maintenance, name), word, wanted)])


def _spare_monitors(draft: Draft, leaving: str) -> None:
    """Pin the monitors where they are, if fewer than three OSD hosts would be left and the default would be one."""
    storing = {host for service, hosts in draft.members.items() if type_of(service) == OSD for host in hosts}
    if len(storing - {leaving}) < 3:
        services.pin_defaults(draft, OSD)


def _warn_of_losses(draft: Draft, snapshot: CephSnapshot | None, name: str) -> None:
    if not snapshot or not snapshot.cluster or name not in snapshot.hosts:
        return
    at = Position(services.REQUEST)
    for service in sorted({daemon.service for daemon in snapshot.hosts[name].services.values()} - set(AGENTS)):
        others = [(host, it) for it, host in daemons_of(snapshot, service).items() if host != name]
        if not any(snapshot.is_up(host, daemon) for host, daemon in others):
            cure = "its clients wait until it runs again, or elsewhere"
            draft.warnings.append(Fault(at, f"{name} has the only running daemon of {service}", cure))
    if name in snapshot.cluster.quorum and len(snapshot.cluster.quorum) == 3:
        cure = "the loss of either stops the cluster until there is a third"
        draft.warnings.append(Fault(at, f"without {name}, two monitors are left", cure))


def drain(draft: Draft, name: str, force: bool, zap: bool) -> Operation:
    if name in draft.ordered(Maintenance):
        raise refusal(f"{name} is in maintenance", "end that first, or if it is dead remove it offline")
    for order in draft.ordered(Creation).values():
        if order.host == name:
            draft.withdraw(Creation, order.subject)
    _spare_monitors(draft, name)
    removals.note_requests(draft, name)
    label(draft, name, DRAIN_LABEL, True)
    snapshot = draft.observer.snapshot(draft)
    numbers = [osd.id for osd in snapshot.hosts[name].osds if osd.made] if snapshot and name in snapshot.hosts else []
    _warn_of_losses(draft, snapshot, name)
    emptied = Operation(name, [HostDrained(name)])
    removed = [removals.remove(draft, numbers, False, force, zap, draining=True)] if numbers else []
    return together(name, [emptied, *removed])


def stop_drain(draft: Draft, name: str) -> Operation:
    restored = removals.undo_drain(draft, name)
    return together(name, [label(draft, name, DRAIN_LABEL, False), *restored])


def remove(draft: Draft, name: str, force: bool, offline: bool) -> Operation:
    draft.host(name)
    if offline and not force:
        raise refusal(f"removing {name} offline gives up its OSDs", "pass --force to confirm that")
    if offline:
        draft.forgotten.add(name)
    draft.order(Departure(name, offline))
    snapshot = draft.observer.snapshot(draft)
    operations = []
    if snapshot and offline and snapshot.formed:
        numbers = [osd.id for osd in draft.cluster().osds.values() if osd.host == name]
        if numbers and (lost := draft.cluster().unserved):
            cure = "bring it back, or give its OSDs up with `moorage orch osd rm --force`"
            raise refusal(f"some placement groups are {listing(lost)}, so {name} may hold their only copy", cure)
        operations = [removals.remove(draft, numbers, False, True, False)] if numbers else []
    elif snapshot and (daemons := list(residents(World({}, {}, snapshot.orders, snapshot), name))):
        raise refusal(f"{name} still has {listing(daemons)}", "drain it first, or if it is dead remove it offline")
    elif placed := [service for service, hosts in draft.members.items() if name in hosts and components_of(service)]:
        raise refusal(f"{name} still has {listing(placed)}", "drain it first, or if it is dead remove it offline")
    _forget(draft, name)
    # Even a cluster that has not formed yet may have recorded the host, and would wait for it.
    if not (snapshot and (snapshot.formed or offline)):
        draft.withdraw(Departure, name)
    result = f"{name} was not contacted: wipe it before it comes back" if offline else name
    title = f"give up the host {name}" if offline else ""
    return together(result, [Operation(name, [HostRemoved(name)]), *operations], title)


def _forget(draft: Draft, name: str) -> None:
    _spare_monitors(draft, name)
    del draft.hosts[name]
    draft.withdraw(Maintenance, name)
    draft.orders = {key: it for key, it in draft.orders.items() if not (isinstance(it, DiskOrder) and it.host == name)}
    for spec in list(draft.specs.values()):
        if spec.placement and name in (named := spec.placement.hosts or ()):
            if others := [host for host in named if host != name]:
                count = spec.placement.count
                narrowed = services.on_hosts(spec, others)
                document = narrowed.document | {"placement": narrowed.document["placement"] | {"count": count}}
                draft.specs[spec.name] = services.read_spec(draft, document) if count else narrowed
            elif spec.type == OSD:
                del draft.specs[spec.name]
            else:
                raise refusal(f"{spec.name} is placed only on {name}", "place it elsewhere, or remove it", spec.at)


def enter_maintenance(draft: Draft, name: str, force: bool) -> Operation:
    draft.host(name)
    before = draft.ordered(Maintenance).get(name)
    if not (before and before.entered and not before.leaving):
        draft.cluster()
        _warn_of_losses(draft, draft.snapshot(), name)
        draft.order(Maintenance(name, force))
    return Operation(name, [MaintenanceEntered(name)])


def exit_maintenance(draft: Draft, name: str) -> Operation:
    draft.host(name)
    if before := draft.ordered(Maintenance).get(name):
        draft.order(replace(before, leaving=True))
    return Operation(name, [MaintenanceEnded(name)])
