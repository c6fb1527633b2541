"""Mirroring as a whole: what to look at, and the steps, the record and the reports that follow from it."""

from collections.abc import Iterator

import msgspec

from moorage.base.errors import listing
from moorage.ceph.mirroring import filesystems, pools
from moorage.ceph.mirroring.model import MirroredFilesystem
from moorage.ceph.mirroring.state import FilesystemMirror, FilesystemRecord, MirrorRecord, MirrorState, PoolMirror
from moorage.ceph.mirroring.steps import declared, program
from moorage.ceph.model import COMPONENT
from moorage.ceph.planning.steps import cluster_step, data_wait
from moorage.ceph.releases import HANGS_WHEN_MIRRORED
from moorage.ceph.remote import mirrors as remote_mirrors
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.health import check
from moorage.engine.protocol import Item, Observation, Probe, Step
from moorage.engine.reasons import Settling, Wait
from moorage.results.health import HealthCheck

_PROBE = "ceph mirroring"


def _record(snapshot: CephSnapshot) -> MirrorRecord:
    return snapshot.record.mirroring or MirrorRecord()


def _senders(snapshot: CephSnapshot) -> dict[str, MirroredFilesystem]:
    return {name: filesystem for name, filesystem in declared(snapshot).filesystems.items() if filesystem.peer}


def _pool_names(snapshot: CephSnapshot) -> list[str]:
    return sorted({*declared(snapshot).pools, *_record(snapshot).pools})


def _filesystem_names(snapshot: CephSnapshot) -> list[str]:
    return sorted({*_senders(snapshot), *_record(snapshot).filesystems})


def probes(snapshot: CephSnapshot) -> list[Probe]:
    """The look at mirroring. It reads objects, and so would hang while the cluster cannot serve them."""
    cluster = snapshot.cluster
    if not cluster or data_wait(snapshot):
        return []
    paths = {}
    for name in filter(cluster.served.__contains__, _filesystem_names(snapshot)):
        before = _record(snapshot).filesystems.get(name, FilesystemRecord())
        sender = _senders(snapshot).get(name)
        paths[name] = sorted({*before.scheduled, *(sender.directories if sender else ())})
    arguments = {"pools": [name for name in _pool_names(snapshot) if name in cluster.pools], "filesystems": paths}
    if not any(arguments.values()):
        return []
    look = snapshot.cluster_call(remote_mirrors.look, remote_mirrors.LOOKING_TIME + 30)
    call = look(program=program(), arguments=arguments)
    assert call
    return [Probe(_PROBE, snapshot.via, call, "looking at Ceph's mirroring", volatile=True, optional=True)]


def seen(observation: Observation) -> MirrorState:
    if _PROBE in observation.errors:
        return MirrorState(trouble=observation.errors[_PROBE])
    return msgspec.convert(observation.values.get(_PROBE, {}), MirrorState)


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    state = snapshot.mirrors
    if state.trouble and not state.passing:
        yield cluster_step(snapshot, "mirroring", "read", "", blocked=f"it cannot be seen: {state.trouble}")
        return
    for name in _pool_names(snapshot):
        yield from _plan_pool(snapshot, name)
    enabling = declared(snapshot).modules.keys() - (snapshot.cluster.modules.enabled if snapshot.cluster else ())
    for name in _filesystem_names(snapshot):
        for step in _plan_filesystem(snapshot, name):
            yield step.also_waiting_for("the manager's modules" if enabling else "")


def _unseen(snapshot: CephSnapshot) -> Wait:
    return data_wait(snapshot) or Settling("the manager's modules to start")


def _plan_pool(snapshot: CephSnapshot, name: str) -> Iterator[Step]:
    pool = declared(snapshot).pools.get(name)
    subject = f"mirror of pool {name}"
    if found := snapshot.mirrors.pools.get(name):
        yield from pools.plan(snapshot, name, pool, found)
    elif snapshot.cluster and name in snapshot.cluster.pools:
        yield cluster_step(snapshot, subject, "check", "", waits=_unseen(snapshot))
    elif pool and name in snapshot.wanted.pool_names:
        yield from (it.also_waiting_for(f"pool {name}") for it in pools.plan(snapshot, name, pool, PoolMirror(0)))
    elif pool:
        cause = f"{pool.at}: there is no such pool; correct its name, or add it to 'pools'"
        yield cluster_step(snapshot, subject, "create", "", blocked=cause)


