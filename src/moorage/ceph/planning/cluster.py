"""The parts of a cluster in their order: hosts, monitors, options and locations, other daemons, pools."""

from collections.abc import Iterator

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.orders import Departure, Pause
from moorage.ceph.planning import (
    admin_key,
    backend,
    ciphers,
    clients,
    control,
    crush,
    daemon_keys,
    hosts,
    leaving,
    managers,
    monitors,
    options,
    osds,
    packages,
    pools,
    readiness,
    removals,
    shrinking,
    stateless,
    step_names,
    turns,
    upgrade,
)
from moorage.ceph.planning.steps import QUORUM, cluster_step
from moorage.ceph.scene import Scene
from moorage.ceph.state import Record
from moorage.engine.protocol import Step


def steps(scene: Scene) -> list[Step]:
    if scene.record.fsid not in ("", scene.fsid):
        cause = f"it was made with the fsid {scene.record.fsid}, which cannot change"
        return [cluster_step(scene, "cluster", "update", "its fsid", blocked=f"{cause}; set ceph.fsid back to that")]
    preparing, unfit = list(hosts.plan(scene)), packages.objections(scene)
    if unfit and not scene.formed and not monitors.is_founded(scene):
        # Which release a new cluster gets is settled before anything is installed.
        return [step for step in preparing if step.blocked]
    mons = [step for step in monitors.plan(scene) if step.host not in unfit]
    # Of a cluster that has formed and is silent, nothing is known; a new one is known to be empty.
    known = scene.cluster is not None or not scene.formed
    settings, locations = (list(options.plan(scene)), list(crush.plan(scene))) if known else ([], [])
    unset = "the cluster's options" if any(not step.waits and not step.destroys for step in settings) else ""
    unprepared, unplaced = {step.host for step in preparing}, {step.name for step in locations}
    waits = {
        name: QUORUM if not scene.cluster else "its host's packages and files" if name in unprepared else unset
        for name in scene.fit
    }
    first = backend.before_osds(scene)
    placing = {
        name: waits[name] or ("its host's location" if step_names.location(name) in unplaced else first)
        for name in waits
    }
    disks = list(osds.plan(scene, placing))
    found = [*preparing, *mons, *settings, *locations, *managers.plan(scene, waits), *disks]
    if known:
        found += [*_pools(scene, unset, [*locations, *disks]), *clients.plan(scene), *backend.plan(scene, unprepared)]
        found += ciphers.plan(scene)
        found += stateless.plan(scene, waits, _storage(scene, disks))
    rotating = daemon_keys.stage(scene).steps
    rekeyed = {step.id for step in rotating}
    found = [step for step in found if not control.overruled(scene, step) and step.id not in rekeyed]
    if scene.orders.upgrade:
        # A new daemon could be of a version that the others are not ready for.
        found = [replace(it, waits="the upgrade to end") if it.action in ("install", "create") else it for it in found]
    shrunk = list(shrinking.plan(scene, {step.host for step in preparing if not step.blocked}))
    found += [*removals.plan(scene, disks), *leaving.plan(scene), *hosts.foreseen(scene)]
    disrupting = (control.stops(scene), control.restarts(scene), upgrade.plan(scene), rotating)
    found += turns.in_turns(scene, shrunk, *map(list, disrupting))
    found += list(admin_key.plan(scene, found))
    if misfit := packages.misfit(scene):
        found.append(cluster_step(scene, "release", "update", "of Ceph", blocked=misfit))
    if scene.orders[Pause]:
        return [replace(step, waits="`moorage orch resume`") for step in found]
    if not scene.cluster and scene.formed and not mons and not any(readiness.daemons_awaited(scene)):
        found.append(cluster_step(scene, "cluster", "reach", "its monitors", blocked=_silence(scene)))
    return found


def awaited(scene: Scene, steps: list[Step]) -> Iterator[str]:
    """What needs only time."""
    yield from readiness.daemons_awaited(scene)
    if not scene.orders[Pause]:
        yield from sorted({step.waits for step in steps if step.transient and not step.blocked})
        yield from backend.awaited(scene, steps)
        yield from removals.awaited(scene)
        yield from leaving.awaited(scene)
        yield from control.awaited(scene)
        yield from upgrade.awaited(scene)
        yield from daemon_keys.awaited(scene)


def warnings(scene: Scene, *, settled: bool) -> Iterator[str]:
    yield from osds.warnings(scene)
    yield from control.warnings(scene)
    yield from upgrade.warnings(scene)
    yield from daemon_keys.warnings(scene)
    yield from ciphers.warnings(scene)
    yield from readiness.warnings(scene, settled)


def _storage(scene: Scene, disks: list[Step]) -> str:
    """What a service that makes pools of its own has to wait for."""
    if any(step.action == "create" and not step.blocked for step in disks):
        return "the OSDs to be made"
    return "" if scene.cluster and any(osd.up for osd in scene.cluster.osds.values()) else "an OSD to come up"


def _pools(scene: Scene, unset: str, storage: list[Step]) -> list[Step]:
    starting = [name for name in readiness.starting(scene) if name.startswith("osd.")]
    coming = starting or any(not step.blocked for step in storage) or scene.wanted.osds.keys() - scene.hosts.keys()
    # A pool made while OSDs are on their way in would only have to move.
    early = unset or ("the OSDs to come up" if starting else "")
    planned = pools.plan(scene, "enough OSDs" if coming else "")
    return [replace(step, waits=step.waits or early) if step.action == "create" else step for step in planned]


def _silence(scene: Scene) -> str:
    if scene.answer.refused:
        cure = "check that the hosts' clocks agree, and that this is the store that made the cluster"
        return f"{scene.answer.silence}; {cure}"
    return f"too few of its monitors ({listing(monitors.members(scene))}) run for a quorum; bring their hosts back"


def remembered(scene: Scene) -> Record:
    """A host is recorded before anything is put on it, and forgotten once it is seen to hold nothing."""
    if scene.record.fsid not in ("", scene.fsid):
        return scene.record
    fit = scene.fit
    coming = scene.wanted.hosts.keys() - packages.objections(scene).keys()
    holding = {name for name, host in fit.items() if host.member or name in coming}
    lost = {name for name, order in scene.orders[Departure].items() if order.offline}
    lost |= {name for name, host in scene.hosts.items() if host.stranger}
    return Record(
        fsid=scene.fsid,
        formed=scene.formed,
        completed=scene.record.completed,
        mons=monitors.members(scene),
        hosts=sorted({*holding, *(name for name in scene.record.hosts if name not in fit)} - lost),
        pools=pools.owned(scene),
        clients=clients.owned(scene),
        options=options.owned(scene),
        secret_options=options.secret(scene),
        service_keys=stateless.owned_keys(scene),
        mon_count=shrinking.agreed_count(scene),
        filesystems=stateless.owned_filesystems(scene),
        pool_ids=pools.owned_ids(scene),
        luns=scene.luns,
        client_keys=clients.agreed_keys(scene),
        client_caps=clients.agreed_caps(scene),
        former_admin_keys=admin_key.former(scene),
        needed_aes=ciphers.needed_aes(scene),
    )
