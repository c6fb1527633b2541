"""S3's users, quotas and buckets, through `radosgw-admin`. Keys pass only through its standard input and output.

`zone` has the names of the realm, the zone group and the zone, or is empty for Ceph's default.
"""

from __future__ import annotations

import errno
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from moorage.ceph.remote.cephx import digest
from moorage.ceph.remote.session import Refused, Session
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.programs import Ran, run
from moorage.hosts.remote.system import Failure

PURGING_TIME = 3600
_AT_ONCE = 4
_NO_SUCH_BUCKET = 2002 % 256
"""The status with which Ceph 16 says so."""
# Under this key, its zone and its name, the monitors keep the digest of the access key that a user was last given.
_HANDED_OUT = "moorage/s3/"


def _admin(zone: dict[str, str], *words: str, stdin: str = "", timeout: float = 60, check: bool = True) -> Ran:
    flags = [f"--{key.replace('_', '-')}={name}" for key, name in zone.items()]
    return run(["radosgw-admin", *words, *flags], stdin=stdin, timeout=timeout, check=check, cwd="/", secret=True)


def _read(zone: dict[str, str], *words: str) -> Any:
    """What a command prints, or None if what it names does not exist."""
    ran = _admin(zone, *words, check=False)
    # A zone that is missing has the same status.
    if ran.status in (errno.ENOENT, _NO_SUCH_BUCKET) and "init storage provider" not in ran.stderr:
        return None
    if ran.status:
        raise Failure(f"`radosgw-admin {' '.join(words)}` failed with status {ran.status}", ran.stderr)
    return json.loads(ran.stdout)


def _entry(zone: dict[str, str], name: str) -> Any:
    """A user's whole record, with the version that makes a write of it fail if it has changed since."""
    return _read(zone, "metadata", "get", f"user:{name}")


def _note(zone: dict[str, str], name: str) -> str:
    return f"{_HANDED_OUT}{zone.get('rgw_zone', 'default')}/{name}"


def _own_keys(user: dict[str, Any]) -> dict[str, str]:
    """The secret keys that work, by access key. Those of its subusers are left out."""
    own = (key for key in user["keys"] if key["user"] == user["user_id"] and key.get("active", True))
    return {key["access_key"]: key["secret_key"] for key in own}


def _quota(quota: dict[str, Any]) -> dict[str, int]:
    limits = {"size": quota["max_size"], "objects": quota["max_objects"]}
    return {name: limit for name, limit in limits.items() if quota["enabled"] and limit >= 0}


def _user(zone: dict[str, str], name: str, *, leaving: bool) -> dict[str, Any] | None:
    if not (entry := _entry(zone, name)):
        return None
    user = entry["data"]
    return {
        **{key: user[key] for key in ("display_name", "email", "max_buckets")},
        "quota": _quota(user["user_quota"]),
        "keys": _own_keys(user),
        "buckets": _read(zone, "bucket", "list", f"--uid={name}") if leaving else [],
    }


def _bucket(zone: dict[str, str], name: str) -> dict[str, Any] | None:
    if not (stats := _read(zone, "bucket", "stats", f"--bucket={name}")):
        return None
    # `rgw.none` counts entries of the index that are no objects.
    usage = [it for category, it in stats["usage"].items() if category != "rgw.none"]
    return {
        "id": stats["id"],
        "owner": stats["owner"],
        "objects": sum(it["num_objects"] for it in usage),
        "size": sum(it["size"] for it in usage),
        "quota": _quota(stats["bucket_quota"]),
    }


def _frontends(session: Session, gateways: list[str]) -> dict[str, list[str]]:
    """How each gateway says that it listens, and how it is set to. Ceph's map of services lags behind a restart."""
    services = session.read("status")["servicemap"].get("services", {}) if gateways else {}
    running = [it["metadata"] for it in services.get("rgw", {}).get("daemons", {}).values() if isinstance(it, dict)]
    found = {}
    for gateway in gateways:
        own = (it for it in running if f"rgw.{it.get('id')}" == gateway)
        found[gateway] = [text for it in own for key, text in it.items() if key.startswith("frontend_config#")]
        with suppress(Refused):
            found[gateway].append(session.send("config get", who=f"client.{gateway}", key="rgw_frontends").decode())
    return found


