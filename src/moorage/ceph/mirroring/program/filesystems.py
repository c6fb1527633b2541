"""The mirroring of file systems' directories."""

from __future__ import annotations

import errno
import os
import time
import uuid
from contextlib import contextmanager, suppress
from typing import Any, Iterator

import cephfs

from moorage.ceph.mirroring.program.clusters import (
    Json,
    Trouble,
    credentials_at,
    insist,
    keys_of,
    other_site,
    schedule_of,
    send,
    shown,
    store_credentials,
)

_SENDER = "ceph.mirror.info"
"""The attribute of a file system's root that names who mirrors into it."""
_RECEIVING = "ceph.mirror.dirty_snap_id"
"""The attribute of a directory while cephfs-mirror writes to it."""


@contextmanager
def _mounted(cluster: Any, name: str) -> Iterator[Any]:
    filesystem = cephfs.LibCephFS(rados_inst=cluster)
    for option, value in (("client_mount_uid", "0"), ("client_mount_gid", "0"), ("client_check_pool_perm", "false")):
        filesystem.conf_set(option, value)
    try:
        filesystem.init()
        filesystem.mount(filesystem_name=name.encode())
    except cephfs.Error as error:
        cure = "check that it exists and has an active MDS"
        raise Trouble(f"cannot mount {name} of the cluster {cluster.get_fsid()} ({error}); {cure}") from None
    try:
        yield filesystem
    finally:
        filesystem.shutdown()


def _attribute(filesystem: Any, path: str, name: str) -> str:
    try:
        return str(filesystem.getxattr(path, name).decode())
    except cephfs.NoData:
        return ""


def _is_directory(filesystem: Any, path: str) -> bool:
    try:
        filesystem.closedir(filesystem.opendir(path))
    except cephfs.Error as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR):
            raise
        return False
    return True


def _in_map(cluster: Any, name: str) -> Json:
    found: Json = send(cluster, "fs get", fs_name=name, format="json")
    return found


def _filesystem_key(name: str, peer: str) -> str:
    return f"cephfs/mirror/peer/{name}/{peer}"


def _filesystem_peers(cluster: Any, name: str) -> dict[str, Json]:
    """By UUID, each peer as its token would give it."""
    found = {}
    for number, peer in _in_map(cluster, name).get("mirror_info", {}).get("peers", {}).items():
        remote = peer["remote"]
        found[number] = {
            "fsid": "",
            "mon_host": "",
            "key": "",
            **credentials_at(cluster, _filesystem_key(name, number)),
        }
        found[number].update(client=remote["client_name"].partition(".")[2], filesystem=remote["fs_name"])
        found[number].update(site_name=remote["cluster_name"])
    return found


def _directories(cluster: Any, entry: Json) -> list[str]:
    """The mirrored directories, from the module's own object. Ceph 16 has no command that lists them."""
    with cluster.open_ioctx2(entry["mdsmap"]["metadata_pool"]) as io:
        return keys_of(io, "cephfs_mirror", "dir_map_")


def _directory_schedules(cluster: Any, name: str, path: str) -> list[Json]:
    return send(cluster, "fs snap-schedule status", path=path, fs=name, format="json") or []


def _start_of(entry: Json) -> str:
    """A directory's schedule always has a start, which is midnight unless it was given."""
    start = entry["start"][11:16]
    return "" if start == "00:00" else str(start)


def _scheduled_snapshots(filesystem: Any, path: str) -> list[str]:
    return [name for name in _entries(filesystem, f"{path}/.snap") if name.startswith("scheduled-")]


def _failures(cluster: Any, peer: str) -> int | None:
    try:
        daemons = send(cluster, "fs snapshot mirror daemon status")
    except Trouble as trouble:
        # The module fails on the first report of a daemon that has only just learned of a file system.
        if "KeyError" not in str(trouble):
            raise
        return None
    peers = (it for daemon in daemons for filesystem in daemon["filesystems"] for it in filesystem["peers"])
    # A daemon lists a new peer for some seconds before it has any counts for it.
    stats = (it["stats"] for it in peers if it["uuid"] == peer and it["stats"])
    counts = [it.get("failure_count", 0) - it.get("recovery_count", 0) for it in stats]
    return sum(counts) if counts else None


