"""The program that reads and changes mirroring on a host. It needs Ceph's bindings, so the system's Python runs it.

Its request, with every key, comes on standard input. Ceph's own commands for peers take a token as an argument, which
the managers write to the audit log.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from typing import Any, Dict, Iterator

import cephfs
import rados
import rbd

Json = Dict[str, Any]

_TIMEOUTS = {"client_mount_timeout": "20", "rados_mon_op_timeout": "30", "rados_osd_op_timeout": "60"}
_STARTING = (errno.EAGAIN, errno.ETIMEDOUT, errno.EOPNOTSUPP)
"""What a manager answers until its modules are ready."""
_POOL_MODES = {"": rbd.RBD_MIRROR_MODE_DISABLED, "image": rbd.RBD_MIRROR_MODE_IMAGE, "pool": rbd.RBD_MIRROR_MODE_POOL}
_IMAGE_MODES = {"journal": rbd.RBD_MIRROR_IMAGE_MODE_JOURNAL, "snapshot": rbd.RBD_MIRROR_IMAGE_MODE_SNAPSHOT}
_MINUTES = {"m": 1, "h": 60, "d": 1440, "w": 10080}
_SENDER = "ceph.mirror.info"
"""The attribute of a file system's root that names who mirrors into it."""
_RECEIVING = "ceph.mirror.dirty_snap_id"
"""The attribute of a directory while cephfs-mirror writes to it."""
RBD = rbd.RBD()


class Trouble(Exception):
    def __init__(self, message: str, number: int = 0) -> None:
        super().__init__(message)
        self.number = number


def _connected(name: str, mon_host: str, key: str) -> Any:
    cluster = rados.Rados(name=name, conf={"mon_host": mon_host, "key": key, "keyring": "", **_TIMEOUTS})
    cluster.connect()
    return cluster


def _send(cluster: Any, prefix: str, payload: str = "", **arguments: Any) -> Any:
    """Send a command to the monitors or, if it is a module's, the manager. Gives its answer if that is JSON."""
    of_module = prefix.startswith(("rbd ", "fs snap"))
    send = cluster.mgr_command if of_module else cluster.mon_command
    status, data, message = send(json.dumps(dict(arguments, prefix=prefix)), payload.encode())
    if status < 0:
        raise Trouble(f"Ceph refuses to run `{prefix}`: {message.strip() or os.strerror(-status)}", -status)
    with suppress(ValueError):
        return json.loads(data)
    return None


def _insist(cluster: Any, prefix: str, **arguments: Any) -> Any:
    """As `_send`, for a module that may still be starting."""
    deadline = time.monotonic() + 90
    while True:
        try:
            return _send(cluster, prefix, **arguments)
        except Trouble as trouble:
            if trouble.number not in _STARTING or time.monotonic() > deadline:
                raise
        time.sleep(1)


@contextmanager
def _other_site(peer: Json) -> Iterator[Any]:
    try:
        other = _connected(f"client.{peer['client']}", peer["mon_host"], peer["key"])
    except rados.TimedOut:
        cure = "check that it runs, and that this host reaches its public network"
        raise Trouble(f"the other site's monitors ({peer['mon_host']}) do not answer; {cure}") from None
    except rados.Error as error:
        cure = "apply that site, then give this one its token again"
        raise Trouble(f"the other site does not accept its token ({error}); {cure}") from None
    try:
        if peer["fsid"] not in ("", other.get_fsid()):
            raise Trouble(f"the token is of the cluster {peer['fsid']}, and {other.get_fsid()} answers; get a new one")
        yield other
    finally:
        other.shutdown()


def _credentials(cluster: Any, key: str) -> Json:
    try:
        return _send(cluster, "config-key get", key=key) or {}
    except Trouble as trouble:
        if trouble.number != errno.ENOENT:
            raise
        return {}


def _store_credentials(cluster: Any, key: str, peer: Json) -> None:
    _send(cluster, "config-key set", json.dumps({name: peer[name] for name in ("fsid", "mon_host", "key")}), key=key)


def _shown(credentials: Json) -> Json:
    digest = hashlib.sha256(credentials.get("key", "").encode()).hexdigest()
    return {"fsid": credentials.get("fsid", ""), "mon_host": credentials.get("mon_host", ""), "key_digest": digest}


