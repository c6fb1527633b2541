"""Looking at the cluster through its monitors, and changing what they hold."""

from __future__ import annotations

import difflib
import errno
import json
import time
from contextlib import suppress
from datetime import datetime
from typing import Any, Sequence

from moorage.ceph.remote.auth import seen as seen_keys
from moorage.ceph.remote.backend import seen as seen_backend
from moorage.ceph.remote.directories import seen as seen_directories
from moorage.ceph.remote.modules import seen as seen_modules
from moorage.ceph.remote.pools import UNINITIALISED
from moorage.ceph.remote.pools import seen as seen_pools
from moorage.ceph.remote.session import Refused, Session, blaming
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure, polling

# Ceph stores 4G as 4294967296. Under this key the cluster remembers what was written for each such value.
_SPELLINGS = "moorage/spellings"
# While a guard of the monitors is lifted, this key and its name hold what it was, for a run that follows a crash.
_LIFTED = "moorage/lifted/"
_ALLOW_STANDBY_REPLAY = 1 << 5
_MOST_AFFINITIES = 200
_ERASURE_RULE_TYPES = (3, 5)
_ONLY_WHEN_MADE = frozenset(("create", "cluster_create"))
TRUTHS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
"""YAML's other words for true and false mean nothing to Ceph."""


def look(
    context: Context,
    access: dict[str, Any],
    clients: list[str],
    options: list[str],
    questions: list[str],
    next_keys: Sequence[str] = (),
    every_key: bool = False,
    service_entities: Sequence[str] = (),
    expected: dict[str, str | None] | None = None,
    unseen: Sequence[str] = (),
    directories: dict[str, list[str]] | None = None,
) -> dict[str, Any]:
    """The cluster's state, or why there is none. The number of commands does not grow with the cluster.

    `next_keys` are tried if the admin key is refused, as it may have been rotated. `expected` has the values that
    options are to have. `unseen` are hosts whose OSDs' specs are asked for, and `directories` are paths by file system.
    """
    for key in (access["key"], *next_keys):
        try:
            with Session(dict(access, key=key), 12) as session:
                state = _state(session, clients, set(options), every_key, service_entities)
                state["affinities"] = _affinities(session, state["osds"], unseen)
                state["read_at_start"] = _read_at_start(session, state["options"], expected or {})
                state["directories"] = seen_directories(dict(access, key=key), directories or {}, state["served"])
                return {"cluster": dict(state, **_answers(session, questions if state["active_mgr"] else []))}
        except Failure as failure:
            refused = isinstance(failure, Refused) and failure.number != errno.ETIMEDOUT
            silence = {"silence": str(failure), "refused": refused}
        if not refused:
            break
    return silence


def _affinities(session: Session, osds: dict[str, Any], hosts: Sequence[str]) -> dict[str, str]:
    """By UUID, the id of the spec that each OSD of these hosts named when it last started."""
    found = {}
    for uuid in [uuid for uuid, osd in osds.items() if osd["host"] in hosts][:_MOST_AFFINITIES]:
        with suppress(Refused):
            found[uuid] = session.read("osd metadata", id=osds[uuid]["id"]).get("osdspec_affinity", "")
    return found


def _read_at_start(
    session: Session, stored: dict[str, list[str]], expected: dict[str, str | None]
) -> dict[str, list[str]]:
    """Of the options that differ from what is expected, those that need a restart, each with its services."""
    changing = [key for key, text in expected.items() if text not in stored.get(key, [None])]
    # A manager's modules are told of a change to their options.
    names = {key.split()[1] for key in changing if not key.split()[1].startswith("mgr/")}
    services = {}
    for name in names:
        # A name that Ceph does not know is reported by the step that sets it.
        with suppress(Refused):
            described = session.read("config help", key=name)
            if _needs_restart(described):
                services[name] = described["services"]
    return {key: services[key.split()[1]] for key in changing if key.split()[1] in services}


def _needs_restart(option: dict[str, Any]) -> bool:
    flags = option.get("flags", ())
    if not _ONLY_WHEN_MADE.isdisjoint(flags):
        return False
    # Ceph calls any number or boolean updatable, but gateways read many, such as rgw_thread_pool_size, only once.
    return not option["can_update_at_runtime"] or (option["name"].startswith("rgw_") and "runtime" not in flags)


