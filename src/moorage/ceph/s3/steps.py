"""The steps for one zone's users and buckets."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from moorage.base.errors import listing
from moorage.ceph.planning.steps import cluster_step, step
from moorage.ceph.remote import s3 as remote_s3
from moorage.ceph.remote import s3_requests as remote_requests
from moorage.ceph.remote.cephx import digest
from moorage.ceph.s3.keys import derived_keys, keys_setting, seed_setting
from moorage.ceph.s3.model import Bucket, Quota, User, in_units
from moorage.ceph.s3.state import BucketState, UserState, ZoneRecord, ZoneState
from moorage.ceph.s3.zones import DEFAULT, Zone
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import host_call

_TIME = 600


class ZoneSnapshot(Struct, frozen=True):
    """What is wanted, remembered and seen of one zone."""

    whole: CephSnapshot
    name: str
    wanted: Zone
    record: ZoneRecord
    found: ZoneState

    def subject(self, noun: str, name: str) -> str:
        return f"{noun} {name}" if self.name == DEFAULT else f"{noun} {name} in {self.name}"

    def target(self, grant: str, identity: str, *, data: bool = False) -> Target:
        return Target(grant, f"ceph {self.whole.fsid} zone {self.name} {identity}", data)

    def seed(self, user: str) -> str:
        """The seed of a rotation that is asked for and not yet done."""
        return self.whole.wanted.known(seed_setting(user)) or ""

    def gateways(self) -> list[tuple[str, str]]:
        """The host and name of each of the zone's gateways that is up."""
        daemons = (it for it in self.whole.daemons if it.spec.name in self.wanted.services)
        return [(it.host, it.name) for it in daemons if self.whole.is_up(it.host, it.name)]

    def keys_for(self, user: str) -> dict[str, str] | None:
        """The keys to hand out, of those that a user has: a rotation's, the ones in use, or the ones last given."""
        found = self.found.users.get(user, UserState())
        new = derived_keys(self.seed(user))["access_key"] if self.seed(user) else ""
        published = (self.whole.wanted.known(keys_setting(user)) or {}).get("access_key")
        best = max(found.keys, key=lambda it: (it == new, it == published, digest(it) == found.handed_out), default="")
        return {"access_key": best, "secret_key": found.keys[best]} if best else None

    def is_rotated(self, user: str) -> bool:
        found = self.found.users.get(user, UserState())
        return bool(self.seed(user)) and derived_keys(self.seed(user))["access_key"] in found.keys

    def old_keys(self, user: str) -> list[str]:
        """The digests of the user's access keys that a rotation replaces, or has replaced."""
        old = set(self.record.old_keys.get(user, ()))
        if self.seed(user) and not self.is_rotated(user) and (keys := self.keys_for(user)):
            old.add(digest(keys["access_key"]))
        return sorted(old.intersection(map(digest, self.found.users.get(user, UserState()).keys)))


def plan(zone: ZoneSnapshot) -> Iterator[Step]:
    for name, user in zone.wanted.users.items():
        yield from _user(zone, name, user)
    for name, bucket in zone.wanted.buckets.items():
        yield from _bucket(zone, name, bucket)
    going = [name for name in zone.record.buckets if name in zone.found.buckets and name not in zone.wanted.buckets]
    for name in going:
        yield _delete_bucket(zone, name, zone.found.buckets[name])
    for name in zone.record.users:
        if name in zone.found.users and name not in zone.wanted.users:
            yield _remove_user(zone, name, going)


def remembered(zone: ZoneSnapshot) -> ZoneRecord:
    """What the ledger is to keep: all that is declared and can be ours, and what was declared and has yet to go."""
    wanted = zone.wanted
    found = zone.found
    record = zone.record
    users = {*wanted.users, *(found.users.keys() & record.users)}
    ours = (
        name
        for name, it in wanted.buckets.items()
        if name not in found.buckets or found.buckets[name].owner == it.owner
    )
    # A bucket that was given to a user outside the site is no longer the site's to delete.
    buckets = {
        *ours,
        *(name for name in record.buckets if name in found.buckets and found.buckets[name].owner in users),
    }
    return ZoneRecord(
        zone=wanted.names,
        users=sorted(users),
        buckets=sorted(buckets),
        limited_users=_limited(users, wanted.users, found.users, record.limited_users),
        limited_buckets=_limited(buckets, wanted.buckets, found.buckets, record.limited_buckets),
        old_keys={name: old for name in sorted(users) if (old := zone.old_keys(name))},
    )


def _limited(names: set[str], wanted: dict[str, Any], found: dict[str, Any], before: list[str]) -> list[str]:
    declared = {name for name, it in wanted.items() if it.quota}
    remaining = {name for name in before if name in found and found[name].quota != Quota()}
    return sorted(names & (declared | remaining))


