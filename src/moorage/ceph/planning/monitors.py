"""Forming the cluster once, and keeping its monitors running."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.addresses import within
from moorage.ceph.model import MON
from moorage.ceph.planning.steps import PREPARING, QUORUM, start_step, step
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import daemons as remote_daemons
from moorage.ceph.remote import host as remote_host
from moorage.ceph.scene import Scene
from moorage.ceph.templates import ADMIN_KEY, DECLARED_ADDRESSES, FOUND_ADDRESSES, MON_KEY
from moorage.engine.protocol import Step
from moorage.hosts.calls import host_call


def addresses(scene: Scene) -> dict[str, str]:
    """Of the monitors that are wanted, as far as the revision knows them."""
    known = (scene.wanted.known(FOUND_ADDRESSES) or {}) | scene.wanted.known(DECLARED_ADDRESSES)
    return {name: known[name] for name in sorted(scene.wanted.mons) if name in known}


def found_addresses(scene: Scene) -> dict[str, str]:
    """For the monitors whose addresses the site does not give. One that has been made keeps its own."""
    found = dict(scene.wanted.known(FOUND_ADDRESSES) or {})
    for name in sorted(set(scene.wanted.mons) - scene.wanted.known(DECLARED_ADDRESSES).keys()):
        if name in scene.record.mons and (scene.formed or is_founded(scene)):
            found[name] = scene.record.mons[name]
        elif name in scene.fit and len(candidates := _candidates(scene, name)) == 1:
            found[name] = candidates[0]
        elif name in scene.presence.absent:
            # That was the address of an earlier server.
            found.pop(name, None)
    return found


def _candidates(scene: Scene, name: str) -> list[str]:
    return within(scene.hosts[name].addresses, scene.wanted.monitor_networks(name))


def is_founded(scene: Scene) -> bool:
    """Whether a founder may have been made. Its map is then the one that all the founders must have."""
    return any(
        MON in scene.hosts[name].daemons if name in scene.hosts else name in scene.record.hosts
        for name in scene.record.mons
    )


def _stranded(scene: Scene) -> list[str]:
    """The founders that were made, if they are too few ever to have had a quorum, and too few others are to come."""
    founders = scene.record.mons.keys()
    if scene.formed or any(name in scene.record.hosts and name not in scene.fit for name in founders):
        return []
    made = {name for name in founders & scene.fit.keys() if MON in scene.fit[name].daemons}
    return sorted(made) if 2 * len(made | (founders & scene.wanted.mons)) <= len(founders) else []


def members(scene: Scene) -> dict[str, str]:
    """The monitors for the ledger to remember."""
    if scene.cluster:
        return scene.cluster.mons
    return scene.record.mons if is_founded(scene) or scene.record.formed else addresses(scene)


def plan(scene: Scene) -> Iterator[Step]:
    joining = ""
    known, current = addresses(scene), members(scene)
    if stranded := _stranded(scene):
        delete, why = (
            host_call(remote_host.delete_monitor, 300)(fsid=scene.fsid),
            "the other founders are no longer placed",
        )
        yield from (step(name, f"mon.{name}", "remove", why, delete, lane=PREPARING) for name in stranded)
        return
    for name, host in scene.fit.items():
        daemon, unit = f"mon.{name}", host.daemons.get(MON)
        if unit and not unit.running and scene.cluster and name not in current and name in scene.wanted.mons:
            # Once it has been taken out of the map, a monitor refuses to start.
            drop = scene.cluster_call(remote_changes.drop_monitor, 300)()
            yield step(name, daemon, "update", "it is not in the cluster, and is made anew", drop, lane=PREPARING)
        elif unit and not unit.sound and (not scene.cluster or name in current or name in scene.wanted.mons):
            yield start_step(
                name, daemon, unit, host_call(remote_daemons.start, 200)(fsid=scene.fsid, kind=MON), lane=PREPARING
            )
        elif name not in scene.wanted.mons:
            continue
        elif fault := _fault(scene, name, known.get(name), current.get(name)):
            yield step(name, daemon, "update" if unit else "create", "a monitor", blocked=fault)
        elif not unit:
            yield _create(scene, name, known.get(name), current, joining)
            joining = daemon


def _fault(scene: Scene, name: str, address: str | None, current: str | None) -> str:
    host, networks = scene.hosts[name], listing(scene.wanted.monitor_networks(name))
    if address and current and address != current:
        return (
            f"it is at {current} and now declared at {address}, and a monitor cannot move; take it off the host first"
        )
    if MON in host.daemons:
        return ""
    if address and address not in host.addresses:
        has = listing(within(host.addresses, ()))
        return f"{address} is not one of the host's own addresses ({has}); set public_network, or addresses.public"
    if not address and len(candidates := _candidates(scene, name)) != 1:
        has = f"{len(candidates) or 'no'} addresses{f' in {networks}' if networks else ''}"
        return f"the host has {has}; correct public_network, or give the host addresses: {{public: ADDRESS}}"
    fit = scene.fit
    if scene.record.formed and all(other in fit and MON not in fit[other].daemons for other in scene.record.mons):
        return "the cluster has formed before and no monitor's store is left; restore one, or run `moorage destroy`"
    return ""


def _create(scene: Scene, name: str, address: str | None, current: dict[str, str], joining: str) -> Step:
    create, summary = None, f"a monitor at {address}" if address else "a monitor"
    if not address or not scene.fsid:
        waits = "ceph.conf to be known"
    elif scene.cluster:
        # One at a time, and only beside a full quorum: a member that is down counts against the majority.
        absent = [f"mon.{other}" for other in current if other not in scene.cluster.quorum and name not in current]
        absent += [f"mon.{other}" for other, host in scene.fit.items() if MON in host.daemons and other not in current]
        waits = f"{joining or listing(absent)} to join the quorum" if joining or absent else ""
        create = scene.cluster_call(remote_daemons.join_monitor, 300)(address=address)
    elif scene.formed or name not in current:
        waits = QUORUM
    else:
        waits = _unready(scene, current)
        keys = {"mon_key": scene.wanted.known(MON_KEY), "admin_key": scene.wanted.known(ADMIN_KEY)}
        create = host_call(remote_daemons.found_monitor, 300)(fsid=scene.fsid, founders=current, **keys)
    return step(name, f"mon.{name}", "create", summary, create, waits=waits, lane=PREPARING)


def _unready(scene: Scene, founders: dict[str, str]) -> str:
    """A founder that cannot be made is put right before the others take a map that names it."""
    if is_founded(scene):
        return ""
    unfit = [
        name
        for name in sorted(scene.wanted.mons)
        if name not in founders or (name in scene.hosts and founders[name] not in scene.hosts[name].addresses)
    ]
    return f"{listing(unfit)} to be ready for a monitor" if unfit else ""
