"""Clients' keys and capabilities.

A new key is in the cluster before it is in the site's views, so that no component is given one that does not work.
"""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph import caps
from moorage.ceph.model import Client
from moorage.ceph.planning import ciphers
from moorage.ceph.planning.steps import cluster_step, commands_call, omission
from moorage.ceph.remote import auth as remote_auth
from moorage.ceph.remote.cephx import derived_key, digest, type_of_key
from moorage.ceph.rotations import can_overlap
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClientState
from moorage.ceph.templates import key_setting, rotation_setting
from moorage.engine.protocol import Step, Target


def owned(snapshot: CephSnapshot) -> list[str]:
    if not snapshot.cluster:
        return snapshot.record.clients
    kept = (name for name in snapshot.record.clients if name in snapshot.cluster.clients)
    return sorted({*kept, *(name for name in snapshot.wanted.cluster.clients if not _foreign(snapshot, name))})


def agreed_keys(snapshot: CephSnapshot) -> dict[str, str]:
    """For the ledger: the digest of each client's key, from when the site and the cluster last had the same."""
    names = owned(snapshot)
    agreed = {
        name: digest(key) for name in names if (key := _published(snapshot, name)) and _works(snapshot, name, key)
    }
    return {name: it for name, it in (snapshot.record.client_keys | agreed).items() if name in names}


def agreed_caps(snapshot: CephSnapshot) -> dict[str, dict[str, str]]:
    """The capabilities on which the site and the cluster last agreed, by client, for the ledger.

    They tell an edit of the site from a change made by hand, which is undone without a grant.
    """
    names = owned(snapshot)
    declared = snapshot.wanted.cluster.clients.items()
    agreed = {name: it.caps for name, it in declared if (found := _found(snapshot, name)) and found.caps == it.caps}
    return {name: it for name, it in (snapshot.record.client_caps | agreed).items() if name in names}


def _found(snapshot: CephSnapshot, name: str) -> ClientState | None:
    return snapshot.cluster.clients.get(name) if snapshot.cluster else None


def _published(snapshot: CephSnapshot, name: str) -> str | None:
    """The key that components link to."""
    key: str | None = snapshot.wanted.known(key_setting(name))
    return key


def _pending(snapshot: CephSnapshot, name: str) -> str:
    return snapshot.cluster.pending_keys.get(f"client.{name}", "") if snapshot.cluster else ""


def _works(snapshot: CephSnapshot, name: str, key: str | None) -> bool:
    found = _found(snapshot, name)
    return found is not None and key in (found.key, _pending(snapshot, name))


def _foreign(snapshot: CephSnapshot, name: str) -> bool:
    if not _found(snapshot, name) or name in snapshot.record.clients or snapshot.wanted.cluster.clients[name].adopt:
        return False
    return not _works(snapshot, name, _published(snapshot, name))


def _seed(snapshot: CephSnapshot, name: str) -> str:
    """The seed of a rotation which is asked for and not yet done."""
    given = snapshot.wanted.cluster.clients[name].key is not None
    return "" if given else snapshot.wanted.known(rotation_setting(name)) or ""


def learned(snapshot: CephSnapshot) -> dict[str, str]:
    """New values for the settings of clients' keys and rotations."""
    values: dict[str, str] = {}
    for name, client in snapshot.wanted.cluster.clients.items():
        if client.key is None and (published := _published(snapshot, name)) and not _foreign(snapshot, name):
            if rotated := _rotated(snapshot, name, client):
                values |= {key_setting(name): rotated, rotation_setting(name): ""}
            elif (key := _fitting(snapshot, name, client, published)) != published:
                values[key_setting(name)] = key
    return values


def _rotated(snapshot: CephSnapshot, name: str, client: Client) -> str:
    """The key that a rotation has led to, once that can be handed out."""
    found = _found(snapshot, name)
    key_type = ciphers.type_for(snapshot, client)
    if not (seed := _seed(snapshot, name)) or not key_type:
        return ""
    if not found or found.key == derived_key(key_type, seed):
        return derived_key(key_type, seed)
    pending = _pending(snapshot, name)
    return pending if pending != _published(snapshot, name) else ""


