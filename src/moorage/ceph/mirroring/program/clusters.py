"""Logging in to this site's cluster and to the other's, and sending them commands."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import time
from contextlib import contextmanager, suppress
from typing import Any, Dict, Iterator

import rados

Json = Dict[str, Any]

_TIMEOUTS = {"client_mount_timeout": "20", "rados_mon_op_timeout": "30", "rados_osd_op_timeout": "60"}
STARTING = (errno.EAGAIN, errno.ETIMEDOUT, errno.EOPNOTSUPP)
"""What a manager answers until its modules are ready."""
_MINUTES = {"m": 1, "h": 60, "d": 1440, "w": 10080}


class Trouble(Exception):
    def __init__(self, message: str, number: int = 0) -> None:
        super().__init__(message)
        self.number = number


def connected(name: str, mon_host: str, key: str) -> Any:
    cluster = rados.Rados(name=name, conf={"mon_host": mon_host, "key": key, "keyring": "", **_TIMEOUTS})
    cluster.connect()
    return cluster


def send(cluster: Any, prefix: str, payload: str = "", **arguments: Any) -> Any:
    """Send a command to the monitors or, if it is a module's, the manager. Gives its answer if that is JSON."""
    of_module = prefix.startswith(("rbd ", "fs snap"))
    command = cluster.mgr_command if of_module else cluster.mon_command
    status, data, message = command(json.dumps(dict(arguments, prefix=prefix)), payload.encode())
    if status < 0:
        raise Trouble(f"Ceph refuses to run `{prefix}`: {message.strip() or os.strerror(-status)}", -status)
    with suppress(ValueError):
        return json.loads(data)
    return None


def insist(cluster: Any, prefix: str, **arguments: Any) -> Any:
    """As `send`, for a module that may still be starting."""
    deadline = time.monotonic() + 90
    while True:
        try:
            return send(cluster, prefix, **arguments)
        except Trouble as trouble:
            if trouble.number not in STARTING or time.monotonic() > deadline:
                raise
        time.sleep(1)


@contextmanager
def other_site(peer: Json) -> Iterator[Any]:
    try:
        other = connected(f"client.{peer['client']}", peer["mon_host"], peer["key"])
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


def credentials_at(cluster: Any, key: str) -> Json:
    try:
        return send(cluster, "config-key get", key=key) or {}
    except Trouble as trouble:
        if trouble.number != errno.ENOENT:
            raise
        return {}


def store_credentials(cluster: Any, key: str, peer: Json) -> None:
    send(cluster, "config-key set", json.dumps({name: peer[name] for name in ("fsid", "mon_host", "key")}), key=key)


def shown(credentials: Json) -> Json:
    digest = hashlib.sha256(credentials.get("key", "").encode()).hexdigest()
    return {"fsid": credentials.get("fsid", ""), "mon_host": credentials.get("mon_host", ""), "key_digest": digest}


def schedule_of(interval: str, start: str) -> Json:
    """A schedule, from Ceph's texts. An interval of months or years counts as one that no site can declare."""
    return {"minutes": int(interval[:-1]) * _MINUTES.get(interval[-1], 1 << 30), "start": start}


def keys_of(io: Any, name: str, prefix: str) -> list[str]:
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