def _schedule(interval: str, start: str) -> Json:
    """A schedule, from Ceph's texts. An interval of months or years counts as one that no site can declare."""
    return {"minutes": int(interval[:-1]) * _MINUTES.get(interval[-1], 1 << 30), "start": start}


def _keys(io: Any, name: str, prefix: str) -> list[str]:
    """What follows a prefix in those keys of an object that have it."""
    found: list[str] = []
    while True:
        with rados.ReadOpCtx() as read:
            entries, _ = io.get_omap_vals(read, prefix + found[-1] if found else "", prefix, 500)
            try:
                io.operate_read_op(read, name)
            except rados.ObjectNotFound:
                return found
            if not (page := [key[len(prefix) :] for key, _ in entries]):
                return found
        found += page


def look(cluster: Any, pools: list[str], filesystems: dict[str, list[str]]) -> Json:
    """`filesystems` has the directories of each that the site declares, or has declared."""
    modules = _send(cluster, "mgr dump", format="json")["modules"]
    return {
        "modules": modules,
        "pools": {name: _pool(cluster, name) for name in pools},
        "filesystems": {name: _filesystem(cluster, name, paths, modules) for name, paths in filesystems.items()},
    }


# Pools


def _pool(cluster: Any, pool: str) -> Json:
    with cluster.open_ioctx(pool) as io:
        mode = next((name for name, number in _POOL_MODES.items() if number == RBD.mirror_mode_get(io)), "")
        names = {image["id"]: image["name"] for image in RBD.list2(io)}
        mirrored = _mirrored(io, names) if mode else {}
        found = {"id": io.get_pool_id(), "mode": mode, "mirrored": mirrored}
        found["unmirrored"] = sorted(set(names.values()) - mirrored.keys())
        found["schedules"] = [
            _schedule(it["interval"], (it["start_time"] or "")[:5]) for it in _pool_schedules(cluster, pool)
        ]
        if not mode:
            return found
        peers = list(RBD.mirror_peer_list(io))
        found["receivers"] = [it["site_name"] for it in peers if it["direction"] != rbd.RBD_MIRROR_PEER_DIRECTION_RX]
        found["errors"] = dict(_errors(io))
        if source := _source(peers):
            client = source["client_name"].partition(".")[2]
            credentials = _shown(_credentials(cluster, _pool_key(io, source["uuid"])))
            found["source"] = dict(credentials, uuid=source["uuid"], site=source["site_name"], client=client)
        return found


def _mirrored(io: Any, names: dict[str, str]) -> Json:
    """The mirrored images, by name. A copy that waits for its first snapshot is only in the pool's own register."""
    found = {number: {"mode": "", "primary": False, "global_id": ""} for number in _keys(io, "rbd_mirroring", "image_")}
    modes = {number: name for name, number in _IMAGE_MODES.items()}
    for number, info in RBD.mirror_image_info_list(io):
        if info["state"] in (rbd.RBD_MIRROR_IMAGE_ENABLED, rbd.RBD_MIRROR_IMAGE_DISABLING):
            found[number] = {"mode": modes[info["mode"]], "primary": info["primary"], "global_id": info["global_id"]}
    return {names[number]: image for number, image in found.items() if number in names}


def _errors(io: Any) -> Iterator[tuple[str, str]]:
    for image in RBD.mirror_image_status_list(io):
        for status in (image, *image.get("remote_statuses", ())):
            if status["state"] == rbd.MIRROR_IMAGE_STATUS_STATE_ERROR:
                yield image["name"], status["description"]


def _pool_schedules(cluster: Any, pool: str) -> list[Json]:
    levels = _send(cluster, "rbd mirror snapshot schedule list", level_spec=f"{pool}/")
    return [each for level in levels.values() if level["name"] == f"{pool}/" for each in level["schedule"]]


def _source(peers: list[Json]) -> Json | None:
    """The peer from which a pool receives. Ceph allows one."""
    return next((peer for peer in peers if peer["direction"] != rbd.RBD_MIRROR_PEER_DIRECTION_TX), None)


def _pool_key(io: Any, peer: str) -> str:
    return f"rbd/mirror/peer/{io.get_pool_id()}/{peer}"


def set_pool_mode(cluster: Any, pool: str, mode: str) -> None:
    with cluster.open_ioctx(pool) as io:
        RBD.mirror_mode_set(io, _POOL_MODES[mode])