def _fitting(snapshot: CephSnapshot, name: str, client: Client, published: str) -> str:
    """The key that the site should have for a client, where none is given."""
    if found := _found(snapshot, name):
        if _works(snapshot, name, published):
            return published
        # If it is the site's key that has changed, as when `key` is taken out, the one in use stays.
        unchanged = snapshot.record.client_keys.get(name) == digest(found.key)
        return found.key if unchanged or name not in snapshot.record.clients or client.adopt else published
    key_type = ciphers.type_for(snapshot, client)
    handed_out = name in snapshot.record.client_keys and not client.key_type
    if key_type in ("", type_of_key(published)) or handed_out:
        return published
    return derived_key(key_type, published)


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    present = snapshot.cluster.clients if snapshot.cluster else {}
    declared = snapshot.wanted.cluster.clients
    for name, client in declared.items():
        found = present.get(name)
        if not found or found.caps != client.caps or not _works(snapshot, name, _published(snapshot, name)):
            yield _set(snapshot, name, client, found)
        elif _seed(snapshot, name):
            yield from _rotate(snapshot, name, client, found)
        elif client.key_type not in ("", now := type_of_key(_pending(snapshot, name) or found.key)):
            cause = ciphers.why_unsupported(snapshot, client.key_type) or (
                f"its key is of the type {now}; `moorage rotate ceph.clients.{name}.key` gives it a new one"
            )
            yield cluster_step(snapshot, f"client.{name}", "update", f"to {client.key_type}", blocked=cause)
    for name in snapshot.record.clients:
        if name in present and name not in declared:
            entity = f"client.{name}"
            remove = commands_call(snapshot, [{"prefix": "auth rm", "entity": entity}])
            target = omission(snapshot, entity) or Target(f"client/{name}", f"ceph {snapshot.fsid} {entity}")
            yield cluster_step(snapshot, entity, "remove", "its key stops working", remove, destroys=target)


def _described(capabilities: dict[str, str]) -> str:
    return "; ".join(f"{service}: {grants}" for service, grants in capabilities.items())


def _set(snapshot: CephSnapshot, name: str, client: Client, found: ClientState | None) -> Step:
    entity = f"client.{name}"
    key = _published(snapshot, name)
    summary = _described(client.caps)
    if found and found.caps != client.caps:
        summary = f"{_described(found.caps)} → {summary}"
    if key is None:
        return cluster_step(snapshot, entity, "create", summary, waits="its key")
    if _foreign(snapshot, name):
        cure = "keep that key with adopt: true, give one with key:, or choose another name"
        return cluster_step(snapshot, entity, "create", summary, blocked=f"it exists with a key of its own; {cure}")
    if found and not _works(snapshot, name, key):
        summary += "; the site's key takes the place of the one that it has"
    change = snapshot.cluster_call(remote_auth.set_client)(entity=entity, key=key, caps=client.caps, at=str(client.at))
    key_type = type_of_key(key)
    target = None
    if found and (lost := caps.lost(snapshot.record.client_caps.get(name, found.caps), client.caps)):
        summary += f"; it loses {listing(lost)}"
        target = Target(f"client/{name}", f"ceph {snapshot.fsid} caps of {entity}")
    action = "update" if found else "create"
    blocked = ciphers.why_unsupported(snapshot, key_type)
    waits = ciphers.waits_for(snapshot, key_type)
    return cluster_step(snapshot, entity, action, summary, change, blocked=blocked, waits=waits, destroys=target)


def _rotate(snapshot: CephSnapshot, name: str, client: Client, found: ClientState) -> Iterator[Step]:
    assert snapshot.cluster
    entity = f"client.{name}"
    key_type = ciphers.type_for(snapshot, client)
    if _pending(snapshot, name):
        # The previous rotation has to finish first.
        return
    # A pending key is always of the preferred type.
    if can_overlap(snapshot.cluster) and key_type == ciphers.preferred(snapshot.cluster):
        change = snapshot.cluster_call(remote_auth.renew)(old={entity: digest(found.key)}, overlap=True)
        summary = f"a new {key_type} key, beside the old one"
    else:
        change = snapshot.cluster_call(remote_auth.replace_key)(
            entity=entity, key=derived_key(key_type, _seed(snapshot, name))
        )
        summary = f"a new {key_type} key; the old one stops working at once"
    blocked = ciphers.why_unsupported(snapshot, key_type)
    waits = ciphers.waits_for(snapshot, key_type)
    yield cluster_step(snapshot, entity, "rotate", summary, change, blocked=blocked, waits=waits)


def is_rotating(snapshot: CephSnapshot) -> bool:
    """Whether a key is about to change, and with it whatever links to it."""
    return any(_seed(snapshot, name) for name in snapshot.wanted.cluster.clients)


def overlapping(snapshot: CephSnapshot) -> list[str]:
    """The entities whose new key has been handed out, and whose old one still works."""
    names = (name for name in snapshot.wanted.cluster.clients if _pending(snapshot, name))
    return [f"client.{name}" for name in names if _pending(snapshot, name) == _published(snapshot, name)]
