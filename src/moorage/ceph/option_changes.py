"""Which options are about to change, and which daemons still run with the old value of one that is read at start.

The ledger gets an `OptionChange` before the option changes. Once it has changed, the order names the process of each
daemon that was running then. A daemon is owed a restart for as long as it is that process, whoever ends it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from moorage.ceph.conf import parsed
from moorage.ceph.model import MON
from moorage.ceph.orders import OptionChange
from moorage.ceph.remote.cephx import digest
from moorage.ceph.sections import applies, readers_of
from moorage.ceph.services import DAEMON_TYPES
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import ClusterState
from moorage.ceph.templates import ADMIN_KEY
from moorage.ceph.unmarked import unmarked


class OwedRestart(NamedTuple):
    host: str
    daemon: str
    options: tuple[str, ...]
    """The names of the options whose new values it has yet to read."""


def expected(snapshot: CephSnapshot) -> dict[str, str | None]:
    """By section and name, the value that each of our options is to have, or None if it is to go."""
    returning = {f"osd.{number}" for osds in unmarked(snapshot).values() for number in osds.values()}
    unseen = _unseen_osds(snapshot) | returning
    going = [key for key in snapshot.record.options if key not in snapshot.options and key.split()[0] not in unseen]
    texts = {key: snapshot.wanted.text_of(option) for key, option in snapshot.options.items()}
    return dict.fromkeys(going) | {key: text for key, text in texts.items() if text is not None}


def _unseen_osds(snapshot: CephSnapshot) -> set[str]:
    """The OSDs whose hosts did not answer. Only its host knows an OSD's spec, and so which options it is to keep."""
    if snapshot.eligible.keys() >= set(snapshot.record.hosts):
        return set()
    seen = {f"osd.{osd.id}" for host in snapshot.eligible.values() for osd in host.osds}
    sections = {key.split()[0] for key in snapshot.record.options}
    return {section for section in sections if section.removeprefix("osd.").isdecimal()} - seen


def coming(snapshot: CephSnapshot) -> dict[str, tuple[str, ...]]:
    """The options that are yet to change and that daemons read only at start, each with the types that read it."""
    if not (cluster := snapshot.cluster) or not cluster.read_at_start:
        return {}
    return {
        key: readers_of(key.split()[1], cluster.read_at_start[key])
        for key, text in expected(snapshot).items()
        if key in cluster.read_at_start and text not in cluster.options.get(key, [None])
    }


def for_monitors(snapshot: CephSnapshot) -> list[str]:
    """Those of the `coming` options that are meant for the monitors alone."""
    keys = coming(snapshot).items()
    return [key for key, readers in keys if readers == (MON,) or type_of(key.split()[0]) == MON]


def advanced(snapshot: CephSnapshot) -> dict[str, OptionChange | None]:
    """By option, its order as it should now stand, or None once nothing is owed for it."""
    orders = snapshot.orders[OptionChange]
    if not (cluster := snapshot.cluster):
        return dict(orders)
    deferred = snapshot.wanted.cluster.manual_restarts
    found: dict[str, OptionChange | None] = {}
    for key, readers in coming(snapshot).items():
        before = orders[key].before if key in orders else _fingerprint(snapshot, cluster, key)
        found[key] = OptionChange(key, readers, before, deferred=deferred)
    for key in orders.keys() - found.keys():
        found[key] = _followed(snapshot, cluster, replace(orders[key], deferred=deferred))
    return found


def _fingerprint(snapshot: CephSnapshot, cluster: ClusterState, key: str) -> str:
    """A digest of an option's value. The admin key goes into it, as the value may be a weak password."""
    return digest(f"{snapshot.wanted.known(ADMIN_KEY)} {cluster.options.get(key, [])[:1]}")


def _followed(snapshot: CephSnapshot, cluster: ClusterState, order: OptionChange) -> OptionChange | None:
    if not order.made:
        if order.before == _fingerprint(snapshot, cluster, order.subject):
            # The change failed or was not granted, and has been taken back.
            return None
        order = replace(order, made=True, before="", unseen=tuple(snapshot.record.hosts))
    processes = {}
    for host in sorted({*order.processes, *order.unseen}.intersection(snapshot.record.hosts)):
        noted = order.processes.get(host, {})
        if host in snapshot.eligible:
            now = dict(_readers(snapshot, cluster, order, host))
            noted = now if host in order.unseen else dict(sorted(now.items() & noted.items()))
        if noted:
            processes[host] = noted
    unseen = tuple(host for host in order.unseen if host in snapshot.record.hosts and host not in snapshot.eligible)
    return replace(order, processes=processes, unseen=unseen) if processes or unseen else None


def _readers(
    snapshot: CephSnapshot, cluster: ClusterState, order: OptionChange, host: str
) -> Iterator[tuple[str, str]]:
    """The name and the process of each daemon on a host that runs, and that takes this option from the monitors.

    A monitor is never among them: it has started before it opens its own database, so a restart would not help.
    """
    section, option = order.subject.split()
    state = snapshot.eligible[host]
    # An adopted host's own ceph.conf wins over the monitors' database.
    in_conf = [name for name, options in parsed(state.conf).items() if option in options]
    for daemon, unit in state.units(host).items():
        entity = state.services[daemon].entity if daemon in state.services else daemon
        reads = unit.running and type_of(daemon) in order.readers and applies(section, entity, host, cluster.nodes)
        if reads and type_of(daemon) != MON and not any(applies(name, entity, host, {}) for name in in_conf):
            yield daemon, unit.invocation


def owed_restarts(snapshot: CephSnapshot, *, foreseen: bool = False) -> list[OwedRestart]:
    """The daemons that run with an old value of an option, in the order in which to restart them.

    `foreseen` adds those that will, once the plan's changes are made.
    """
    options: dict[tuple[str, str], set[str]] = {}
    for order in filter(None, advanced(snapshot).values()):
        processes = order.processes
        if not order.made and foreseen and (cluster := snapshot.cluster):
            processes = {host: dict(_readers(snapshot, cluster, order, host)) for host in snapshot.eligible}
        for host, daemons in processes.items():
            for daemon in daemons:
                options.setdefault((host, daemon), set()).add(order.subject.split()[1])
    active = {f"mgr.{snapshot.cluster.active_mgr}", *snapshot.cluster.active_mds} if snapshot.cluster else set()
    owed = [OwedRestart(host, daemon, tuple(sorted(names))) for (host, daemon), names in options.items()]
    return sorted(owed, key=lambda it: (DAEMON_TYPES.index(type_of(it.daemon)), it.daemon in active, it))
