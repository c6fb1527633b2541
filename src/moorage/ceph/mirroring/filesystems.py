"""The steps that send a file system's snapshots to another site. The site that receives needs only its token."""

from collections.abc import Iterator

from msgspec.structs import asdict, replace

from moorage.base.errors import listing
from moorage.ceph.mirroring.model import Directory, MirroredFilesystem, Schedule
from moorage.ceph.mirroring.state import FilesystemMirror, FilesystemRecord, Snapshots
from moorage.ceph.mirroring.steps import is_current, is_same_site, peer_token, program_call, why_unusable
from moorage.ceph.planning.steps import cluster_step
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import Call


def plan(
    snapshot: CephSnapshot, name: str, sender: MirroredFilesystem | None, found: FilesystemMirror
) -> Iterator[Step]:
    """The steps for one file system, which is None if the site no longer sends it."""
    record = _record(snapshot, name)
    directories = sender.directories if sender else {}
    dropped = list(_dropped(snapshot, name, directories, found, record))
    yield from dropped
    if not sender:
        yield from _end(snapshot, name, found, record, f"the {dropped[0].name} to go" if dropped else "")
        return
    first = ""
    if not found.enabled:
        first = f"the file system {name} to be mirrored"
        enable = program_call(snapshot, "mirror_filesystem", sender.at)(name=name)
        yield cluster_step(snapshot, f"mirror of fs {name}", "create", "", enable)
    peering = list(_peer(snapshot, name, sender, found))
    yield from (step.also_waiting_for(first) for step in peering)
    token = peer_token(snapshot, "fs", name)
    for path, directory in directories.items():
        if path in found.missing:
            continue
        if path not in found.directories:
            add = program_call(snapshot, "mirror_directory", sender.at)(
                name=name, path=path, peer=token and asdict(token)
            )
            nested = (it for it in found.directories if f"{it}/".startswith(f"{path}/") or path.startswith(f"{it}/"))
            waits = "its peer" if peering else next((f"{it} to be mirrored no longer" for it in nested), "")
            yield cluster_step(snapshot, f"mirror of {name}:{path}", "create", "send its snapshots", add, waits=waits)
        yield from _schedule(snapshot, name, path, directory, found)


def remembered(
    snapshot: CephSnapshot, name: str, sender: MirroredFilesystem | None, found: FilesystemMirror
) -> FilesystemRecord | None:
    """What the ledger is to keep of a file system: all that is declared, and what was and has yet to go."""
    if not sender and not any(plan(snapshot, name, sender, found)):
        return None
    before = _record(snapshot, name)
    directories = sender.directories if sender else {}
    scheduled = (path for path, directory in directories.items() if directory.schedule)
    return FilesystemRecord(
        directories=sorted({*directories, *(path for path in before.directories if path in found.directories)}),
        scheduled=sorted({*scheduled, *(path for path in before.scheduled if path in found.snapshots)}),
    )


def warnings(name: str, sender: MirroredFilesystem, found: FilesystemMirror) -> Iterator[str]:
    for path in filter(found.missing.__contains__, sender.directories):
        yield f"{sender.at}: the file system {name} has no directory {path} to mirror; apply again once it is made"


def described(found: FilesystemMirror) -> str:
    """A file system's mirroring, for `status`."""
    peer = f" to {found.peer.filesystem} of {found.peer.site}" if found.peer else ""
    return f"sends {listing(found.directories) or 'nothing'}{peer}"


def _record(snapshot: CephSnapshot, name: str) -> FilesystemRecord:
    record = snapshot.record.mirroring
    return record.filesystems.get(name, FilesystemRecord()) if record else FilesystemRecord()


def _target(snapshot: CephSnapshot, name: str, found: FilesystemMirror, part: str) -> Target:
    return Target(f"mirror/fs/{name}", f"ceph {snapshot.fsid} fs {found.id} {part}")