def _answers(session: Session, questions: list[str]) -> dict[str, Any]:
    """Ceph's answers to ok-to-stop and safe-to-destroy. They need an active manager, and would hang without one."""
    found: dict[str, Any] = {"answers": {question: _why_not(session, question) for question in questions}}
    if any(question.startswith("safe-to-destroy") for question in questions):
        found["osd_pgs"] = {node["id"]: node["pgs"] for node in session.read("osd df")["nodes"]}
    return found


def _why_not(session: Session, question: str) -> str:
    verb, *numbers = question.split()
    try:
        session.send(f"osd {verb}", ids=numbers)
    except Refused as refused:
        return str(refused).partition(": ")[2].strip().splitlines()[-1][:200]
    return ""


def _osds(osdmap: dict[str, Any], crush: dict[str, Any]) -> dict[str, Any]:
    buckets = (bucket for bucket in crush["buckets"] if "~" not in bucket["name"])
    places = {item["id"]: (bucket["name"], item["weight"] / 0x10000) for bucket in buckets for item in bucket["items"]}
    osds = {}
    destroyed = {}
    for osd in osdmap["osds"]:
        host, weight = places.get(osd["osd"], ("", 0.0))
        if "destroyed" in osd["state"]:
            destroyed[osd["osd"]] = host
        else:
            osds[osd["uuid"]] = {
                "id": osd["osd"],
                "up": bool(osd["up"]),
                "taken_in": bool(osd["in"]),
                "weight": weight,
                "host": host,
            }
    noout = [name for name, flags in osdmap.get("crush_node_flags", {}).items() if "noout" in flags]
    flags = osdmap["flags"].split(",")
    release = osdmap["require_osd_release"]
    return {"osds": osds, "destroyed": destroyed, "noout": noout, "flags": flags, "osd_release": release}


def _stateless(fsmap: dict[str, Any], servicemap: dict[str, Any]) -> dict[str, Any]:
    ranks = {fs["mdsmap"]["fs_name"]: list(fs["mdsmap"]["info"].values()) for fs in fsmap["filesystems"]}
    servers = [*fsmap["standbys"], *(mds for each in ranks.values() for mds in each)]
    gateways = servicemap.get("services", {}).get("rgw", {}).get("daemons", {})
    names = [f"mds.{mds['name']}" for mds in servers if "laggy_since" not in mds]
    names += [f"rgw.{it['metadata'].get('id', name)}" for name, it in gateways.items() if isinstance(it, dict)]
    return {
        "filesystems": {fs["mdsmap"]["fs_name"]: fs["id"] for fs in fsmap["filesystems"]},
        "served": [name for name, each in ranks.items() if any(mds["state"] == "up:active" for mds in each)],
        "stateless": names,
        "active_mds": [f"mds.{mds['name']}" for each in ranks.values() for mds in each],
        "ranks": {fs["mdsmap"]["fs_name"]: _ranks(fs["mdsmap"]) for fs in fsmap["filesystems"]},
        "active_ranks": {fs["mdsmap"]["fs_name"]: len(fs["mdsmap"]["in"]) for fs in fsmap["filesystems"]},
        "data_pools": {fs["mdsmap"]["fs_name"]: fs["mdsmap"]["data_pools"] for fs in fsmap["filesystems"]},
        "ranked": [name for name, each in ranks.items() if len(each) > 1],
    }


def _ranks(mdsmap: dict[str, Any]) -> dict[str, Any]:
    return {"max_mds": mdsmap["max_mds"], "standby_replay": bool(mdsmap["flags"] & _ALLOW_STANDBY_REPLAY)}