def look(
    context: Context,
    access: dict[str, Any],
    zone: dict[str, str],
    users: list[str],
    leaving: list[str],
    buckets: list[str],
    gateways: list[str],
) -> dict[str, Any]:
    """Those of the users and buckets that exist. Of the users that are `leaving`, it gives their buckets too."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        of_users = pool.map(lambda name: _user(zone, name, leaving=name in leaving), users + leaving)
        of_buckets = pool.map(lambda name: _bucket(zone, name), buckets)
        found = {name: user for name, user in zip(users + leaving, of_users) if user}
        held = {name: bucket for name, bucket in zip(buckets, of_buckets) if bucket}
    with Session(access) as session:
        notes = session.read("config-key dump", key=_HANDED_OUT)
        for name, user in found.items():
            user["handed_out"] = json.loads(notes.get(_note(zone, name), '""'))
        return {"users": found, "buckets": held, "frontends": _frontends(session, gateways)}


def set_user(
    context: Context, access: dict[str, Any], zone: dict[str, str], name: str, changes: dict[str, Any], at: str
) -> bool:
    """Make or change a user. Ceph gives it keys if it has none."""
    entry = _entry(zone, name)
    fields = changes if entry else {"display_name": name, **changes}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in fields.items()]
    ran = _admin(zone, "user", "modify" if entry else "create", f"--uid={name}", *flags, check=False)
    if ran.status:
        raise Failure(f"{at}: Ceph refuses the S3 user {name}; correct the declaration", ran.stderr)
    if entry and _own_keys(entry["data"]):
        return True
    if entry:
        ran = _admin(zone, "key", "create", f"--uid={name}", "--key-type=s3", "--gen-access-key", "--gen-secret")
    _hand_out(access, zone, name, min(_own_keys(json.loads(ran.stdout))))
    return True


def _hand_out(access: dict[str, Any], zone: dict[str, str], name: str, access_key: str) -> None:
    with Session(access) as session:
        session.send("config-key set", json.dumps(digest(access_key)), key=_note(zone, name))


def _write_keys(zone: dict[str, str], entry: dict[str, Any], keys: list[dict[str, Any]]) -> None:
    # `radosgw-admin key` takes keys only as arguments.
    changed = dict(entry, data=dict(entry["data"], keys=keys))
    _admin(zone, "metadata", "put", entry["key"], stdin=json.dumps(changed))


def add_keys(context: Context, access: dict[str, Any], zone: dict[str, str], name: str, keys: dict[str, str]) -> bool:
    """Give a user one more pair of keys."""
    if not (entry := _entry(zone, name)):
        raise Failure(f"the S3 user {name} has gone; plan again")
    _hand_out(access, zone, name, keys["access_key"])
    others = [key for key in entry["data"]["keys"] if key["access_key"] != keys["access_key"]]
    _write_keys(zone, entry, [*others, dict(keys, user=name, active=True)])
    return True


def end_keys(context: Context, access: dict[str, Any], zone: dict[str, str], name: str, digests: list[str]) -> bool:
    """Take from a user the access keys that have these digests."""
    if not (entry := _entry(zone, name)):
        return False
    _write_keys(zone, entry, [key for key in entry["data"]["keys"] if digest(key["access_key"]) not in digests])
    return True


def remove_user(context: Context, access: dict[str, Any], zone: dict[str, str], name: str) -> bool:
    """Remove a user. Ceph refuses while it owns a bucket."""
    if _entry(zone, name):
        _admin(zone, "user", "rm", f"--uid={name}")
    with Session(access) as session:
        session.send("config-key rm", key=_note(zone, name))
    return True


def set_quota(
    context: Context, access: dict[str, Any], zone: dict[str, str], scope: str, name: str, quota: dict[str, int | None]
) -> bool:
    """Set the quota of a `user` or a `bucket`. A limit of None is none."""
    holder = [f"--quota-scope={scope}", f"--uid={name}" if scope == "user" else f"--bucket={name}"]
    _admin(zone, "quota", "set", *holder, *(f"--max-{key}={limit or -1}" for key, limit in quota.items()))
    _admin(zone, "quota", "enable" if any(quota.values()) else "disable", *holder)
    return True


def delete_bucket(
    context: Context, access: dict[str, Any], zone: dict[str, str], name: str, identity: str, objects: int
) -> bool:
    """Delete a bucket, if it is the one that the plan showed and holds no more objects than it did then."""
    if not (found := _bucket(zone, name)):
        return False
    if found["id"] != identity or found["objects"] > objects:
        raise Failure(f"the bucket {name} was written to after the plan was made, so it was left as it is; plan again")
    purge = ["--purge-objects"] if objects else []
    ran = _admin(zone, "bucket", "rm", f"--bucket={name}", *purge, timeout=PURGING_TIME)
    # The command's status does not tell.
    if _bucket(zone, name):
        raise Failure(f"Ceph has not deleted the bucket {name}; empty it with an S3 client", ran.stderr)
    return True
