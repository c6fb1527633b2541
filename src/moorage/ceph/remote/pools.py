"""Reading pools from the OSD map, and preparing one for RBD."""

from __future__ import annotations

from typing import Any, Collection

from moorage.ceph.remote.layout import require_member
from moorage.ceph.remote.session import Session
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.programs import run

UNINITIALISED = "moorage/uninitialised/"
"""While `rbd pool init` has yet to run, the monitors have this key with the pool's name."""
_ERASURE_CODED = 3


def seen(session: Session, osdmap: dict[str, Any], notes: Collection[str]) -> dict[str, dict[str, Any]]:
    pools = {pool["pool_name"]: _pool(pool, osdmap["erasure_code_profiles"], notes) for pool in osdmap["pools"]}
    for entry in session.read("df")["pools"]:
        if entry["name"] in pools:
            stats = entry["stats"]
            pools[entry["name"]]["usage"] = {"quota_max_bytes": stats["stored"], "quota_max_objects": stats["objects"]}
            pools[entry["name"]]["available"] = stats["max_avail"]
    return pools


def _pool(pool: dict[str, Any], profiles: dict[str, dict[str, str]], notes: Collection[str]) -> dict[str, Any]:
    profile = profiles.get(pool["erasure_code_profile"]) if pool["type"] == _ERASURE_CODED else None
    flags = pool["flags_names"].split(",")
    # RBD cannot use a pool that has snapshots of its own.
    for_images = "rbd" in pool["application_metadata"] and not profile and "pool_snaps" not in flags
    return {
        "id": pool["pool"],
        "size": pool["size"],
        "min_size": pool["min_size"],
        "rule": pool["crush_rule"],
        "pg_num": pool["pg_num"],
        "pg_num_target": pool["pg_num_target"],
        "resizing": (pool["pg_num"], pool["pg_placement_num"])
        != (pool["pg_num_target"], pool["pg_placement_num_target"]),
        "autoscaled": pool["pg_autoscale_mode"] != "off",
        "applications": sorted(pool["application_metadata"]),
        "erasure": profile and {"k": int(profile.get("k", 0)), "m": int(profile.get("m", 0))},
        "overwrites": "ec_overwrites" in flags,
        "settings": _settings(pool, flags),
        "uninitialised": for_images and UNINITIALISED + pool["pool_name"] in notes,
    }


def _settings(pool: dict[str, Any], flags: list[str]) -> dict[str, str]:
    options = pool["options"]
    found = {name: pool[name] for name in ("pg_autoscale_mode", "quota_max_bytes", "quota_max_objects")}
    found.update({name: options.get(name) for name in ("compression_mode", "compression_algorithm")})
    if options.get("target_size_ratio"):
        found["target_size_ratio"] = format(options["target_size_ratio"], "g")
    if "bulk" in flags:
        found["bulk"] = "true"
    return {name: str(value) for name, value in found.items() if value}


def initialise(context: Context, access: dict[str, Any], name: str) -> bool:
    """Run `rbd pool init`, which needs the admin keyring."""
    require_member(context, access["fsid"])
    run(["rbd", "pool", "init", "--pool", name], timeout=120, cwd="/")
    with Session(access) as session:
        session.send("config-key rm", key=UNINITIALISED + name)
    return True
