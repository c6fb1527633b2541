"""Forming the cluster once, and keeping its monitors running."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.addresses import within
from moorage.ceph.model import MON
from moorage.ceph.planning.steps import PREPARING, QUORUM, start_step, step
from moorage.ceph.planning.subjects import OfDaemon
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import daemons as remote_daemons
from moorage.ceph.remote import host as remote_host
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.templates import ADMIN_KEY, DECLARED_ADDRESSES, FOUND_ADDRESSES, MON_KEY
from moorage.engine.protocol import Step
from moorage.hosts.calls import host_call


def addresses(snapshot: CephSnapshot) -> dict[str, str]:
    """The addresses of the wanted monitors, as far as the revision has them."""
    known = (snapshot.wanted.known(FOUND_ADDRESSES) or {}) | snapshot.wanted.known(DECLARED_ADDRESSES)
    return {name: known[name] for name in sorted(snapshot.wanted.mons) if name in known}


def found_addresses(snapshot: CephSnapshot) -> dict[str, str]:
    """The addresses of the monitors for which the site gives none. An existing monitor keeps its address."""
    found = dict(snapshot.wanted.known(FOUND_ADDRESSES) or {})
    for name in sorted(set(snapshot.wanted.mons) - snapshot.wanted.known(DECLARED_ADDRESSES).keys()):
        if name in snapshot.record.mons and (snapshot.formed or is_founded(snapshot)):
            found[name] = snapshot.record.mons[name]
        elif name in snapshot.eligible and len(candidates := _candidates(snapshot, name)) == 1:
            found[name] = candidates[0]
        elif name in snapshot.presence.absent:
            # That was the address of an earlier server.
            found.pop(name, None)
    return found


def _candidates(snapshot: CephSnapshot, name: str) -> list[str]:
    return within(snapshot.hosts[name].addresses, snapshot.wanted.monitor_networks(name))


def is_founded(snapshot: CephSnapshot) -> bool:
    """Whether an initial monitor may have been created. All initial monitors must then get the same monmap."""
    return any(
        MON in snapshot.hosts[name].daemons if name in snapshot.hosts else name in snapshot.record.hosts
        for name in snapshot.record.mons
    )


def _stranded(snapshot: CephSnapshot) -> list[str]:
    """The initial monitors that exist, if they never had a quorum and too few others are still placed to make one."""
    initial = snapshot.record.mons.keys()
    if snapshot.formed or any(name in snapshot.record.hosts and name not in snapshot.eligible for name in initial):
        return []
    made = {name for name in initial & snapshot.eligible.keys() if MON in snapshot.eligible[name].daemons}
    return sorted(made) if 2 * len(made | (initial & snapshot.wanted.mons)) <= len(initial) else []


def members(snapshot: CephSnapshot) -> dict[str, str]:
    """The monitors for the ledger to remember."""
    if snapshot.cluster:
        return snapshot.cluster.mons
    return snapshot.record.mons if is_founded(snapshot) or snapshot.record.formed else addresses(snapshot)


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    joining = ""
    known = addresses(snapshot)
    current = members(snapshot)
    if stranded := _stranded(snapshot):
        delete = host_call(remote_host.delete_monitor, 300)(fsid=snapshot.fsid)
        why = "the other initial monitors are no longer placed"
        yield from (
            step(name, OfDaemon(f"mon.{name}", name), "remove", why, delete, lane=PREPARING) for name in stranded
        )
        return
    for name, host in snapshot.eligible.items():
        daemon = f"mon.{name}"
        unit = host.daemons.get(MON)
        if unit and not unit.running and snapshot.cluster and name not in current and name in snapshot.wanted.mons:
            # Once it has been taken out of the map, a monitor refuses to start.
            drop = snapshot.cluster_call(remote_changes.drop_monitor, 300)()
            yield step(
                name,
                OfDaemon(daemon, name),
                "update",
                "it is not in the cluster, and is made anew",
                drop,
                lane=PREPARING,
            )
        elif unit and not unit.sound and (not snapshot.cluster or name in current or name in snapshot.wanted.mons):
            yield start_step(
                name,
                OfDaemon(daemon, name),
                unit,
                host_call(remote_daemons.start, 200)(fsid=snapshot.fsid, kind=MON),
                lane=PREPARING,
            )
        elif name not in snapshot.wanted.mons:
            continue
        elif fault := _fault(snapshot, name, known.get(name), current.get(name)):
            yield step(name, OfDaemon(daemon, name), "update" if unit else "create", "a monitor", blocked=fault)
        elif not unit:
            yield _create(snapshot, name, known.get(name), current, joining)
            joining = daemon


def never_two(snapshot: CephSnapshot, steps: list[Step]) -> list[Step]:
    """One monitor that is to become three stays alone until the third can follow. Two stop when either does."""
    if not snapshot.cluster or len(snapshot.cluster.mons) != 1 or len(snapshot.wanted.mons) < 3:
        return steps
    made = {name for name, host in snapshot.eligible.items() if MON in host.daemons}
    possible = {*snapshot.cluster.mons, *made, *(step.host for step in steps if not step.blocked)}
    if len(possible) != 2:
        return steps
    waits = f"a third monitor to be possible, on {listing(sorted(set(snapshot.wanted.mons) - possible))}"
    return [step.waiting_for(waits) if step.action == "create" and not step.blocked else step for step in steps]


def _fault(snapshot: CephSnapshot, name: str, address: str | None, current: str | None) -> str:
    host = snapshot.hosts[name]
    networks = listing(snapshot.wanted.monitor_networks(name))
    if address and current and address != current:
        return (
            f"it is at {current} and now declared at {address}, and a monitor cannot move; take it off the host first"
        )
    if MON in host.daemons:
        return ""
    if address and address not in host.addresses:
        has = listing(within(host.addresses, ()))
        return f"{address} is not one of the host's own addresses ({has}); set public_network, or addresses.public"
    if not address and len(candidates := _candidates(snapshot, name)) != 1:
        has = f"{len(candidates) or 'no'} addresses{f' in {networks}' if networks else ''}"
        return f"the host has {has}; correct public_network, or give the host addresses: {{public: ADDRESS}}"
    eligible = snapshot.eligible
    if snapshot.record.formed and all(
        other in eligible and MON not in eligible[other].daemons for other in snapshot.record.mons
    ):
        return "the cluster has formed before and no monitor's store is left; restore one, or run `moorage destroy`"
    return ""


def _create(snapshot: CephSnapshot, name: str, address: str | None, current: dict[str, str], joining: str) -> Step:
    create = None
    summary = f"a monitor at {address}" if address else "a monitor"
    if not address or not snapshot.fsid:
        waits = "ceph.conf to be known"
    elif snapshot.cluster:
        # One at a time, and only beside a full quorum: a member that is down counts against the majority.
        absent = [f"mon.{other}" for other in current if other not in snapshot.cluster.quorum and name not in current]
        absent += [
            f"mon.{other}" for other, host in snapshot.eligible.items() if MON in host.daemons and other not in current
        ]
        waits = f"{joining or listing(absent)} to join the quorum" if joining or absent else ""
        create = snapshot.cluster_call(remote_daemons.join_monitor, 300)(address=address)
    elif snapshot.formed or name not in current:
        waits = QUORUM
    else:
        waits = _unready(snapshot, current)
        create = host_call(remote_daemons.found_monitor, 300)(
            fsid=snapshot.fsid,
            founders=current,
            mon_key=snapshot.wanted.known(MON_KEY),
            admin_key=snapshot.wanted.known(ADMIN_KEY),
        )
    return step(name, OfDaemon(f"mon.{name}", name), "create", summary, create, waits=waits, lane=PREPARING)


def _unready(snapshot: CephSnapshot, initial: dict[str, str]) -> str:
    """What the initial monitors wait for. Each must have a usable address before the others take a monmap with it."""
    if is_founded(snapshot):
        return ""
    unready = [
        name
        for name in sorted(snapshot.wanted.mons)
        if name not in initial or (name in snapshot.hosts and initial[name] not in snapshot.hosts[name].addresses)
    ]
    return f"{listing(unready)} to be ready for a monitor" if unready else ""
