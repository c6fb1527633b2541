"""Changes to the cluster that need more than a list of commands. Each looks again before it acts."""

from __future__ import annotations

import errno
from typing import Any

from moorage.ceph.remote.auth import MONITORS
from moorage.ceph.remote.cluster import pool_ids, remove_pool
from moorage.ceph.remote.daemons import start
from moorage.ceph.remote.host import control, delete_monitor
from moorage.ceph.remote.keyrings import install as install_key
from moorage.ceph.remote.services import make_zone
from moorage.ceph.remote.session import Refused, Session
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure, polling


def remove_monitor(context: Context, access: dict[str, Any], name: str) -> bool:
    with Session(access) as session:
        status = session.read("quorum_status")
        others = [mon["name"] for mon in status["monmap"]["mons"] if mon["name"] != name]
        if len(others) == len(status["monmap"]["mons"]):
            return False
        if 2 * len(set(others) & set(status["quorum_names"])) <= len(others):
            raise Failure(f"without mon.{name} there would be no quorum; bring the other monitors back first")
        session.send("mon rm", name=name)
    return True


def drop_monitor(context: Context, access: dict[str, Any]) -> bool:
    """Delete the store of this host's monitor, which is not in the map. While it runs, it may yet join."""

    def is_member() -> bool:
        with Session(access) as session:
            return any(mon["name"] == context.host for mon in session.read("quorum_status")["monmap"]["mons"])

    if is_member():
        return False
    control(context, access["fsid"], "stop", [f"mon.{context.host}"])
    # If it joined at the last moment, the others may have no quorum without it.
    try:
        joined = is_member()
    except Failure:
        joined = True
    if not joined:
        return delete_monitor(context, access["fsid"])
    start(context, access["fsid"], "mon")
    raise Failure(f"mon.{context.host} may have joined the cluster just now, so it was left as it is; plan again")


def control_monitor(context: Context, access: dict[str, Any], verb: str, daemons: list[str]) -> bool:
    _require_quorum_without_it(context, access, verb)
    return control(context, access["fsid"], verb, daemons)


def rekey_monitor(context: Context, access: dict[str, Any], key: str) -> bool:
    _require_quorum_without_it(context, access, "restart")
    return install_key(context, access["fsid"], MONITORS, key, f"mon.{context.host}")


def _require_quorum_without_it(context: Context, access: dict[str, Any], verb: str) -> None:
    """This host's monitor may stop only if the others have a quorum without it at this very moment."""
    with Session(access) as session:
        status = session.read("quorum_status")
    count = len(status["monmap"]["mons"])
    others = set(status["quorum_names"]) - {context.host}
    # Fewer than three monitors have no other way to be restarted.
    if 2 * len(others) <= count and not (verb == "restart" and count < 3):
        raise Failure(f"without mon.{context.host} there would be no quorum; bring the other monitors back first")


def retire_osd(context: Context, access: dict[str, Any], number: int, uuid: str, replace: bool, force: bool) -> bool:
    """Purge or destroy an OSD. Without `force`, that happens only if Ceph says at this moment that it is safe."""
    with Session(access) as session:
        if not any((osd["osd"], osd["uuid"]) == (number, uuid) for osd in session.read("osd dump")["osds"]):
            return False
        session.send("osd down", ids=[str(number)])
        # The manager judges by maps that reach it a moment later.
        for _ in polling(30, 2):
            try:
                if not force:
                    session.send("osd safe-to-destroy", ids=[str(number)])
                session.send(f"osd {'destroy' if replace else 'purge'}-actual", id=number, yes_i_really_mean_it=True)
                return True
            except Refused as refused:
                if refused.number not in (errno.EAGAIN, errno.EBUSY):
                    raise
                last = refused
        raise last


def set_up_service(
    context: Context, access: dict[str, Any], zone: dict[str, str], commands: list[dict[str, Any]]
) -> bool:
    """Create a service's zone, then send its commands. The options come last, and so show that the zone exists."""
    if zone:
        make_zone(context, access["fsid"], **zone)
    with Session(access) as session:
        for command in commands:
            session.send(**command)
    return True


def delete_filesystem(context: Context, access: dict[str, Any], name: str, number: int) -> bool:
    with Session(access) as session:
        found = {fs["mdsmap"]["fs_name"]: fs for fs in session.read("fs dump")["filesystems"]}
        if name not in found:
            return False
        if found[name]["id"] != number:
            raise Failure(f"the file system {name} is no longer the one that was planned for deletion; plan again")
        numbers = [found[name]["mdsmap"]["metadata_pool"], *found[name]["mdsmap"]["data_pools"]]
        pools = [pool for pool, its in pool_ids(session).items() if its in numbers]
        session.send("fs fail", fs_name=name)
        session.send("fs rm", fs_name=name, yes_i_really_mean_it=True)
        # Pools that were added to it by hand are left.
        for pool in (pool for pool in pools if pool in (f"cephfs.{name}.meta", f"cephfs.{name}.data")):
            remove_pool(session, pool)
    return True
