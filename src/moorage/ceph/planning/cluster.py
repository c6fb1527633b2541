"""The parts of a cluster in their order: hosts, monitors, options and locations, other daemons, pools."""

from collections.abc import Iterator
from itertools import chain

from moorage.base.errors import listing
from moorage.ceph.mirroring import planning as mirroring
from moorage.ceph.orders import Departure, Pause
from moorage.ceph.planning import (
    admin_key,
    backend,
    chap,
    ciphers,
    clients,
    control,
    crush,
    daemon_keys,
    disruption_budget,
    filesystems,
    hosts,
    leaving,
    maintenance,
    managers,
    modules,
    monitors,
    option_restarts,
    options,
    osds,
    packages,
    pools,
    readiness,
    reboots,
    removals,
    rules,
    shrinking,
    stateless,
    upgrade,
)
from moorage.ceph.planning.steps import QUORUM, cluster_step
from moorage.ceph.planning.subjects import OfCluster, OfLocation
from moorage.ceph.s3 import planning as s3
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterRecord
from moorage.engine.protocol import Step
from moorage.engine.reasons import Settling


def steps(snapshot: CephSnapshot) -> list[Step]:
    if snapshot.record.fsid not in ("", snapshot.fsid):
        cause = f"it was made with the fsid {snapshot.record.fsid}, which cannot change"
        return [
            cluster_step(snapshot, OfCluster(), "update", "its fsid", blocked=f"{cause}; set ceph.fsid back to that")
        ]
    preparing = list(hosts.plan(snapshot))
    ineligible = hosts.why_ineligible(snapshot)
    if ineligible and not snapshot.formed and not monitors.is_founded(snapshot):
        # Which release a new cluster gets is settled before anything is installed.
        return [step for step in preparing if step.blocked]
    mons = monitors.never_two(snapshot, [step for step in monitors.plan(snapshot) if step.host not in ineligible])
    # Nothing is known of an existing cluster that does not answer. A new one is known to be empty.
    known = snapshot.cluster is not None or not snapshot.formed
    settings = list(options.plan(snapshot)) if known else []
    locations = list(crush.plan(snapshot)) if known else []
    unset = "the cluster's options" if any(not step.waits and not step.destroys for step in settings) else ""
    unprepared = {step.host for step in preparing}
    unplaced = {step.subject for step in locations}
    waits = {name: _daemon_waits(snapshot, name, unprepared, unset) for name in snapshot.eligible}
    first = backend.before_osds(snapshot) or modules.before_osds(snapshot)
    placing = {
        name: waits[name] or ("its host's location" if OfLocation(name) in unplaced else first) for name in waits
    }
    disks = list(osds.plan(snapshot, placing))
    found = [*preparing, *mons, *settings, *locations, *managers.plan(snapshot, waits), *disks]
    if known:
        found += [
            *_pools(snapshot, unset, [*locations, *disks]),
            *clients.plan(snapshot),
            *backend.plan(snapshot, unprepared),
            *modules.plan(snapshot),
        ]
        found += ciphers.plan(snapshot)
        found += (chap.guarded(snapshot, it) for it in stateless.plan(snapshot, waits, _storage(snapshot, disks)))
        found += [*filesystems.plan(snapshot), *mirroring.plan(snapshot), *s3.plan(snapshot)]
    rotating = daemon_keys.stage(snapshot).steps
    rekeyed = {step.id for step in rotating}
    found = [step for step in found if not control.overruled(snapshot, step) and step.id not in rekeyed]
    if snapshot.orders.upgrade:
        # A new daemon could be of a version that the others are not ready for.
        found = [it.waiting_for("the upgrade to end") if it.action in ("install", "create") else it for it in found]
    shrunk = list(shrinking.plan(snapshot, {step.host for step in preparing if not step.blocked}))
    found += [*removals.plan(snapshot, disks), *leaving.plan(snapshot), *hosts.foreseen(snapshot)]
    found += reboots.plan(snapshot)
    disrupting = (
        [*control.stops(snapshot), *maintenance.plan(snapshot)],
        control.restarts(snapshot),
        upgrade.plan(snapshot),
        rotating,
    )
    sources = [shrunk, *map(list, disrupting)]
    sources.append(list(option_restarts.plan(snapshot, [*found, *chain(*sources)])))
    found += disruption_budget.within_budget(snapshot, *sources)
    found += list(admin_key.plan(snapshot, found))
    if mismatch := packages.release_mismatch(snapshot):
        found.append(cluster_step(snapshot, "release", "update", "of Ceph", blocked=mismatch))
    if snapshot.orders[Pause]:
        return [step.waiting_for("`moorage orch resume`") for step in found]
    if not snapshot.cluster and snapshot.formed and not mons and not any(readiness.daemons_awaited(snapshot)):
        found.append(cluster_step(snapshot, OfCluster(), "reach", "its monitors", blocked=_silence(snapshot)))
    return found


