"""The types of key that a cluster allows, prefers and makes tickets with."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.model import Client
from moorage.ceph.orders import Rotation
from moorage.ceph.planning import packages
from moorage.ceph.planning.steps import cluster_step, commands_call
from moorage.ceph.planning.subjects import OfKeyTypes
from moorage.ceph.releases import RELEASES, key_type_of
from moorage.ceph.remote import auth as remote_auth
from moorage.ceph.remote.auth import ADMIN
from moorage.ceph.remote.cephx import AES, AES256K, type_of_key
from moorage.ceph.rotations import is_own
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState
from moorage.ceph.templates import key_setting
from moorage.engine.protocol import Step

_SINCE = " or ".join(release.aes256k_since for release in RELEASES.values() if release.aes256k_since)


def preferred(cluster: ClusterState) -> str:
    return cluster.ciphers.preferred if cluster.ciphers else AES


def default_type(snapshot: CephSnapshot) -> str:
    """The type of a new key. It is empty while that cannot be told."""
    if snapshot.cluster:
        return preferred(snapshot.cluster)
    version = "" if snapshot.formed else packages.cluster_version(snapshot)
    return key_type_of(version) if version.count(".") == 2 else ""


def type_for(snapshot: CephSnapshot, client: Client) -> str:
    default = default_type(snapshot)
    return default and (client.key_type or default)


def why_unsupported(snapshot: CephSnapshot, key_type: str) -> str:
    """Why the cluster cannot have a key of this type, or nothing if it can."""
    known = bool(snapshot.cluster and snapshot.cluster.ciphers) or default_type(snapshot) != AES
    if key_type == AES256K and not known:
        return f"a key of the type {AES256K} needs Ceph {_SINCE}; upgrade the cluster, or use the type {AES}"
    return ""


def waits_for(snapshot: CephSnapshot, key_type: str) -> str:
    ciphers = snapshot.cluster and snapshot.cluster.ciphers
    return f"keys of the type {key_type} to be allowed" if ciphers and key_type not in ciphers.allowed else ""


def _asked_types(snapshot: CephSnapshot) -> set[str]:
    """The key types that the site's clients have, or are about to. Clients that the site does not own are left out."""
    cluster = snapshot.cluster or ClusterState()
    types = set()
    for name, client in snapshot.wanted.cluster.clients.items():
        if name not in cluster.clients or name in snapshot.record.clients:
            types |= {client.key_type, type_of_key(snapshot.wanted.known(key_setting(name)) or "")}
    return types - {""}


def needed_aes(snapshot: CephSnapshot) -> bool:
    """Whether the cluster has had keys of the older type and still allows them, for the ledger."""
    if not snapshot.cluster or not (ciphers := snapshot.cluster.ciphers):
        return snapshot.record.needed_aes
    return AES in ciphers.allowed and (snapshot.record.needed_aes or bool(snapshot.cluster.aes_entities))


def daemons_know_aes256k(snapshot: CephSnapshot, cluster: ClusterState) -> bool:
    """Whether every daemon supports aes256k. Ceph does not know every gateway's version, so hosts' packages
    count too.
    """
    versions = [version for each in cluster.versions.values() for version in each]
    versions += [host.version for host in snapshot.eligible.values() if host.services]
    return cluster.ciphers is not None and all(key_type_of(version) == AES256K for version in versions)


def is_about_to_prefer(snapshot: CephSnapshot, cluster: ClusterState) -> bool:
    """Whether aes256k is about to become the preferred type, which a rotation of the daemons' keys brings about."""
    return bool(snapshot.orders[Rotation]) and daemons_know_aes256k(snapshot, cluster) and preferred(cluster) != AES256K


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    """The next change to the cluster's key types. There is one at a time, as each makes the monitors hold
    an election.
    """
    if not (cluster := snapshot.cluster):
        if default_type(snapshot) == AES256K and AES in _asked_types(snapshot):
            yield cluster_step(snapshot, OfKeyTypes(), "allow", f"{AES} beside {AES256K}")
        return
    if not (ciphers := cluster.ciphers):
        return
    preferring = is_about_to_prefer(snapshot, cluster)
    asked = _asked_types(snapshot)
    if lacking := sorted((asked | {AES256K} if preferring else asked).difference(ciphers.allowed)):
        value = ",".join(sorted({*ciphers.allowed, *lacking}))
        yield _set(snapshot, "allow", f"{lacking[0]} beside {listing(ciphers.allowed)}", "auth_allowed_ciphers", value)
    elif preferring:
        yield _set(snapshot, "prefer", f"{AES256K} for new keys", "auth_preferred_cipher", AES256K)
    elif ciphers.preferred != AES256K or snapshot.orders[Rotation] or not daemons_know_aes256k(snapshot, cluster):
        return
    elif ciphers.service != AES256K:
        yield _set(snapshot, "use", f"{AES256K} for tickets", "auth_service_cipher", AES256K)
    elif needed_aes(snapshot) and not cluster.aes_entities and AES not in asked:
        disallow = snapshot.cluster_call(remote_auth.disallow_aes)()
        yield cluster_step(snapshot, OfKeyTypes(), "disallow", f"{AES}, which no key has any more", disallow)


def _set(snapshot: CephSnapshot, action: str, summary: str, name: str, value: str) -> Step:
    command = {"prefix": "mon set", "name": name, "value": value}
    return cluster_step(snapshot, OfKeyTypes(), action, summary, commands_call(snapshot, [command]))


def stale_checks(snapshot: CephSnapshot, cluster: ClusterState) -> list[str]:
    """The health checks about keys that no longer hold. The monitors take some seconds to see that."""
    if not (ciphers := cluster.ciphers):
        return []
    over = {
        "AUTH_INSECURE_SERVICE_TICKETS": ciphers.service == AES256K,
        "AUTH_INSECURE_SERVICE_KEY_TYPE": all(entity.startswith("client.") for entity in cluster.aes_entities),
        "AUTH_INSECURE_CLIENT_KEY_TYPE": not cluster.aes_entities,
        "AUTH_INSECURE_KEYS_ALLOWED": AES not in ciphers.allowed,
        "AUTH_INSECURE_KEYS_CREATABLE": AES not in ciphers.allowed
        and not snapshot.wanted.sets("mon_auth_allow_insecure_key"),
    }
    return [code for code in cluster.checks if over.get(code)]


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    """What is left to do about keys of the older type."""
    if not snapshot.cluster or snapshot.orders[Rotation] or snapshot.orders.upgrade:
        return
    clients = {f"client.{name}": client for name, client in snapshot.wanted.cluster.clients.items()}
    old = [entity for entity in snapshot.cluster.aes_entities if entity not in snapshot.cluster.pending_keys]
    own = {entity for entity in old if is_own(snapshot, entity)}
    if own:
        yield f"daemons have keys of the type {AES}, which Ceph calls insecure; run `moorage rotate ceph.daemon_keys`"
    when = f"once all that use it run Ceph {_SINCE}, or Linux 7.0"
    for entity in old:
        if entity == ADMIN:
            yield f"{entity} has a key of the type {AES}; run `moorage rotate ceph.admin_key` {when}"
        elif entity in clients and not clients[entity].key_type and clients[entity].key is None:
            key = f"ceph.clients.{entity.removeprefix('client.')}.key"
            yield f"{entity} has a key of the type {AES}; run `moorage rotate {key}` {when}"
    if others := [entity for entity in old if entity != ADMIN and entity not in clients and entity not in own]:
        yield f"the site does not manage the {AES} key of {listing(others)}; renew it with `ceph auth rotate` {when}"