def _user(zone: ZoneSnapshot, name: str, user: User) -> Iterator[Step]:
    snapshot = zone.whole
    subject = zone.subject("s3 user", name)
    found = zone.found.users.get(name)
    declared = {"display_name": user.display_name, "email": user.email, "max_buckets": user.max_buckets}
    given = {key: value for key, value in declared.items() if value not in ("", None)}
    changes = {key: value for key, value in given.items() if not (found and getattr(found, key) == value)}
    change = snapshot.cluster_call(remote_s3.set_user, _TIME)(
        zone=zone.wanted.names, name=name, changes=changes, at=str(user.at)
    )
    if not found:
        yield cluster_step(snapshot, subject, "create", "with new keys", change)
    elif changes or not found.keys:
        summary = [f"{key} {_shown(getattr(found, key))} → {_shown(value)}" for key, value in changes.items()]
        summary += [] if found.keys else ["new keys, as it has none"]
        yield cluster_step(snapshot, subject, "update", ", ".join(summary), change)
    elif zone.seed(name) and not zone.is_rotated(name):
        add = snapshot.cluster_call(remote_s3.add_keys, _TIME)(
            zone=zone.wanted.names, name=name, keys=derived_keys(zone.seed(name))
        )
        yield cluster_step(snapshot, subject, "rotate", "new keys, beside the old ones", add)
    ours = name in zone.record.limited_users
    yield from _quota(zone, "user", name, user.quota or (Quota() if ours else None), found)


def _shown(value: object) -> object:
    return {"": "none", 0: "0 (no limit)", -1: "-1 (it can create none)"}.get(value, value)


def _quota(
    zone: ZoneSnapshot, scope: str, name: str, quota: Quota | None, found: UserState | BucketState | None
) -> Iterator[Step]:
    """The step for the quota of a `user` or a `bucket`. With None, the site leaves it alone."""
    before = found.quota if found else Quota()
    if quota in (None, before):
        return
    assert quota
    holder = zone.subject("s3 user" if scope == "user" else scope, name)
    change = zone.whole.cluster_call(remote_s3.set_quota, _TIME)(
        zone=zone.wanted.names, scope=scope, name=name, quota=asdict(quota)
    )
    target = zone.target(f"quota/{scope}/{name}", f"quota of {scope} {name}") if quota.lifts(before) else None
    summary = f"{before} → {quota}" if found else str(quota)
    yield cluster_step(
        zone.whole, f"quota of {holder}", "set", summary, change, waits="" if found else holder, destroys=target
    )


def _bucket(zone: ZoneSnapshot, name: str, bucket: Bucket) -> Iterator[Step]:
    subject = zone.subject("bucket", name)
    found = zone.found.buckets.get(name)
    if not found:
        yield _create_bucket(zone, name, bucket)
    elif found.owner != bucket.owner:
        cure = "declare that owner, choose another name, or move it with `radosgw-admin bucket link` and `chown`"
        cause = f"{bucket.at}: it belongs to {found.owner}; {cure}"
        yield cluster_step(zone.whole, subject, "update", f"its owner to {bucket.owner}", blocked=cause)
        return
    ours = name in zone.record.limited_buckets
    yield from _quota(zone, "bucket", name, bucket.quota or (Quota() if ours else None), found)


def _create_bucket(zone: ZoneSnapshot, name: str, bucket: Bucket) -> Step:
    """Only the S3 interface makes buckets, so this is a request from a gateway's host to that gateway."""
    subject = zone.subject("bucket", name)
    summary = f"for {bucket.owner}"
    if not (keys := zone.keys_for(bucket.owner)):
        return cluster_step(zone.whole, subject, "create", summary, waits=zone.subject("s3 user", bucket.owner))
    if not (gateways := zone.gateways()):
        return cluster_step(zone.whole, subject, "create", summary, waits="a gateway to come up")
    host, daemon = gateways[0]
    create = host_call(remote_requests.create_bucket, _TIME)(
        frontends=zone.found.frontends.get(daemon, []), keys=keys, name=name, at=str(bucket.at)
    )
    return step(host, subject, "create", summary, create)


def _delete_bucket(zone: ZoneSnapshot, name: str, found: BucketState) -> Step:
    """A grant for an empty bucket does not cover one with objects, nor one for some objects more of them."""
    summary = "it is empty"
    grant = f"bucket/{name}"
    if found.objects:
        summary = f"with all its objects ({found.objects}, {in_units(found.size)})"
        grant = f"objects/{name}"
    delete = zone.whole.cluster_call(remote_s3.delete_bucket, remote_s3.PURGING_TIME + _TIME)(
        zone=zone.wanted.names, name=name, identity=found.id, objects=found.objects
    )
    target = zone.target(grant, f"bucket {found.id} with {found.objects}", data=True)
    return cluster_step(zone.whole, zone.subject("bucket", name), "delete", summary, delete, destroys=target)


def _remove_user(zone: ZoneSnapshot, name: str, going: list[str]) -> Step:
    buckets = zone.found.users[name].buckets
    blocked = ""
    if staying := [bucket for bucket in buckets if bucket not in going]:
        blocked = f"it owns the bucket {listing(staying)}; declare the user again, or delete or move what it owns"
    return cluster_step(
        zone.whole,
        zone.subject("s3 user", name),
        "remove",
        "its keys stop working",
        zone.whole.cluster_call(remote_s3.remove_user, _TIME)(zone=zone.wanted.names, name=name),
        blocked=blocked,
        waits="its buckets to go" if buckets else "",
        destroys=zone.target(f"s3-user/{name}", f"user {name}"),
    )