def look_at_filesystem(cluster: Any, name: str, paths: list[str], modules: list[str]) -> Json:
    entry = _in_map(cluster, name)
    found = {"id": entry["id"], "enabled": "mirror_info" in entry, "directories": [], "snapshots": {}}
    if found["enabled"]:
        found["directories"] = _directories(cluster, entry)
    for number, peer in _filesystem_peers(cluster, name).items():
        found["peer"] = dict(shown(peer), uuid=number, site=peer["site_name"], client=peer["client"])
        found["peer"]["filesystem"] = peer["filesystem"]
        found["failures"] = _failures(cluster, number) if "mirroring" in modules else None
    if paths:
        with _mounted(cluster, name) as filesystem:
            found["missing"] = [path for path in paths if not _is_directory(filesystem, path)]
            there = (path for path in paths if path not in found["missing"])
            found["taken"] = {path: len(_scheduled_snapshots(filesystem, path)) for path in there}
    for path in paths if "snap_schedule" in modules else ():
        if entries := _directory_schedules(cluster, name, path):
            found["snapshots"][path] = {
                "schedules": [schedule_of(it["schedule"], _start_of(it)) for it in entries],
                "active": all(it["active"] for it in entries),
                "keep": entries[0]["retention"].get("n", 0),
            }
    return found


def mirror_filesystem(cluster: Any, name: str) -> None:
    insist(cluster, "fs snapshot mirror enable", fs_name=name)


def unmirror_filesystem(cluster: Any, name: str) -> None:
    if _filesystem_peers(cluster, name):
        raise Trouble(f"the file system {name} has a peer now; plan again")
    insist(cluster, "fs snapshot mirror disable", fs_name=name)


def _identity(cluster: Any, name: str) -> str:
    return f"cluster_id={cluster.get_fsid()} fs_id={_in_map(cluster, name)['id']}"


def _entries(filesystem: Any, path: str) -> list[str]:
    """Some of the names in a directory."""
    names: list[str] = []
    handle = filesystem.opendir(path)
    while len(names) < 200 and (entry := filesystem.readdir(handle)):
        names.append(os.fsdecode(entry.d_name))
    filesystem.closedir(handle)
    return [name for name in names if name not in (".", "..")]


def _has_received(filesystem: Any, path: str) -> bool:
    """Whether cephfs-mirror has written to a directory. Snapshots of its ancestors are listed too, after a `_`."""
    own = (f"{path}/.snap/{name}" for name in _entries(filesystem, f"{path}/.snap") if not name.startswith("_"))
    mirrored = any("primary_snap_id" in filesystem.snap_info(os.fsencode(it))["metadata"] for it in own)
    return mirrored or bool(_attribute(filesystem, path, _RECEIVING))


def _require_room(theirs: Any, name: str, path: str) -> None:
    """The first snapshot would replace whatever the other site has in the directory."""
    if _is_directory(theirs, path) and _entries(theirs, path) and not _has_received(theirs, path):
        cure = "move them away there, or mirror another directory"
        raise Trouble(f"the other site's {name} has files of its own in {path}, which mirroring would delete; {cure}")