def receive_pool(cluster: Any, pool: str, peer: Json, replaces: str) -> None:
    """Receive from a peer. `replaces` is the one that the plan showed, which is cut if it is another site."""
    with _other_site(peer) as other:
        if not other.pool_exists(pool):
            raise Trouble(f"the other site has no pool {pool}; a mirrored pool has one name at both sites")
        with other.open_ioctx(pool) as theirs:
            if RBD.mirror_mode_get(theirs) == rbd.RBD_MIRROR_MODE_DISABLED:
                raise Trouble(f"the other site does not mirror pool {pool}; add it to 'mirroring' there, and apply")
            mirror_uuid = RBD.mirror_uuid_get(theirs)
        site = RBD.mirror_site_name_get(other)
    with cluster.open_ioctx(pool) as io:
        peers = list(RBD.mirror_peer_list(io))
        same = next((it for it in peers if it["mirror_uuid"] == mirror_uuid or it["site_name"] == site), None)
        source = _source(peers)
        if source and source is not same:
            if source["uuid"] != replaces:
                raise Trouble(f"pool {pool} receives from {source['site_name']}, which is another site; plan again")
            cut_pool_peer(cluster, pool, replaces)
        client = f"client.{peer['client']}"
        number = same["uuid"] if same else RBD.mirror_peer_add(io, site, client, rbd.RBD_MIRROR_PEER_DIRECTION_RX)
        RBD.mirror_peer_set_client(io, number, client)
        _store_credentials(cluster, _pool_key(io, number), peer)
    if same and same is not source:
        _set_direction(pool, number, "rx-tx")


def cut_pool_peer(cluster: Any, pool: str, peer: str) -> None:
    """Stop receiving from a peer. If it also receives from this pool, that goes on."""
    with cluster.open_ioctx(pool) as io:
        directions = {it["uuid"]: it["direction"] for it in RBD.mirror_peer_list(io)}
        if directions.get(peer) == rbd.RBD_MIRROR_PEER_DIRECTION_RX:
            RBD.mirror_peer_remove(io, peer)
        elif peer in directions:
            _send(cluster, "config-key rm", key=_pool_key(io, peer))
            _set_direction(pool, peer, "tx-only")


def _set_direction(pool: str, peer: str, direction: str) -> None:
    # The bindings lack this call.
    words = ["rbd", "mirror", "pool", "peer", "set", pool, peer, "direction", direction]
    ran = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    if ran.returncode:
        raise Trouble(f"`{' '.join(words)}` failed: {ran.stderr.strip()}")


def mirror_images(cluster: Any, pool: str, images: list[str], mode: str) -> None:
    """Mirror images. One that Ceph refuses does not hold up the others."""
    refused = []
    with cluster.open_ioctx(pool) as io:
        for name in images:
            try:
                with rbd.Image(io, name) as image:
                    _mirror_image(image, mode)
            except rbd.ImageNotFound:
                continue
            except (rbd.Error, Trouble) as error:
                refused.append(f"{name} ({error})")
    if refused:
        cure = "a clone needs its parent to be mirrored; or take them out of 'images'"
        raise Trouble(f"Ceph refuses to mirror {', '.join(refused[:8])}; {cure}")


def _mirror_image(image: Any, mode: str) -> None:
    if image.mirror_image_get_info()["state"] != rbd.RBD_MIRROR_IMAGE_DISABLED:
        return
    if mode == "journal":
        for feature in (rbd.RBD_FEATURE_EXCLUSIVE_LOCK, rbd.RBD_FEATURE_JOURNALING):
            if not image.features() & feature:
                image.update_features(feature, True)
    image.mirror_image_enable(_IMAGE_MODES[mode])


def unmirror_images(cluster: Any, pool: str, images: dict[str, str]) -> None:
    """Stop mirroring the images that still have these global ids, and are still primary here."""
    with cluster.open_ioctx(pool) as io:
        if RBD.mirror_mode_get(io) == rbd.RBD_MIRROR_MODE_POOL:
            RBD.mirror_mode_set(io, rbd.RBD_MIRROR_MODE_IMAGE)
        for name, global_id in images.items():
            with suppress(rbd.ImageNotFound), rbd.Image(io, name) as image:
                info = image.mirror_image_get_info()
                if info["primary"] and info["global_id"] == global_id:
                    image.mirror_image_disable(False)