def _daemon_waits(snapshot: CephSnapshot, host: str, unprepared: set[str], unset_options: str) -> str:
    """What a new daemon on this host has to wait for."""
    if not snapshot.cluster:
        return QUORUM
    if host in unprepared:
        return "its host's packages and files"
    return unset_options


def awaited(snapshot: CephSnapshot, steps: list[Step]) -> Iterator[str]:
    """What the run waits for that will come without any step, such as a daemon coming up."""
    yield from readiness.daemons_awaited(snapshot)
    if not snapshot.orders[Pause]:
        yield from sorted({step.waits.what for step in steps if isinstance(step.waits, Settling) and not step.blocked})
        yield from backend.awaited(snapshot, steps)
        yield from removals.awaited(snapshot)
        yield from leaving.awaited(snapshot)
        yield from control.awaited(snapshot)
        yield from upgrade.awaited(snapshot)
        yield from daemon_keys.awaited(snapshot)


def warnings(snapshot: CephSnapshot, *, settled: bool) -> Iterator[str]:
    yield from osds.warnings(snapshot)
    yield from control.warnings(snapshot)
    yield from options.warnings(snapshot)
    yield from option_restarts.warnings(snapshot)
    yield from upgrade.warnings(snapshot)
    yield from daemon_keys.warnings(snapshot)
    yield from ciphers.warnings(snapshot)
    yield from mirroring.warnings(snapshot)
    yield from readiness.warnings(snapshot, settled)


def _storage(snapshot: CephSnapshot, disks: list[Step]) -> str:
    """What a service that makes pools of its own has to wait for."""
    if any(step.action == "create" and not step.blocked for step in disks):
        return "the OSDs to be made"
    return "" if snapshot.cluster and any(osd.up for osd in snapshot.cluster.osds.values()) else "an OSD to come up"


def _pools(snapshot: CephSnapshot, unset: str, storage: list[Step]) -> list[Step]:
    starting = [name for name in readiness.starting(snapshot) if name.startswith("osd.")]
    coming = (
        starting or any(not step.blocked for step in storage) or snapshot.wanted.osds.keys() - snapshot.hosts.keys()
    )
    # A pool made while OSDs are on their way in would only have to move.
    early = unset or ("the OSDs to come up" if starting else "")
    waits = "enough OSDs" if coming else ""
    planned = [*rules.plan(snapshot, waits), *pools.plan(snapshot, waits)]
    return [step.also_waiting_for(early) if step.action == "create" else step for step in planned]


def _silence(snapshot: CephSnapshot) -> str:
    if snapshot.answer.refused:
        cure = "check that the hosts' clocks agree, and that this is the store that made the cluster"
        return f"{snapshot.answer.silence}; {cure}"
    return f"too few of its monitors ({listing(monitors.members(snapshot))}) run for a quorum; bring their hosts back"


def remembered(snapshot: CephSnapshot) -> ClusterRecord:
    """The cluster's record for the ledger. A host is in it from before its first file until it is seen to be empty."""
    if snapshot.record.fsid not in ("", snapshot.fsid):
        return snapshot.record
    eligible = snapshot.eligible
    coming = snapshot.wanted.hosts.keys() - hosts.why_ineligible(snapshot).keys()
    holding = {name for name, host in eligible.items() if host.member or name in coming}
    lost = {name for name, order in snapshot.orders[Departure].items() if order.offline}
    lost |= {name for name, host in snapshot.hosts.items() if host.holds_nothing}
    return ClusterRecord(
        fsid=snapshot.fsid,
        formed=snapshot.formed,
        completed=snapshot.record.completed,
        mons=monitors.members(snapshot),
        hosts=sorted({*holding, *(name for name in snapshot.record.hosts if name not in eligible)} - lost),
        pools=pools.owned(snapshot),
        rules=rules.owned(snapshot),
        clients=clients.owned(snapshot),
        options=options.owned(snapshot),
        secret_options=options.secret(snapshot),
        service_keys=stateless.owned_keys(snapshot),
        mon_count=shrinking.agreed_count(snapshot),
        filesystems=stateless.owned_filesystems(snapshot),
        pool_ids=pools.owned_ids(snapshot),
        luns=snapshot.luns,
        client_keys=clients.agreed_keys(snapshot),
        client_caps=clients.agreed_caps(snapshot),
        former_admin_keys=admin_key.former(snapshot),
        modules=modules.owned(snapshot),
        needed_aes=ciphers.needed_aes(snapshot),
        mirroring=mirroring.remembered(snapshot),
        s3=s3.remembered(snapshot),
    )