def _plan_filesystem(snapshot: CephSnapshot, name: str) -> Iterator[Step]:
    sender = _senders(snapshot).get(name)
    cluster = snapshot.cluster
    inactive = f"the file system {name} to become active"
    if found := snapshot.mirrors.filesystems.get(name):
        yield from filesystems.plan(snapshot, name, sender, found)
    elif cluster and name in cluster.served:
        yield cluster_step(snapshot, f"mirror of fs {name}", "check", "", waits=_unseen(snapshot))
    elif cluster and name in cluster.filesystems:
        starting = any(daemon.startswith(f"mds.{name}.") for daemon in cluster.stateless)
        yield cluster_step(
            snapshot, f"mirror of fs {name}", "check", "", waits=Settling(inactive) if starting else inactive
        )
    elif sender:
        empty = FilesystemMirror(0, missing=list(sender.directories))
        yield from (step.also_waiting_for(inactive) for step in filesystems.plan(snapshot, name, sender, empty))


def remembered(snapshot: CephSnapshot) -> MirrorRecord | None:
    """The record for the ledger. What exists and cannot be seen is remembered as it was."""
    cluster = snapshot.cluster
    if not cluster:
        return snapshot.record.mirroring
    state = snapshot.mirrors
    of_pools = {name: it for name, it in _record(snapshot).pools.items() if name in cluster.pools}
    for name, pool in state.pools.items():
        of_pools.pop(name, None)
        if pool_record := pools.remembered(snapshot, name, declared(snapshot).pools.get(name), pool):
            of_pools[name] = pool_record
    of_filesystems = {name: it for name, it in _record(snapshot).filesystems.items() if name in cluster.filesystems}
    for name, filesystem in state.filesystems.items():
        of_filesystems.pop(name, None)
        if record := filesystems.remembered(snapshot, name, _senders(snapshot).get(name), filesystem):
            of_filesystems[name] = record
    return MirrorRecord(of_pools, of_filesystems) if of_pools or of_filesystems else None


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    for name, pool in declared(snapshot).pools.items():
        if name in snapshot.mirrors.pools:
            yield from pools.warnings(name, pool, snapshot.mirrors.pools[name])
    running = snapshot.cluster.versions.get("mds", ()) if snapshot.cluster else ()
    hangs = any(version.split()[0] == HANGS_WHEN_MIRRORED for version in running)
    for name, sender in _senders(snapshot).items():
        if hangs and sender.directories:
            danger = f"Ceph {HANGS_WHEN_MIRRORED}'s MDS can hang all of {name} when a changed file is mirrored"
            yield f"{sender.at}: {danger}; keep a standby MDS, and restart the one that hangs"
        if name in snapshot.mirrors.filesystems:
            yield from filesystems.warnings(name, sender, snapshot.mirrors.filesystems[name])


def health(snapshot: CephSnapshot) -> Iterator[HealthCheck]:
    """What is wrong with the mirroring. Ceph's own health says nothing of it."""
    state = snapshot.mirrors
    if state.trouble:
        yield check(COMPONENT, "UNSEEN", "unknown", f"the mirroring cannot be seen: {state.trouble}")
    failed = [f"{name}/{image}" for name, pool in state.pools.items() for image in sorted(pool.errors)]
    failed += [f"directories of {name}" for name, it in state.filesystems.items() if it.failures]
    if failed:
        yield check(COMPONENT, "MIRROR_FAILED", "warning", f"mirroring fails for {listing(failed)}")
    stalled = [f"{name}/{image}" for name, pool in state.pools.items() for image in pool.unattended]
    stalled += [f"the file system {name}" for name, it in state.filesystems.items() if it.failures is None]
    if stalled:
        yield check(COMPONENT, "MIRROR_STALLED", "warning", f"no daemon is mirroring {listing(stalled)}")
    if behind := [f"{name}/{image}" for name, pool in state.pools.items() for image in pools.behind(pool)]:
        cure = "if `rbd snap ls --all` shows no new ones, run `ceph mgr fail`"
        yield check(COMPONENT, "MIRROR_BEHIND", "warning", f"the copies of {listing(behind)} lack snapshots; {cure}")


def _state(*, failed: bool, stalled: bool) -> str:
    if failed:
        return "failed"
    return "stalled" if stalled else "ok"


def items(snapshot: CephSnapshot) -> Iterator[Item]:
    for name, pool in snapshot.mirrors.pools.items():
        if pool.mode:
            state = _state(failed=bool(pool.errors), stalled=bool(pool.unattended or pools.behind(pool)))
            yield Item(COMPONENT, "", f"mirror of pool {name}", state, pools.described(pool))
    for name, filesystem in snapshot.mirrors.filesystems.items():
        if filesystem.enabled:
            state = _state(failed=bool(filesystem.failures), stalled=filesystem.failures is None)
            yield Item(COMPONENT, "", f"mirror of fs {name}", state, filesystems.described(filesystem))
