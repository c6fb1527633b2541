"""The keys that a new cluster is created with, and the rotation of the admin key.

A new admin key is derived from a seed that is stored first, so the store has the working key wherever a run dies.
"""

from collections.abc import Iterator

from moorage.ceph.planning import ciphers, monitors
from moorage.ceph.planning.steps import cluster_step
from moorage.ceph.remote import auth as remote_auth
from moorage.ceph.remote.auth import ADMIN as ENTITY
from moorage.ceph.remote.cephx import AES, AES256K, derived_key, digest, type_of_key
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.templates import ADMIN, ADMIN_KEY, MON_KEY, rotation_setting
from moorage.engine.protocol import Step


def _seed(snapshot: CephSnapshot) -> str:
    return snapshot.wanted.known(rotation_setting(ADMIN)) or ""


def learned(snapshot: CephSnapshot) -> dict[str, str]:
    """New values for the settings of these keys."""
    if not snapshot.cluster:
        return _initial_keys(snapshot)
    successors = [derived_key(key_type, _seed(snapshot)) for key_type in (AES, AES256K) if _seed(snapshot)]
    arrived = [key for key in successors if digest(key) == snapshot.cluster.admin_digest]
    return {ADMIN_KEY: arrived[0], rotation_setting(ADMIN): ""} if arrived else {}


def _initial_keys(snapshot: CephSnapshot) -> dict[str, str]:
    """The initial keys, converted to the new cluster's key type. They were generated before its release was known."""
    key_type = ciphers.default_type(snapshot)
    if not key_type or monitors.is_founded(snapshot):
        return {}
    keys = {setting: snapshot.wanted.known(setting) for setting in (ADMIN_KEY, MON_KEY)}
    return {name: derived_key(key_type, key) for name, key in keys.items() if key and type_of_key(key) != key_type}


def former(snapshot: CephSnapshot) -> list[str]:
    """The digests of earlier admin keys, for the ledger."""
    going = [snapshot.cluster.admin_digest] if snapshot.cluster and _seed(snapshot) and not learned(snapshot) else []
    return sorted({*snapshot.record.former_admin_keys, *going})


def plan(snapshot: CephSnapshot, others: list[Step]) -> Iterator[Step]:
    """The step that rotates the admin key. It runs alone, as the other steps of its round would carry the old key."""
    if not snapshot.cluster or not _seed(snapshot):
        return
    key_type = ciphers.default_type(snapshot)
    change = snapshot.cluster_call(remote_auth.replace_key)(entity=ENTITY, key=derived_key(key_type, _seed(snapshot)))
    busy = any(other.unhindered and not other.destroys for other in others)
    summary = f"a new {key_type} key; copies of the old one that are not in /etc/ceph on its hosts stop working"
    yield cluster_step(snapshot, ENTITY, "rotate", summary, change, waits="the cluster's other steps" if busy else "")