def _state(
    session: Session,
    clients: list[str],
    options: set[str],
    every_key: bool,
    service_entities: Sequence[str],
) -> dict[str, Any]:
    status = session.read("status")
    osdmap = session.read("osd dump")
    mgrmap = session.read("mgr dump")
    monmap = session.read("mon dump")
    stored = _options(session)
    notes = _notes(session)
    spellings = notes.get(_SPELLINGS, {})
    checks = status["health"]["checks"]
    crush = session.read("osd crush dump")
    return {
        "health": status["health"]["status"],
        "checks": {code: check["summary"]["message"] for code, check in checks.items() if not check.get("muted")},
        "errors": [code for code, check in checks.items() if check["severity"] == "HEALTH_ERR" and not check["muted"]],
        "mons": {mon["name"]: mon["addr"].rpartition(":")[0].strip("[]") for mon in monmap["mons"]},
        "quorum": status["quorum_names"],
        "active_mgr": mgrmap["active_name"] if mgrmap["available"] else "",
        "standby_mgrs": [standby["name"] for standby in mgrmap["standbys"]],
        **_osds(osdmap, crush),
        **_stateless(session.read("fs dump"), status["servicemap"]),
        **seen_keys(session, monmap, clients, every_key, service_entities),
        "versions": _versions(session.read("versions")),
        "capacity": _capacity(status["pgmap"], osdmap),
        "time": time.time(),
        "pools": seen_pools(session, osdmap, notes),
        "pgs": {entry["state_name"]: entry["count"] for entry in status["pgmap"].get("pgs_by_state", ())},
        "pgs_outdated": _since_the_last_change(osdmap, mgrmap) < _reporting_time(stored),
        "options": {key: _spelled(value, spellings.get(key)) for key, value in stored.items() if key in options},
        "lifted": {key[len(_LIFTED) :]: before for key, before in notes.items() if key.startswith(_LIFTED)},
        **_crush(crush),
        "backend": seen_backend(session, mgrmap, stored),
        "modules": seen_modules(mgrmap),
    }


def _capacity(pgmap: dict[str, Any], osdmap: dict[str, Any]) -> dict[str, Any]:
    ratios = {name: osdmap[name] for name in ("nearfull_ratio", "full_ratio") if osdmap.get(name)}
    return {"used": pgmap.get("bytes_used", 0), "total": pgmap.get("bytes_total", 0), **ratios}


def _since_the_last_change(osdmap: dict[str, Any], mgrmap: dict[str, Any]) -> float:
    """Seconds since an OSD went up, down, in or out, or a manager took over. Never is stamped 0.000000."""
    stamps = osdmap["last_up_change"], osdmap["last_in_change"], mgrmap["active_change"]
    times = (datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp() for stamp in stamps if "T" in stamp)
    return abs(time.time() - max(times, default=0))


def _reporting_time(options: dict[str, str]) -> int:
    """The seconds until a change shows in the PG states: OSDs report once a period, and the manager every 2 s."""
    period = options.get("mgr mgr_stats_period") or options.get("global mgr_stats_period") or "5"
    return int(period) + 4


def _versions(running: dict[str, dict[str, int]]) -> dict[str, list[str]]:
    """The versions by type of daemon, from texts such as `ceph version 16.2.15 (HASH) pacific (stable)`."""
    return {
        kind: sorted({" ".join(text.split()[2:5:2]) for text in texts})
        for kind, texts in running.items()
        if kind != "overall" and texts
    }


def _crush(crush: dict[str, Any]) -> dict[str, Any]:
    # Names with a tilde are Ceph's own copies of the tree, one for each device class.
    buckets = [bucket for bucket in crush["buckets"] if "~" not in bucket["name"]]
    parents = {item["id"]: bucket["name"] for bucket in buckets for item in bucket["items"]}
    weighted = {item["id"] for bucket in buckets for item in bucket["items"] if item["weight"]}
    nodes = {
        bucket["name"]: {"type": bucket["type_name"], "parent": parents.get(bucket["id"], "")} for bucket in buckets
    }
    for device in crush["devices"]:
        if device["id"] in weighted:
            nodes[device["name"]] = {
                "type": "osd",
                "parent": parents[device["id"]],
                "device_class": device.get("class", ""),
            }
    return {
        "nodes": nodes,
        "rules": {rule["rule_id"]: _rule(rule["steps"]) for rule in crush["rules"]},
        "rule_ids": {rule["rule_name"]: rule["rule_id"] for rule in crush["rules"]},
        "erasure_rules": [rule["rule_id"] for rule in crush["rules"] if rule["type"] in _ERASURE_RULE_TYPES],
    }


def _rule(steps: list[dict[str, Any]]) -> dict[str, str] | None:
    """A CRUSH rule's root, level and class, or None unless it takes one root and spreads over one level."""
    taken = [step["item_name"] for step in steps if step["op"] == "take"]
    levels = [step["type"] for step in steps if step["op"].startswith("choose")]
    if len(taken) != 1 or len(levels) != 1:
        return None
    root, _, device_class = taken[0].partition("~")
    return {"root": root, "level": levels[0], "device_class": device_class}


