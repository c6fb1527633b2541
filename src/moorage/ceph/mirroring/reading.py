"""Reading `mirroring` under the `ceph:` key."""

import posixpath
import re
from typing import Any

from moorage.base.keys import Boolean, Choice, Integer, Matching, Named, Names, Raw, Section, Text
from moorage.base.values import Secret
from moorage.ceph.mirroring.model import (
    JOURNAL,
    SNAPSHOT,
    WHOLE_POOL,
    Directory,
    MirroredFilesystem,
    MirroredPool,
    Mirroring,
    Peer,
    Schedule,
)
from moorage.ceph.reading.names import FILESYSTEM_NAME, FILESYSTEM_NAME_CURE, NAME_CURE, is_name

_INTERVAL = re.compile(r"([1-9][0-9]{0,3}) ?([mhd])")
_MINUTES = {"m": 1, "h": 60, "d": 1440}
_TIME = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9]")
_MOST_KEPT = 50
"""Ceph 16 deletes scheduled snapshots beyond this many, whatever it is asked to keep."""


class ScheduleKeys(Section):
    schedule = Text("How often a snapshot is taken and sent, such as 15m, 6h or 1d")
    start = Matching("The time in UTC from which the schedule counts", _TIME, "a time of day in UTC", '"02:30"')


class MirroredPoolKeys(ScheduleKeys):
    mode = Choice("How its images are mirrored", (SNAPSHOT, JOURNAL, WHOLE_POOL), SNAPSHOT)
    images = Names("The images that this site sends, by name or glob")
    peer = Raw("The token of the site from which this one receives, or a link to it")


class DirectoryKeys(ScheduleKeys):
    keep = Integer("How many scheduled snapshots to keep", least=1, most=_MOST_KEPT)


class MirroredFilesystemKeys(Section):
    receive = Boolean("Whether another site may mirror its directories into this file system")
    peer = Raw("The token of the site to which this one sends, or a link to it")
    directories = Named("The directories whose snapshots are sent, by path", DirectoryKeys, "the directory {name}")


class MirroringKeys(Section):
    pools = Named("RBD pools, by name", MirroredPoolKeys, "the mirroring of pool {name}")
    filesystems = Named("File systems, by name", MirroredFilesystemKeys, "the mirroring of file system {name}")


def read_mirroring(keys: MirroringKeys) -> Mirroring:
    pools = {}
    for name, pool in keys.pools:
        if is_name(name):
            pools[str(name)] = _pool(pool)
        else:
            keys.faults.add(pool.at, f"a pool cannot be named {name!r}", NAME_CURE)
    filesystems = {}
    for name, filesystem in keys.filesystems:
        if FILESYSTEM_NAME.fullmatch(name):
            filesystems[str(name)] = _filesystem(filesystem)
        else:
            keys.faults.add(filesystem.at, f"a file system cannot be named {name!r}", FILESYSTEM_NAME_CURE)
    return Mirroring(pools, filesystems)


def _pool(keys: MirroredPoolKeys) -> MirroredPool:
    pool = MirroredPool(keys.at, _mode(keys), tuple(keys.images), _schedule(keys), _peer(keys, keys.peer))
    if any("/" in image or "@" in image or not image.isprintable() for image in pool.images):
        keys.wrong("images", "names or globs, without a pool, a namespace or a snapshot", '[vm1, "db-*"]')
    if pool.mode == WHOLE_POOL and pool.images:
        cure = "remove 'images', or write mode: journal"
        keys.fault("images", "with mode: pool, Ceph mirrors every image that has a journal", cure)
    if pool.mode != SNAPSHOT and pool.schedule:
        cure = "remove 'schedule', or write mode: snapshot"
        keys.fault("schedule", "a journal is sent as it is written, and takes no schedule", cure)
    if pool.mode == SNAPSHOT and pool.images and "schedule" not in keys:
        message = f"{keys.what} has no schedule, so changes are sent only by `rbd mirror image snapshot`"
        keys.faults.warn(keys.at, message, "add one, as in schedule: 15m")
    return pool


def _mode(keys: MirroredPoolKeys) -> str:
    if keys.data.get("mode") != "image":
        return keys.mode
    cure = f"write mode: {SNAPSHOT} or mode: {JOURNAL}, and name the images under 'images'"
    keys.fault("mode", "Ceph's mode 'image' is given here by how the images are mirrored", cure)
    return SNAPSHOT


def _filesystem(keys: MirroredFilesystemKeys) -> MirroredFilesystem:
    directories: dict[str, Directory] = {}
    for written, directory in keys.directories:
        path = posixpath.normpath("/" + str(written).lstrip("/"))
        if not written.startswith("/") or not written.isprintable() or ".." in written.split("/"):
            cure = "write its path from the file system's root, as in /projects"
            keys.faults.add(directory.at, f"a mirrored directory cannot be {str(written)!r}", cure)
        elif other := next((it for it in directories if posixpath.commonpath([it, path]) in (it, path)), ""):
            keys.faults.add(directory.at, f"{written} and {other} overlap, which Ceph cannot mirror", "remove one")
        else:
            directories[path] = _directory(directory)
    if directories and "peer" not in keys.data:
        cure = 'add the token of the site that receives them, as in peer: "{{ other.token }}"'
        keys.faults.add(keys.at, f"{keys.what} has directories and no 'peer'", cure)
    elif not keys.receive and "peer" not in keys.data:
        cure = "give it 'peer' and 'directories' to send, or receive: true"
        keys.faults.add(keys.at, f"{keys.what} neither sends nor receives", cure)
    return MirroredFilesystem(keys.at, keys.receive, _peer(keys, keys.peer), directories)


def _directory(keys: DirectoryKeys) -> Directory:
    directory = Directory(_schedule(keys), keys.keep)
    if directory.schedule and directory.schedule.minutes % 60:
        keys.wrong("schedule", "whole hours or days", "1h")
    if directory.keep and "schedule" not in keys:
        keys.fault("keep", "'keep' counts the snapshots that a schedule takes", "add 'schedule', or remove 'keep'")
    return directory


def _schedule(keys: ScheduleKeys) -> Schedule | None:
    start = keys.start
    if "schedule" not in keys:
        if start:
            keys.fault("start", "'start' is when a schedule begins", "add 'schedule', or remove 'start'")
        return None
    if not (match := _INTERVAL.fullmatch(keys.schedule)):
        keys.wrong("schedule", "a number of minutes, hours or days", "6h")
        return None
    return Schedule(int(match[1]) * _MINUTES[match[2]], start)


def _peer(keys: Section, token: Any) -> Peer | None:
    """A peer's token, or the link to it. No message quotes it."""
    if "peer" not in keys.data:
        return None
    if not isinstance(token, str) or "peer" not in keys:
        keys.fault("peer", f"'peer' in {keys.what} must be text", 'give a link in quotes: "{{ other.token }}"')
        return None
    return Peer(keys.place("peer"), str(token) if "{{" in token else Secret(token.strip()))