def send_filesystem(cluster: Any, name: str, peer: Json, replaces: str) -> None:
    """Send to a peer, in place of `replaces`. A daemon reads a peer's key only when it first sees that peer."""
    before = _filesystem_peers(cluster, name)
    if before.keys() - {replaces}:
        raise Trouble(f"the file system {name} has another peer now; plan again")
    ours = _identity(cluster, name)
    with other_site(peer) as other, _mounted(other, peer["filesystem"]) as theirs:
        with _mounted(cluster, name) as own:
            if _attribute(own, "/", _SENDER) == f"cluster_id={peer['fsid']} fs_id={theirs.get_fscid()}":
                raise Trouble(f"{name} receives from that file system, and CephFS mirrors one way only; end that first")
        if (sender := _attribute(theirs, "/", _SENDER)) not in ("", ours):
            cure = f"if that has ended, run `setfattr -x {_SENDER}` on its root"
            raise Trouble(f"the other site's {peer['filesystem']} receives from another ({sender}); {cure}")
        for path in _directories(cluster, _in_map(cluster, name)):
            _require_room(theirs, peer["filesystem"], path)
        for number, old in before.items():
            _drop_peer(cluster, name, number)
            if (old["fsid"], old["filesystem"]) != (peer["fsid"], peer["filesystem"]):
                _release(old, ours)
        if not _attribute(theirs, "/", _SENDER):
            theirs.setxattr("/", _SENDER, ours.encode(), os.XATTR_CREATE)
    number = str(uuid.uuid4())
    store_credentials(cluster, _filesystem_key(name, number), peer)
    remote = {"remote_cluster_spec": f"client.{peer['client']}@{peer['site_name']}"}
    send(cluster, "fs mirror peer_add", fs_name=name, uuid=number, remote_fs_name=peer["filesystem"], **remote)


def cut_filesystem_peer(cluster: Any, name: str, peer: str) -> None:
    if old := _filesystem_peers(cluster, name).get(peer):
        _drop_peer(cluster, name, peer)
        _release(old, _identity(cluster, name))


def _drop_peer(cluster: Any, name: str, peer: str) -> None:
    send(cluster, "fs mirror peer_remove", fs_name=name, uuid=peer)
    send(cluster, "config-key rm", key=_filesystem_key(name, peer))


def _release(peer: Json, ours: str) -> None:
    """Let a former peer receive from others. A site that is lost must not keep this one from giving it up."""
    if not peer["key"]:
        return
    with suppress(Trouble, cephfs.Error), other_site(peer) as other, _mounted(other, peer["filesystem"]) as theirs:
        if _attribute(theirs, "/", _SENDER) == ours:
            theirs.removexattr("/", _SENDER)


def mirror_directory(cluster: Any, name: str, path: str, peer: Json) -> None:
    if path in _directories(cluster, _in_map(cluster, name)):
        return
    with other_site(peer) as other, _mounted(other, peer["filesystem"]) as theirs:
        _require_room(theirs, peer["filesystem"], path)
    insist(cluster, "fs snapshot mirror add", fs_name=name, path=path)


def unmirror_directory(cluster: Any, name: str, path: str) -> None:
    if path in _directories(cluster, _in_map(cluster, name)):
        insist(cluster, "fs snapshot mirror remove", fs_name=name, path=path)
    # The module forgets it once a daemon has let go of it.
    deadline = time.monotonic() + 90
    while path in _directories(cluster, _in_map(cluster, name)):
        if time.monotonic() > deadline:
            raise Trouble(f"cephfs-mirror has not let go of {path} in 90 s; apply again once it has")
        time.sleep(1)


def schedule_directory(cluster: Any, name: str, path: str, interval: str, start: str, keep: int) -> None:
    """Give a directory this one schedule, or with no interval none. Snapshots that were taken stay."""
    where = {"path": path, "fs": name}
    entries = insist(cluster, "fs snap-schedule status", format="json", **where) or []
    wanted = schedule_of(interval, start) if interval else None
    stale = [it for it in entries if schedule_of(it["schedule"], _start_of(it)) != wanted]
    if interval and len(stale) == len(entries):
        begin = f"2020-01-06T{start or '00:00'}:00"
        send(cluster, "fs snap-schedule add", snap_schedule=interval, start=begin, **where)
    for it in stale:
        send(cluster, "fs snap-schedule remove", repeat=it["schedule"], start=it["start"], **where)
    if not interval:
        return
    (entry,) = _directory_schedules(cluster, name, path)
    kept = entry["retention"].get("n", 0)
    if kept and kept != keep:
        send(cluster, "fs snap-schedule retention remove", retention_spec_or_period=f"{kept}n", **where)
    if keep and kept != keep:
        send(cluster, "fs snap-schedule retention add", retention_spec_or_period=f"{keep}n", **where)
    if not entry["active"]:
        send(cluster, "fs snap-schedule activate", **where)