def _peer(snapshot: CephSnapshot, name: str, sender: MirroredFilesystem, found: FilesystemMirror) -> Iterator[Step]:
    assert sender.peer
    subject = f"peer of fs {name}"
    peer = found.peer
    action = "update" if peer else "create"
    if not (token := peer_token(snapshot, "fs", name)):
        yield cluster_step(snapshot, subject, action, "", waits="its token")
        return
    if peer and is_current(peer, token):
        return
    summary = f"send to {token.filesystem} of the cluster {token.fsid} at {token.mon_host}"
    target = None
    if peer and not is_same_site(peer, token):
        summary += f", in place of {peer.filesystem} of {peer.site}"
        target = _target(snapshot, name, found, f"peer {peer.uuid}")
    send = program_call(snapshot, "send_filesystem", sender.peer.at)
    call = send(name=name, peer=asdict(token), replaces=peer.uuid if peer else "")
    yield cluster_step(snapshot, subject, action, summary, call, blocked=why_unusable(snapshot, token), destroys=target)


def _schedule(
    snapshot: CephSnapshot, name: str, path: str, directory: Directory, found: FilesystemMirror
) -> Iterator[Step]:
    if not directory.schedule:
        return
    # Midnight is where a directory's schedule starts anyway.
    schedule = replace(directory.schedule, start="") if directory.schedule.start == "00:00" else directory.schedule
    wanted = Snapshots([schedule], keep=directory.keep)
    before = found.snapshots.get(path)
    if before == wanted:
        return
    summary = f"{_in_words(before)} → {_in_words(wanted)}" if before else _in_words(wanted)
    target = None
    lowered = before and not 0 < before.keep <= wanted.keep
    if wanted.keep and (lowered or (not before and found.taken.get(path, 0) > wanted.keep)):
        summary += "; older scheduled snapshots are deleted, at both sites"
        target = Target(f"snapshots/fs/{name}", f"ceph {snapshot.fsid} fs {found.id} {path} {wanted.keep}", data=True)
    call = _schedule_call(snapshot, name, path, schedule, directory.keep)
    yield cluster_step(snapshot, f"schedule of {name}:{path}", "set", summary, call, destroys=target)


def _schedule_call(snapshot: CephSnapshot, name: str, path: str, schedule: Schedule | None, keep: int) -> Call | None:
    times = {"interval": schedule.interval, "start": schedule.start} if schedule else {"interval": "", "start": ""}
    return program_call(snapshot, "schedule_directory")(name=name, path=path, keep=keep, **times)


def _in_words(snapshots: Snapshots) -> str:
    words = [*map(str, snapshots.schedules)]
    if snapshots.keep:
        words.append(f"keep {snapshots.keep}")
    if not snapshots.active:
        words.append("inactive")
    return ", ".join(words)


def _dropped(
    snapshot: CephSnapshot,
    name: str,
    directories: dict[str, Directory],
    found: FilesystemMirror,
    record: FilesystemRecord,
) -> Iterator[Step]:
    for path in record.directories:
        if path in found.directories and path not in directories:
            remove = program_call(snapshot, "unmirror_directory")(name=name, path=path)
            summary = "stop sending it; the other site keeps what it has"
            target = _target(snapshot, name, found, f"directory {path}")
            yield cluster_step(snapshot, f"mirror of {name}:{path}", "remove", summary, remove, destroys=target)
    for path in record.scheduled:
        if path in found.snapshots and not directories.get(path, Directory()).schedule:
            remove = _schedule_call(snapshot, name, path, None, 0)
            summary = f"no more snapshots {_in_words(found.snapshots[path])}; those taken stay"
            target = _target(snapshot, name, found, f"schedule {path}")
            yield cluster_step(snapshot, f"schedule of {name}:{path}", "remove", summary, remove, destroys=target)


def _end(
    snapshot: CephSnapshot, name: str, found: FilesystemMirror, record: FilesystemRecord, waits: str
) -> Iterator[Step]:
    if peer := found.peer:
        summary = f"stop sending to {peer.filesystem} of {peer.site}, which keeps what it has"
        if others := [path for path in found.directories if path not in record.directories]:
            summary += f"; that includes {listing(others)}"
        cut = program_call(snapshot, "cut_filesystem_peer")(name=name, peer=peer.uuid)
        target = _target(snapshot, name, found, f"peer {peer.uuid}")
        yield cluster_step(snapshot, f"peer of fs {name}", "remove", summary, cut, waits=waits, destroys=target)
        waits = "its peer to go"
    if found.enabled:
        disable = program_call(snapshot, "unmirror_filesystem")(name=name)
        target = _target(snapshot, name, found, "mirroring")
        yield cluster_step(
            snapshot, f"mirror of fs {name}", "remove", "turn it off", disable, waits=waits, destroys=target
        )