def _options(session: Session) -> dict[str, str]:
    return {
        f"{'/'.join(filter(None, (entry['section'], entry.get('mask'))))} {entry['name']}": entry["value"]
        for entry in session.read("config dump")
    }


def _notes(session: Session) -> dict[str, Any]:
    """What we keep in the monitors' store of keys."""
    found = session.read("config-key dump", key="moorage/")
    ours = (_SPELLINGS, _LIFTED, UNINITIALISED)
    return {key: json.loads(text) for key, text in found.items() if key.startswith(ours)}


def _spelled(value: str, spelling: list[str] | None) -> list[str]:
    return spelling if spelling and spelling[0] == value else [value]


def send(context: Context, access: dict[str, Any], commands: list[dict[str, Any]], at: str = "") -> bool:
    """Send commands, each of which is safe to repeat. `at` is the declaration to correct if one is refused."""
    with Session(access) as session, blaming(at):
        for command in commands:
            if command.get("var") == "size" and command["val"] == "1":
                _send_allowed(session, "mon_allow_pool_size_one", dict(command, yes_i_really_mean_it=True))
            elif command["prefix"] != "osd purge-actual" or _is_destroyed(session, command["id"]):
                session.send(**command)
    return True


def _is_destroyed(session: Session, number: int) -> bool:
    """Whether an OSD's id still waits for a new disk. It may have got one since the plan was made."""
    return any(osd["osd"] == number and "destroyed" in osd["state"] for osd in session.read("osd dump")["osds"])


def set_option(context: Context, access: dict[str, Any], section: str, name: str, value: str, at: str) -> bool:
    with Session(access) as session, blaming(at):
        try:
            session.send("config set", who=section, name=name, value=_understood(session, name, value))
        except Refused as refused:
            known = session.read("config ls")
            near = [] if name in known else difflib.get_close_matches(name, known, n=1)
            raise Refused(f"{refused} (did you mean '{near[0]}'?)", refused.number) if near else refused from None
        key = f"{section} {name}"
        stored = _options(session).get(key)
        if stored is None:
            raise Refused(f"Ceph does not keep {name} under that name or section", errno.EINVAL)
        if stored != value:
            spellings = {**_notes(session).get(_SPELLINGS, {}), key: [stored, value]}
            session.send("config-key set", json.dumps(spellings), key=_SPELLINGS)
    return True


def _understood(session: Session, name: str, value: str) -> str:
    truth = TRUTHS.get(value.lower())
    return truth if truth and session.read("config help", key=name)["type"] == "bool" else value


def delete_pool(context: Context, access: dict[str, Any], name: str, number: int) -> bool:
    with Session(access) as session:
        found = pool_ids(session)
        if name not in found:
            return False
        if found[name] != number:
            raise Failure(f"pool {name} is no longer the one that was planned for deletion; plan again")
        remove_pool(session, name)
    return True


def pool_ids(session: Session) -> dict[str, int]:
    return {pool["pool_name"]: pool["pool"] for pool in session.read("osd dump")["pools"]}


def remove_pool(session: Session, name: str) -> None:
    command = {"prefix": "osd pool rm", "pool": name, "pool2": name, "yes_i_really_really_mean_it": True}
    _send_allowed(session, "mon_allow_pool_delete", command)


def _send_allowed(session: Session, guard: str, command: dict[str, Any]) -> None:
    """Lift one of the monitors' guards for one command."""
    before = _notes(session).get(_LIFTED + guard, _options(session).get(f"mon {guard}", ""))
    session.send("config-key set", json.dumps(before), key=_LIFTED + guard)
    session.send("config set", who="mon", name=guard, value="true")
    try:
        # The monitors take a moment to see their own new option.
        for _ in polling(10):
            try:
                session.send(**command)
                return
            except Refused as refused:
                if guard not in str(refused):
                    raise
        session.send(**command)
    finally:
        for each in restoring(guard, before):
            session.send(**each)


def restoring(guard: str, before: str) -> list[dict[str, Any]]:
    """The commands that put a lifted guard back. `before` is empty if it had no value of its own."""
    change = {"prefix": "config set", "value": before} if before else {"prefix": "config rm"}
    return [dict(change, who="mon", name=guard), {"prefix": "config-key rm", "key": _LIFTED + guard}]
