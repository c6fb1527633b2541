"""Clients' keys and capabilities.

A new key is in the cluster before it is in the site's views, so that no component is given one that does not work.
"""

from collections.abc import Iterator
from typing import Any

from moorage.base.errors import listing
from moorage.ceph import caps
from moorage.ceph.model import Client
from moorage.ceph.planning import ciphers
from moorage.ceph.planning.steps import cluster_step, commands_call, omission
from moorage.ceph.remote import auth as remote_auth
from moorage.ceph.remote.cephx import derived_key, digest, type_of_key
from moorage.ceph.rotations import can_overlap
from moorage.ceph.scene import Scene
from moorage.ceph.state import ClientState
from moorage.ceph.templates import key_setting, rotation_setting
from moorage.engine.protocol import Step, Target


def owned(scene: Scene) -> list[str]:
    if not scene.cluster:
        return scene.record.clients
    kept = (name for name in scene.record.clients if name in scene.cluster.clients)
    return sorted({*kept, *(name for name in scene.wanted.cluster.clients if not _foreign(scene, name))})


def agreed_keys(scene: Scene) -> dict[str, str]:
    """For the ledger: the digest of each client's key, from when the site and the cluster last had the same."""
    names = owned(scene)
    agreed = {name: digest(key) for name in names if (key := _published(scene, name)) and _works(scene, name, key)}
    return {name: it for name, it in (scene.record.client_keys | agreed).items() if name in names}


def agreed_caps(scene: Scene) -> dict[str, dict[str, str]]:
    """For the ledger. They tell a change of the site from one by hand, which is undone unasked."""
    names, declared = owned(scene), scene.wanted.cluster.clients.items()
    agreed = {name: it.caps for name, it in declared if (found := _found(scene, name)) and found.caps == it.caps}
    return {name: it for name, it in (scene.record.client_caps | agreed).items() if name in names}


def _found(scene: Scene, name: str) -> ClientState | None:
    return scene.cluster.clients.get(name) if scene.cluster else None


def _published(scene: Scene, name: str) -> str | None:
    """The key that components link to."""
    key: str | None = scene.wanted.known(key_setting(name))
    return key


def _pending(scene: Scene, name: str) -> str:
    return scene.cluster.pending_keys.get(f"client.{name}", "") if scene.cluster else ""


def _works(scene: Scene, name: str, key: str | None) -> bool:
    found = _found(scene, name)
    return found is not None and key in (found.key, _pending(scene, name))


def _foreign(scene: Scene, name: str) -> bool:
    if not _found(scene, name) or name in scene.record.clients or scene.wanted.cluster.clients[name].adopt:
        return False
    return not _works(scene, name, _published(scene, name))


def _seed(scene: Scene, name: str) -> str:
    """That of a rotation which is asked for and not yet done."""
    given = scene.wanted.cluster.clients[name].key is not None
    return "" if given else scene.wanted.known(rotation_setting(name)) or ""


def learned(scene: Scene) -> dict[str, str]:
    """New values for the settings of clients' keys and rotations."""
    values: dict[str, str] = {}
    for name, client in scene.wanted.cluster.clients.items():
        if client.key is None and (published := _published(scene, name)) and not _foreign(scene, name):
            if rotated := _rotated(scene, name, client):
                values |= {key_setting(name): rotated, rotation_setting(name): ""}
            elif (key := _fitting(scene, name, client, published)) != published:
                values[key_setting(name)] = key
    return values


def _rotated(scene: Scene, name: str, client: Client) -> str:
    """The key that a rotation has led to, once that can be handed out."""
    found, key_type = _found(scene, name), ciphers.type_for(scene, client)
    if not (seed := _seed(scene, name)) or not key_type:
        return ""
    if not found or found.key == derived_key(key_type, seed):
        return derived_key(key_type, seed)
    pending = _pending(scene, name)
    return pending if pending != _published(scene, name) else ""


def _fitting(scene: Scene, name: str, client: Client, published: str) -> str:
    """The key that the site should have for a client, where none is given."""
    if found := _found(scene, name):
        if _works(scene, name, published):
            return published
        # If it is the site's key that has changed, as when `key` is taken out, the one in use stays.
        unchanged = scene.record.client_keys.get(name) == digest(found.key)
        return found.key if unchanged or name not in scene.record.clients or client.adopt else published
    key_type = ciphers.type_for(scene, client)
    handed_out = name in scene.record.client_keys and not client.key_type
    if key_type in ("", type_of_key(published)) or handed_out:
        return published
    return derived_key(key_type, published)