def schedule_pool(cluster: Any, pool: str, interval: str, start: str) -> None:
    """Give a pool this one schedule, or with no interval none. The new one is added first."""
    level = f"{pool}/"
    if interval:
        at = {"start_time": f"{start}:00"} if start else {}
        _insist(cluster, "rbd mirror snapshot schedule add", level_spec=level, interval=interval, **at)
    for it in _pool_schedules(cluster, pool):
        if (it["interval"], (it["start_time"] or "")[:5]) != (interval, start):
            at = {"start_time": it["start_time"]} if it["start_time"] else {}
            _insist(cluster, "rbd mirror snapshot schedule remove", level_spec=level, interval=it["interval"], **at)


def unmirror_pool(cluster: Any, pool: str) -> None:
    """Turn a pool's mirroring off, if it has no mirrored image at this moment."""
    with cluster.open_ioctx(pool) as io:
        if _mirrored(io, {image["id"]: image["name"] for image in RBD.list2(io)}):
            raise Trouble(f"pool {pool} has mirrored images now; plan again")
        # From the mode `pool`, Ceph would stop mirroring any image that has just been made.
        RBD.mirror_mode_set(io, rbd.RBD_MIRROR_MODE_IMAGE)
        for peer in list(RBD.mirror_peer_list(io)):
            RBD.mirror_peer_remove(io, peer["uuid"])
        RBD.mirror_mode_set(io, rbd.RBD_MIRROR_MODE_DISABLED)


# File systems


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
    found: Json = _send(cluster, "fs get", fs_name=name, format="json")
    return found


def _filesystem_key(name: str, peer: str) -> str:
    return f"cephfs/mirror/peer/{name}/{peer}"


def _filesystem_peers(cluster: Any, name: str) -> dict[str, Json]:
    """By UUID, each peer as its token would give it."""
    found = {}
    for number, peer in _in_map(cluster, name).get("mirror_info", {}).get("peers", {}).items():
        remote = peer["remote"]
        found[number] = {"fsid": "", "mon_host": "", "key": "", **_credentials(cluster, _filesystem_key(name, number))}
        found[number].update(client=remote["client_name"].partition(".")[2], filesystem=remote["fs_name"])
        found[number].update(site_name=remote["cluster_name"])
    return found


def _directories(cluster: Any, entry: Json) -> list[str]:
    """The mirrored directories, from the module's own object. Ceph 16 has no command that lists them."""
    with cluster.open_ioctx2(entry["mdsmap"]["metadata_pool"]) as io:
        return _keys(io, "cephfs_mirror", "dir_map_")


def _directory_schedules(cluster: Any, name: str, path: str) -> list[Json]:
    return _send(cluster, "fs snap-schedule status", path=path, fs=name, format="json") or []


def _start_of(entry: Json) -> str:
    """A directory's schedule always has a start, which is midnight unless it was given."""
    start = entry["start"][11:16]
    return "" if start == "00:00" else str(start)


def _filesystem(cluster: Any, name: str, paths: list[str], modules: list[str]) -> Json:
    entry = _in_map(cluster, name)
    found = {"id": entry["id"], "enabled": "mirror_info" in entry, "directories": [], "snapshots": {}}
    if found["enabled"]:
        found["directories"] = _directories(cluster, entry)
    for number, peer in _filesystem_peers(cluster, name).items():
        found["peer"] = dict(_shown(peer), uuid=number, site=peer["site_name"], client=peer["client"])
        found["peer"]["filesystem"] = peer["filesystem"]
    if paths:
        with _mounted(cluster, name) as filesystem:
            found["missing"] = [path for path in paths if not _is_directory(filesystem, path)]
    for path in paths if "snap_schedule" in modules else ():
        if entries := _directory_schedules(cluster, name, path):
            found["snapshots"][path] = {
                "schedules": [_schedule(it["schedule"], _start_of(it)) for it in entries],
                "active": all(it["active"] for it in entries),
                "keep": entries[0]["retention"].get("n", 0),
            }
    return found


def mirror_filesystem(cluster: Any, name: str) -> None:
    _insist(cluster, "fs snapshot mirror enable", fs_name=name)


