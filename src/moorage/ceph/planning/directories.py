"""The owners and the modes of the directories that services export."""

from collections.abc import Iterator

from moorage.ceph.model import Spec
from moorage.ceph.planning.steps import Details, cluster_step
from moorage.ceph.planning.subjects import OfService
from moorage.ceph.remote import directories as remote_directories
from moorage.ceph.services import SERVICES
from moorage.ceph.services.base import Directory
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import DirectoryState
from moorage.engine.protocol import Step, Target
from moorage.engine.reasons import Settling


def plan(snapshot: CephSnapshot, spec: Spec) -> Iterator[Step]:
    """A step whose action is `create` must come before the service's daemons start."""
    seen = snapshot.cluster.directories if snapshot.cluster else {}
    deployed = any(it.service == spec.name for host in snapshot.eligible.values() for it in host.services.values())
    for wanted in SERVICES[spec.type].directories(spec):
        subject = OfService(spec.name, f"directory {wanted.name}")
        found = seen.get(wanted.filesystem, {}).get(wanted.path)
        provide = snapshot.cluster_call(remote_directories.provide)(
            filesystem=wanted.filesystem, path=wanted.path, owner=list(wanted.owner), mode=wanted.mode
        )
        if not found:
            if not deployed:
                waits = f"the file system {wanted.filesystem} to become active"
                yield cluster_step(snapshot, subject, "create", _shown(wanted.owner, wanted.mode), waits=waits)
        elif found.silence:
            wait = Settling(f"an MDS to answer ({found.silence})")
            yield cluster_step(snapshot, subject, "update" if deployed else "create", "", waits=wait)
        elif found.obstacle:
            cause = f"{spec.at}: {found.obstacle}; correct the export's path"
            yield cluster_step(snapshot, subject, "update", _shown(wanted.owner, wanted.mode), blocked=cause)
        elif not found.exists:
            yield cluster_step(snapshot, subject, "create", _shown(wanted.owner, wanted.mode), provide)
        elif wanted.owner not in ((), (found.uid, found.gid)) or wanted.mode not in (None, found.mode):
            summary = f"{_shown((found.uid, found.gid), found.mode)} → {_shown(wanted.owner, wanted.mode)}"
            yield cluster_step(snapshot, subject, "update", summary, provide, **_grant(snapshot, wanted, found))


def _shown(owner: tuple[int, ...], mode: int | None) -> str:
    parts = (f"owner {owner[0]}:{owner[1]}" if owner else "", "" if mode is None else f"mode {mode:04o}")
    return ", ".join(filter(None, parts))


def _grant(snapshot: CephSnapshot, wanted: Directory, found: DirectoryState) -> Details:
    """The grant that a change needs if the directory is in use, and anyone but root would have less access to it."""
    uid, gid = wanted.owner or (found.uid, found.gid)
    mode = found.mode if wanted.mode is None else wanted.mode
    others = mode & 0o7
    owner_loses = found.uid not in (0, uid) and found.mode >> 6 & 0o7 & ~others
    group_loses = found.gid not in (0, gid) and found.mode >> 3 & 0o7 & ~others
    if found.empty or not (owner_loses or group_loses or found.mode & ~mode & 0o777):
        return {}
    return {
        "destroys": Target(f"access/{wanted.filesystem}", f"ceph {snapshot.fsid} {wanted.name} {uid}:{gid} {mode:o}")
    }