def plan(scene: Scene) -> Iterator[Step]:
    present, declared = scene.cluster.clients if scene.cluster else {}, scene.wanted.cluster.clients
    for name, client in declared.items():
        found = present.get(name)
        if not found or found.caps != client.caps or not _works(scene, name, _published(scene, name)):
            yield _set(scene, name, client, found)
        elif _seed(scene, name):
            yield from _rotate(scene, name, client, found)
        elif client.key_type not in ("", now := type_of_key(_pending(scene, name) or found.key)):
            cause = ciphers.objection(scene, client.key_type) or (
                f"its key is of the type {now}; `moorage rotate ceph.clients.{name}.key` gives it a new one"
            )
            yield cluster_step(scene, f"client.{name}", "update", f"to {client.key_type}", blocked=cause)
    for name in scene.record.clients:
        if name in present and name not in declared:
            entity = f"client.{name}"
            remove = commands_call(scene, [{"prefix": "auth rm", "entity": entity}])
            target = omission(scene, entity) or Target(f"client/{name}", f"ceph {scene.fsid} {entity}")
            yield cluster_step(scene, entity, "remove", "its key stops working", remove, destroys=target)


def _described(capabilities: dict[str, str]) -> str:
    return "; ".join(f"{service}: {grants}" for service, grants in capabilities.items())


def _set(scene: Scene, name: str, client: Client, found: ClientState | None) -> Step:
    entity, key = f"client.{name}", _published(scene, name)
    summary = _described(client.caps)
    if found and found.caps != client.caps:
        summary = f"{_described(found.caps)} → {summary}"
    if key is None:
        return cluster_step(scene, entity, "create", summary, waits="its key")
    if _foreign(scene, name):
        cure = "keep that key with adopt: true, or choose another name"
        return cluster_step(scene, entity, "create", summary, blocked=f"it exists with a key of its own; {cure}")
    if found and not _works(scene, name, key):
        summary += "; the site's key takes the place of the one that it has"
    change = scene.cluster_call(remote_auth.set_client)(entity=entity, key=key, caps=client.caps, at=str(client.at))
    key_type = type_of_key(key)
    gate: dict[str, Any] = {"blocked": ciphers.objection(scene, key_type), "waits": ciphers.hindrance(scene, key_type)}
    if found and (lost := caps.lost(scene.record.client_caps.get(name, found.caps), client.caps)):
        summary += f"; it loses {listing(lost)}"
        gate["destroys"] = Target(f"client/{name}", f"ceph {scene.fsid} caps of {entity}")
    return cluster_step(scene, entity, "update" if found else "create", summary, change, **gate)


def _rotate(scene: Scene, name: str, client: Client, found: ClientState) -> Iterator[Step]:
    assert scene.cluster
    entity, key_type = f"client.{name}", ciphers.type_for(scene, client)
    if _pending(scene, name):
        # The last rotation ends first.
        return
    # A pending key is always of the preferred type.
    if can_overlap(scene.cluster) and key_type == ciphers.preferred(scene.cluster):
        change = scene.cluster_call(remote_auth.renew)(old={entity: digest(found.key)}, overlap=True)
        summary = f"a new {key_type} key, beside the old one"
    else:
        change = scene.cluster_call(remote_auth.replace_key)(
            entity=entity, key=derived_key(key_type, _seed(scene, name))
        )
        summary = f"a new {key_type} key; the old one stops working at once"
    gate: dict[str, Any] = {"blocked": ciphers.objection(scene, key_type), "waits": ciphers.hindrance(scene, key_type)}
    yield cluster_step(scene, entity, "rotate", summary, change, **gate)


def is_rotating(scene: Scene) -> bool:
    """Whether a key is about to change, and with it whatever links to it."""
    return any(_seed(scene, name) for name in scene.wanted.cluster.clients)


def overlapping(scene: Scene) -> list[str]:
    """The entities whose new key has been handed out, and whose old one still works."""
    names = (name for name in scene.wanted.cluster.clients if _pending(scene, name))
    return [f"client.{name}" for name in names if _pending(scene, name) == _published(scene, name)]