def unmirror_filesystem(cluster: Any, name: str) -> None:
    if _filesystem_peers(cluster, name):
        raise Trouble(f"the file system {name} has a peer now; plan again")
    _insist(cluster, "fs snapshot mirror disable", fs_name=name)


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
    with _other_site(peer) as other, _mounted(other, peer["filesystem"]) as theirs:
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
    _store_credentials(cluster, _filesystem_key(name, number), peer)
    remote = {"remote_cluster_spec": f"client.{peer['client']}@{peer['site_name']}"}
    _send(cluster, "fs mirror peer_add", fs_name=name, uuid=number, remote_fs_name=peer["filesystem"], **remote)


def cut_filesystem_peer(cluster: Any, name: str, peer: str) -> None:
    if old := _filesystem_peers(cluster, name).get(peer):
        _drop_peer(cluster, name, peer)
        _release(old, _identity(cluster, name))


def _drop_peer(cluster: Any, name: str, peer: str) -> None:
    _send(cluster, "fs mirror peer_remove", fs_name=name, uuid=peer)
    _send(cluster, "config-key rm", key=_filesystem_key(name, peer))


def _release(peer: Json, ours: str) -> None:
    """Let a former peer receive from others. A site that is lost must not keep this one from giving it up."""
    if not peer["key"]:
        return
    with suppress(Trouble, cephfs.Error), _other_site(peer) as other, _mounted(other, peer["filesystem"]) as theirs:
        if _attribute(theirs, "/", _SENDER) == ours:
            theirs.removexattr("/", _SENDER)


def mirror_directory(cluster: Any, name: str, path: str, peer: Json) -> None:
    if path in _directories(cluster, _in_map(cluster, name)):
        return
    with _other_site(peer) as other, _mounted(other, peer["filesystem"]) as theirs:
        _require_room(theirs, peer["filesystem"], path)
    _insist(cluster, "fs snapshot mirror add", fs_name=name, path=path)


def unmirror_directory(cluster: Any, name: str, path: str) -> None:
    if path in _directories(cluster, _in_map(cluster, name)):
        _insist(cluster, "fs snapshot mirror remove", fs_name=name, path=path)
    # The module forgets it once a daemon has let go of it.
    deadline = time.monotonic() + 90
    while path in _directories(cluster, _in_map(cluster, name)):
        if time.monotonic() > deadline:
            raise Trouble(f"cephfs-mirror has not let go of {path} in 90 s; apply again once it has")
        time.sleep(1)


def schedule_directory(cluster: Any, name: str, path: str, interval: str, start: str, keep: int) -> None:
    """Give a directory this one schedule, or with no interval none. Snapshots that were taken stay."""
    where = {"path": path, "fs": name}
    entries = _insist(cluster, "fs snap-schedule status", format="json", **where) or []
    wanted = _schedule(interval, start) if interval else None
    stale = [it for it in entries if _schedule(it["schedule"], _start_of(it)) != wanted]
    if interval and len(stale) == len(entries):
        begin = f"2020-01-06T{start or '00:00'}:00"
        _send(cluster, "fs snap-schedule add", snap_schedule=interval, start=begin, **where)
    for it in stale:
        _send(cluster, "fs snap-schedule remove", repeat=it["schedule"], start=it["start"], **where)
    if not interval:
        return
    (entry,) = _directory_schedules(cluster, name, path)
    kept = entry["retention"].get("n", 0)
    if kept and kept != keep:
        _send(cluster, "fs snap-schedule retention remove", retention_spec_or_period=f"{kept}n", **where)
    if keep and kept != keep:
        _send(cluster, "fs snap-schedule retention add", retention_spec_or_period=f"{keep}n", **where)
    if not entry["active"]:
        _send(cluster, "fs snap-schedule activate", **where)


def main() -> None:
    request = json.load(sys.stdin)
    access = request["access"]
    try:
        cluster = _connected(access["name"], access["mon_host"], access["key"])
        answer = {"value": globals()[request["action"]](cluster, **request["arguments"])}
    except (Trouble, rados.Error, rbd.Error, cephfs.Error) as error:
        number = error.number if isinstance(error, Trouble) else getattr(error, "errno", 0)
        answer = {"trouble": str(error), "passing": number in _STARTING}
    print(json.dumps(answer), flush=True)
    # Closing the libraries can wait for daemons that are gone.
    os._exit(0)


if __name__ == "__main__":
    main()
